//! The rules, the dashboards and the manual's queries, fed with what the product writes.

mod alerts;
mod cable_alerts;
mod classes;
mod collection_alerts;
mod dashboards;
mod finding_alerts;
mod fleet;
mod guide;
mod history;
mod machine;
mod next_morning;
mod peer_pages;
mod questions;
mod rules;
mod setup;
mod week;
