//! The home of vector code: aligned matrices, kernels, and embedding tables that train in
//! parallel with the same result at any thread count.
//!
//! The kernels are generic over an instruction set (AVX-512, AVX2 with FMA, NEON or a baseline)
//! and always inlined. [`vectorised!`] picks the set at run time, so wrap a whole batch in it, and
//! mark every function between it and a kernel `#[inline(always)]`.
//!
//! ```
//! use propstar_core::vectors::{Matrix, dot, vectorised};
//!
//! let matrix = Matrix::from_fn(2, 3, |row, column| (row + column) as f32);
//! assert_eq!(vectorised!(simd => dot(simd, matrix.row(0), matrix.row(1))), 8.0);
//! ```

mod bags;
mod corpus;
mod kernels;
mod matrix;
mod storage;
mod table;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use bags::{Bags, Entry, Hand};
pub use corpus::{Corpus, shards_for};
#[doc(hidden)]
pub use fearless_simd as backend;
pub use fearless_simd::Simd;
pub use kernels::{
    AdamStep, LANES, Line, add_scaled, dot, elu, elu_backward, multiply, prefetch, scale, softmax,
    with_width,
};
pub use matrix::Matrix;
pub use table::{Part, Table, Update};
pub use vocabulary::Vocabulary;

pub use crate::__vectorised as vectorised;

/// Evaluates `simd => expression` with the best instruction set of this processor.
#[macro_export]
#[doc(hidden)]
macro_rules! __vectorised {
    ($simd:pat => $work:expr) => {
        $crate::vectors::backend::dispatch!($crate::vectors::backend::Level::new(), $simd => $work)
    };
}
