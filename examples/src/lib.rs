//! Generators of the databases that the examples and benchmarks use.

mod chess;
mod shop;
mod trains;

pub use chess::king_rook_king;
pub use shop::{shop, shop_with_churn};
pub use trains::trains;
