//! `check --format nagios`: the line, and performance data.

use super::format::{CheckFormat, Outcome};
use super::line;
use crate::ib::counters::Class;
use crate::ib::error_counters::End;
use crate::ib::verdict::{Effect, Finding, Gap, Problem};
use crate::text::{Out, put};

pub struct Nagios;

impl CheckFormat for Nagios {
    fn write(&self, outcome: &Outcome, out: &mut Out) {
        line::write(outcome, &mut |text| out.text(text));
        write_performance(outcome, out);
        out.text("\n");
    }
}

fn write_performance(&Outcome { assessment, has_baseline, .. }: &Outcome, out: &mut Out) {
    out.text(" |");
    write_value("healthy_ports", assessment.count.healthy.exact(), out);
    let Some(has_baseline) = has_baseline else { return };
    let (mut errors, mut downs) = (0_u64, 0_u64);
    for findings in assessment.findings.chunk_by(|a, b| a.subject == b.subject) {
        let sums = |class: Class| End::BOTH.map(|end| added(findings, class, end));
        let ([near_errors, far_errors], [near_downs, far_downs]) =
            (sums(Class::Link), sums(Class::LinkDown));
        errors = errors.saturating_add(near_errors).saturating_add(far_errors);
        // Both ends count the same link-down event, so take the larger count and not the sum.
        downs = downs.saturating_add(near_downs.max(far_downs));
    }
    // Report an incomplete sum as unknown, or a graph would show the link as free of errors.
    let is_whole = has_baseline && !assessment.findings.iter().any(may_hide_errors);
    write_value("link_errors", is_whole.then_some(errors), out);
    write_value("link_downs", is_whole.then_some(downs), out);
}

fn added(findings: &[Finding], class: Class, end: End) -> u64 {
    findings.iter().fold(0, |sum, finding| match &finding.problem {
        Problem::NewErrors(new) if new.is_judged && (new.class, new.end) == (class, end) => {
            sum.saturating_add(new.added)
        }
        _ => sum,
    })
}

fn may_hide_errors(finding: &Finding) -> bool {
    match finding.problem {
        Problem::NotChecked(Gap::Baseline(_) | Gap::Full(_)) => true,
        Problem::Note(_) => false,
        _ => finding.effect == Effect::MayHideWarning,
    }
}

/// `U` is how a plugin says that a value is unknown.
fn write_value(label: &str, value: Option<u64>, out: &mut Out) {
    match value {
        Some(value) => put!(out, " {}={}", label, value),
        None => put!(out, " {}=U", label),
    }
}
