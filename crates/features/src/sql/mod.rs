//! Features as SQL, for an engine that holds the data.
//!
//! A [`Query`] gathers common table expressions. Every column in them has a name of its own, so
//! expressions need no qualifiers, and users' names and values appear only quoted.

mod bag;
mod dialect;
mod frame;
mod query;
mod source;
mod summary;
mod term;

pub use dialect::{Dialect, SqlError, number, pick, sum};
pub use query::{Block, Query, Warehouse};
