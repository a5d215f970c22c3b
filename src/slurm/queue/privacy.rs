//! Finds out whether squeue shows us all jobs. Under `PrivateData=jobs` it shows an ordinary user only their
//! own, and still succeeds.

use std::path::Path;

use rustix::process::geteuid;

use crate::error::{Result, error};
use crate::os::deadline::Deadline;
use crate::os::input::Input;
use crate::os::process;
use crate::os::tool::Tool;
use crate::scan::cursor::{contains, split};
use crate::scan::lines::Lines;
use crate::scan::window::{Buffer, Window};
use crate::text::message;

pub struct Privacy {
    scontrol: Tool,
    buffer: Buffer,
}

impl Privacy {
    /// Returns `None` if squeue runs as root, or as the unknown owner of a token.
    pub fn of(squeue: &Tool) -> Option<Self> {
        if squeue.sudo || geteuid().is_root() || process::variable("SLURM_JWT").is_some() {
            return None;
        }
        let beside_squeue = Path::new(squeue.program).with_file_name("scontrol");
        let program = beside_squeue.into_os_string().into_string().ok()?.leak();
        let scontrol = Tool { program, sudo: false, environment: squeue.environment };
        Some(Self { scontrol, buffer: Buffer::default() })
    }

    pub fn require_all_jobs(&mut self, deadline: Deadline) -> Result<()> {
        // Slurm writes a user as `name(uid)`.
        let us = message!("({})", geteuid().as_raw());
        let mut is_private = false;
        let mut is_trusted = false;
        // A site may give `--squeue` a wrapper with no scontrol beside it, so a failure here is none of the queue.
        let _ = self.show(&[b"show", b"config"], deadline, &mut |line| {
            let Some((key, value)) = split(line, "=") else { return };
            match key.trim_ascii() {
                b"PrivateData" => is_private = contains(value, "jobs"),
                b"SlurmUser" => is_trusted = contains(value, &us),
                _ => {}
            }
        });
        if is_private && !is_trusted {
            // This fails for a user without an account, who is no operator either.
            let _ = self.show(&[b"show", b"assoc_mgr", b"flags=users"], deadline, &mut |line| {
                is_trusted |= is_operator(line, &us);
            });
        }
        if is_private && !is_trusted {
            return Err(error!("PrivateData hides other users' jobs").remedy(super::ACCESS_HINT));
        }
        Ok(())
    }

    fn show(
        &mut self,
        arguments: &[&[u8]],
        deadline: Deadline,
        each: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        let mut input = Input::tool(&self.scontrol, arguments, deadline)?;
        let read = &mut |buffer: &mut [u8]| input.read(buffer);
        let mut window = Window::text(&mut self.buffer, read)?;
        let mut lines = Lines::new(&mut window);
        while let Some(line) = lines.next()? {
            each(line.text);
        }
        Ok(())
    }
}

/// Reads a line such as `UserName=olga(61002) DefAccount=science DefWckey= AdminLevel=Operator`.
fn is_operator(line: &[u8], user: &str) -> bool {
    let is_ours = split(line, " ").is_some_and(|(name, _)| name.ends_with(user.as_bytes()));
    is_ours
        && (line.ends_with(b" AdminLevel=Operator") || line.ends_with(b" AdminLevel=Administrator"))
}
