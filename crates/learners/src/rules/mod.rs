//! Rules. `splits` turns columns into sets of rows, `search` finds the best conjunction of them
//! for one weighting of the rows, and `cover` reweights the rows between rules.

mod cover;
mod model;
mod search;
mod splits;

pub use cover::Rules;
pub use model::{Conclusion, Rule, RuleModel};
