//! Compares the scanner with serde_json on seeded random documents.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Json, Kind};
use crate::error::Result;
use crate::run::fuzz_target::raw_in_pieces;

/// Replaces up to three bytes at a random position with up to one random byte.
fn mutated(random: &mut Rng, text: &[u8]) -> Vec<u8> {
    let at = random.usize(..text.len());
    let rest = text.get(at + random.usize(..4)..).unwrap_or_default();
    let byte = [random.choice(*b"\n \"\\:,+-.0e9[]{}u\x00\xff").unwrap()];
    [&text[..at], &byte[..random.usize(..2)], rest].concat()
}

fn random_value(random: &mut Rng, depth: usize) -> Value {
    let text = |random: &mut Rng| -> String {
        (0..random.usize(..12))
            .map(|_| {
                random.choice(['a', 'b', ' ', '"', '\\', '/', '\n', '\u{1b}', 'é', '🔥']).unwrap()
            })
            .collect()
    };
    match random.u8(..if depth == 0 { 6 } else { 9 }) {
        0 => Value::Null,
        1 => json!(random.bool()),
        2 => json!(random.u64(..) >> random.u8(..64)),
        3 => json!((random.f64() - 0.5) * 10_f64.powi(random.i32(-9..25))),
        4 | 5 => json!(text(random)),
        6 => (0..random.usize(..4)).map(|_| random_value(random, depth - 1)).collect(),
        _ => {
            let key = |random: &mut Rng| {
                format!("{}{}", random.choice(["want", "skip"]).unwrap(), random.u32(..))
            };
            (0..random.usize(..6)).map(|_| (key(random), random_value(random, depth - 1))).collect()
        }
    }
}

/// Parses a value with our scanner. Unwanted members are skipped, which also tests the fast path.
fn scanned(json: &mut Json) -> Result<Value> {
    Ok(match json.kind()? {
        Kind::Object => {
            let mut members = serde_json::Map::new();
            json.enter()?;
            while let Some(key) = json.member(|key| {
                key.starts_with(b"want").then(|| String::from_utf8_lossy(key).into())
            })? {
                members.insert(key, scanned(json)?);
            }
            members.into()
        }
        Kind::Array => {
            let mut elements = Vec::new();
            json.enter()?;
            while json.element()? {
                elements.push(scanned(json)?);
            }
            elements.into()
        }
        Kind::String => String::from_utf8_lossy(json.string()?).into(),
        Kind::Number => json.number()?.into(),
        Kind::Boolean => json.boolean()?.into(),
        Kind::Null => json.skip().map(|()| Value::Null)?,
    })
}

/// Reduces serde_json's value to the parts that our scanner should return.
fn wanted(value: Value) -> Value {
    match value {
        Value::Object(members) => members
            .into_iter()
            .filter(|(key, _)| key.starts_with("want"))
            .map(|(key, value)| (key, wanted(value)))
            .collect(),
        Value::Array(elements) => elements.into_iter().map(wanted).collect(),
        Value::Number(number) => number.as_u64().into(),
        other => other,
    }
}

#[test]
fn the_json_scanner_agrees_with_serde_json() {
    let mut random = Rng::with_seed(5);
    let mut accepted = 0;
    let mut refused = 0;
    for _ in 0..8000 {
        let value = random_value(&mut random, 4);
        let text = if random.bool() { value.to_string() } else { format!("{value:#}") };
        let text = if random.bool() {
            text.replace('🔥', "\\ud83d\\uDD25").replace('/', "\\/")
        } else {
            text
        };
        let bytes = if random.bool() { mutated(&mut random, text.as_bytes()) } else { text.into() };
        // Our scanner deliberately accepts invalid UTF-8, unpaired surrogates and huge exponents.
        let text = String::from_utf8_lossy(&bytes);
        let theirs = serde_json::from_str::<Value>(&text).map(wanted);
        let is_exempt = |error: &serde_json::Error| {
            ["surrogate", "hex escape", "out of range"]
                .iter()
                .any(|word| error.to_string().contains(word))
        };
        if theirs.as_ref().is_err_and(is_exempt) {
            continue;
        }
        let piece = random.choice([1, 7, usize::MAX, usize::MAX]).unwrap();
        let ours = raw_in_pieces(text.as_bytes(), &|| piece, |window| {
            let mut spill = Vec::new();
            let mut json = Json::new(window, &mut spill);
            scanned(&mut json).and_then(|value| json.finish().map(|()| value))
        });
        *if ours.is_ok() { &mut accepted } else { &mut refused } += 1;
        assert_eq!(ours.ok(), theirs.ok(), "{text}");
    }
    assert!(accepted > 3000 && refused > 1000, "{accepted} {refused}");
}
