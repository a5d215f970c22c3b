//! The rules of draining, on made-up nodes and a made-up slurmctld.

mod controller;
mod host;
mod simulation;
mod table;
