//! Generators of the databases that the examples and benchmarks use.

mod chess;
mod trains;

pub use chess::king_rook_king;
pub use trains::trains;
