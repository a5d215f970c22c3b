//! Quick, seeded property tests.

#[path = "../support/mod.rs"]
mod support;

mod baseline;
mod damage;
mod ib;
mod invariant;
mod prefixes;
mod slurm;
mod verdict;
