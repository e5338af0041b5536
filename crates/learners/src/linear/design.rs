//! The matrix that a linear model is fitted to.
//!
//! Coefficients are stored column by column, one for each score, and end with the scores of the
//! mean row.

use std::borrow::Cow;

use ndarray::ArrayView2;
use propstar_core::vectors::{LANES, Matrix};
use propstar_core::{Sparse, SparseBuilder};
use rayon::prelude::*;

use crate::matrix::{Input, line};
use crate::moments::Moments;
use crate::terms::{Term, terms};

pub(super) enum Values<'a> {
    Dense(Matrix),
    Sparse(Cow<'a, Sparse>),
}

pub(super) struct Design<'a> {
    pub values: Values<'a>,
    pub means: Vec<f64>,
}

impl<'a> Design<'a> {
    pub fn new(values: Values<'a>) -> Self {
        let mut design = Self { values, means: Vec::new() };
        let rows = design.shape().0;
        design.means = design.combine(&vec![1.0 / rows as f64; rows]);
        design
    }

    /// The design of an input, and where each of its columns comes from.
    pub fn of(x: &'a Input) -> (Self, Vec<Term>) {
        let (values, terms) = match x {
            Input::Dense(x) => {
                let terms = terms(x);
                (Values::Dense(scaled(x, &terms)), terms)
            }
            Input::Sparse(x) => compacted(x),
        };
        (Self::new(values), terms)
    }

    pub fn shape(&self) -> (usize, usize) {
        match &self.values {
            Values::Dense(x) => (x.rows(), x.columns()),
            Values::Sparse(x) => x.shape(),
        }
    }

    /// The time of a pass over all rows, in dense entries. A sparse one costs about eight.
    pub fn cost(&self) -> usize {
        match &self.values {
            Values::Dense(x) => x.rows() * x.columns(),
            Values::Sparse(x) => 8 * x.nnz(),
        }
    }

    /// The sum of the rows times their `factors`, in full precision and with no centring.
    fn combine(&self, factors: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.shape().1];
        for (row, factor) in factors.iter().enumerate() {
            match &self.values {
                Values::Dense(x) => {
                    sums.iter_mut()
                        .zip(x.values(row))
                        .for_each(|(sum, &v)| *sum += factor * f64::from(v));
                }
                Values::Sparse(x) => {
                    let (columns, values) = line(x, row);
                    columns
                        .iter()
                        .zip(values)
                        .for_each(|(&j, &v)| sums[j as usize] += factor * f64::from(v));
                }
            }
        }
        sums
    }

    /// The weights `Xᵀ α` for the centred `X`, given `α` with a column for each score.
    pub fn weights_from_dual(&self, dual: ArrayView2<f64>) -> Vec<f64> {
        let weights = |k: usize| {
            let mean = dual.column(k).sum() / dual.nrows() as f64;
            self.combine(&dual.column(k).iter().map(|factor| factor - mean).collect::<Vec<_>>())
        };
        let by_score: Vec<_> = (0..dual.ncols()).into_par_iter().map(weights).collect();
        (0..self.means.len()).flat_map(|j| by_score.iter().map(move |weights| weights[j])).collect()
    }

    /// The scores of a row of zeros.
    pub fn intercepts(&self, coefficients: &[f64], width: usize) -> Vec<f64> {
        let (weights, center) = coefficients.split_at(coefficients.len() - width);
        let shift = |k: usize| -> f64 {
            weights.iter().skip(k).step_by(width).zip(&self.means).map(|(w, mean)| w * mean).sum()
        };
        (0..width).map(|k| center[k] - shift(k)).collect()
    }

    /// The mean squared distance of a row from the mean row, which sets the scale of the penalty.
    pub fn spread(&self) -> f64 {
        let values = match &self.values {
            Values::Dense(x) => x.lines().as_flattened(),
            Values::Sparse(x) => x.data(),
        };
        let squares: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
        let mean_square = squares / self.shape().0 as f64;
        let spread = mean_square - self.means.iter().map(|mean| mean * mean).sum::<f64>();
        if spread > 1e-12 * mean_square { spread } else { mean_square.max(1.0) }
    }
}

fn scaled(x: &ArrayView2<f64>, terms: &[Term]) -> Matrix {
    // So few rows at a time that both memory orders stay in the cache.
    const ROWS: usize = 32;
    let mut design = Matrix::zeros(x.nrows(), terms.len());
    let stride = (design.width() * LANES).max(1);
    let chunks = design.lines_mut().as_flattened_mut().par_chunks_mut(ROWS * stride);
    chunks.enumerate().for_each(|(chunk, design)| {
        for (j, term) in terms.iter().enumerate() {
            let column = x.column(term.column);
            for (row, out) in (chunk * ROWS..).zip(design[j..].iter_mut().step_by(stride)) {
                *out = term.score(column[row]) as f32;
            }
        }
    });
    design
}

/// `x` without its empty columns, and with each missing value moved to an indicator beside its
/// column. It is not copied if that would change little.
fn compacted(x: &Sparse) -> (Values<'_>, Vec<Term>) {
    let slot = |column: usize, value: f32| 2 * column + usize::from(!value.is_finite());
    let term =
        |slot: usize| Term { column: slot / 2, missing: slot % 2 == 1, moments: Moments::UNIT };
    let mut used = vec![false; 2 * x.cols()];
    x.indices().iter().zip(x.data()).for_each(|(&j, &value)| used[slot(j as usize, value)] = true);
    let terms: Vec<Term> = (0..used.len()).filter(|&slot| used[slot]).map(term).collect();
    if 4 * terms.len() > 3 * x.cols() && !terms.iter().any(|term| term.missing) {
        return (Values::Sparse(Cow::Borrowed(x)), (0..x.cols()).map(|j| term(2 * j)).collect());
    }
    let mut place = vec![0; used.len()];
    (0..).zip(&terms).for_each(|(j, term)| place[2 * term.column + usize::from(term.missing)] = j);
    let mut out = SparseBuilder::new(terms.len(), x.nnz());
    for row in x.outer_iterator() {
        out.push_row(
            row.iter().map(|(j, &v)| (place[slot(j, v)], if v.is_finite() { v } else { 1.0 })),
        );
    }
    (Values::Sparse(Cow::Owned(out.finish())), terms)
}
