//! Kernel SHAP: Shapley values of any predictor, from its predictions alone.

mod coalitions;
mod mix;

use coalitions::Coalitions;
pub use mix::Tabular;
use propstar_core::ndarray::{Array1, Array2, Array3, ArrayViewMut2, Axis};
use propstar_core::random::generator;
use propstar_core::{Context, Error, Predict, Result, require};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The cells handed to the model at a time: few enough to stay in the cache.
const BATCH_CELLS: usize = 1 << 16;
/// The coalitions handed over at a time, at the least.
const LEAST_BATCH: usize = 32;

/// Kernel SHAP. A column that is left out of a coalition takes the values of the background rows.
///
/// ```
/// use propstar_core::{Context, Dense, Fit, Targets};
/// use propstar_eval::KernelShap;
/// use propstar_learners::Tree;
///
/// let x = Dense::from_shape_fn((40, 2), |(row, column)| ((row >> column) % 2) as f64);
/// let model = Tree::default().fit(&x, &Targets::from_numbers(x.column(1).to_vec())?)?;
/// let shap = KernelShap::default().explain(&model, &x, &x, &Context::default())?;
/// assert!(shap.values[[2, 0, 0]].abs() < 1e-9 && shap.values[[2, 1, 0]] > 0.4);
/// # Ok::<(), propstar_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct KernelShap {
    /// The most coalitions tried for a row, from 2 to 2^24. By default 2,048 and two for each
    /// column in which it differs from the background. If all fit, the values are exact.
    pub samples: Option<usize>,
    /// Seeds the choice of coalitions.
    pub seed: u64,
}

/// Shapley values. An output is a class's probability, or the predicted number.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shap {
    /// Each output's mean over the background.
    pub base: Array1<f64>,
    /// By row, column and output. The base and a row's values add up to its output.
    pub values: Array3<f64>,
}

impl KernelShap {
    /// Explains every row of `x`. The time is that of predicting the background once for each
    /// coalition and row.
    pub fn explain<X: Tabular>(
        &self,
        model: &(impl Predict<X> + Sync),
        x: &X,
        background: &X,
        context: &Context,
    ) -> Result<Shap> {
        let in_range = self.samples.is_none_or(|samples| (2..=1 << 24).contains(&samples));
        require(in_range, "samples", "must be between 2 and 2^24")?;
        require(background.row_count() > 0, "background", "must have at least one row")?;
        Error::check_shape("columns in the background", x.width(), background.width())?;
        let quiet = context.quiet();
        let predict = |x: &X| Ok(model.predict_with(x, &quiet)?.outputs().to_owned());
        let base = predict(background)?.sum_axis(Axis(0)) / background.row_count() as f64;
        let totals = predict(x)? - &base;
        let mut values = Array3::zeros((x.row_count(), x.width(), base.len()));
        let stage = context.stage("Explaining", x.row_count() as u64);
        let rows: Vec<_> = values.outer_iter_mut().collect();
        context.install(|| {
            rows.into_par_iter().enumerate().try_for_each(|(row, values)| {
                let totals = totals.row(row).to_vec();
                self.explain_row(&predict, (&x.full_row(row), &totals), background, values)?;
                stage.advance(1)
            })
        })?;
        Ok(Shap { base, values })
    }

    fn explain_row<X: Tabular>(
        &self,
        predict: &dyn Fn(&X) -> Result<Array2<f64>>,
        (row, totals): (&[f64], &[f64]),
        background: &X,
        mut values: ArrayViewMut2<'_, f64>,
    ) -> Result<()> {
        let (count, mut differs) = (background.row_count(), vec![false; row.len()]);
        for other in 0..count {
            for (j, value) in background.full_row(other).into_iter().enumerate() {
                differs[j] |= value != row[j] && !(value.is_nan() && row[j].is_nan());
            }
        }
        let players: Vec<usize> = (0..row.len()).filter(|&j| differs[j]).collect();
        if players.is_empty() {
            return Ok(());
        }
        let budget = self.samples.unwrap_or(2 * players.len() + 2048) / 2;
        // Every row draws the same stream, so it gets the same values alone or in a batch.
        let coalitions = Coalitions::new(players.len(), budget, &mut generator(self.seed, 0));

        let mut gaps = Array2::<f64>::zeros((coalitions.pairs.len(), totals.len()));
        let batch = (BATCH_CELLS / (count * row.len())).max(LEAST_BATCH) / 2;
        let batches = coalitions.pairs.chunks(batch).zip(gaps.axis_chunks_iter_mut(Axis(0), batch));
        for (pairs, mut gaps) in batches {
            let masks = pairs.iter().flat_map(|(side, _)| {
                [true, false].map(|inside| {
                    let mut mask = vec![!inside; row.len()];
                    side.iter().for_each(|&player| mask[players[player as usize]] = inside);
                    mask
                })
            });
            let outputs = predict(&background.mixed(row, &masks.collect::<Vec<_>>()))?;
            Error::check_shape("predictions", 2 * count * pairs.len(), outputs.nrows())?;
            for ((pair, output), gap) in gaps.indexed_iter_mut() {
                let inside = (2 * pair * count..).take(count);
                let sum: f64 =
                    inside.map(|at| outputs[[at, output]] - outputs[[at + count, output]]).sum();
                *gap = sum / count as f64;
            }
        }
        for (output, &total) in totals.iter().enumerate() {
            let solution = coalitions.solve(gaps.column(output).iter().copied(), total);
            players.iter().zip(solution).for_each(|(&j, value)| values[[j, output]] = value);
        }
        Ok(())
    }
}
