//! The matrix that a linear model is fitted to, and its products with vectors.
//!
//! Coefficients are stored column by column, one for each score, with the intercepts last.

use std::borrow::Cow;

use ndarray::ArrayView2;
use propstar_core::vectors::{LANES, Matrix, add_scaled, dot, vectorised};
use propstar_core::{Sparse, SparseBuilder};
use rayon::prelude::*;

use crate::columns::{distinct, place};
use crate::matrix::{Input, line};
use crate::terms::{Term, terms};

/// A pass is divided into at most this many parts, each of at least so many entries. Their number
/// depends only on the data, so sums are the same at any thread count.
const PARTS: usize = 16;
const PART_ENTRIES: usize = 1 << 17;
/// Dense rows are summed in `f32` this many at a time, and those sums in `f64`.
const BATCH: usize = 128;

pub(super) enum Design<'a> {
    Dense(Matrix),
    Sparse(Cow<'a, Sparse>),
}

/// Where the columns of a design come from.
pub(super) enum Origin {
    Terms(Vec<Term>),
    /// The input's columns, then an indicator for each of these, which have missing values.
    Gaps(Vec<usize>),
}

impl Origin {
    /// Turns the design's coefficients into the weights, missing weights and intercepts of an input
    /// of `columns` columns.
    pub fn unscale(
        &self,
        mut coefficients: Vec<f64>,
        columns: usize,
        width: usize,
    ) -> [Vec<f64>; 3] {
        let mut intercepts = coefficients.split_off(coefficients.len() - width);
        match self {
            Self::Gaps(gaps) => {
                let mut missing = vec![0.0; if gaps.is_empty() { 0 } else { columns * width }];
                for (column, own) in
                    gaps.iter().zip(coefficients.split_off(columns * width).chunks(width))
                {
                    missing[column * width..][..width].copy_from_slice(own);
                }
                [coefficients, missing, intercepts]
            }
            Self::Terms(terms) => {
                let [mut weights, mut missing] = [(); 2].map(|()| vec![0.0; columns * width]);
                for (term, own) in terms.iter().zip(coefficients.chunks(width)) {
                    for (score, coefficient) in own.iter().enumerate() {
                        let (at, weight) =
                            (term.column * width + score, coefficient / term.moments.deviation);
                        intercepts[score] -= weight * term.moments.mean;
                        if term.missing {
                            missing[at] += weight;
                        } else {
                            weights[at] = weight;
                            missing[at] += weight * term.moments.mean;
                        }
                    }
                }
                [weights, missing, intercepts]
            }
        }
    }
}

/// What a pass does with each row, which it knows by its place in the list of rows.
type Each<'a> = &'a (dyn Fn(usize, &mut [f64]) + Sync);

impl<'a> Design<'a> {
    pub fn new(x: &'a Input) -> (Self, Origin) {
        match x {
            Input::Dense(x) => {
                let terms = terms(x);
                (Self::Dense(scaled(x, &terms)), Origin::Terms(terms))
            }
            Input::Sparse(x) => {
                let entries = x.indices().iter().zip(x.data());
                let gaps = distinct(entries.filter(|e| !e.1.is_finite()).map(|e| *e.0 as usize));
                let x = if gaps.is_empty() {
                    Cow::Borrowed(&**x)
                } else {
                    Cow::Owned(indicated(x, &gaps))
                };
                (Self::Sparse(x), Origin::Gaps(gaps))
            }
        }
    }

    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dense(x) => (x.rows(), x.columns()),
            Self::Sparse(x) => x.shape(),
        }
    }

    /// The time of a pass over all rows, in dense entries. A sparse one costs about four.
    pub fn cost(&self) -> usize {
        match self {
            Self::Dense(x) => x.rows() * x.columns(),
            Self::Sparse(x) => 4 * x.nnz(),
        }
    }

    /// The mean of each column.
    pub fn means(&self) -> Vec<f64> {
        let (rows, columns) = self.shape();
        let all: Vec<usize> = (0..rows).collect();
        let sums = self.transposed(&all, 1, &|_, value| value[0] = 1.0);
        sums[..columns].iter().map(|sum| sum / rows as f64).collect()
    }

    /// The mean squared distance of a row from `means`, which sets the scale of the penalty.
    pub fn spread(&self, means: &[f64]) -> f64 {
        let square = |value: &f32| f64::from(*value).powi(2);
        let squares: f64 = match self {
            Self::Dense(x) => x.lines().as_flattened().iter().map(square).sum(),
            Self::Sparse(x) => x.data().iter().map(square).sum(),
        };
        let mean_square = squares / self.shape().0 as f64;
        let spread = mean_square - means.iter().map(|mean| mean * mean).sum::<f64>();
        if spread > 1e-12 * mean_square { spread } else { mean_square.max(1.0) }
    }

    /// `X c`, row by row.
    pub fn scores(&self, rows: &[usize], width: usize, coefficients: &[f64]) -> Vec<f64> {
        self.pass(rows, width, Some(coefficients), None)
    }

    /// `Xᵀ r`, where `each` writes a row of `r`.
    pub fn transposed(&self, rows: &[usize], width: usize, each: Each) -> Vec<f64> {
        self.pass(rows, width, None, Some(each))
    }

    /// `Xᵀ f(X c)` with one reading of the matrix, where `each` applies `f` to a row's scores.
    pub fn round_trip(&self, rows: &[usize], width: usize, c: &[f64], each: Each) -> Vec<f64> {
        self.pass(rows, width, Some(c), Some(each))
    }

    fn pass(
        &self,
        rows: &[usize],
        width: usize,
        c: Option<&[f64]>,
        each: Option<Each>,
    ) -> Vec<f64> {
        let (all, columns) = self.shape();
        let work = self.cost() / all.max(1) * rows.len() + 20 * rows.len();
        // Each part has sums of its own, which must not cost more than its rows.
        let parts = (work * width / PART_ENTRIES.max(32 * columns * width)).clamp(1, PARTS);
        let size = rows.len().div_ceil(1 << parts.ilog2()).max(1);
        let narrow = match (self, c) {
            (Self::Dense(_), Some(c)) => {
                Matrix::from_fn(width, columns, |k, j| c[j * width + k] as f32)
            }
            _ => Matrix::default(),
        };
        let part = |(part, rows): (usize, &[usize])| {
            let pass = Pass { rows, first: part * size, columns, width, c, each };
            let mut out = vec![0.0; width * if each.is_some() { columns + 1 } else { rows.len() }];
            match (self, width) {
                (Self::Dense(x), _) => pass.dense(x, &narrow, &mut out),
                (Self::Sparse(x), 1) => pass.sparse(x, &mut [0.0], &mut out),
                (Self::Sparse(x), _) => pass.sparse(x, &mut vec![0.0; width], &mut out),
            }
            out
        };
        let parts: Vec<Vec<f64>> = rows.par_chunks(size).enumerate().map(part).collect();
        if each.is_none() {
            return parts.concat();
        }
        let add = |mut sums: Vec<f64>, part: Vec<f64>| {
            sums.iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
            sums
        };
        parts.into_iter().reduce(add).unwrap_or_else(|| vec![0.0; (columns + 1) * width])
    }
}

