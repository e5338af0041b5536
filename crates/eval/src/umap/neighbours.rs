//! Exact nearest neighbours, and the fuzzy graph that UMAP makes of them.

use std::collections::BTreeMap;

use propstar_core::vectors::{Matrix, dot, vectorised};
use propstar_core::{Context, Error, Result};
use rayon::prelude::*;

use crate::Tabular;

/// Rows with fewer non-zeros than one in this many are multiplied through lists by column.
const SPARSE: usize = 6;

/// Rows, ready for their dot products with each other.
enum Points {
    Dense(Matrix),
    Sparse { rows: Vec<Vec<(u32, f32)>>, columns: Vec<Vec<(u32, f32)>> },
}

impl Points {
    fn new(x: &impl Tabular) -> Result<Self> {
        let entries = |row: usize| {
            let values = (0..).zip(x.full_row(row).into_iter().map(|value| value as f32));
            let entries: Vec<(u32, f32)> = values.filter(|entry| entry.1 != 0.0).collect();
            let finite =
                entries.iter().map(|entry| 4.0 * entry.1 * entry.1).sum::<f32>().is_finite();
            if finite { Ok(entries) } else { Err(Error::NotFinite { what: "a feature", row }) }
        };
        let rows = (0..x.row_count()).map(entries).collect::<Result<Vec<_>>>()?;
        let mut columns = vec![Vec::new(); x.width()];
        for (row, entries) in (0..).zip(&rows) {
            entries.iter().for_each(|&(j, value)| columns[j as usize].push((row, value)));
        }
        if SPARSE * rows.iter().map(Vec::len).sum::<usize>() <= rows.len() * x.width() {
            return Ok(Self::Sparse { rows, columns });
        }
        let mut matrix = Matrix::zeros(rows.len(), x.width());
        for (j, entries) in columns.iter().enumerate() {
            entries.iter().for_each(|&(row, value)| matrix.values_mut(row as usize)[j] = value);
        }
        Ok(Self::Dense(matrix))
    }

    /// Moves dense rows to their mean, so that an offset costs the distances no precision.
    fn centre(&mut self) {
        let Self::Dense(matrix) = self else { return };
        let mean = matrix.view().sum_axis(propstar_core::ndarray::Axis(0)) / matrix.rows() as f32;
        for row in 0..matrix.rows() {
            matrix.values_mut(row).iter_mut().zip(&mean).for_each(|(value, mean)| *value -= mean);
        }
    }

    fn square(&self, row: usize) -> f32 {
        match self {
            Self::Dense(x) => vectorised!(simd => dot(simd, x.row(row), x.row(row))),
            Self::Sparse { rows, .. } => rows[row].iter().map(|entry| entry.1 * entry.1).sum(),
        }
    }

    fn products(&self, row: usize, out: &mut [f32]) {
        match self {
            Self::Dense(x) => vectorised!(simd => for (other, out) in out.iter_mut().enumerate() {
                *out = dot(simd, x.row(row), x.row(other));
            }),
            Self::Sparse { rows, columns } => {
                for &(j, value) in &rows[row] {
                    columns[j as usize].iter().for_each(|&(i, v)| out[i as usize] += value * v);
                }
            }
        }
    }
}

/// Each edge in both directions, with its weight, for `count` neighbours besides the row itself.
pub(super) fn graph(
    x: &impl Tabular,
    count: usize,
    cosine: bool,
    context: &Context,
) -> Result<Vec<(usize, usize, f32)>> {
    let (mut points, rows) = (Points::new(x)?, x.row_count());
    if !cosine {
        points.centre();
    }
    let squares: Vec<f32> = (0..rows).map(|row| points.square(row)).collect();
    let stage = context.stage("Finding neighbours", rows as u64);
    let nearest = |row: usize| {
        let mut products = vec![0.0; rows];
        points.products(row, &mut products);
        let distance = |other: usize| match cosine {
            true => {
                1.0 - products[other] / (squares[row].sqrt() * squares[other].sqrt()).max(1e-30)
            }
            false => (squares[row] + squares[other] - 2.0 * products[other]).max(0.0).sqrt(),
        };
        // Ties go to the rows that follow, so that copies do not all choose the same few.
        let mut others: Vec<_> =
            (1..rows).map(|k| (distance((row + k) % rows).max(0.0), k)).collect();
        others.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let near: Vec<_> = others[..count].iter().map(|&(d, k)| ((row + k) % rows, d)).collect();
        stage.advance(1).map(|()| memberships(near))
    };
    let lists: Vec<_> = (0..rows).into_par_iter().map(nearest).collect::<Result<_>>()?;
    let mut edges = BTreeMap::<(usize, usize), f32>::new();
    for (row, list) in lists.into_iter().enumerate() {
        for (other, weight) in list {
            for ends in [(row, other), (other, row)] {
                let union = edges.entry(ends).or_default();
                *union += weight - *union * weight;
            }
        }
    }
    Ok(edges.into_iter().map(|((from, to), weight)| (from, to, weight)).collect())
}

/// exp(-(distance - least distance) / σ), with σ such that they add up to log2 of the neighbours.
fn memberships(near: Vec<(usize, f32)>) -> Vec<(usize, f32)> {
    let distances = || near.iter().map(|neighbour| neighbour.1);
    let least = distances().filter(|&distance| distance > 0.0).reduce(f32::min).unwrap_or(0.0);
    let weight = |distance: f32, sigma: f32| (-(distance - least).max(0.0) / sigma).exp();
    let mean = (distances().sum::<f32>() / near.len() as f32).max(1e-20);
    let (mut low, mut high) = (1e-3 * mean, 1e3 * mean);
    for _ in 0..24 {
        let sigma = low.sqrt() * high.sqrt();
        let sum: f32 = distances().map(|distance| weight(distance, sigma)).sum();
        *(if sum > (near.len() as f32 + 1.0).log2() { &mut high } else { &mut low }) = sigma;
    }
    near.iter().map(|&(other, distance)| (other, weight(distance, high))).collect()
}
