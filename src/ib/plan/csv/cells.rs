//! Turns the cells of one row into planned ports.

use std::ops::{Index, IndexMut};

use super::columns::Column;
use super::device::{Devices, split_host};
use super::{PlannedPort, values};
use crate::error::{Error, Result, error};
use crate::ib::link::LinkLayer;
use crate::ib::peer::{FarEnd, PeerName};
use crate::ib::sample::PcieRate;
use crate::os::process::short_name;
use crate::text::{Lossy, message, push_clean};

/// The text of one row in each column.
#[derive(Clone, Copy, Default)]
pub struct Cells<'a>([&'a [u8]; Column::ALL.len()]);

impl<'a> Index<Column> for Cells<'a> {
    type Output = &'a [u8];

    fn index(&self, column: Column) -> &Self::Output {
        &self.0[column as usize]
    }
}

impl IndexMut<Column> for Cells<'_> {
    fn index_mut(&mut self, column: Column) -> &mut Self::Output {
        &mut self.0[column as usize]
    }
}

impl Cells<'_> {
    pub fn layer(&self) -> Result<Option<LinkLayer>> {
        self.parsed(Column::LinkLayer, "InfiniBand, Ethernet or Unknown", LinkLayer::named)
    }

    /// The other cells of a row that expects no port are not read.
    pub fn expects_a_port(&self) -> Result<bool> {
        let (host, _) = split_host(self[Column::Device]);
        if !host.is_empty()
            && !short_name(host).eq_ignore_ascii_case(short_name(self[Column::Host]))
        {
            return Err(self.bad(Column::Device, "one name, such as mlx5_0, on the row's own host"));
        }
        let state =
            self.parsed(Column::State, "ACTIVE, or a state such as DOWN", values::is_active);
        Ok(state? != Some(false))
    }

    /// There are several for a cell such as `mlx5_[0-7]`.
    pub fn ports(&self, row: usize) -> Result<impl Iterator<Item = PlannedPort> + use<>> {
        self.ports_of(self.devices()?, row)
    }

    pub fn devices(&self) -> Result<Devices> {
        match Devices::parse(self[Column::Device]) {
            Some(devices) => Ok(devices),
            // The address finds the port, so the name may be any label.
            None if !self[Column::PciAddress].is_empty() => Ok(Devices::one(PeerName::new())),
            None if self[Column::Device].is_empty() => {
                Err(error!("it has neither a device nor a pci_address"))
            }
            None => Err(self.bad(Column::Device, "a name such as mlx5_0")),
        }
    }

    pub fn ports_of(
        &self,
        devices: Devices,
        row: usize,
    ) -> Result<impl Iterator<Item = PlannedPort> + use<>> {
        let pci_address = self.parsed(
            Column::PciAddress,
            "like 0000:3b:00.0; format it as text",
            values::pci_address,
        )?;
        let port = PlannedPort {
            row,
            device: PeerName::new(),
            pci_address: pci_address.unwrap_or_default(),
            number: self.number(devices.port)?,
            layer: self.layer()?,
            megabits: self
                .parsed(Column::Rate, "Gb/s, such as 400, or a name such as NDR", values::megabits)?
                .unwrap_or(0),
            firmware: self.text(Column::Firmware)?,
            pcie: PcieRate {
                lanes: self.parsed(Column::PcieWidth, "lanes, such as 16", values::pcie_lanes)?,
                megatransfers: self.parsed(
                    Column::PcieSpeed,
                    "GT/s, such as 32, or gen1 to gen7",
                    values::pcie_megatransfers,
                )?,
            },
            far_end: self.far_end()?,
            cable: self.cable(),
        };
        let ports = std::iter::repeat_n(port, devices.names.len()).zip(devices.names);
        Ok(ports.map(|(port, device)| PlannedPort { device, ..port }))
    }

    fn number(&self, of_device: Option<u64>) -> Result<u32> {
        let stated = self.parsed(Column::Port, "a number", values::port_number)?;
        if stated.zip(of_device).is_some_and(|(stated, of_device)| stated != of_device) {
            return Err(self.bad(Column::Port, "the same as in device"));
        }
        // Only a switch has a port 0.
        let lowest = self[Column::Device].starts_with(b"mlx5").into();
        let number = u32::try_from(stated.or(of_device).unwrap_or(1)).ok();
        number.filter(|&it| it >= lowest).ok_or_else(|| error!("an adapter's ports count from 1"))
    }

    fn far_end(&self) -> Result<FarEnd> {
        let expected = "16 hexadecimal digits; format it as text";
        let guid = self.parsed(Column::SwitchGuid, expected, values::guid)?;
        let mut far_end = FarEnd::new(guid.unwrap_or(0), 0, &self.text::<64>(Column::Switch)?);
        match values::port_number(&self[Column::SwitchPort].to_ascii_lowercase()) {
            Some(number @ 1..=254) => far_end.port = number,
            Some(_) => return Err(self.bad(Column::SwitchPort, "from 1 to 254")),
            None => far_end.port_label = self.text(Column::SwitchPort)?,
        }
        Ok(far_end)
    }

    /// A label is only shown, so any text will do.
    fn cable(&self) -> PeerName {
        let mut label = Vec::new();
        push_clean(&mut label, self[Column::Cable], PeerName::new().capacity());
        label.trim_ascii().iter().map(|&byte| if byte == b'\n' { b' ' } else { byte }).collect()
    }

    fn text<const ROOM: usize>(&self, column: Column) -> Result<heapless::Vec<u8, ROOM>> {
        let text = heapless::Vec::from_slice(self[column]).ok();
        text.filter(|text| text.iter().all(|&byte| byte >= b' '))
            .ok_or_else(|| self.bad(column, &message!("one line of at most {} bytes", ROOM)))
    }

    /// Returns `None` for an empty cell.
    fn parsed<T>(
        &self,
        column: Column,
        expected: &str,
        parse: fn(&[u8]) -> Option<T>,
    ) -> Result<Option<T>> {
        let value = match self[column] {
            [] => return Ok(None),
            text if text.iter().any(u8::is_ascii_uppercase) => parse(&text.to_ascii_lowercase()),
            text => parse(text),
        };
        value.map(Some).ok_or_else(|| self.bad(column, expected))
    }

    pub fn bad(&self, column: Column, expected: &str) -> Error {
        error!("{} is '{}', and must be {}", column.name(), Lossy(self[column]), expected)
    }
}
