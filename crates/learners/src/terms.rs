//! The columns of a dense matrix as scaled values and indicators of missing values.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use ndarray::ArrayView2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::moments::Moments;

/// One derived column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Term {
    pub column: usize,
    /// Whether this is the indicator that the column is missing, and not its value.
    pub missing: bool,
    pub moments: Moments,
}

impl Term {
    #[inline]
    pub fn score(&self, value: f64) -> f64 {
        self.moments.score(if self.missing { f64::from(!value.is_finite()) } else { value })
    }
}

/// A term for each column that varies, and one for each distinct set of rows that columns are
/// missing in, as the many summaries of one group are wherever it is empty.
pub(crate) fn terms(x: &ArrayView2<f64>) -> Vec<Term> {
    let describe = |column: usize| {
        let values = x.column(column);
        let mut missing = FixedBitSet::with_capacity(x.nrows());
        for (word, part) in missing
            .as_mut_slice()
            .iter_mut()
            .zip(values.axis_chunks_iter(ndarray::Axis(0), usize::BITS as usize))
        {
            *word = part
                .iter()
                .rev()
                .fold(0, |bits, value| bits << 1 | usize::from(!value.is_finite()));
        }
        (Moments::of(values.iter().copied()), missing)
    };
    let described: Vec<_> = (0..x.ncols()).into_par_iter().map(describe).collect();
    let (mut terms, mut seen) = (Vec::new(), HashMap::new());
    for (column, (moments, missing)) in described.into_iter().enumerate() {
        if moments.deviation > 0.0 {
            terms.push(Term { column, missing: false, moments });
        }
        let count = missing.count_ones(..);
        if (1..x.nrows()).contains(&count) {
            let (place, copies) = seen.entry(missing).or_insert((terms.len(), 0.0f64));
            if *place == terms.len() {
                let moments = Moments { mean: count as f64 / x.nrows() as f64, deviation: 0.0 };
                terms.push(Term { column, missing: true, moments });
            }
            // 1/2 is the deviation of an even split, so a rare gap is not blown up into an outlier.
            // Under a squared penalty, k copies of a column act as one that is √k times as large.
            *copies += 1.0;
            terms[*place].moments.deviation = 0.5 / copies.sqrt();
        }
    }
    terms
}
