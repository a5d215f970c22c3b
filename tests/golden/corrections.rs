//! The results of a release that were wrong, and are no longer given.

pub struct Correction {
    /// A part of the call.
    pub call: &'static str,
    /// A part of each line that is gone.
    pub lines: &'static [&'static str],
    pub reason: &'static str,
}

pub const ALL: &[Correction] = &[
    Correction {
        call: "fixtures/sysfs/hfi1",
        lines: &[
            "infiniband_port_transmit_wait_total",
            "infiniband_symbol_error_total",
            "infiniband_vl15_dropped_total",
            "/ib_linkerror-",
            "/ib_pkgerror-",
        ],
        reason: "hfi1 never fills these three counters, so their zeros were false.",
    },
    Correction {
        call: "fixtures/sysfs/vf --format influx --hostname n1 --sum",
        lines: &["ib_"],
        reason: "mlx5 counts for each function, so the sum lacked the virtual function's traffic.",
    },
    Correction {
        call: "fixtures/queue",
        lines: &["slurm_partition_jobs_oldest_eligible_timestamp_seconds{partition=\"short\"}"],
        reason: "That job asks for more than the partition's time limit, and could never start.",
    },
];

impl Correction {
    pub fn covers(&self, call: &str, line: &str) -> bool {
        call.contains(self.call) && self.lines.iter().any(|part| line.contains(part))
    }
}
