//! Reads the JSON Web Token (JWT) for slurmrestd, and keeps it out of error messages.

use crate::error::{Error, Result, error};
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::os::process;
use crate::scan::lines::Lines;
use crate::scan::window::{Buffer, Window};
use crate::slurm::hints;
use crate::text::message;

/// A message that contains this many consecutive bytes of the token counts as quoting it.
const SHORTEST_QUOTE: usize = 12;

/// Takes the token from its file, or else from `SLURM_JWT`.
pub fn read(
    file: Option<&str>,
    deadline: Deadline,
    buffer: &mut Buffer,
) -> Result<Option<Vec<u8>>> {
    let (origin, text) = match (file, process::variable("SLURM_JWT")) {
        (Some(path), _) => (path, only_line(path, deadline, buffer)),
        (None, Some(text)) => ("$SLURM_JWT", Ok(text)),
        (None, None) => return Ok(None),
    };
    let token = text.and_then(|text| bare_token(&text));
    token.map(Some).map_err(|error| hints::for_token(error).at(origin))
}

fn only_line(path: &str, deadline: Deadline, buffer: &mut Buffer) -> Result<Vec<u8>> {
    let mut input = Input::file(path, deadline)?;
    let mut source = |buffer: &mut [u8]| input.read(buffer);
    let mut window = Window::saved(buffer, &mut source)?;
    let mut lines = Lines::new(&mut window);
    let mut found = Vec::new();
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

/// Strips any `SLURM_JWT=`. Rejects spaces and control characters, which could inject an HTTP header.
fn bare_token(text: &[u8]) -> Result<Vec<u8>> {
    let text = text.trim_ascii();
    let token = text.strip_prefix(b"SLURM_JWT=").unwrap_or(text);
    if token.is_empty() || !token.iter().all(u8::is_ascii_graphic) {
        return Err(error!("the token is empty, or has spaces or control characters"));
    }
    Ok(token.to_vec())
}

/// Truncates a message where it quotes all or part of the token, as a server's error text may.
pub fn hide(error: Error, token: &[u8]) -> Error {
    let text = error.text();
    let length = token.len().clamp(1, SHORTEST_QUOTE);
    let quote =
        text.as_bytes().windows(length).position(|part| token.windows(length).any(|t| t == part));
    match quote.and_then(|start| text.get(..start)) {
        Some(before) => Error::from(message!("{}[token]", before)).with_cause(error.cause()),
        None => error,
    }
}
