//! Scans the reply of `mlxlink -m -c --json`.
//!
//! The values are strings in the sections of `result.output`. A list is either `{"values": [...]}` or one
//! string with commas.

use std::time::Duration;

use super::numbers::{Level, Ratio};
use super::reading::{AlarmLimits, Module, Reading, Sensor, Stages};
use crate::error::{Cause, Error, Result, error};
use crate::scan::cursor::{Cursor, number, split};
use crate::scan::json::{Json, Kind};
use crate::scan::window::Window;
use crate::text::{Lossy, Message, decimal, message, push_clean};

const LINK: &str = "Operational Info";
const DIAGNOSIS: &str = "Troubleshooting Info";
const COUNTERS: &str = "Physical Counters and BER Info";
const MODULE: &str = "Module Info";
const STATUS: &str = "status";

/// No port has more lanes, and no module a longer name. These bound the output.
const MAX_LANES: usize = 16;
const MAX_TEXT: usize = 128;
/// A section has about 60 members.
const MAX_MEMBERS: usize = 1024;

pub struct Reply {
    pub reading: Reading,
    /// One message for each value or section that the reply should have, and does not.
    pub gaps: Vec<Message>,
}

/// The members of the sections that we use, each with its value as text.
#[derive(Default)]
struct Members {
    all: Vec<(&'static str, Vec<u8>, Vec<u8>)>,
    gaps: Vec<Message>,
}

pub fn scan(window: &mut Window) -> Result<Reply> {
    let mut members = Members::default();
    let mut spill = Vec::new();
    let mut json = Json::new(window, &mut spill);
    if json.kind().ok() != Some(Kind::Object) {
        return Err(foreign("no JSON object"));
    }
    members.scan_object(&mut json, &["result", "output"])?;
    json.finish()?;
    members.into_reply()
}

fn foreign(fault: &str) -> Error {
    error!("{}; expected the output of mlxlink -d PCI_ADDRESS -m -c --json", fault)
}

impl Members {
    /// `path` has the keys that lead from this object to the one with the sections.
    fn scan_object(&mut self, json: &mut Json, path: &[&'static str]) -> Result<()> {
        let wanted: &[&'static str] = match path {
            [] => &[LINK, DIAGNOSIS, COUNTERS, MODULE],
            [next, ..] => &[next, STATUS],
        };
        json.enter()?;
        while let Some(name) =
            json.member(|key| wanted.iter().copied().find(|name| name.as_bytes() == key))?
        {
            match path {
                _ if json.kind()? != Kind::Object => json.skip()?,
                [next, rest @ ..] if name == *next => self.scan_object(json, rest)?,
                _ => self.scan_section(json, name)?,
            }
        }
        Ok(())
    }

    fn scan_section(&mut self, json: &mut Json, section: &'static str) -> Result<()> {
        json.enter()?;
        while let Some(key) = json.member(|key| Some(key.to_vec()))? {
            let mut text = Vec::new();
            append_value(json, &mut text)?;
            if self.all.len() == MAX_MEMBERS {
                return Err(foreign("too many values"));
            }
            self.all.push((section, key, text));
        }
        Ok(())
    }

    fn into_reply(mut self) -> Result<Reply> {
        let complaint = self.find(STATUS, "message").unwrap_or_default();
        let has_failed =
            self.find(STATUS, "code").is_some_and(|code| code != b"0") && complaint != b"success";
        let complaint = message!("the tool reports: {}", Lossy(complaint));
        let state = self.text(LINK, "State");
        match (state.is_empty(), has_failed) {
            (true, true) => return Err(Error::from(complaint).with_cause(Cause::ErrorReply)),
            (true, false) => return Err(foreign("the JSON has no link state")),
            (false, true) => self.gaps.push(complaint),
            (false, false) => {}
        }
        for section in [COUNTERS, MODULE] {
            if !has_failed && self.all.iter().all(|(known, ..)| *known != section) {
                self.gaps.push(message!("the reply has no {}; the tool needs -m and -c", section));
            }
        }
        let mut reading = Reading {
            state,
            speed: self.text(LINK, "Speed"),
            width: self
                .value(LINK, "Width", |text| number(text.strip_suffix(b"x")?))
                .filter(|&lanes| lanes > 0),
            fec: self.text(LINK, "FEC"),
            status_code: self.value(DIAGNOSIS, "Status Opcode", number),
            module: self.module(),
            ..Reading::default()
        };
        self.add_counters(&mut reading);
        Ok(Reply { reading, gaps: self.gaps })
    }

    fn add_counters(&mut self, reading: &mut Reading) {
        const AGE: &str = "Time Since Last Clear [Min]";
        reading.age = self.value(COUNTERS, AGE, minutes);
        reading.symbol_errors = self.value(COUNTERS, "Symbol Errors", number);
        reading.effective_errors = self.value(COUNTERS, "Effective Physical Errors", number);
        let lanes = self.value(COUNTERS, "Raw Physical Errors Per Lane", |text| list(text, number));
        reading.lane_errors = lanes.unwrap_or_default();
        // No adapter measures 0E-0. It is a register that the firmware has not filled in.
        let mut ratio =
            |key| self.value(COUNTERS, key, Ratio::parse).filter(|&it| it != Ratio::new(0, 0));
        reading.ratios = Stages {
            symbol: ratio("Symbol BER"),
            effective: ratio("Effective Physical BER"),
            raw: ratio("Raw Physical BER"),
        };
        // If the adapter refuses to give its counters, the tool still reports success.
        if reading.is_up() && self.find(COUNTERS, AGE).is_some_and(is_absent) {
            self.gaps.push(message!("the link is up, but the tool could not read its counters"));
        }
    }

    fn module(&mut self) -> Module {
        Module {
            kind: self.text(MODULE, "Cable Type"),
            vendor: self.text(MODULE, "Vendor Name"),
            part_number: self.text(MODULE, "Vendor Part Number"),
            serial_number: self.text(MODULE, "Vendor Serial Number"),
            firmware: self.text(MODULE, "FW Version"),
            temperature: self.value(MODULE, "Temperature [C]", sensor).unwrap_or_default(),
            rx_power: self.value(MODULE, "Rx Power Current [dBm]", sensor).unwrap_or_default(),
            tx_power: self.value(MODULE, "Tx Power Current [dBm]", sensor).unwrap_or_default(),
        }
    }

    fn find(&self, section: &str, key: &str) -> Option<&[u8]> {
        let found =
            self.all.iter().find(|member| member.0 == section && member.1 == key.as_bytes());
        found.map(|(.., text)| text.trim_ascii())
    }

    fn text(&self, section: &str, key: &str) -> Vec<u8> {
        let mut text = Vec::new();
        let found = self.find(section, key).filter(|text| *text != b"N/A");
        push_clean(&mut text, found.unwrap_or_default(), MAX_TEXT);
        text.trim_ascii().to_vec()
    }

    /// A value that `parse` refuses is a gap.
    fn value<T>(&mut self, section: &str, key: &str, parse: fn(&[u8]) -> Option<T>) -> Option<T> {
        let text = self.find(section, key).filter(|text| !is_absent(text))?;
        let value = parse(text);
        if value.is_none() {
            let gap = message!("cannot read {}: {}", key, Lossy(&text[..text.len().min(MAX_TEXT)]));
            self.gaps.push(gap);
        }
        value
    }
}

/// Appends a value as text, with commas between the items of a list.
fn append_value(json: &mut Json, text: &mut Vec<u8>) -> Result<()> {
    match json.kind()? {
        Kind::String => text.extend_from_slice(json.string()?),
        Kind::Number => match json.number()? {
            Some(number) => text.extend_from_slice(&decimal(number)),
            None => text.push(b'?'),
        },
        Kind::Object => {
            json.enter()?;
            while json.member(|key| (key == b"values").then_some(()))?.is_some() {
                append_value(json, text)?;
            }
        }
        Kind::Array => {
            json.enter()?;
            let mut separator: &[u8] = b"";
            while json.element()? {
                text.extend_from_slice(std::mem::replace(&mut separator, b","));
                append_value(json, text)?;
            }
        }
        Kind::Boolean | Kind::Null => json.skip()?,
    }
    Ok(())
}

/// Release 4.21 writes `N/A_0` for the effective errors of an Ethernet port.
fn is_absent(text: &[u8]) -> bool {
    text == b"N/A" || text.starts_with(b"N/A_")
}

fn minutes(text: &[u8]) -> Option<Duration> {
    let thousandths = Cursor::whole(text, |cursor| cursor.fixed(3))?;
    thousandths.checked_mul(60).map(Duration::from_millis)
}

/// Parses one value for each lane, such as `100,200,N/A,N/A`.
fn list<T>(text: &[u8], parse: fn(&[u8]) -> Option<T>) -> Option<Vec<Option<T>>> {
    let mut lanes = Vec::new();
    for item in text.split(|&byte| byte == b',').map(<[u8]>::trim_ascii) {
        lanes.push(if is_absent(item) { None } else { Some(parse(item)?) });
    }
    (lanes.len() <= MAX_LANES).then_some(lanes)
}

/// Parses `1.761,0,-15.229 [-10..6.99]`, where the brackets hold the module's alarm limits.
fn sensor(text: &[u8]) -> Option<Sensor> {
    let Some((levels, limits)) = split(text, "[") else {
        return Some(Sensor { levels: list(text, Level::parse)?, limits: None });
    };
    let mut levels = list(levels, Level::parse)?;
    let (low, high) = split(limits.strip_suffix(b"]")?, "..")?;
    let limits = AlarmLimits { low: Level::parse(low)?, high: Level::parse(high)? };
    // A module without this sensor leaves its whole register at zero, as in `0 [0..0]` on copper.
    if limits.low == limits.high && levels.iter().flatten().all(|&level| level == limits.low) {
        levels.clear();
    }
    Some(Sensor { levels, limits: Some(limits).filter(|it| it.low < it.high) })
}
