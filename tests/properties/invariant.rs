//! What must hold of every scanner on any input. The fuzzer checks it too.

use std::cell::Cell;

use hpc_textfile::fuzzing::scan;

use crate::support::exposition::Metrics;

/// Returns the page and the number of errors, unless the input is refused. Panics unless the page is
/// valid, and the same however the reads split the input.
pub fn check(target: &str, input: &[u8]) -> Option<(Metrics, u64)> {
    let mix = |sum: usize, &byte: &u8| sum.wrapping_mul(31).wrapping_add(byte.into());
    let state = Cell::new(input.iter().fold(1, mix));
    let piece = || 1 + (state.replace(state.get().wrapping_mul(69069).wrapping_add(1)) >> 8) % 40;
    let whole = scan(target, input, &|| usize::MAX).expect("a target of that name");
    assert_eq!(Some(&whole), scan(target, input, &piece).as_ref());
    Some((Metrics::parse(str::from_utf8(&whole.page?).unwrap()), whole.errors))
}
