//! Foreign keys, and their resolution to row numbers.

mod index;
mod link;
mod matching;

pub use index::{KeyIndex, NO_ROW};
pub use link::{ForeignKey, KeyOrigin, Link};
