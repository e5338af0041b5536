//! Shapley values of the network, by sampling orders of the columns.
//!
//! A walk turns a background row into the explained row, one column at a time, and credits each
//! column with the change that it makes. The first layer is a sum, so a step updates that sum and
//! runs only the small layers after it. Each order is also walked backwards, which makes the
//! values exact for interactions of pairs.

use drm::DrmModel;
use propstar_core::ndarray::{Array2, Axis};
use propstar_core::random::generator;
use propstar_core::vectors::{Matrix, add_scaled, vectorised};
use propstar_core::{Predict, Result, Sparse};
use rand::seq::SliceRandom;

/// The fewest orders walked; a small background is gone through several times.
const LEAST_ORDERS: usize = 64;

pub(super) struct Network<'a> {
    model: &'a DrmModel,
    items: Matrix,
    background: Sparse,
    /// The first layer's sums and the outputs of the background rows.
    sums: Matrix,
    outputs: Array2<f64>,
    seed: u64,
}

impl<'a> Network<'a> {
    pub fn new(model: &'a DrmModel, background: Sparse, seed: u64) -> Result<Self> {
        let outputs = model.predict(&background)?.outputs().to_owned();
        let table = model.item_embeddings();
        let items = Matrix::from_fn(table.nrows(), table.ncols(), |item, k| table[[item, k]]);
        let mut sums = Matrix::zeros(background.rows(), items.columns());
        vectorised!(simd => for (&value, (row, item)) in &background {
            add_scaled(simd, sums.row_mut(row as usize), value, items.row(item as usize));
        });
        Ok(Self { model, items, background, sums, outputs, seed })
    }

    /// The base, and each column's contribution to one output, which is `end` for this row.
    pub fn values(&self, row: &[f64], output: usize, end: f64) -> Result<(f64, Vec<f64>)> {
        let (mut values, mut random) = (vec![0.0; row.len()], generator(self.seed, 0));
        let own: Vec<usize> = (0..row.len()).filter(|&j| row[j] != 0.0).collect();
        let orders = LEAST_ORDERS.next_multiple_of(self.background.rows());
        let (mut path, mut sum) = (Matrix::default(), Matrix::zeros(1, self.items.columns()));
        for (other, entries) in self.background.outer_iterator().enumerate() {
            let shared = entries.iter().map(|(j, &value)| (j, row[j] as f32 - value));
            let added = own.iter().filter(|&&j| entries.get(j).is_none());
            let all = shared.chain(added.map(|&j| (j, row[j] as f32)));
            let mut changes: Vec<(usize, f32)> = all.filter(|change| change.1 != 0.0).collect();
            for walk in 0..2 * orders / self.background.rows() {
                if walk % 2 == 0 {
                    changes.shuffle(&mut random)
                } else {
                    changes.reverse()
                }
                path.reshape(changes.len().saturating_sub(1), self.items.columns());
                sum.row_mut(0).copy_from_slice(self.sums.row(other));
                vectorised!(simd => for (step, &(j, change)) in (0..path.rows()).zip(&changes) {
                    add_scaled(simd, sum.row_mut(0), change, self.items.row(j));
                    path.row_mut(step).copy_from_slice(sum.row(0));
                });
                let between = self.model.predict_sums(&path)?;
                let between = between.outputs().index_axis_move(Axis(1), output);
                let mut before = self.outputs[[other, output]];
                for (&(j, _), &after) in changes.iter().zip(between.iter().chain([&end])) {
                    values[j] += (after - before) / (2 * orders) as f64;
                    before = after;
                }
            }
        }
        Ok((self.outputs.column(output).sum() / self.background.rows() as f64, values))
    }
}
