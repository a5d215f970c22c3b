//! The counters of `--lean`, which are those that the shipped rules and dashboards use.

use super::{Class, Counter, Role, Set, hardware};

/// These files show RoCE congestion, which is not an error.
const CONGESTION_FILES: [&str; 2] = ["np_cnp_sent", "rp_cnp_handled"];

/// On mlx5, the first three rise after packet loss that other counters already show. The last one means that
/// a receiver posted no buffer, which `out_of_buffer` shows too.
const REDUNDANT_FILES: [&str; 4] =
    ["implied_nak_seq_err", "out_of_sequence", "duplicate_request", "req_rnr_retries_exceeded"];

pub fn standard() -> Set {
    const DISCARDS: Counter = Counter::named("port_xmit_discards");
    let mut set = Set::matching(|row| {
        matches!(row.role, Role::Data | Role::Wait | Role::Error(Class::Link | Class::LinkDown))
    });
    set.set(DISCARDS, true);
    set
}

/// Whether `--lean` includes this file of a port's `hw_counters/`.
pub fn has_stat(name: &[u8]) -> bool {
    let is_among = |files: &[&str]| files.iter().any(|file| file.as_bytes() == name);
    is_among(&CONGESTION_FILES) || (hardware::class(name).is_some() && !is_among(&REDUNDANT_FILES))
}
