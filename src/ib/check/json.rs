//! `check --format json`. Its keys are a promise: add to them, never change them.

use super::line;
use super::plugin::{Outcome, write_line};
use crate::ib::error_counters::End;
use crate::ib::peer::FarEnd;
use crate::ib::sample::Sample;
use crate::ib::verdict::{Effect, Finding, Problem, Status};
use crate::text::{Out, hexadecimal, put, write_escaped};

pub fn write(&Outcome { sample, assessment, .. }: &Outcome, line: &str, out: &mut Out) {
    let count = &assessment.count;
    write_head(assessment.status, count.healthy(), Some(count.expected), line, out);
    let findings = assessment.findings.iter().filter(|finding| finding.effect != Effect::Repeat);
    for (index, finding) in findings.enumerate() {
        out.text(if index > 0 { "," } else { "" });
        write_finding(sample, finding, out);
    }
    out.text("]}");
}

pub fn write_failure(problem: &str, text: &str, out: &mut Out) {
    write_head(Status::Unknown, None, None, text, out);
    open_finding(problem, Status::Unknown, out);
    string("text", text.as_bytes(), out);
    out.text("}]}");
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
    expected.inspect(|&expected| number("expected", expected, out));
    out.text(",\"line\":\"");
    write_line(status, line, &mut |text| write_escaped(text.as_bytes(), &mut |it| out.bytes(it)));
    out.text("\",\"findings\":[");
}

fn open_finding(problem: &str, status: Status, out: &mut Out) {
    let severity = match status {
        Status::Ok => "info",
        Status::Warning => "warning",
        Status::Critical => "critical",
        Status::Unknown => "unknown",
    };
    put!(out, "{{\"problem\":\"{}\",\"severity\":\"{}\"", problem, severity);
}

fn write_finding(sample: &Sample, finding: &Finding, out: &mut Out) {
    let Finding { subject, problem, .. } = finding;
    open_finding(problem.name(), finding.severity.status(), out);
    subject.device(sample).inspect(|device| string("device", &device.name, out));
    subject.port(sample).inspect(|port| number("port", port.number.into(), out));
    if let Some(end) = problem.end() {
        string("end", if end == End::Far { b"far" } else { b"near" }, out);
    }
    match problem {
        Problem::Saturated(counter) => string("counter", counter.row().file.as_bytes(), out),
        Problem::NewErrors(errors) => {
            string("counter", &errors.counter, out);
            number("added", errors.added, out);
        }
        Problem::PcieNarrow(link) | Problem::PcieSlow(link) => {
            link.bridge.iter().for_each(|bridge| string("bridge", bridge, out));
        }
        _ => {}
    }
    if let Some(FarEnd { guid, port, name }) = &finding.far_end {
        out.text(",\"peer\":{\"guid\":\"");
        out.bytes(&hexadecimal(*guid, 16));
        out.text("\"");
        if !name.is_empty() {
            string("name", name, out);
        }
        number("port", *port, out);
        out.text("}");
    }
    string("text", line::sentence(sample, finding).as_bytes(), out);
    out.text("}");
}

/// Writes a member that is not the first of its object, as the next function does.
fn string(key: &str, value: &[u8], out: &mut Out) {
    put!(out, ",\"{}\":\"", key);
    write_escaped(value, &mut |bytes| out.bytes(bytes));
    out.text("\"");
}

fn number(key: &str, value: u64, out: &mut Out) {
    put!(out, ",\"{}\":{}", key, value);
}
