//! `check --format json`. Its keys are a stable interface: add new ones, but never change existing ones.

use super::format::{CheckFormat, Outcome, write_line};
use super::line;
use crate::ib::name::Name;
use crate::ib::peer::FarEnd;
use crate::ib::sample::Sample;
use crate::ib::verdict::{Assessment, Effect, Finding, Problem, Status};
use crate::text::{Out, hexadecimal, put, write_escaped};

pub struct Json;

impl CheckFormat for Json {
    fn write(&self, &Outcome { sample, assessment, .. }: &Outcome, out: &mut Out) {
        let count = &assessment.count;
        let line = line::line(sample, assessment);
        write_head(assessment.status, count.healthy.exact(), Some(count.expected), &line, out);
        let findings =
            assessment.findings.iter().filter(|finding| finding.effect != Effect::Repeat);
        for (index, finding) in findings.enumerate() {
            out.text(if index > 0 { "," } else { "" });
            write_finding(sample, assessment, finding, out);
        }
        out.text("]}\n");
    }

    fn write_failure(&self, problem: &str, text: &str, out: &mut Out) {
        write_head(Status::Unknown, None, None, text, out);
        open_finding(problem, Status::Unknown, out);
        string("text", text.as_bytes(), out);
        out.text("}]}\n");
    }
}

/// Writes all that comes before the first finding.
fn write_head(
    status: Status,
    healthy: Option<u64>,
    expected: Option<u64>,
    line: &str,
    out: &mut Out,
) {
    out.text("{\"version\":1");
    string("hostname", rustix::system::uname().nodename().to_bytes(), out);
    string("status", status.name().as_bytes(), out);
    match healthy {
        Some(healthy) => number("healthy", healthy, out),
        None => out.text(",\"healthy\":null"),
    }
    if let Some(expected) = expected {
        number("expected", expected, out);
    }
    out.text(",\"line\":\"");
    write_line(status, line, &mut |text| write_escaped(text.as_bytes(), &mut |it| out.bytes(it)));
    out.text("\",\"findings\":[");
}

fn open_finding(problem: &str, status: Status, out: &mut Out) {
    put!(out, "{{\"problem\":\"{}\",\"severity\":\"{}\"", problem, status.severity_name());
}

fn write_finding(sample: &Sample, assessment: &Assessment, finding: &Finding, out: &mut Out) {
    let Finding { subject, problem, .. } = finding;
    open_finding(problem.name(), finding.severity.status(), out);
    if let Some(Name { device, port }) = assessment.name_of(sample, *subject) {
        string("device", device, out);
        if let Some(port) = port {
            number("port", port.into(), out);
        }
    }
    if let Some(end) = problem.end() {
        string("end", end.name().as_bytes(), out);
    }
    match problem {
        Problem::Saturated(counter) => string("counter", counter.row().file.as_bytes(), out),
        Problem::NewErrors(errors) => {
            string("counter", &errors.counter, out);
            number("added", errors.added, out);
        }
        Problem::PcieNarrow(link) | Problem::PcieSlow(link) => {
            if let Some(bridge) = &link.bridge {
                string("bridge", bridge, out);
            }
        }
        Problem::Flapping(flapping) => number("added", flapping.downs, out),
        Problem::BondDegraded(member) if !member.is_empty() => string("member", member, out),
        Problem::WrongFirmware { found, planned } => {
            string("firmware", found, out);
            string("planned_firmware", planned, out);
        }
        _ => {}
    }
    if let Some(lost) = assessment.lost_of(*subject).filter(|lost| !lost.pci_address.is_empty()) {
        string("pci_address", &lost.pci_address, out);
    }
    if let Some(cable) = assessment.cable_of(finding) {
        string("cable", cable, out);
    }
    if let Some(serial) = assessment.serial_of(*subject) {
        string("serial_number", serial, out);
    }
    far_end("peer", finding.far_end.as_ref(), out);
    far_end("planned_peer", assessment.planned_end(*subject), out);
    let text = line::sentence(sample, assessment, finding, assessment.end_of(finding));
    string("text", text.as_bytes(), out);
    out.text("}");
}

fn far_end(key: &str, far_end: Option<&FarEnd>, out: &mut Out) {
    let Some(FarEnd { guid, port, name, port_label }) = far_end else { return };
    put!(out, ",\"{}\":", key);
    let mut separator = "{";
    for (key, text, is_known) in [
        ("guid", &*hexadecimal(*guid, 16), *guid != 0),
        ("name", name, !name.is_empty()),
        ("port_label", port_label, !port_label.is_empty()),
    ] {
        if is_known {
            put!(out, "{}\"{}\":\"", std::mem::replace(&mut separator, ","), key);
            write_escaped(text, &mut |bytes| out.bytes(bytes));
            out.text("\"");
        }
    }
    if *port != 0 || separator == "{" {
        put!(out, "{}\"port\":{}", separator, *port);
    }
    out.text("}");
}

/// Writes `,"key":"value"`. The comma means that this and `number` cannot write an object's first member.
fn string(key: &str, value: &[u8], out: &mut Out) {
    put!(out, ",\"{}\":\"", key);
    write_escaped(value, &mut |bytes| out.bytes(bytes));
    out.text("\"");
}

fn number(key: &str, value: u64, out: &mut Out) {
    put!(out, ",\"{}\":{}", key, value);
}
