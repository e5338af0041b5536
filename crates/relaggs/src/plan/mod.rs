//! Choosing the aggregates: from the training instances under a budget, or by name.

mod catalogue;
mod named;
mod rank;
mod recipe;
mod windows;

pub(crate) use catalogue::Catalogue;
pub(crate) use named::named;
pub(crate) use rank::ranked;
