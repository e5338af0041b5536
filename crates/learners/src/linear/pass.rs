//! Products of a design with vectors, each in one pass over some of its rows.
//!
//! The design acts as if its mean row were subtracted from every row, which keeps the intercepts
//! apart from the weights and so speeds up the solver.

use propstar_core::Sparse;
use propstar_core::vectors::{LANES, Matrix, add_scaled, dot, vectorised, with_width};
use rayon::prelude::*;

use super::design::{Design, Values};
use super::factor::axpy;
use crate::matrix::line;

/// A pass is divided into at most this many parts, each of at least so many entries. Their number
/// depends only on the data, so sums are the same at any thread count.
const PARTS: usize = 16;
const PART_ENTRIES: usize = 1 << 18;
/// Dense rows are summed in `f32` this many at a time, and those sums in `f64`.
const BATCH: usize = 256;

/// What a pass does with each row's scores. It knows the row by its place in the list of rows.
type Each<'a> = &'a (dyn Fn(usize, &mut [f64]) + Sync);

impl Design<'_> {
    /// `X c`, row by row.
    pub fn scores(&self, rows: &[usize], width: usize, coefficients: &[f64]) -> Vec<f64> {
        self.pass(rows, width, Some(coefficients), None).concat()
    }

    /// `Xᵀ f(X c)` with one reading of the matrix, where `each` applies `f` to a row's scores.
    /// With no `c`, it just writes them.
    pub fn transposed(
        &self,
        rows: &[usize],
        width: usize,
        c: Option<&[f64]>,
        each: Each,
    ) -> Vec<f64> {
        let mut parts = self.pass(rows, width, c, Some(each)).into_iter();
        let mut sums = parts.next().unwrap_or_else(|| vec![0.0; (self.means.len() + 1) * width]);
        parts.for_each(|part| axpy(1.0, &part, &mut sums));
        let (weights, totals) = sums.split_at_mut(self.means.len() * width);
        for (k, total) in totals.iter().enumerate() {
            let own = weights.iter_mut().skip(k).step_by(width);
            own.zip(&self.means).for_each(|(sum, mean)| *sum -= mean * total);
        }
        sums
    }

    fn pass(
        &self,
        rows: &[usize],
        width: usize,
        c: Option<&[f64]>,
        each: Option<Each>,
    ) -> Vec<Vec<f64>> {
        let (all, columns) = self.shape();
        let work = (self.cost() / all.max(1) + 50) * rows.len();
        // Each part has sums of its own, which must not cost more than its rows.
        let parts = (work / (PART_ENTRIES / width).max(128 * columns).max(1)).clamp(1, PARTS);
        let size = rows.len().div_ceil(1 << parts.ilog2()).max(1);
        let intercepts = c.map_or(vec![0.0; width], |c| self.intercepts(c, width));
        let narrow = match (&self.values, c) {
            (Values::Dense(_), Some(c)) => {
                Matrix::from_fn(width, columns, |k, j| c[j * width + k] as f32)
            }
            (Values::Sparse(_), Some(c)) if width > 1 => {
                Matrix::from_fn(columns, width, |j, k| c[j * width + k] as f32)
            }
            _ => Matrix::default(),
        };
        let part = |(part, rows): (usize, &[usize])| {
            let out = vec![0.0; width * if each.is_some() { columns + 1 } else { rows.len() }];
            let mut part = Part { first: part * size, intercepts: &intercepts, each, out };
            match &self.values {
                Values::Dense(x) => part.dense(x, rows, &narrow),
                Values::Sparse(x) if width == 1 => part.sparse(x, rows, c),
                Values::Sparse(x) => part.sparse_lines(x, rows, &narrow),
            }
            part.out
        };
        rows.par_chunks(size).enumerate().map(part).collect()
    }
}

struct Part<'a> {
    first: usize,
    intercepts: &'a [f64],
    each: Option<Each<'a>>,
    /// The scores, or with `each` the sums.
    out: Vec<f64>,
}

