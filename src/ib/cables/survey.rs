//! The ports of one cycle, each with its reading and its verdict.

use super::functions::Function;
use super::numbers::Ratio;
use super::reading::{Reading, Stages};
use super::recent::Recent;
use super::scanner::Reply;
use super::verdict::{Verdict, judge};
use crate::error::{Cause, Error, Result};
use crate::ib::history::Serials;
use crate::run::Report;
use crate::text::{Lossy, message, put};
use crate::uptime::Uptime;

#[derive(Default)]
pub struct Survey {
    pub ports: Vec<Port>,
    /// The limits that flags have stated.
    pub limits: Stages<Option<Ratio>>,
    pub recent: Recent,
}

pub struct Port {
    pub function: Function,
    /// `None` if the tool gave no reply.
    pub judged: Option<(Reading, Verdict)>,
}

impl Survey {
    /// A failure costs only its port, unless the tool is missing or may still be running.
    pub fn add_each(
        &mut self,
        functions: Vec<Function>,
        ask: &mut dyn FnMut(&[u8]) -> Result<Reply>,
        report: &mut Report,
    ) {
        let mut may_ask = true;
        let mut last_failure = None;
        for function in functions {
            match may_ask.then(|| ask(&function.address)) {
                Some(Ok(reply)) => {
                    self.add(function, reply, Uptime::now(), report);
                    continue;
                }
                Some(Err(error)) => {
                    may_ask = matches!(error.cause(), Cause::ToolFailed | Cause::ErrorReply);
                    let error = error.at(&message!("{}", Lossy(&function.device)));
                    if let Some(earlier) = last_failure.replace(error) {
                        put!(report.warn(), "{}", Error::text(&earlier));
                    }
                }
                None => {}
            }
            report.errors += 1;
            self.ports.push(Port { function, judged: None });
        }
        match last_failure {
            Some(error) if !may_ask || self.ports.iter().all(|port| port.judged.is_none()) => {
                report.fail(&error)
            }
            Some(error) => put!(report.warn(), "{}", error.text()),
            None => {}
        }
    }

    /// An empty port keeps the serial number of its last cable, which is the one to look for. Returns whether
    /// anything changed.
    pub fn note_serials(&self, serials: &mut Serials) -> bool {
        let mut has_changed = false;
        for Port { function, judged } in &self.ports {
            if let Some((reading, _)) = judged.as_ref().filter(|(it, _)| it.has_cable()) {
                has_changed |= serials.set(&function.address, &reading.module.serial_number);
            }
        }
        has_changed
    }

    pub fn add(
        &mut self,
        function: Function,
        Reply { reading, mut gaps }: Reply,
        now: Uptime,
        report: &mut Report,
    ) {
        let rises = self.recent.add(&function.address, &reading, now);
        let mut verdict = judge(&reading, rises, &self.limits, now);
        if verdict.is_partial && gaps.is_empty() {
            gaps.push(message!("its bit errors are not judged, since the tool gave no speed or no counts; upgrade it"));
        }
        verdict.is_partial = !gaps.is_empty();
        for gap in gaps {
            put!(report.skip_values(1), "{}: {}", Lossy(&function.device), gap);
        }
        self.ports.push(Port { function, judged: Some((reading, verdict)) });
    }
}
