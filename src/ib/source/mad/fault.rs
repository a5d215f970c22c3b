//! Why a MAD query gave no value, and what to do about it. A fault is plain data, so one that recurs in every
//! cycle allocates nothing.

use rustix::io::Errno;

use crate::os::errno::Strerror;
use crate::text::{Lossy, Message, hexadecimal, put};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// sysfs lists no umad device for the port.
    NoDevice,
    /// The umad device with this number cannot be used.
    Open(u32, Errno),
    /// The open device failed, as it does when the adapter is removed.
    Io(Errno),
    /// The port lacks the queue pair for this query. For example, a multi-plane port has no QP0 for SMPs.
    NoQueuePair,
    /// The port sends only packets with a global route header (GRH), as some virtual functions do.
    NeedsGrh,
    LimitedMember,
    /// Too little time is left to wait for a reply, so nothing was sent.
    NoTime,
    Silent,
    /// The target did not answer, so it is not queried for an hour.
    Resting,
    Busy,
    Redirected,
    Status(u16),
    Garbled,
    NoLid,
    /// The LID could not be confirmed after the query, so another node may have answered.
    LidChanged,
    /// The peer changed between two queries of one cycle.
    Recabled,
}

/// What could not be read because of a fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    OwnCounters,
    Peer,
    PeerName,
    PeerCounters,
    BestRate,
}

impl Fault {
    /// Appends what was lost, the cause and the remedy.
    pub fn describe(self, loss: Loss, message: &mut Message) {
        put!(message, "cannot read {}: ", loss.name());
        match self {
            Self::Open(number, errno) => {
                put!(message, "/dev/infiniband/umad{}: {}", number, Strerror(errno));
            }
            Self::Io(errno) => put!(message, "umad: {}", Strerror(errno)),
            Self::Status(status) => {
                put!(message, "the reply has status {}", Lossy(&hexadecimal(status.into(), 2)));
            }
            _ => {}
        }
        put!(message, "{}", self.advice(loss));
        if loss == Loss::OwnCounters && matches!(self, Self::NoDevice | Self::Open(..)) {
            put!(message, ", or read counters from the host's /sys with --sysfs");
        }
    }

    fn advice(self, loss: Loss) -> &'static str {
        match (self, loss) {
            (Self::NoDevice, _) => "it has no umad device; load ib_umad",
            (Self::Open(..), _) => "; run as root, and let the unit or container use that device",
            (Self::Io(_), _) => "; if the adapter was not removed, see dmesg",
            (Self::NoQueuePair, Loss::OwnCounters) => "it has no QP1; use --source sysfs",
            (Self::NoQueuePair, _) => "it has no QP0, as with several planes; leave out --peer",
            (Self::NeedsGrh, _) => {
                "the kernel refuses the request; if this port needs a GRH, use the host's /sys without --peer"
            }
            (Self::LimitedMember, _) => {
                "it is not a full member of the default partition; make it one, or leave out --peer"
            }
            (Self::NoTime, _) => "no time is left; raise --timeout",
            (Self::Silent, _) => {
                "no reply; check the link and the subnet manager, or raise --timeout"
            }
            (Self::Resting, _) => {
                "no reply, so it is not asked for an hour or until the link changes; \
                 if an M_Key or PM_Key protects the fabric, leave out --peer"
            }
            (Self::Busy, _) => "the agent is busy; if that lasts, poll it less often",
            (Self::Redirected, _) => "the agent redirects the query; use perfquery, which follows",
            (Self::Status(_), _) => "; compare with perfquery and smpquery",
            (Self::Garbled, _) => {
                "the reply is short or garbled; compare with perfquery and smpquery"
            }
            (Self::NoLid, _) => "the peer has no LID of its own; check the subnet manager",
            (Self::LidChanged, _) => "the LID may have changed meanwhile; read again",
            (Self::Recabled, _) => "the cable was moved meanwhile; read again",
        }
    }
}

impl Loss {
    fn name(self) -> &'static str {
        match self {
            Self::OwnCounters => "its counters",
            Self::Peer => "its peer",
            Self::PeerName => "its peer's name",
            Self::PeerCounters => "its peer's counters",
            Self::BestRate => "its best rate",
        }
    }
}
