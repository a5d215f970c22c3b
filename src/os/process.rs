//! This process's environment and limits.

use std::hash::{BuildHasher, RandomState};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use rustix::process::{Resource, getrlimit};

/// The value of an environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<Vec<u8>> {
    std::env::var_os(name).map(OsStringExt::into_vec).filter(|value| !value.is_empty())
}

pub fn host_name() -> Vec<u8> {
    rustix::system::uname().nodename().to_bytes().to_vec()
}

/// A host's name up to its first dot.
pub fn short_name(host: &[u8]) -> &[u8] {
    // Do not shorten an IP address, or all such nodes would get the same name.
    let is_address = host.iter().all(|&byte| byte == b'.' || byte.is_ascii_digit());
    // Keep a leading dot, because no consumer of the output accepts an empty name.
    match host.iter().position(|&byte| byte == b'.') {
        Some(dot @ 1..) if !is_address => &host[..dot],
        _ => host,
    }
}

/// The limit on open files (`RLIMIT_NOFILE`): the first file descriptor that the process may not use.
pub fn descriptor_limit() -> RawFd {
    let limit = getrlimit(Resource::Nofile).current;
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(RawFd::MAX)
}

/// A random duration below `longest`. It differs between hosts, even if they all ask at the same moment.
pub fn random_span(longest: Duration) -> Duration {
    // std seeds a hasher from the kernel, and does not wait for entropy early in a boot.
    let random = RandomState::new().hash_one(());
    Duration::from_nanos(random.checked_rem(longest.as_nanos() as u64).unwrap_or(0))
}
