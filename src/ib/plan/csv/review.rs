//! Reads the rows of all hosts for the command `plan`, and finds every bad one.

use hashbrown::HashMap;

use super::cells::Cells;
use super::clean_form::{self, CleanRow};
use super::columns::Column;
use super::device::is_drivers_name;
use super::header::Header;
use super::hosts::{self, EVERY_HOST};
use super::sheet::{self, Repairs, Rows};
use super::switch_ports::SwitchPorts;
use super::{PlannedPort, merge};
use crate::error::{Error, Result, error};
use crate::limits;
use crate::os::process::short_name;
use crate::scan::host_list;
use crate::scan::window::Fill;
use crate::text::{Lossy, Message, Out, message, put};

/// No adapter has more, so a higher number is that of a switch's port.
const MAX_PORT: u32 = 4;

#[derive(Default)]
pub struct Review {
    header: Header,
    rows: Vec<CleanRow>,
    /// The hosts in the order of their first rows, and each one's index in that list.
    hosts: Vec<Host>,
    indexes: HashMap<Vec<u8>, usize>,
    /// The indexes of the rows for every host.
    common: Vec<usize>,
    /// The sum of the ports of all hosts, without the common ones.
    size: usize,
    /// The first and the last number of each run of notes.
    notes: Vec<(usize, usize)>,
    faults: Vec<(usize, Error)>,
}

struct Host {
    name: Vec<u8>,
    first_row: usize,
    rows: Vec<usize>,
}

impl Review {
    /// Fails if the file is no plan at all.
    pub fn read(source: &mut Fill, repairs: &Repairs) -> Result<Self> {
        let mut review = Self::default();
        review.header = sheet::read(source, repairs, &mut review)?;
        if let Some(rename) = repairs.renames.iter().find(|it| !review.header.has_heading(it.from))
        {
            return Err(error!("no column is named '{}'", rename.from));
        } else if review.rows.is_empty() && review.faults.is_empty() {
            return Err(error!("it has no rows"));
        }
        let mut faults = std::mem::take(&mut review.faults);
        review.compare_rows(&mut faults);
        faults.sort_unstable_by_key(|&(row, _)| row);
        faults.dedup_by_key(|&mut (row, _)| row);
        review.faults = faults;
        Ok(review)
    }

    /// What may not have been read as its author meant it.
    pub fn remarks(&self) -> impl Iterator<Item = Message> {
        let mut notes = message!("these rows name no port of a host, and are ignored");
        for (index, &(first, last)) in self.notes.iter().enumerate() {
            put!(notes, "{} {}", if index == 0 { ":" } else { "," }, first);
            if last > first {
                put!(notes, "-{}", last);
            }
        }
        let columns =
            self.header.ignored().map(|name| message!("the column '{}' is ignored", name));
        let doubtful = self.hosts.iter().find(|host| hosts::spans(&host.name).next().is_some());
        let host = doubtful.map(|host| {
            message!(
                "'{}' is read as one host's name; write a range as n[01-08]",
                Lossy(&host.name)
            )
        });
        let mut ports = (0..self.rows.len()).filter_map(|index| self.port(index));
        let renamed = ports.find(|it| it.pci_address.is_empty() && !is_drivers_name(&it.device));
        let device = renamed.map(|it| {
            message!(
                "no driver names a device '{}'; a node without one is CRITICAL",
                Lossy(&it.device)
            )
        });
        columns.chain(host).chain(device).chain((!self.notes.is_empty()).then_some(notes))
    }

    pub fn faults(&self) -> impl ExactSizeIterator<Item = Message> {
        self.faults.iter().map(|(row, error)| message!("row {}: {}", row, error.text()))
    }

    pub fn write(&self, out: &mut Out) {
        clean_form::write(&self.header, &self.rows, out);
    }

