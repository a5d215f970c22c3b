//! What to do about a failure, chosen by its cause and by who failed.
//!
//! Slurm's exit codes and HTTP statuses do not tell one fault from another, so its own words are
//! searched too. That is done only for causes whose message is a quotation of Slurm, and before a
//! path or a URL is put in front of it.

use super::Program;
use crate::error::{Cause, Error};
use crate::scan::cursor::contains;
use crate::text::message;

pub const PRIVATE_NODES: &str = "PrivateData hides the nodes: use an operator's account";
const DAEMONS_SLOW: &str = "check that Slurm's daemons respond, or raise --timeout";

/// A fault that Slurm is known to report.
#[derive(Clone, Copy)]
enum Complaint {
    AccessDenied,
    DaemonDown,
    DaemonSlow,
    BadCredential,
}

/// The first entry whose words are in Slurm's text is taken.
const COMPLAINTS: [(&str, Complaint); 7] = [
    ("RC:2002", Complaint::AccessDenied),
    ("permission denied", Complaint::AccessDenied),
    ("Unable to contact", Complaint::DaemonDown),
    ("Connection refused", Complaint::DaemonDown),
    ("No response", Complaint::DaemonSlow),
    ("timed out", Complaint::DaemonSlow),
    ("authentication", Complaint::BadCredential),
];

fn complaint(error: &Error) -> Option<Complaint> {
    if !matches!(error.cause(), Cause::ToolFailed | Cause::Http(_) | Cause::ErrorReply) {
        return None;
    }
    let known = COMPLAINTS.iter().find(|(words, _)| contains(error.text().as_bytes(), words));
    known.map(|&(_, complaint)| complaint)
}

pub fn for_tool(error: Error, program: &Program) -> Error {
    let Program { flag, daemon, access_hint, .. } = *program;
    let hint: &str = match (error.cause(), complaint(&error)) {
        (Cause::ToolMissing, _) => {
            &message!("install Slurm's client tools, or give the path by {}", flag)
        }
        (Cause::SudoMissing, _) => "install sudo, or leave out --sudo",
        (Cause::SudoRefused, _) => "allow exactly this command in sudoers, with NOPASSWD",
        (Cause::TimedOut, _) | (_, Some(Complaint::DaemonSlow)) => {
            &message!("check that {} responds, or raise --timeout", daemon)
        }
        (_, Some(Complaint::DaemonDown)) => {
            &message!("check that {} is running and can be reached", daemon)
        }
        (_, Some(Complaint::AccessDenied)) => access_hint,
        (_, Some(Complaint::BadCredential)) => {
            "check munge, and that SLURM_JWT is unset or holds a valid token"
        }
        (_, None) => return error,
    };
    error.remedy(hint)
}

/// Advises on a failure to talk to slurmrestd.
pub fn for_connection(error: Error) -> Error {
    match error.cause() {
        Cause::Unreachable => error.remedy("check that slurmrestd is running and listens there"),
        Cause::TimedOut => error.remedy(DAEMONS_SLOW),
        _ => error,
    }
}

/// Advises on a failure that slurmrestd reports.
pub fn for_reply(error: Error) -> Error {
    let hint = match (error.cause(), complaint(&error)) {
        (Cause::Http(401), _) => {
            "give a token by --token-file and its owner by --user; \
            on a unix socket, run as root or slurmrestd's user"
        }
        (Cause::Http(404), _) => "check the URL's path and --api-version",
        (Cause::Http(511), _) | (_, Some(Complaint::BadCredential)) => {
            "give a valid token (scontrol token) by --token-file, and its owner by --user"
        }
        (_, Some(Complaint::AccessDenied)) => PRIVATE_NODES,
        (_, Some(Complaint::DaemonSlow)) => DAEMONS_SLOW,
        (Cause::Http(501..=509), _) | (_, Some(Complaint::DaemonDown)) => {
            "check that slurmctld is running and can be reached"
        }
        // Slurm 22.05 says the same whatever is wrong.
        (Cause::Http(500), None) => {
            "check that the token is valid, that slurmctld is running, and PrivateData"
        }
        (_, None) => return error,
    };
    error.remedy(hint)
}

pub fn for_token(error: Error) -> Error {
    match error.cause() {
        Cause::System(_) => error.remedy("--token-file must name a file that this user can read"),
        Cause::Other => error.remedy("it should hold the output of scontrol token"),
        _ => error,
    }
}
