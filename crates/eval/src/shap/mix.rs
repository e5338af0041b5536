//! Rows that are partly the explained row and partly a background row.

use propstar_core::{Dense, Rows, Sparse, SparseBuilder};

/// A matrix that Kernel SHAP and UMAP accept: [`Dense`] or [`Sparse`].
pub trait Tabular: Rows + Sync {
    /// The number of columns.
    fn width(&self) -> usize;

    /// One row in full.
    fn full_row(&self, row: usize) -> Vec<f64>;

    /// For each mask, every row of this matrix with the values of `row` where the mask is set.
    fn mixed(&self, row: &[f64], masks: &[Vec<bool>]) -> Self;
}

impl Tabular for Dense {
    fn width(&self) -> usize {
        self.ncols()
    }

    fn full_row(&self, row: usize) -> Vec<f64> {
        self.row(row).to_vec()
    }

    fn mixed(&self, row: &[f64], masks: &[Vec<bool>]) -> Self {
        let background = self.as_standard_layout();
        let background = background.as_slice().unwrap_or_default();
        let mut cells = Vec::with_capacity(masks.len() * self.len());
        for mask in masks {
            let wide: Vec<u64> = mask.iter().map(|&set| u64::from(set).wrapping_neg()).collect();
            for other in background.chunks_exact(row.len().max(1)) {
                cells.extend(wide.iter().zip(row).zip(other).map(|((mask, own), other)| {
                    f64::from_bits(own.to_bits() & mask | other.to_bits() & !mask)
                }));
            }
        }
        Self::from_shape_vec((masks.len() * self.nrows(), self.ncols()), cells)
            .expect("the row and the masks have one entry per column")
    }
}

impl Tabular for Sparse {
    fn width(&self) -> usize {
        self.cols()
    }

    fn full_row(&self, row: usize) -> Vec<f64> {
        let (only, mut full) = (self.select_rows(&[row]), vec![0.0; self.cols()]);
        only.indices().iter().zip(only.data()).for_each(|(&j, &v)| full[j as usize] = v.into());
        full
    }

    fn mixed(&self, row: &[f64], masks: &[Vec<bool>]) -> Self {
        // For each background row: the columns that either row holds, with both values.
        let union = |other: usize| -> Vec<(u32, [f32; 2])> {
            let both = self.full_row(other).into_iter().zip(row);
            let both = (0..).zip(both.map(|(other, &own)| [other as f32, own as f32]));
            both.filter(|(_, values)| *values != [0.0; 2]).collect()
        };
        let unions: Vec<_> = (0..self.rows()).map(union).collect();
        let mut mixed = SparseBuilder::new(self.cols(), masks.len() * self.nnz());
        for mask in masks {
            for union in &unions {
                let chosen =
                    union.iter().map(|&(j, both)| (j, both[usize::from(mask[j as usize])]));
                mixed.push_row(chosen.filter(|entry| entry.1 != 0.0));
            }
        }
        mixed.finish()
    }
}
