//! This process's environment and limits.

use std::os::fd::RawFd;
use std::os::unix::ffi::OsStringExt;

use rustix::process::{Resource, getrlimit};

/// The value of an environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<Vec<u8>> {
    std::env::var_os(name).map(OsStringExt::into_vec).filter(|value| !value.is_empty())
}

pub fn host_name() -> Vec<u8> {
    rustix::system::uname().nodename().to_bytes().to_vec()
}

/// The first descriptor number that the process may not use.
pub fn descriptor_limit() -> RawFd {
    let limit = getrlimit(Resource::Nofile).current;
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(RawFd::MAX)
}
