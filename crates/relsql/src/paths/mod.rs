//! Paths through the key graph: their names, their enumeration, and walking them.

mod duplicates;
mod enumerate;
mod hop;
mod premature;
mod route;
mod step;

pub use enumerate::{PathInfo, PathLimits, PathSet};
pub use hop::Hop;
pub use route::{Route, Walker};
pub use step::{Direction, Path, Step};