impl Part<'_> {
    /// Given a row's products with the weights, either stores its scores and returns false, or
    /// turns them into its multipliers and adds those to the intercepts' sums.
    #[inline(always)]
    fn turn(&mut self, place: usize, scores: &mut [f64]) -> bool {
        axpy(1.0, self.intercepts, scores);
        let Some(each) = self.each else {
            self.out[place * scores.len()..][..scores.len()].copy_from_slice(scores);
            return false;
        };
        each(self.first + place, scores);
        let last = self.out.len() - scores.len();
        axpy(1.0, scores, &mut self.out[last..]);
        true
    }

    /// `weights` has a row for each score, or no rows.
    fn dense(&mut self, x: &Matrix, rows: &[usize], weights: &Matrix) {
        let width = self.intercepts.len();
        let (mut scores, mut sums) = (vec![0.0; width], Matrix::zeros(width, x.columns()));
        for (batch, rows) in rows.chunks(BATCH).enumerate() {
            vectorised!(simd => for (place, &row) in (batch * BATCH..).zip(rows) {
                let row = x.row(row);
                for (k, score) in scores.iter_mut().enumerate() {
                    *score = if k < weights.rows() { dot(simd, row, weights.row(k)).into() } else { 0.0 };
                }
                if self.turn(place, &mut scores) {
                    for (k, &multiplier) in scores.iter().enumerate() {
                        add_scaled(simd, sums.row_mut(k), multiplier as f32, row);
                    }
                }
            });
            for k in (0..width).filter(|_| self.each.is_some()) {
                for (out, sum) in self.out[k..].iter_mut().step_by(width).zip(sums.values_mut(k)) {
                    *out += f64::from(std::mem::take(sum));
                }
            }
        }
    }

    /// For a single score.
    fn sparse(&mut self, x: &Sparse, rows: &[usize], weights: Option<&[f64]>) {
        for (place, &row) in rows.iter().enumerate() {
            let (columns, values) = line(x, row);
            let entries =
                columns.iter().zip(values).map(|(&j, &value)| (j as usize, f64::from(value)));
            let mut score =
                [weights.map_or(0.0, |w| entries.clone().map(|(j, value)| value * w[j]).sum())];
            if self.turn(place, &mut score) {
                let sums = &mut self.out[..];
                entries.for_each(|(j, value)| sums[j] += value * score[0]);
            }
        }
    }

    /// For several scores, side by side in vectors. `weights` has a row for each column, or none.
    fn sparse_lines(&mut self, x: &Sparse, rows: &[usize], weights: &Matrix) {
        let width = self.intercepts.len();
        let mut sums = Matrix::zeros(if self.each.is_some() { x.cols() } else { 0 }, width);
        let (mut scores, mut own) = (vec![0.0; width], vec![[0.0; LANES]; sums.width()]);
        let (weights, sum_lines) = (weights.lines(), sums.lines_mut());
        vectorised!(simd => with_width(own.len(), #[inline(always)] |lines| {
            let own = &mut own[..lines];
            for (place, &row) in rows.iter().enumerate() {
                let (columns, values) = line(x, row);
                own.fill([0.0; LANES]);
                if !weights.is_empty() {
                    for (&j, &value) in columns.iter().zip(values) {
                        add_scaled(simd, own, value, &weights[j as usize * lines..][..lines]);
                    }
                }
                scores.iter_mut().zip(own.as_flattened()).for_each(|(score, &own)| *score = own.into());
                if self.turn(place, &mut scores) {
                    own.as_flattened_mut().iter_mut().zip(&scores).for_each(|(own, &m)| *own = m as f32);
                    for (&j, &value) in columns.iter().zip(values) {
                        add_scaled(simd, &mut sum_lines[j as usize * lines..][..lines], value, own);
                    }
                }
            }
        }));
        for (j, out) in self.out.chunks_mut(width).enumerate().take(sums.rows()) {
            out.iter_mut().zip(sums.values(j)).for_each(|(out, &sum)| *out = sum.into());
        }
    }
}
