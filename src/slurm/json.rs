//! Parses what all of Slurm's JSON documents share: a list next to an `errors` list, and wrapped numbers.

use crate::error::{Cause, Result, error};
use crate::scan::json::{Json, Kind};
use crate::scan::window::Window;
use crate::text::{Lossy, Message, put};

/// Each text in `errors` is cut to this many bytes.
const LONGEST_ERROR_TEXT: usize = 200;

/// Scans one element of an array.
pub type Element<'a> = dyn FnMut(&mut Json) -> Result<()> + 'a;

#[derive(Default)]
struct Document {
    has_list: bool,
    /// The first entry of `errors`, as `: text`.
    error_text: Option<Message>,
}

/// Scans each element of the list under `key`. Returns false if the document has no such list.
pub fn scan_list(json: &mut Json, key: &str, element: &mut Element) -> Result<bool> {
    let document = document(json, key, element)?;
    match document.error_text {
        Some(text) => Err(error!("Slurm reports an error{}", text).with_cause(Cause::ErrorReply)),
        None => Ok(document.has_list),
    }
}

/// Returns the error in the body of a failed request, as `: text`. Empty unless the body is Slurm's JSON.
pub fn error_text(window: &mut Window) -> Message {
    let result = document(&mut Json::new(window, &mut Vec::new()), "", &mut |json| json.skip());
    result.ok().and_then(|document| document.error_text).unwrap_or_default()
}

/// The list and the errors may come in either order, so the whole document is read.
fn document(json: &mut Json, list_key: &str, element: &mut Element) -> Result<Document> {
    #[derive(Clone, Copy)]
    enum Key {
        List,
        Errors,
    }
    let mut document = Document::default();
    if json.kind()? != Kind::Object {
        return Ok(document);
    }
    json.enter()?;
    while let Some(key) = next_key(json, &[(list_key, Key::List), ("errors", Key::Errors)])? {
        match (key, json.kind()?) {
            (Key::List, Kind::Array) => {
                document.has_list = true;
                each_element(json, element)?;
            }
            (Key::Errors, Kind::Array) => {
                each_element(json, &mut |json| match document.error_text {
                    None => error_entry(json, document.error_text.insert(Message::default())),
                    Some(_) => json.skip(),
                })?;
            }
            _ => json.skip()?,
        }
    }
    json.finish()?;
    Ok(document)
}

pub fn each_element(json: &mut Json, element: &mut Element) -> Result<()> {
    json.enter()?;
    while json.element()? {
        element(json)?;
    }
    Ok(())
}

/// Reads `{"set": true, "infinite": false, "number": 8}`. With each API version, Slurm moves more
/// of its plain numbers into this form.
pub fn wrapped_number(json: &mut Json) -> Result<Option<u64>> {
    #[derive(Clone, Copy)]
    enum Key {
        Number,
        Set,
        Infinite,
    }
    let keys = [("number", Key::Number), ("set", Key::Set), ("infinite", Key::Infinite)];
    let mut number = None;
    let mut is_real = true;
    json.enter()?;
    while let Some(key) = next_key(json, &keys)? {
        match (key, json.kind()?) {
            (Key::Number, Kind::Number) => number = json.number()?,
            (Key::Set, Kind::Boolean) => is_real &= json.boolean()?,
            (Key::Infinite, Kind::Boolean) => is_real &= !json.boolean()?,
            _ => json.skip()?,
        }
    }
    Ok(number.filter(|_| is_real))
}

fn error_entry(json: &mut Json, error_text: &mut Message) -> Result<()> {
    match json.kind()? {
        Kind::String => {
            let text = json.string_start()?;
            if !text.is_empty() && error_text.len() < LONGEST_ERROR_TEXT {
                put!(error_text, ": {}", Lossy(&text[..text.len().min(LONGEST_ERROR_TEXT)]));
            }
        }
        Kind::Object => {
            json.enter()?;
            while next_key(json, &[("error", ()), ("description", ())])?.is_some() {
                error_entry(json, error_text)?;
            }
        }
        _ => json.skip()?,
    }
    Ok(())
}

/// Moves to the next member that has one of these keys, and returns what that key stands for.
fn next_key<K: Copy>(json: &mut Json, keys: &[(&str, K)]) -> Result<Option<K>> {
    json.member(|found| Some(keys.iter().find(|(key, _)| key.as_bytes() == found)?.1))
}
