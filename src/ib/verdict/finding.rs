//! A finding: one thing that is wrong, and how severe it is.

use super::count::Count;
use super::problem::Problem;
use super::subject::Subject;
use crate::ib::peer::FarEnd;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub subject: Subject,
    /// Where the port's cable leads, if that is known.
    pub far_end: Option<FarEnd>,
    pub problem: Problem,
    pub effect: Effect,
    pub severity: Severity,
}

/// What a problem does to the node. Its severity also depends on how many ports are healthy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// A port that the node needs is not healthy, or is not there.
    Fails,
    /// Another port is not, which matters only if there are too few.
    CostsPort,
    /// It is unknown whether a port is healthy.
    MayCostPort,
    Warns,
    /// Only the circumstances say that this is a fault, and a flag can settle it.
    Suspects,
    /// Something that could have given a warning was not read, or was not saved.
    MayHideWarning,
    /// Something that could have been CRITICAL was not read, such as a port's state or the plan.
    HidesAnything,
    /// The problem is reported, but does not change the status.
    Remark,
    /// Another finding already covers this one. For example, a virtual function is down when its adapter is.
    Repeat,
}

/// In rising order. Two severities give UNKNOWN: one ranks below a warning, and the other above.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Info,
    /// Something is unknown, but at worst it would be a warning.
    Unchecked,
    Warning,
    /// Something is unknown, and it could be critical.
    Undecided,
    Critical,
}

/// The values are the exit codes of a monitoring plugin.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Status {
    Ok = 0,
    Warning = 1,
    Critical = 2,
    #[default]
    Unknown = 3,
}

impl Effect {
    /// This is the only place that decides a severity.
    pub fn severity(self, count: &Count) -> Severity {
        match self {
            Self::Fails => Severity::Critical,
            Self::CostsPort if count.has_too_few() => Severity::Critical,
            Self::MayCostPort | Self::MayHideWarning if count.is_uncertain() => Severity::Undecided,
            Self::HidesAnything => Severity::Undecided,
            Self::Warns | Self::Suspects => Severity::Warning,
            Self::MayCostPort if count.has_too_few() => Severity::Unchecked,
            Self::MayHideWarning => Severity::Unchecked,
            Self::CostsPort | Self::MayCostPort | Self::Remark | Self::Repeat => Severity::Info,
        }
    }
}

impl Severity {
    pub fn status(self) -> Status {
        match self {
            Self::Info => Status::Ok,
            Self::Warning => Status::Warning,
            Self::Critical => Status::Critical,
            Self::Unchecked | Self::Undecided => Status::Unknown,
        }
    }
}

impl Status {
    /// The word for a finding of this severity, in JSON and in the metrics.
    pub fn severity_name(self) -> &'static str {
        match self {
            Self::Ok => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
            Self::Unknown => "unknown",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "OK",
            Self::Warning => "WARNING",
            Self::Critical => "CRITICAL",
            Self::Unknown => "UNKNOWN",
        }
    }
}
