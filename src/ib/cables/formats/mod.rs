//! The ways to show the ports.

mod columns;
mod csv;
mod prometheus;
mod table;

pub use self::prometheus::{LABELS, STATUS};
use super::survey::Port;
use crate::exposition::Label;
use crate::text::Out;

pub enum Format {
    /// The prefix ends in its underscore.
    Prometheus {
        prefix: String,
    },
    Table,
    Csv {
        host: Vec<u8>,
    },
}

impl Format {
    pub(super) fn render(&self, ports: &[Port], labels: &[Label], out: &mut Out) {
        match self {
            Self::Prometheus { prefix } => prometheus::render(ports, prefix, labels, out),
            Self::Table => table::render(ports, out),
            Self::Csv { host } => csv::render(ports, host, out),
        }
    }
}
