//! Tests of the drain rules, with fake nodes and a fake slurmctld.

mod controller;
mod host;
mod simulation;
mod table;
