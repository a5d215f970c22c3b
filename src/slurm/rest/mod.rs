//! Asks slurmrestd for the nodes.

mod endpoint;
mod token;

pub use self::endpoint::Endpoint;
use super::{hints, json};
use crate::error::{Cause, Error, Result, error};
use crate::os::deadline::Deadline;
use crate::os::socket;
use crate::scan::http::Reply;
use crate::scan::window::{Buffer, Scan, Window};
use crate::text::{Message, decimal, message};

/// The API versions `v0.0.N` to try, in order: the known ones from newest to oldest, then future ones.
const VERSIONS: [u64; 14] = [45, 44, 43, 42, 41, 40, 39, 38, 37, 46, 47, 48, 49, 50];
const OK: u64 = 200;
const NOT_FOUND: u64 = 404;

pub struct Rest {
    endpoint: Endpoint,
    token_file: Option<&'static str>,
    user: Option<&'static str>,
    given_version: Option<u64>,
    /// The version that last answered. It is tried first, until a Slurm upgrade removes it.
    found_version: Option<u64>,
    /// The buffer for the raw HTTP reply, before its body is decoded.
    wire: Buffer,
}

impl Rest {
    pub fn new(
        endpoint: Endpoint,
        token_file: Option<&'static str>,
        user: Option<&'static str>,
        version: Option<u64>,
    ) -> Self {
        Self {
            endpoint,
            token_file,
            user,
            given_version: version,
            found_version: None,
            wire: Buffer::default(),
        }
    }

    pub fn url(&self) -> &str {
        self.endpoint.url
    }

    /// Names the token file and the URL, for the error message if a read hangs.
    pub fn inputs(&self) -> Message {
        match &self.token_file {
            Some(path) => message!("{} or {}", **path, self.url()),
            None => message!("{}", self.url()),
        }
    }

    pub fn read(&mut self, deadline: Deadline, body: &mut Buffer, scan: &mut Scan) -> Result<()> {
        // Read the token in every cycle, because tokens expire and are replaced.
        let token = token::read(self.token_file, deadline, body)?;
        let result = self.ask_each_version(token.as_deref(), deadline, body, scan);
        result.map_err(|error| {
            let error = token::hide(error, token.as_deref().unwrap_or_default());
            hints::for_reply(error).at(self.url())
        })
    }

    fn ask_each_version(
        &mut self,
        token: Option<&[u8]>,
        deadline: Deadline,
        body: &mut Buffer,
        scan: &mut Scan,
    ) -> Result<()> {
        let first = self.given_version.or(self.found_version.take());
        let others = if self.given_version.is_some() { &[][..] } else { &VERSIONS };
        for version in first.into_iter().chain(others.iter().copied().filter(|&v| Some(v) != first))
        {
            let mut input =
                socket::request(&self.endpoint.address, &self.request(version, token), deadline)
                    .map_err(hints::for_connection)?;
            let mut from_socket =
                |buffer: &mut [u8]| input.read(buffer).map_err(hints::for_connection);
            let mut wire = Window::new(&mut self.wire, &mut from_socket);
            let mut reply = Reply::begin(&mut wire)?;
            let status = reply.status;
            if status == NOT_FOUND {
                continue;
            }
            let mut from_reply = |buffer: &mut [u8]| reply.read(buffer);
            if status != OK {
                let detail = json::error_text(&mut Window::new(body, &mut from_reply));
                return Err(refusal(status, &detail));
            }
            self.found_version = Some(version);
            return scan(&mut Window::text(body, &mut from_reply)?);
        }
        Err(refusal(NOT_FOUND, ": it serves no API version that was asked for"))
    }

    /// Builds the request. It has no query string, because `flags=` would replace the default
    /// flags, which include hidden nodes and the GRES in use.
    fn request(&self, version: u64, token: Option<&[u8]>) -> Vec<u8> {
        let mut request = [
            b"GET ",
            self.endpoint.prefix,
            b"/slurm/v0.0.",
            &decimal(version),
            b"/nodes HTTP/1.1\r\nHost: ",
            self.endpoint.authority,
            b"\r\nAccept: application/json\r\nConnection: close\r\n",
        ]
        .concat();
        let user = self.user.map(str::as_bytes);
        for (name, value) in [("X-SLURM-USER-NAME: ", user), ("X-SLURM-USER-TOKEN: ", token)] {
            if let Some(value) = value {
                request.extend([name.as_bytes(), value, b"\r\n"].concat());
            }
        }
        request.extend(b"\r\n");
        request
    }
}

fn refusal(status: u64, detail: &str) -> Error {
    error!("HTTP {}{}", status, detail).with_cause(Cause::Http(status as u16))
}
