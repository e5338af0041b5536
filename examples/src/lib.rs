//! Generators of the databases that the examples and benchmarks use.

mod chess;
mod ratings;
mod shop;
mod topics;
mod trains;

pub use chess::king_rook_king;
pub use ratings::ratings;
pub use shop::{shop, shop_with_churn};
pub use topics::topic_bags;
pub use trains::trains;
