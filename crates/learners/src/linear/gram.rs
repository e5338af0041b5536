//! The products of all pairs of rows.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis};
use propstar_core::Sparse;
use rayon::prelude::*;

use super::design::{Design, Values};
use crate::matrix::line;

/// Columns are multiplied this many at a time, and rows divided among threads in bands of these.
const PANEL: usize = 512;
const BAND: usize = 96;

/// The lower triangle of the products of the rows, after the mean row is subtracted from each.
pub(super) fn centered_kernel(design: &Design) -> Array2<f64> {
    let rows = design.shape().0;
    let mut kernel = Array2::zeros((rows, rows));
    match &design.values {
        Values::Dense(x) => {
            for panel in x.view().axis_chunks_iter(Axis(1), PANEL) {
                add_products(panel.mapv(f64::from).view(), &mut kernel);
            }
        }
        Values::Sparse(x) => add_sparse_products(x, &mut kernel),
    }
    let mean =
        |i: usize| (0..rows).map(|j| kernel[[i.max(j), i.min(j)]]).sum::<f64>() / rows as f64;
    let means: Vec<f64> = (0..rows).map(mean).collect();
    let overall = means.iter().sum::<f64>() / rows as f64;
    for (mut row, own) in kernel.rows_mut().into_iter().zip(&means) {
        row.iter_mut().zip(&means).for_each(|(product, other)| *product += overall - own - other);
    }
    kernel
}

/// Adds `x xᵀ` to the lower triangle of `sums`, and spoils the rest.
pub(super) fn add_products(x: ArrayView2<f64>, sums: &mut Array2<f64>) {
    let bands: Vec<_> = sums.axis_chunks_iter_mut(Axis(0), BAND).enumerate().collect();
    bands.into_par_iter().with_max_len(1).for_each(|(band, mut sums)| {
        let (start, end) = (band * BAND, band * BAND + sums.nrows());
        let [own, earlier] = [start..end, 0..end].map(|rows| x.slice_axis(Axis(0), rows.into()));
        general_mat_mul(
            1.0,
            &own,
            &earlier.t(),
            1.0,
            &mut sums.slice_axis_mut(Axis(1), (..end).into()),
        );
    });
}

/// A rare column adds a product for each pair of its entries. For a common one that is slower than
/// a dense product.
fn add_sparse_products(x: &Sparse, kernel: &mut Array2<f64>) {
    let (rows, by_column) = (x.rows(), x.to_csc());
    let (common, rare): (Vec<_>, Vec<_>) = (0..x.cols())
        .map(|column| line(&by_column, column))
        .partition(|column| column.0.len() * 5 > rows);
    let pairs = |columns: &[(&[u32], &[f32])]| {
        let mut sums = vec![0.0; rows * rows];
        for (listed, values) in columns {
            for (place, (&row, &value)) in listed.iter().zip(*values).enumerate() {
                let sums = &mut sums[row as usize * rows..][..rows];
                for (&other, &other_value) in listed[..=place].iter().zip(*values) {
                    sums[other as usize] += f64::from(value) * f64::from(other_value);
                }
            }
        }
        sums
    };
    let parts: Vec<_> = rare.par_chunks(rare.len().div_ceil(4).max(2048)).map(pairs).collect();
    for part in parts {
        kernel.iter_mut().zip(part).for_each(|(sum, product)| *sum += product);
    }
    for columns in common.chunks(PANEL) {
        let mut panel = Array2::zeros((columns.len(), rows));
        for (mut full, (listed, values)) in panel.rows_mut().into_iter().zip(columns) {
            listed.iter().zip(*values).for_each(|(&row, &value)| full[row as usize] = value.into());
        }
        add_products(panel.t(), kernel);
    }
}
