//! `cables` with the real mstlink, on made-up adapters.

pub mod adapter;
mod failures;
mod locks;
mod values;
