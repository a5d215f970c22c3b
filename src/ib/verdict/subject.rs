//! What a finding is about.

use crate::ib::history::Whereabouts;
use crate::ib::sample::{Device, Port, Sample};

/// The numbers are indexes into the sample: first the device's, then the port's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Node,
    Device(usize),
    Port(usize, usize),
    /// A missing port, identified by its index in the plan.
    Planned(usize),
    /// A port or an adapter that has no RDMA device, by its index among the lost ones.
    Lost(usize),
}

impl Subject {
    /// Every port of the sample.
    pub fn ports(sample: &Sample) -> impl Iterator<Item = (Self, &Device, &Port)> {
        sample.devices.iter().enumerate().flat_map(|(device_index, device)| {
            let ports = device.ports.iter().enumerate();
            ports.map(move |(index, port)| (Self::Port(device_index, index), device, port))
        })
    }

    /// A port's device. Any other subject stays as it is.
    pub fn of_device(self) -> Self {
        if let Self::Port(device, _) = self { Self::Device(device) } else { self }
    }

    pub(super) fn whereabouts(self) -> Whereabouts {
        if let Self::Port(device, port) = self {
            Whereabouts::At(device, port)
        } else {
            Whereabouts::Gone
        }
    }

    pub fn device(self, sample: &Sample) -> Option<&Device> {
        match self {
            Self::Node | Self::Planned(_) | Self::Lost(_) => None,
            Self::Device(device) | Self::Port(device, _) => sample.devices.get(device),
        }
    }

    pub fn port(self, sample: &Sample) -> Option<&Port> {
        match self {
            Self::Node | Self::Device(_) | Self::Planned(_) | Self::Lost(_) => None,
            Self::Port(_, port) => self.device(sample)?.ports.get(port),
        }
    }
}
