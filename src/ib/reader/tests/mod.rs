//! Runs the reader on made-up trees, for the facts that only the verdict shows.

mod bonds;
mod devices;
mod ports;
mod tree;
