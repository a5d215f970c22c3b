//! Scans a node list as JSON, of any API version from v0.0.37. Unknown fields are passed over.

use super::cluster::ClusterBuilder;
use super::record::Field;
use crate::error::{Result, error};
use crate::scan::json::{Json, Kind};
use crate::scan::window::Window;
use crate::text::{Lossy, Message, put};

/// Of each text in `errors`.
const LONGEST_COMPLAINT: usize = 200;

pub fn scan(window: &mut Window, builder: &mut ClusterBuilder) -> Result<()> {
    let mut spill = std::mem::take(builder.spill());
    let result = document(&mut Json::new(window, &mut spill), Some(builder));
    *builder.spill() = spill;
    match result? {
        (_, Some(complaint)) => Err(error!("Slurm reports an error{}", complaint)),
        (false, None) => {
            Err(error!("this JSON has no \"nodes\" list; use scontrol show nodes --json"))
        }
        (true, None) => Ok(()),
    }
}

/// What the body of a failed request says, as `: text`. Empty if it is no document of Slurm's.
pub fn complaint(window: &mut Window) -> Message {
    let result = document(&mut Json::new(window, &mut Vec::new()), None);
    result.ok().and_then(|(_, complaint)| complaint).unwrap_or_default()
}

/// Whether it has a node list, and its first error. Either may come first.
fn document(
    json: &mut Json,
    mut builder: Option<&mut ClusterBuilder>,
) -> Result<(bool, Option<Message>)> {
    let (mut has_nodes, mut complaint) = (false, None);
    if json.kind()? != Kind::Object {
        return Ok((false, None));
    }
    json.enter()?;
    while let Some(key) = place_of_next(json, &["nodes", "errors"])? {
        match (key, json.kind()?, &mut builder) {
            (0, Kind::Array, Some(builder)) => {
                has_nodes = true;
                each_element(json, &mut |json| node(json, builder))?;
            }
            (1, Kind::Array, _) => each_element(json, &mut |json| match complaint {
                None => error_entry(json, complaint.insert(Message::default())),
                Some(_) => json.skip(),
            })?,
            _ => json.skip()?,
        }
    }
    json.finish()?;
    Ok((has_nodes, complaint))
}

/// Moves to the next member with one of these keys, and says which.
#[inline(never)]
fn place_of_next(json: &mut Json, keys: &[&str]) -> Result<Option<usize>> {
    json.member(|found| keys.iter().position(|key| key.as_bytes() == found))
}

#[inline(never)]
fn each_element(json: &mut Json, each: &mut dyn FnMut(&mut Json) -> Result<()>) -> Result<()> {
    json.enter()?;
    while json.element()? {
        each(json)?;
    }
    Ok(())
}

fn error_entry(json: &mut Json, complaint: &mut Message) -> Result<()> {
    match json.kind()? {
        Kind::String => {
            let text = json.string()?;
            if !text.is_empty() && complaint.len() < LONGEST_COMPLAINT {
                put!(complaint, ": {}", Lossy(&text[..text.len().min(LONGEST_COMPLAINT)]));
            }
        }
        Kind::Object => {
            json.enter()?;
            while place_of_next(json, &["error", "description"])?.is_some() {
                error_entry(json, complaint)?;
            }
        }
        _ => json.skip()?,
    }
    Ok(())
}

fn node(json: &mut Json, builder: &mut ClusterBuilder) -> Result<()> {
    if json.kind()? == Kind::Object {
        json.enter()?;
        while let Some(field) = json.member(field)? {
            value(json, field, builder)?;
        }
    } else {
        json.skip()?;
    }
    builder.end_record()
}

#[inline(always)]
fn field(key: &[u8]) -> Option<Field> {
    Some(match key {
        b"name" => Field::Name,
        b"state" | b"state_flags" => Field::State,
        b"cpus" => Field::Cpus,
        b"alloc_cpus" => Field::AllocatedCpus,
        b"features" => Field::Features,
        b"reason" => Field::Reason,
        b"gres" => Field::Gres,
        b"gres_used" => Field::GresUsed,
        b"tres" => Field::Tres,
        b"tres_used" => Field::TresUsed,
        _ => return None,
    })
}

/// The versions differ in which fields are strings and which are lists of them, so both are taken.
fn value(json: &mut Json, field: Field, builder: &mut ClusterBuilder) -> Result<()> {
    let is_count = matches!(field, Field::Cpus | Field::AllocatedCpus);
    match json.kind()? {
        Kind::String if !is_count => return builder.set(field, json.string()?),
        Kind::Array if matches!(field, Field::State | Field::Features) => {
            return each_element(json, &mut |json| value(json, field, builder));
        }
        Kind::Number if is_count => builder.record().set_count(field, json.number()?),
        Kind::Object if is_count => builder.record().set_count(field, wrapped_number(json)?),
        other => {
            builder.record().garbled |= other != Kind::Null;
            json.skip()?;
        }
    }
    Ok(())
}

/// `{"set": true, "infinite": false, "number": 8}`, the form into which Slurm moves one number
/// after another.
fn wrapped_number(json: &mut Json) -> Result<Option<u64>> {
    let (mut number, mut is_real) = (None, true);
    json.enter()?;
    while let Some(key) = place_of_next(json, &["number", "set", "infinite"])? {
        match (key, json.kind()?) {
            (0, Kind::Number) => number = json.number()?,
            (1, Kind::Boolean) => is_real &= json.boolean()?,
            (2, Kind::Boolean) => is_real &= !json.boolean()?,
            _ => json.skip()?,
        }
    }
    Ok(number.filter(|_| is_real))
}
