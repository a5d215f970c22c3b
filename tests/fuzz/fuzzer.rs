//! Feeds libFuzzer's inputs to the scanner that `FUZZ_TARGET` names.

#![no_main]

#[path = "../properties/invariant.rs"]
mod invariant;
#[path = "../support"]
mod support {
    #[allow(dead_code)]
    pub mod exposition;
}

use std::sync::LazyLock;

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(invariant::check(&TARGET, input)));
