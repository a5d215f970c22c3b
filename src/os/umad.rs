//! The one ioctl that a umad device needs before it takes requests.

#![allow(unsafe_code)]

use std::os::fd::BorrowedFd;

use rustix::io::Result;
use rustix::ioctl::{Opcode, Updater, ioctl, opcode};

/// The kernel's `struct ib_user_mad_reg_req2`.
#[repr(C)]
struct Registration {
    agent: u32,
    queue_pair: u32,
    /// The management class and the methods to serve. With all zeros, the agent receives only replies.
    served: [u64; 4],
}

const REGISTER_AGENT2: Opcode = opcode::read_write::<Registration>(0x1b, 4);

/// Returns the id of a new agent, which lasts until the device is closed.
pub fn register_agent(device: BorrowedFd, queue_pair: u8) -> Result<u32> {
    let mut registration = Registration { agent: 0, queue_pair: queue_pair.into(), served: [0; 4] };
    // SAFETY: the opcode is made from this type, which has the kernel's layout and no pointers.
    unsafe { ioctl(device, Updater::<REGISTER_AGENT2, _>::new(&mut registration)) }?;
    Ok(registration.agent)
}
