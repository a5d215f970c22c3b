//! Asks slurmrestd for the nodes.

use super::endpoint::Endpoint;
use super::json;
use crate::error::{Cause, Error, Result, error};
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::os::{fs, process, socket};
use crate::scan::http::Reply;
use crate::scan::lines::Lines;
use crate::scan::window::{Buffer, Window};
use crate::slurm::feed::Scan;
use crate::slurm::remedy;
use crate::text::{Fixed, Message, message};

/// The N of `v0.0.N`: those we know, newest first, and then some that are yet to come.
const VERSIONS: [u64; 14] = [45, 44, 43, 42, 41, 40, 39, 38, 37, 46, 47, 48, 49, 50];
const NOT_FOUND: u64 = 404;

pub struct Rest {
    endpoint: Endpoint,
    token_file: Option<String>,
    user: Option<String>,
    given_version: Option<u64>,
    /// Tried first, until an upgrade of Slurm retires it.
    found_version: Option<u64>,
    wire: Buffer,
}

impl Rest {
    pub fn new(
        endpoint: Endpoint,
        token_file: Option<String>,
        user: Option<String>,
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

    pub fn name(&self) -> Message {
        match &self.token_file {
            Some(path) => message!("{} or {}", **path, *self.endpoint.url),
            None => message!("{}", *self.endpoint.url),
        }
    }

    pub fn read(&mut self, deadline: Deadline, body: &mut Buffer, scan: &mut Scan) -> Result<()> {
        let token = self.token(deadline, body)?;
        let result = self.ask_each_version(token.as_deref(), deadline, body, scan);
        result.map_err(|error| {
            let error = without_token(error, token.as_deref().unwrap_or_default());
            remedy::add(error, remedy::FOR_REST).at(&self.endpoint.url)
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
                socket::request(&self.endpoint.address, &self.request(version, token), deadline)?;
            let mut from_socket = |buffer: &mut [u8]| input.read(buffer);
            let mut wire = Window::new(&mut self.wire, &mut from_socket);
            let mut reply = Reply::begin(&mut wire)?;
            let status = reply.status;
            if status == NOT_FOUND {
                continue;
            }
            let mut from_reply = |buffer: &mut [u8]| reply.read(buffer);
            let window = &mut Window::new(body, &mut from_reply);
            if status != 200 {
                let error = error!("HTTP {}{}", status, json::complaint(window));
                return Err(error.with_cause(Cause::Http(status as u16)));
            }
            self.found_version = Some(version);
            return scan(window, &self.endpoint.url);
        }
        Err(error!("HTTP 404: it serves no API version that was asked for")
            .with_cause(Cause::Http(404)))
    }

    /// It has no query: `flags=` would replace the defaults, which include hidden nodes and used GRES.
    fn request(&self, version: u64, token: Option<&[u8]>) -> Vec<u8> {
        let mut request = fs::join(&[
            b"GET ",
            &self.endpoint.prefix,
            b"/slurm/v0.0.",
            Fixed::whole(version).format(&mut [0; 41]),
            b"/nodes HTTP/1.1\r\nHost: ",
            &self.endpoint.authority,
            b"\r\nAccept: application/json\r\nConnection: close\r\n",
        ]);
        let user = self.user.as_deref().map(str::as_bytes);
        for (name, value) in [("X-SLURM-USER-NAME: ", user), ("X-SLURM-USER-TOKEN: ", token)] {
            if let Some(value) = value {
                request = fs::join(&[&request, name.as_bytes(), value, b"\r\n"]);
            }
        }
        fs::join(&[&request, b"\r\n"])
    }

    /// Read anew each cycle, since tokens expire and are replaced.
    fn token(&self, deadline: Deadline, buffer: &mut Buffer) -> Result<Option<Vec<u8>>> {
        let (place, token) = match (&self.token_file, process::variable("SLURM_JWT")) {
            (Some(path), _) => {
                (path.as_str(), only_line(path, deadline, buffer).and_then(|l| bare_token(&l)))
            }
            (None, Some(text)) => ("$SLURM_JWT", bare_token(&text)),
            (None, None) => return Ok(None),
        };
        token
            .map(Some)
            .map_err(|error| error.at(place).remedy("it should hold the output of scontrol token"))
    }
}

fn only_line(path: &str, deadline: Deadline, buffer: &mut Buffer) -> Result<Vec<u8>> {
    let mut input = Input::file(path, deadline)?;
    let mut source = |buffer: &mut [u8]| input.read(buffer);
    let mut window = Window::new(buffer, &mut source);
    window.begin_text()?;
    let (mut lines, mut found) = (Lines::new(&mut window), Vec::new());
    while let Some(line) = lines.next()? {
        line.require_whole()?;
        match line.text.trim_ascii() {
            [] => {}
            text if found.is_empty() => found = text.to_vec(),
            _ => return Err(error!("more than one line")),
        }
    }
    Ok(found)
}

/// Refuses anything that could end the header which carries it.
fn bare_token(text: &[u8]) -> Result<Vec<u8>> {
    let text = text.trim_ascii();
    let token = text.strip_prefix(b"SLURM_JWT=").unwrap_or(text);
    if token.is_empty() || !token.iter().all(u8::is_ascii_graphic) {
        return Err(error!("the token is empty, or has spaces or control characters"));
    }
    Ok(token.to_vec())
}

/// A server may quote the token, or a part of it, in its complaint.
fn without_token(error: Error, token: &[u8]) -> Error {
    let (text, length) = (error.text(), token.len().clamp(1, 12));
    let quote =
        text.as_bytes().windows(length).position(|part| token.windows(length).any(|t| t == part));
    match quote.and_then(|start| text.get(..start)) {
        Some(before) => Error::from(message!("{}[token]", before)).with_cause(error.cause()),
        None => error,
    }
}
