//! The database as an instance sees it: which rows, which columns, and as of when.

mod attribute;
mod instances;
mod scope;
mod timeline;

pub use attribute::{Attribute, Reader};
pub use instances::{Instance, Instances};
pub use scope::{ColumnName, Cutoff, Scope};
pub(crate) use timeline::{Clock, Timeline};
