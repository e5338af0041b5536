//! From the sum of a bag's embeddings to the vector that is compared.

use propstar_core::vectors::{Bags, Matrix, Simd, dot, scale};
use serde::{Deserialize, Serialize};

use crate::{Similarity, StarSpace};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Pooling {
    /// Scaled to length 1.
    Unit,
    /// Divided by the number of entries to this power.
    Power(f32),
}

impl Pooling {
    pub fn in_training(parameters: &StarSpace) -> Self {
        Self::new(parameters.similarity, parameters.length_power)
    }

    pub fn new(similarity: Similarity, length_power: f32) -> Self {
        match similarity {
            Similarity::Cosine => Self::Unit,
            Similarity::Dot => Self::Power(length_power),
        }
    }

    #[inline(always)]
    pub fn apply<S: Simd>(self, simd: S, bags: &Bags, sums: &mut Matrix) {
        self.apply_with(simd, |bag| bags.size(bag), sums);
    }

    /// `size` gives the number of entries of a bag.
    #[inline(always)]
    pub fn apply_with<S: Simd>(self, simd: S, size: impl Fn(usize) -> usize, sums: &mut Matrix) {
        match self {
            Self::Unit => normalise(simd, sums),
            Self::Power(0.0) => {}
            Self::Power(power) => {
                for bag in 0..sums.rows() {
                    scale(simd, sums.row_mut(bag), (size(bag).max(1) as f32).powf(-power));
                }
            }
        }
    }
}

/// Scales each row to length 1. A row of zeros stays so.
#[inline(always)]
pub(crate) fn normalise<S: Simd>(simd: S, vectors: &mut Matrix) {
    for row in 0..vectors.rows() {
        let vector = vectors.row_mut(row);
        scale(simd, vector, 1.0 / dot(simd, vector, vector).sqrt().max(1e-18));
    }
}
