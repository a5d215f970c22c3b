//! Runs `mlxlink` or `mstlink`, and explains its failures.
//!
//! The tool takes two locks inside the adapter. If it is killed they stay held, and the kernel needs one of them
//! to recover that adapter. So it is never sent a signal, and at the deadline it is left running. It inherits our
//! `Turn`, so no second one starts while it lives, even after we have exited.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::functions::Selection;
use crate::error::{Cause, Error, Result, error};
use crate::limits;
use crate::os::deadline::Deadline;
use crate::os::fs::{self, CWD};
use crate::os::input::Input;
use crate::os::tool::{Environment, Tool};
use crate::scan::cursor::contains;
use crate::text::{Lossy, message};

const NVIDIAS: &str = "mlxlink";
/// Distributions ship the same program under this name.
const OPEN: &str = "mstlink";
const DO_NOT_KILL: &str = "do not kill it, since it holds locks inside the adapter";
const RETRY: Duration = Duration::from_millis(100);

pub struct LinkTool {
    /// The value of `--mlxlink`.
    stated: Option<&'static str>,
    tool: Tool,
}

/// The right to run the tool, which one process has at a time. It ends when the descriptor is closed.
#[derive(Clone, Copy)]
pub struct Turn<'a>(BorrowedFd<'a>);

impl<'a> Turn<'a> {
    /// Waits for another run, or for a tool that an earlier one left behind.
    pub fn take(lock: BorrowedFd<'a>, deadline: Deadline) -> Result<Self> {
        loop {
            match flock(lock, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::AGAIN) if deadline.has_passed() => {
                    let error =
                        error!("an earlier mlxlink or mstlink still runs, so no other is started");
                    return Err(error.remedy(DO_NOT_KILL).with_cause(Cause::TimedOut));
                }
                Err(Errno::AGAIN) => deadline.within(RETRY).sleep()?,
                other => return Ok(other.map(|()| Self(lock))?),
            }
        }
    }
}

impl LinkTool {
    pub fn new(stated: Option<&'static str>) -> Self {
        let program = stated.unwrap_or(NVIDIAS);
        Self { stated, tool: Tool { program, sudo: false, environment: Environment::default() } }
    }

    /// Appends the tool's output to `reply`. A tool that fails may still have written most of it.
    pub fn ask(
        &mut self,
        address: &[u8],
        turn: Turn,
        deadline: Deadline,
        reply: &mut Vec<u8>,
    ) -> Result<()> {
        if deadline.has_passed() {
            return Err(
                error!("not read before the --timeout deadline").with_cause(Cause::TimedOut)
            );
        }
        // A request to stop must not start another tool.
        deadline.within(Duration::ZERO).sleep()?;
        // These flags only read. Others clear the counters, or change the link.
        let arguments = [b"-d", address, b"-m", b"-c", b"--json"];
        let input = Input::fragile_tool(&self.tool, &arguments, turn.0, deadline);
        let Err(error) = input.and_then(|mut input| input.append_to(reply, &limits::LINK_REPLY))
        else {
            return Ok(());
        };
        if error.cause() == Cause::ToolMissing && self.stated.is_none() {
            if self.tool.program == NVIDIAS {
                self.tool.program = OPEN;
                return self.ask(address, turn, deadline, reply);
            }
            self.tool.program = NVIDIAS;
            let remedy =
                "install the package mstflint or NVIDIA's MFT, or name the tool with --mlxlink";
            return Err(error.at("mlxlink or mstlink").remedy(remedy));
        }
        let error = error.at(&self.tool.describe(&arguments));
        Err(match error.cause() {
            Cause::TimedOut => error.remedy(&message!("it is left running; {}", DO_NOT_KILL)),
            _ => error,
        })
    }
}

/// Adds the cause to the failure of a tool that gave no reply. Its own words mostly point elsewhere.
pub fn explain(error: Error, selection: &Selection, address: &[u8]) -> Error {
    let says = |words| contains(error.text().as_bytes(), words);
    let lockdown = fs::read_short(CWD, &selection.path("/kernel/security/lockdown"));
    let remedy = if lockdown.is_ok_and(|modes| !contains(&modes, "[none]")) {
        message!("kernel lockdown, as under Secure Boot, forbids the tool's access to the adapter")
    } else if says("Permission denied") || says("not permitted") || says("Read-only") {
        message!("the tool needs root, with CAP_SYS_ADMIN and a writable /sys")
    } else if says("Failed to open device") || says("emaphore") || says("FW") || says("irmware") {
        let cure = "if no such tool runs, mstmcra -c";
        message!(
            "the adapter may be locked by a tool that was killed; {} {} may free it",
            cure,
            Lossy(address)
        )
    } else {
        return error;
    };
    error.remedy(&remedy)
}
