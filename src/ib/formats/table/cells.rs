//! The columns of the table, and the text of one cell.

use std::convert::Infallible;

use ufmt::uWrite;

use super::screen::{self, Colour};
use crate::text::{Fixed, put};

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Port,
    Layer,
    Role,
    State,
    Rate,
    Receive,
    Transmit,
    Errors,
    Rising,
    FarEnd,
}

#[derive(Default)]
pub struct Cell {
    /// Large enough for a note on every counter of both ends at once.
    pub text: heapless::String<2560>,
    pub colour: Colour,
}

impl Column {
    pub const ALL: [Self; 10] = [
        Self::Port,
        Self::Layer,
        Self::Role,
        Self::State,
        Self::Rate,
        Self::Receive,
        Self::Transmit,
        Self::Errors,
        Self::Rising,
        Self::FarEnd,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Port => "PORT",
            Self::Layer => "LAYER",
            Self::Role => "ROLE",
            Self::State => "STATE",
            Self::Rate => "Gb/s",
            Self::Receive => "RECEIVE",
            Self::Transmit => "TRANSMIT",
            Self::Errors => "ERRORS",
            Self::Rising => "RISING",
            Self::FarEnd => "FAR END",
        }
    }

    /// Traffic columns are as wide as their longest value, so that a live table does not shift.
    pub fn min_width(self) -> usize {
        if self.has_bar() { "99.9 Gb/s".len() } else { self.title().len() }
    }

    pub fn has_bar(self) -> bool {
        matches!(self, Self::Receive | Self::Transmit)
    }

    pub fn is_number(self) -> bool {
        !matches!(self, Self::Port | Self::Layer | Self::Role | Self::State | Self::FarEnd)
    }
}

impl Cell {
    pub fn new(text: &str, colour: Colour) -> Self {
        let mut cell = Self { colour, ..Self::default() };
        put!(cell, "{}", text);
        cell
    }

    pub fn width(&self) -> usize {
        self.text.chars().map(screen::columns).sum()
    }

    /// Begins the next note. The cell takes the colour of its most severe note.
    pub fn note(&mut self, colour: Colour) -> &mut Self {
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

/// Three digits, rounded down, and their SI prefix.
pub fn in_human_units(mut digits: u128) -> (Fixed, &'static str) {
    const PREFIXES: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];
    let mut dropped: u8 = 0;
    while digits >= 1000 && dropped < 18 {
        digits /= 10;
        dropped += 1;
    }
    let thousands = dropped.div_ceil(3);
    (Fixed::new(digits, 3 * thousands - dropped), PREFIXES[usize::from(thousands)])
}