/// One part of a pass.
struct Pass<'a> {
    rows: &'a [usize],
    first: usize,
    columns: usize,
    width: usize,
    c: Option<&'a [f64]>,
    each: Option<Each<'a>>,
}

impl Pass<'_> {
    /// Given a row's products with the coefficients, either stores its scores and returns false,
    /// or turns them into its multipliers and adds those to the intercepts' sums.
    #[inline(always)]
    fn turn(&self, place: usize, scores: &mut [f64], out: &mut [f64]) -> bool {
        let last = self.columns * self.width;
        if let Some(c) = self.c {
            scores.iter_mut().zip(&c[last..]).for_each(|(score, intercept)| *score += intercept);
        }
        let Some(each) = self.each else {
            out[place * self.width..][..scores.len()].copy_from_slice(scores);
            return false;
        };
        each(self.first + place, scores);
        out[last..].iter_mut().zip(scores).for_each(|(sum, multiplier)| *sum += *multiplier);
        true
    }

    /// `narrow` holds a row of coefficients for each score, or no rows.
    fn dense(&self, x: &Matrix, narrow: &Matrix, out: &mut [f64]) {
        let (mut scores, mut sums) =
            (vec![0.0; self.width], Matrix::zeros(self.width, self.columns));
        for (batch, rows) in self.rows.chunks(BATCH).enumerate() {
            vectorised!(simd => for (place, &row) in (batch * BATCH..).zip(rows) {
                let row = x.row(row);
                for (k, score) in scores.iter_mut().enumerate().take(narrow.rows()) {
                    *score = dot(simd, row, narrow.row(k)).into();
                }
                if self.turn(place, &mut scores, out) {
                    for (k, &multiplier) in scores.iter().enumerate() {
                        add_scaled(simd, sums.row_mut(k), multiplier as f32, row);
                    }
                }
            });
            for k in (0..self.width).filter(|_| self.each.is_some()) {
                for (out, sum) in out[k..].iter_mut().step_by(self.width).zip(sums.values_mut(k)) {
                    *out += f64::from(std::mem::take(sum));
                }
            }
        }
    }

    #[inline(always)]
    fn sparse(&self, x: &Sparse, scores: &mut [f64], out: &mut [f64]) {
        let width = scores.len();
        for (place, &row) in self.rows.iter().enumerate() {
            let (columns, values) = line(x, row);
            let entries =
                || columns.iter().zip(values).map(|(&j, &v)| (j as usize * width, f64::from(v)));
            scores.fill(0.0);
            if let Some(c) = self.c {
                for (at, value) in entries() {
                    scores
                        .iter_mut()
                        .zip(&c[at..][..width])
                        .for_each(|(score, c)| *score += value * c);
                }
            }
            if self.turn(place, scores, out) {
                for (at, value) in entries() {
                    out[at..][..width]
                        .iter_mut()
                        .zip(&*scores)
                        .for_each(|(sum, m)| *sum += value * m);
                }
            }
        }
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

/// `x` with each missing value moved to its column's indicator.
fn indicated(x: &Sparse, gaps: &[usize]) -> Sparse {
    let mut out = SparseBuilder::new(x.cols() + gaps.len(), x.nnz());
    for row in x.outer_iterator() {
        let present = row.iter().filter(|e| e.1.is_finite()).map(|(j, &value)| (j as u32, value));
        let missing = row.iter().filter(|e| !e.1.is_finite());
        out.push_row(
            present.chain(missing.map(|(j, _)| ((x.cols() + place(gaps, j)) as u32, 1.0))),
        );
    }
    out.finish()
}
