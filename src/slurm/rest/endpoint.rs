//! Parses `--url`, the address of slurmrestd.

use crate::error::{Result, error};
use crate::os::socket::Address;
use crate::scan::cursor::{Cursor, number};

pub struct Endpoint {
    /// Messages show the URL as it was given.
    pub url: &'static str,
    pub address: Address,
    /// The host and port, as the `Host` header has them.
    pub authority: &'static [u8],
    /// The path before `/slurm` if there is a proxy, without a trailing slash.
    pub prefix: &'static [u8],
}

impl Endpoint {
    /// The errors never quote the URL, because it may hold a password.
    pub fn parse(url: &'static str) -> Result<Self> {
        if let Some(path) = url.strip_prefix("unix:").filter(|path| !path.is_empty()) {
            let address = Address::Unix(path);
            return Ok(Self { url, address, authority: b"localhost", prefix: b"" });
        }
        if url.starts_with("https://") {
            let remedy = "use curl ... | hpc-textfile nodes --input -";
            return Err(error!("https is not supported; {}", remedy));
        }
        http(url).ok_or_else(|| error!("expected http://HOST:PORT[/PREFIX] or unix:PATH"))
    }
}

fn http(url: &'static str) -> Option<Endpoint> {
    // A space or newline would break out of the request line.
    if !url.bytes().all(|byte| byte.is_ascii_graphic() && !matches!(byte, b'@' | b'?' | b'#')) {
        return None;
    }
    let mut cursor = Cursor::new(url.as_bytes());
    let authority = cursor.expect("http://")?.take_while(|byte| byte != b'/');
    let mut prefix = cursor.rest();
    while let [shorter @ .., b'/'] = prefix {
        prefix = shorter;
    }

    let mut cursor = Cursor::new(authority);
    let host = if cursor.eat("[") { cursor.until("]")? } else { cursor.take_while(|b| b != b':') };
    let port = if cursor.rest().is_empty() { 80 } else { number(cursor.expect(":")?.rest())? };
    let host = str::from_utf8(host).ok().filter(|host| !host.is_empty())?;
    let address = Address::Tcp { host, port: port.try_into().ok().filter(|&port| port != 0)? };
    Some(Endpoint { url, address, authority, prefix })
}
