//! What the fuzz targets of all scanners share.

use std::convert::Infallible;

use super::Report;
use crate::error::Result;
use crate::scan::window::{Buffer, Window};
use crate::text::Out;

pub type Target = fn(&mut Window, &mut Report) -> Result<Vec<u8>>;

/// Scans the input as saved text. `piece` returns the length of each read.
pub fn in_pieces<T>(
    input: &[u8],
    piece: &dyn Fn() -> usize,
    scan: impl FnOnce(&mut Window) -> Result<T>,
) -> Result<T> {
    scan(&mut Window::saved(&mut Buffer::default(), &mut pieces(input, piece))?)
}

/// Like `in_pieces`, for a scanner that must take any bytes.
pub fn raw_in_pieces<T>(
    input: &[u8],
    piece: &dyn Fn() -> usize,
    scan: impl FnOnce(&mut Window) -> Result<T>,
) -> Result<T> {
    scan(&mut Window::new(&mut Buffer::default(), &mut pieces(input, piece)))
}

pub fn pieces(
    mut input: &[u8],
    piece: &dyn Fn() -> usize,
) -> impl FnMut(&mut [u8]) -> Result<usize> {
    move |buffer| {
        let (now, later) = input.split_at(piece().min(buffer.len()).min(input.len()));
        buffer[..now.len()].copy_from_slice(now);
        input = later;
        Ok(now.len())
    }
}

pub fn page(render: &dyn Fn(&mut Out)) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut append = |part: &[u8]| {
        bytes.extend_from_slice(part);
        Ok::<(), Infallible>(())
    };
    let Ok(()) = Out::stream(&mut append, render);
    bytes
}
