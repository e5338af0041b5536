//! Moving embeddings against their gradients.
//!
//! For each entry (row r, weight w) of a bag whose gradient is d, AdaGrad does
//! G[r] += |d|^2 / dimension and E[r] -= rate w d / sqrt(G[r]). A row that then exceeds the norm
//! limit is scaled back to it.

use propstar_core::vectors::{
    Hand, Matrix, Simd, Update, add_scaled, dot, prefetch, scale, vectorised, with_width,
};

use crate::StarSpace;

/// How many entries ahead of the update their rows are prefetched.
const AHEAD: usize = 8;

#[derive(Clone, Copy, Debug)]
struct RowState {
    squares: f32,
    /// At least the row's length. While it is within the limit, the length need not be computed.
    bound: f32,
}

#[derive(Debug)]
pub(crate) struct Optimiser {
    adagrad: bool,
    max_norm: f32,
    rows: Vec<RowState>,
}

impl Optimiser {
    pub fn new(parameters: &StarSpace, rows: usize) -> Self {
        let state = RowState { squares: parameters.adagrad_start, bound: f32::INFINITY };
        Self { adagrad: parameters.adagrad, max_norm: parameters.max_norm, rows: vec![state; rows] }
    }

    #[inline(always)]
    fn descend<S: Simd>(
        &mut self,
        simd: S,
        rate: f32,
        weights: &mut Matrix,
        (hand, gradients): (&Hand, &Matrix),
        width: usize,
    ) {
        let (adagrad, max_norm, states) = (self.adagrad, self.max_norm, &mut self.rows[..]);
        let (dimension, weights) = (weights.columns() as f32, weights.lines_mut());
        let entries = hand.entries();
        for (bag, gradient) in gradients.lines().chunks_exact(width).enumerate() {
            let square = dot(simd, gradient, gradient);
            if square == 0.0 {
                continue;
            }
            let (length, mean_square) = (square.sqrt(), square / dimension);
            let range = hand.range(bag);
            for (place, entry) in range.clone().zip(&entries[range]) {
                if let Some(ahead) = entries.get(place + AHEAD) {
                    prefetch(simd, weights, ahead.row as usize * width, width);
                    prefetch(simd, states, ahead.row as usize, 1);
                }
                let state = &mut states[entry.row as usize];
                let mut step = -rate * entry.weight;
                if adagrad {
                    state.squares += mean_square;
                    step /= state.squares.sqrt();
                }
                let row = &mut weights[entry.row as usize * width..][..width];
                add_scaled(simd, row, step, gradient);
                state.bound += step.abs() * length;
                if state.bound > max_norm {
                    state.bound = dot(simd, row, row).sqrt();
                    if state.bound > max_norm {
                        scale(simd, row, max_norm / state.bound);
                        state.bound = max_norm;
                    }
                }
            }
        }
    }
}

impl Update for Optimiser {
    /// The learning rate.
    type Step = f32;

    fn apply<'a>(
        &mut self,
        rate: f32,
        weights: &mut Matrix,
        gradients: impl Iterator<Item = (&'a Hand, &'a Matrix)>,
    ) {
        for part in gradients {
            vectorised!(simd => with_width(weights.width(), #[inline(always)] |width| {
                self.descend(simd, rate, weights, part, width)
            }));
        }
    }
}
