//! Keeps this node's rows of a plan.

use super::cells::Cells;
use super::columns::Column;
use super::device::Devices;
use super::sheet::{self, Repairs, Rows};
use super::{Plan, PlanConfig, hosts, merge};
use crate::error::{Error, Result, error};
use crate::ib::peer::PeerName;
use crate::scan::window::Fill;
use crate::text::Lossy;

pub(super) struct OwnRows<'a> {
    config: &'a PlanConfig,
    plan: Plan,
    has_row: bool,
    has_other_layer: bool,
    /// The last host list that did not name this node. The next row often has the same.
    others: Vec<u8>,
}

pub fn read(source: &mut Fill, config: &PlanConfig) -> Plan {
    let mut rows = OwnRows::new(config);
    let result = sheet::read(source, &Repairs::default(), &mut rows);
    rows.into_plan(result.err())
}

impl<'a> OwnRows<'a> {
    pub(super) fn new(config: &'a PlanConfig) -> Self {
        let (plan, has_row, has_other_layer, others) = Default::default();
        Self { config, plan, has_row, has_other_layer, others }
    }

    pub(super) fn into_plan(self, error: Option<Error>) -> Plan {
        let Self { config, mut plan, has_row, has_other_layer, .. } = self;
        let host = config.hosts.first().map_or(&[][..], |host| host);
        plan.error =
            error.or_else(|| (!has_row).then(|| error!("no row is for the host {}", Lossy(host))));
        if plan.error.is_some() {
            plan.ports.clear();
        } else if !has_other_layer {
            plan.needs_a_port.get_or_insert(false);
        }
        plan
    }

    /// Takes a refused cell for a device's name, and keeps the error for a node that has no such device.
    fn doubt(&mut self, number: usize, cells: &Cells, error: Error) -> Result<Devices> {
        let name = PeerName::from_slice(cells[Column::Device]).unwrap_or_default();
        if name.is_empty() || !name.iter().all(u8::is_ascii_graphic) {
            return Err(error);
        }
        self.plan.doubtful_names.push(name.clone());
        self.plan.without_them.get_or_insert_with(|| {
            let error = Some(sheet::at_row(number, error).at(self.config.path));
            Box::new(Plan { error, needs_a_port: Some(true), ..Plan::default() })
        });
        Ok(Devices::one(name))
    }
}

impl Rows for OwnRows<'_> {
    fn wants(&mut self, list: &[u8]) -> Option<bool> {
        if list == self.others {
            return Some(false);
        }
        let mut names_us = false;
        for host in &self.config.hosts {
            names_us |= hosts::names(list, host)?;
        }
        if !names_us {
            list.clone_into(&mut self.others);
        }
        Some(names_us)
    }

    fn take(&mut self, number: usize, cells: &Cells) -> Result<()> {
        self.has_row = true;
        if !cells.expects_a_port()? {
            return Ok(());
        } else if cells
            .layer()?
            .zip(self.config.link_layer)
            .is_some_and(|(is, wanted)| is != wanted)
        {
            self.has_other_layer = true;
            return Ok(());
        }
        self.plan.needs_a_port = Some(true);
        let devices = cells.devices().or_else(|error| self.doubt(number, cells, error))?;
        cells.ports_of(devices, number)?.try_for_each(|port| merge::add(&mut self.plan.ports, port))
    }

    fn refuse(&mut self, number: usize, error: Error) -> Result<()> {
        Err(sheet::at_row(number, error))
    }

    fn allows_fast_path(&self) -> bool {
        true
    }
}
