//! Generators of the databases that the examples and benchmarks use.

mod trains;

pub use trains::trains;
