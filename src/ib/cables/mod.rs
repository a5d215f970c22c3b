//! The `cables` collector: each link's bit error rates and its module, from NVIDIA's `mlxlink` or `mstlink`.
//!
//! `functions` finds the ports, `tool` asks about each, and `scanner` makes a `reading` of the reply.
//! `verdict` judges that, with the errors that `recent` has kept. Then one of the `formats` shows it.

mod collector;
pub mod formats;
mod functions;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod numbers;
mod reading;
mod recent;
mod scanner;
mod state;
mod survey;
mod tool;
mod verdict;

pub use self::collector::{Cables, Source};
pub use self::functions::Selection;
pub use self::numbers::Ratio;
pub use self::reading::Stages;
pub use self::tool::LinkTool;
