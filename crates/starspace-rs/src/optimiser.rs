//! Moving embeddings against their gradients.
//!
//! For each entry (row r, weight w) of a bag whose gradient is d, AdaGrad does
//! G[r] += |d|^2 / dimension and E[r] -= rate w d / sqrt(G[r]). A row that then exceeds the norm
//! limit is scaled back to it.
//!
//! The original StarSpace keeps a second G for the right side, and raises it by |a|^2 / dimension
//! each time that the row is a positive or a violator of a left vector a. The gradients of one right
//! bag largely cancel, so this damps its steps far more than their sum would.

use propstar_core::vectors::{
    Hand, Matrix, Simd, add_scaled, dot, prefetch, scale, vectorised, with_width,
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
    /// The second G. It is empty until right sides come with squares of their own.
    right_squares: Vec<f32>,
    start: f32,
}

impl Optimiser {
    pub fn new(parameters: &StarSpace, rows: usize) -> Self {
        let state = RowState { squares: parameters.adagrad_start, bound: f32::INFINITY };
        Self {
            adagrad: parameters.adagrad,
            max_norm: parameters.max_norm,
            rows: vec![state; rows],
            right_squares: Vec::new(),
            start: parameters.adagrad_start,
        }
    }

    /// Applies the gradients of one part. `squares` is empty, or has what each of the last bags,
    /// which are the right sides, adds to the second G before division by the dimension.
    pub fn apply(&mut self, rate: f32, weights: &mut Matrix, part: (&Hand, &Matrix, &[f32])) {
        if !part.2.is_empty() {
            self.right_squares.resize(self.rows.len(), self.start);
        }
        vectorised!(simd => with_width(weights.width(), #[inline(always)] |width| {
            self.descend(simd, rate, weights, part, width)
        }));
    }

    #[inline(always)]
    fn descend<S: Simd>(
        &mut self,
        simd: S,
        rate: f32,
        weights: &mut Matrix,
        (hand, gradients, squares): (&Hand, &Matrix, &[f32]),
        width: usize,
    ) {
        let (adagrad, max_norm, states) = (self.adagrad, self.max_norm, &mut self.rows[..]);
        let (dimension, weights) = (weights.columns() as f32, weights.lines_mut());
        let (entries, first_right) = (hand.entries(), gradients.rows() - squares.len());
        for (bag, gradient) in gradients.lines().chunks_exact(width).enumerate() {
            let square = dot(simd, gradient, gradient);
            if square == 0.0 {
                continue;
            }
            let own = bag.checked_sub(first_right).map(|right| squares[right]);
            let (length, mean_square) = (square.sqrt(), own.unwrap_or(square) / dimension);
            let range = hand.range(bag);
            for (place, entry) in range.clone().zip(&entries[range]) {
                if let Some(ahead) = entries.get(place + AHEAD) {
                    prefetch(simd, weights, ahead.row as usize * width, width);
                    prefetch(simd, states, ahead.row as usize, 1);
                }
                let state = &mut states[entry.row as usize];
                let mut step = -rate * entry.weight;
                if adagrad {
                    let sum = match own {
                        Some(_) => &mut self.right_squares[entry.row as usize],
                        None => &mut state.squares,
                    };
                    *sum += mean_square;
                    step /= sum.sqrt();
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
