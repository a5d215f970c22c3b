//! Quick, seeded property tests.

#[path = "../support/mod.rs"]
mod support;

mod baseline;
mod cables;
mod damage;
mod history;
mod ib;
mod invariant;
mod machine;
mod prefixes;
mod slurm;
mod verdict;
