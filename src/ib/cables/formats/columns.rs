//! The cells of the table and of the CSV file. An unknown value is empty.

use ufmt::uDisplay;

use crate::ib::cables::functions::Function;
use crate::ib::cables::reading::Stage;
use crate::ib::cables::survey::Port;
use crate::text::{Lossy, Message, message, put};

#[derive(Clone, Copy)]
pub enum Column {
    Device,
    Port,
    Address,
    State,
    Speed,
    Kind,
    Vendor,
    PartNumber,
    SerialNumber,
    Firmware,
    Ratio(Stage),
    Temperature,
    /// The power of the dimmest lane that receives, of those in use.
    Dimmest,
    Problems,
}

impl Column {
    pub fn is_number(self) -> bool {
        matches!(self, Self::Ratio(_) | Self::Temperature | Self::Dimmest)
    }

    pub fn cell(self, Port { function, judged }: &Port) -> Message {
        let text: &[u8] = match (self, judged) {
            (Self::Device, _) => &function.device,
            (Self::Port, _) => Function::PORT,
            (Self::Address, _) => &function.address,
            (Self::Problems, None) => b"unreadable",
            (_, None) => b"",
            (Self::State, Some((reading, _))) => &reading.state,
            (Self::Speed, Some((reading, _))) => &reading.speed,
            (Self::Kind, Some((reading, _))) => &reading.module.kind,
            (Self::Vendor, Some((reading, _))) => &reading.module.vendor,
            (Self::PartNumber, Some((reading, _))) => &reading.module.part_number,
            (Self::SerialNumber, Some((reading, _))) => &reading.module.serial_number,
            (Self::Firmware, Some((reading, _))) => &reading.module.firmware,
            (Self::Ratio(stage), Some((reading, _))) => return number(reading.ratios.at(stage)),
            (Self::Temperature, Some((reading, _))) => return number(reading.module.celsius()),
            (Self::Dimmest, Some((reading, _))) => {
                let power = &reading.module.rx_power;
                let in_use = reading.lanes_in_use(power).map(|(_, level)| level).min();
                // On a link that is down, the dimmest of all lanes shows whether any light is missing.
                return number(in_use.or(power.lanes().map(|(_, level)| level).min()));
            }
            (Self::Problems, Some((_, verdict))) => {
                let mut cell = Message::default();
                let names = verdict.problems().map(|problem| problem.name());
                for name in names.chain(verdict.is_partial.then_some("unreadable")) {
                    let separator = if cell.is_empty() { "" } else { " " };
                    put!(cell, "{}{}", separator, name);
                }
                return cell;
            }
        };
        message!("{}", Lossy(text))
    }
}

fn number(value: Option<impl uDisplay>) -> Message {
    value.map(|value| message!("{}", value)).unwrap_or_default()
}
