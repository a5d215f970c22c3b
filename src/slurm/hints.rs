//! Adds advice to an error message, depending on its cause and on the program that failed.
//!
//! Slurm's exit codes and HTTP statuses do not distinguish its failures, so we also search its
//! error text. We search only messages that quote Slurm, and do so before a path or URL is put in
//! front, which might match by accident.

use super::Program;
use crate::error::{Cause, Error};
use crate::scan::cursor::contains;
use crate::text::message;

pub const PRIVATE_NODES: &str = "PrivateData hides the nodes: use an operator's account";
const DAEMONS_SLOW: &str = "check that Slurm's daemons respond, or raise --timeout";

/// A fault that Slurm is known to report.
#[derive(Clone, Copy)]
enum KnownError {
    AccessDenied,
    DaemonDown,
    DaemonSlow,
    BadCredential,
}

/// The first entry whose text occurs in Slurm's message applies.
const KNOWN_ERRORS: [(&str, KnownError); 7] = [
    ("RC:2002", KnownError::AccessDenied),
    ("permission denied", KnownError::AccessDenied),
    ("Unable to contact", KnownError::DaemonDown),
    ("Connection refused", KnownError::DaemonDown),
    ("No response", KnownError::DaemonSlow),
    ("timed out", KnownError::DaemonSlow),
    ("authentication", KnownError::BadCredential),
];

fn known_error(error: &Error) -> Option<KnownError> {
    if !matches!(error.cause(), Cause::ToolFailed | Cause::Http(_) | Cause::ErrorReply) {
        return None;
    }
    let known = KNOWN_ERRORS.iter().find(|(words, _)| contains(error.text().as_bytes(), words));
    known.map(|&(_, known_error)| known_error)
}

pub fn for_tool(error: Error, program: &Program) -> Error {
    let Program { flag, daemon, access_hint, .. } = *program;
    let hint: &str = match (error.cause(), known_error(&error)) {
        (Cause::ToolMissing, _) => {
            &message!("install Slurm's client tools, or give the path by {}", flag)
        }
        (Cause::SudoMissing, _) => "install sudo, or leave out --sudo",
        (Cause::SudoRefused, _) => "allow exactly this command in sudoers, with NOPASSWD",
        (Cause::TimedOut, _) | (_, Some(KnownError::DaemonSlow)) => {
            &message!("check that {} responds, or raise --timeout", daemon)
        }
        (_, Some(KnownError::DaemonDown)) => {
            &message!("check that {} is running and can be reached", daemon)
        }
        (_, Some(KnownError::AccessDenied)) => access_hint,
        (_, Some(KnownError::BadCredential)) => {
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
    let hint = match (error.cause(), known_error(&error)) {
        (Cause::Http(401), _) => {
            "give a token by --token-file and its owner by --user; \
            on a unix socket, run as root or slurmrestd's user"
        }
        (Cause::Http(404), _) => "check the URL's path and --api-version",
        (Cause::Http(511), _) | (_, Some(KnownError::BadCredential)) => {
            "give a valid token (scontrol token) by --token-file, and its owner by --user"
        }
        (_, Some(KnownError::AccessDenied)) => PRIVATE_NODES,
        (_, Some(KnownError::DaemonSlow)) => DAEMONS_SLOW,
        (Cause::Http(501..=509), _) | (_, Some(KnownError::DaemonDown)) => {
            "check that slurmctld is running and can be reached"
        }
        // Slurm 22.05 gives the same reply whatever is wrong.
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
