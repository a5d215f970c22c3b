//! The scanners of `cables`, as targets for the fuzzer and the property tests.

use super::formats::Format;
use super::functions::Function;
use super::numbers::Ratio;
use super::reading::Stages;
use super::recent::Recent;
use super::scanner;
use super::survey::Survey;
use crate::error::Result;
use crate::limits;
use crate::run::Report;
use crate::run::fuzz_target::{Target, in_pieces, page};
use crate::scan::cursor::split_last;
use crate::scan::window::Window;
use crate::text::{Fnv, hexadecimal};
use crate::uptime::Uptime;

pub const TARGETS: &[(&str, Target)] = &[("mlxlink", mlxlink), ("bit-errors", bit_errors)];

/// These two fit `fixtures/bit-errors`.
const BOOT_ID: &[u8] = b"5b1f6a0e-7c52-4d0b-9f3e-2a6c8d4e1b77";
const NOW: Uptime = Uptime::from_millis(1_200_000);

fn mlxlink(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    metrics(window, Recent::default(), report)
}

/// Judges a fixed reply after the stored readings. The hash is made anew, or no damage would get past it.
fn bit_errors(window: &mut Window, report: &mut Report) -> Result<Vec<u8>> {
    const REPLY: &[u8] = br#"{"result": {"output": {
        "Operational Info": {"State": "Active", "Speed": "IB-NDR", "Width": "4x"},
        "Module Info": {"Vendor Serial Number": "MT0000FAKE01"},
        "Physical Counters and BER Info": {"Time Since Last Clear [Min]": "90000.0", "Symbol Errors": "116",
            "Effective Physical Errors": "1200", "Raw Physical Errors Per Lane": "1000,2000"}}}}"#;
    let text = window.peek_at_most(limits::TEXT.max)?;
    let body = [split_last(text, "\nend ").map_or(text, |(body, _)| body), b"\n"].concat();
    let file = [&body[..], b"end ", &hexadecimal(Fnv::START.add(&body).0, 16), b"\n"].concat();
    let recent = Recent::from_file(&file, BOOT_ID)?;
    assert_eq!(Recent::from_file(&recent.to_file(BOOT_ID), BOOT_ID)?, recent);
    in_pieces(REPLY, &|| usize::MAX, |reply| metrics(reply, recent, report))
}

fn metrics(window: &mut Window, recent: Recent, report: &mut Report) -> Result<Vec<u8>> {
    let limits = Stages { raw: Some(Ratio::new(1, 5)), ..Stages::default() };
    let mut survey = Survey { recent, limits, ports: Vec::new() };
    let function = Function { device: b"mlx5_0".to_vec(), address: b"0000:18:00.0".to_vec() };
    survey.add(function, scanner::scan(window)?, NOW, report);
    for format in [Format::Table, Format::Csv { host: Vec::new() }] {
        let text = page(&|out| format.render(&survey.ports, &[], out));
        assert!(
            str::from_utf8(&text)
                .is_ok_and(|text| text.chars().all(|c| c == '\n' || !c.is_control()))
        );
    }
    let format = Format::Prometheus { prefix: "infiniband_".into() };
    Ok(page(&|out| format.render(&survey.ports, &[], out)))
}
