//! Parses a node list in JSON, for API version v0.0.37 and later. Unknown fields are skipped.

use super::builder::ClusterBuilder;
use super::record::{Count, Field};
use crate::error::{Result, error};
use crate::scan::json::{Json, Kind};
use crate::scan::window::Window;
use crate::slurm::json::{each_element, scan_list, wrapped_number};

pub fn scan(window: &mut Window, builder: &mut ClusterBuilder) -> Result<()> {
    let mut spill = Vec::new();
    if scan_list(&mut Json::new(window, &mut spill), "nodes", &mut |json| node(json, builder))? {
        Ok(())
    } else {
        Err(error!("this JSON has no \"nodes\" list; use scontrol show nodes --json"))
    }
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

fn field(key: &[u8]) -> Option<Field> {
    Some(match key {
        b"name" => Field::Name,
        b"state" | b"state_flags" => Field::State,
        b"cpus" => Field::Count(Count::Cpus),
        b"alloc_cpus" => Field::Count(Count::AllocatedCpus),
        b"effective_cpus" => Field::Count(Count::EffectiveCpus),
        b"real_memory" => Field::Count(Count::Memory),
        b"alloc_memory" => Field::Count(Count::AllocatedMemory),
        b"partitions" => Field::Partitions,
        b"features" => Field::Features,
        b"reason" => Field::Reason,
        b"gres" => Field::Gres,
        b"gres_used" => Field::GresUsed,
        b"tres" => Field::Tres,
        b"tres_used" => Field::TresUsed,
        _ => return None,
    })
}

/// API versions differ in which fields are strings and which are lists of strings, so accept both.
fn value(json: &mut Json, field: Field, builder: &mut ClusterBuilder) -> Result<()> {
    match (json.kind()?, field) {
        (Kind::Number, Field::Count(count)) => builder.record().set_count(count, json.number()?),
        (Kind::Object, Field::Count(count)) => {
            builder.record().set_count(count, wrapped_number(json)?)
        }
        (_, Field::Count(count)) => {
            builder.record().set_count(count, None);
            json.skip()?;
        }
        (Kind::String, _) => builder.set(field, json.string_start()?)?,
        (Kind::Array, Field::State | Field::Features | Field::Partitions) => {
            each_element(json, &mut |json| value(json, field, builder))?;
        }
        (other, _) => {
            builder.record().garbled |= other != Kind::Null;
            json.skip()?;
        }
    }
    Ok(())
}
