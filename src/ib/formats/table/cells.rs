//! What the table says about a port.

use std::convert::Infallible;

use ufmt::uWrite;

use super::Table;
use super::screen::Colour;
use crate::ib::counters::{Role, Set};
use crate::ib::formats::View;
use crate::ib::health::Health;
use crate::ib::link::ACTIVE;
use crate::ib::rates::Rates;
use crate::ib::sample::{Device, Port};
use crate::text::{Fixed, Lossy, put};

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Port,
    State,
    Rate,
    Receive,
    Transmit,
    Errors,
}

#[derive(Default)]
pub struct Cell {
    /// Has room for a note on every counter at once.
    pub text: heapless::String<1024>,
    pub colour: Colour,
}

impl Column {
    pub fn title(self) -> &'static str {
        ["PORT", "STATE", "Gb/s", "RECEIVE", "TRANSMIT", "ERRORS"][self as usize]
    }

    /// Traffic gets the width of its longest form, so that a live table stands still.
    pub fn least_width(self) -> usize {
        if self.has_bar() { "99.9 Gb/s".len() } else { self.title().len() }
    }

    pub fn has_bar(self) -> bool {
        matches!(self, Self::Receive | Self::Transmit)
    }

    pub fn is_number(self) -> bool {
        !matches!(self, Self::Port | Self::State)
    }
}

impl Cell {
    pub fn new(text: &str, colour: Colour) -> Self {
        let mut cell = Self { colour, ..Self::default() };
        put!(cell, "{}", text);
        cell
    }

    pub fn width(&self) -> usize {
        self.text.chars().map(super::screen::columns).sum()
    }

    /// Begins the next note. The cell takes the colour of the gravest.
    fn note(&mut self, colour: Colour) -> &mut Self {
        self.colour = self.colour.max(colour);
        let separator = if self.text.is_empty() { "" } else { ", " };
        put!(self, "{}", separator);
        self
    }
}

impl uWrite for Cell {
    type Error = Infallible;

    fn write_str(&mut self, text: &str) -> Result<(), Infallible> {
        let _ = self.text.push_str(text);
        Ok(())
    }
}

impl Table {
    pub(super) fn cell(&self, view: &View, column: Column, device: &Device, port: &Port) -> Cell {
        let mut cell = Cell::default();
        let link = &port.link;
        match column {
            Column::Port => put!(cell, "{}/{}", Lossy(&device.name), Lossy(&port.label)),
            Column::State if link.state.is_some() => {
                cell.colour = if link.state == Some(ACTIVE) { Colour::Green } else { Colour::Red };
                put!(cell, "{}", link.state_name());
            }
            Column::State => {}
            Column::Rate => {
                if let Some(megabits) = link.megabits() {
                    put!(cell, "{}", Fixed::thousandths(megabits));
                }
                cell.colour = match self.expectation.judge(port) {
                    Health::Slow => Colour::Red,
                    Health::Inactive => Colour::Faint,
                    _ => Colour::Plain,
                };
            }
            Column::Receive | Column::Transmit => {
                if let Some(bits) = bits_a_second(column, view.rates_of(device, port)) {
                    let (number, prefix) = in_human_units(bits);
                    put!(cell, "{} {}b/s", number, if prefix.is_empty() { " " } else { prefix });
                }
            }
            Column::Errors => write_errors(port, &mut cell),
        }
        if cell.text.is_empty() {
            cell = Cell::new("-", Colour::Faint);
        }
        cell
    }

    /// What is wrong with the port.
    pub(super) fn notes(&self, port: &Port) -> Cell {
        let mut notes = Cell::default();
        let (link, counters) = (&port.link, port.counters.readings().cloned().unwrap_or_default());
        match (self.expectation.judge(port), link.physical_state_name(), &link.rate) {
            (Health::Inactive, Some(physical), _) => put!(notes.note(Colour::Red), "{}", physical),
            (Health::Slow, _, Some(rate)) => {
                let expected = Fixed::thousandths(self.expectation.megabits.unwrap_or(0));
                let (width, speed) = (Lossy(&rate.width), Lossy(&rate.speed));
                put!(notes.note(Colour::Red), "{} {}, expected {} Gb/s", width, speed, expected);
            }
            _ => {}
        }
        for counter in counters.present.iter() {
            let (file, is_error) = (counter.row().file, counter.row().role == Role::Error);
            if counters.saturated().contains(counter) {
                let colour = if is_error { Colour::Red } else { Colour::Yellow };
                put!(notes.note(colour), "{} saturated", file);
            } else if let (true, Some(count @ 1..)) = (is_error, counters.raw(counter)) {
                put!(notes.note(Colour::Yellow), "{} {}", file, count);
            }
        }
        if port.counters.are_incomplete() {
            put!(notes.note(Colour::Yellow), "unreadable counters");
        }
        notes
    }
}

/// The share of the link's rate, in thousandths.
pub fn utilisation(column: Column, rates: Rates, port: &Port) -> Option<usize> {
    let per_mille =
        bits_a_second(column, rates)?.checked_div(u128::from(port.link.megabits()?) * 1000)?;
    Some(per_mille.min(10_000) as usize)
}

fn bits_a_second(column: Column, rates: Rates) -> Option<u128> {
    if column == Column::Transmit { rates.bytes_out } else { rates.bytes_in }
        .map(|millibytes| millibytes / 125)
}

/// The sum of the error counters. `+` marks one that is only a lower bound.
fn write_errors(port: &Port, cell: &mut Cell) {
    let Some(counters) = port.counters.readings() else { return };
    let errors = counters.present.intersection(Set::errors());
    if errors.is_empty() {
        return;
    }
    let sum: u128 = errors.iter().filter_map(|counter| counters.value(counter)).sum();
    let has_stopped = !errors.intersection(counters.saturated()).is_empty();
    let (number, prefix) = in_human_units(sum);
    put!(
        cell,
        "{}{}{}",
        number,
        prefix,
        if has_stopped || port.counters.are_incomplete() { "+" } else { "" }
    );
    cell.colour = match sum {
        _ if has_stopped => Colour::Red,
        0 => Colour::Plain,
        _ => Colour::Yellow,
    };
}

/// Three digits, rounded down, and their SI prefix.
fn in_human_units(mut digits: u128) -> (Fixed, &'static str) {
    const PREFIXES: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];
    let mut dropped: u8 = 0;
    while digits >= 1000 && dropped < 18 {
        digits /= 10;
        dropped += 1;
    }
    let thousands = dropped.div_ceil(3);
    (Fixed::new(digits, 3 * thousands - dropped), PREFIXES[usize::from(thousands)])
}
