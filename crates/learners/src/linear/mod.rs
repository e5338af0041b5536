//! Linear models. The input becomes a `design` matrix. Small squared-loss problems are solved
//! `exact`ly for every penalty; others follow a `path` of penalties with the `solver`.

mod design;
mod exact;
mod factor;
mod fit;
mod goal;
mod gram;
mod model;
mod pass;
mod path;
mod solver;

pub use fit::Linear;
pub use model::LinearModel;
