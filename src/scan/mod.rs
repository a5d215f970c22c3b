//! Zero-copy parsing of bytes. This module defines no metric, and does no I/O of its own.

#[cfg(feature = "full")]
pub mod csv;
pub mod cursor;
pub mod host_list;
pub mod http;
pub mod json;
pub mod lines;
pub mod paste;
#[cfg(feature = "full")]
pub mod pattern;
pub mod search;
pub mod settings;
pub mod window;
pub mod words;