    /// Adds up each host's rows as that host would, and looks for what no single host can see.
    fn compare_rows(&self, faults: &mut Vec<(usize, Error)>) {
        let mut switch_ports = SwitchPorts::with_capacity(self.rows.len());
        let mut ports = Vec::new();
        let any_host = [Host { name: EVERY_HOST.to_vec(), first_row: 0, rows: Vec::new() }];
        for host in if self.hosts.is_empty() { &any_host[..] } else { &self.hosts } {
            let mut rows = [&self.common[..], &host.rows].concat();
            rows.sort_unstable();
            ports.clear();
            for port in rows.iter().filter_map(|&index| self.port(index)) {
                if let Err(error) = merge::add(&mut ports, port.clone()) {
                    faults.push((port.row, error));
                }
            }
            for port in &ports {
                if self.indexes.contains_key(&port.device[..]) {
                    faults.push((port.row, error!("its device is the name of a host")));
                }
                faults.extend(switch_ports.plug(&host.name, port).err().map(|it| (port.row, it)));
            }
            // `n001-064` may be one host, but hardly beside a host `n001`.
            if hosts::spans(&host.name).any(|span| self.indexes.contains_key(span.first)) {
                faults.push((host.first_row, hosts::malformed(&host.name)));
            }
        }
    }

    fn port(&self, index: usize) -> Option<&PlannedPort> {
        match &self.rows[index] {
            CleanRow::Port { port, .. } => Some(port),
            CleanRow::Unused(_) => None,
        }
    }

    /// Gives the rows from `first` on to each host of `list`.
    fn assign(&mut self, list: &[u8], first: usize, number: usize) -> Result<()> {
        let rows = first..self.rows.len();
        if list == EVERY_HOST {
            self.common.extend(rows);
            return self.check_limits();
        } else if hosts::has_prose(list) || hosts::spans(list).any(|span| span.is_certain) {
            return Err(hosts::malformed(list));
        }
        let expanded = host_list::expand(list, &mut |name| {
            // `n01,02` lacks its brackets.
            let is_number = name != list && name.iter().all(u8::is_ascii_digit);
            name.first().filter(|first| first.is_ascii_alphanumeric() && !is_number)?;
            let name = short_name(name).to_ascii_lowercase();
            let index = *self.indexes.entry_ref(&name[..]).or_insert(self.hosts.len());
            if index == self.hosts.len() {
                self.hosts.push(Host { name, first_row: number, rows: Vec::new() });
            }
            self.hosts[index].rows.extend(rows.clone());
            self.size += rows.len();
            self.check_limits().ok()
        });
        self.check_limits()?;
        expanded.ok_or_else(|| hosts::malformed(list))
    }

    fn check_limits(&self) -> Result<()> {
        limits::NODES.allow(self.hosts.len())?;
        limits::PLAN_PORTS.allow(self.size + self.common.len() * self.hosts.len().max(1))
    }
}

impl Rows for Review {
    fn wants(&mut self, list: &[u8]) -> Option<bool> {
        hosts::names(list, b"").map(|_| true)
    }

    fn take(&mut self, number: usize, cells: &Cells) -> Result<()> {
        let first = self.rows.len();
        if !cells.expects_a_port()? {
            self.rows.push(clean_form::unused(cells));
            return self.assign(cells[Column::Host], first, number);
        }
        // The clean form is UTF-8, and would change such a cell.
        let compared = [Column::Firmware, Column::Switch, Column::SwitchPort];
        if let Some(column) = compared.into_iter().find(|&it| str::from_utf8(cells[it]).is_err()) {
            return Err(cells.bad(column, "UTF-8"));
        }
        for port in cells.ports(number)? {
            if port.number > MAX_PORT {
                return Err(error!(
                    "no adapter has a port {}; a switch's port belongs in switch_port",
                    port.number
                ));
            }
            self.rows
                .push(CleanRow::Port { hosts: cells[Column::Host].to_vec(), port: Box::new(port) });
        }
        self.assign(cells[Column::Host], first, number)
    }

    fn refuse(&mut self, number: usize, error: Error) -> Result<()> {
        if self.check_limits().is_err() {
            return Err(sheet::at_row(number, error));
        }
        self.faults.push((number, error));
        Ok(())
    }

    fn skip_note(&mut self, number: usize) {
        match self.notes.last_mut() {
            Some((_, last)) if *last + 1 == number => *last = number,
            _ => self.notes.push((number, number)),
        }
    }

    fn allows_fast_path(&self) -> bool {
        false
    }
}
