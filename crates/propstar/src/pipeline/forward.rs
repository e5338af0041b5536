//! Choosing the size of boosted trees on instances that are ordered in time.
//!
//! One entity is then many instances that are nearly alike, so the data holds less than its rows
//! suggest, and large trees learn who and when instead of what carries over to later times.

use std::ops::RangeInclusive;

use propstar_core::{Context, Folds, Predict, Result, Rows, Targets};
use propstar_eval::{Metric, score};

use crate::{Learner, Matrix};

/// With fewer rows the default trees are small already. More can fill large ones.
const ROWS: RangeInclusive<usize> = 500..=50_000;
const FEW_LEAVES: usize = 4;
/// The latest one in this many instances decide.
const PARTS: usize = 5;

impl Learner {
    /// Boosting with small trees, if this is boosting with no size set and small trees predict the
    /// latest instances better from the earlier ones.
    pub(crate) fn with_small_trees(
        &self,
        x: &Matrix,
        y: &Targets,
        context: &Context,
    ) -> Result<Option<Self>> {
        let Self::Boost(boost) = self else { return Ok(None) };
        let is_open = boost.leaves.is_none() && boost.max_depth.is_none();
        if !is_open || y.times().is_none() || !ROWS.contains(&y.len()) {
            return Ok(None);
        }
        let Some(split) = Folds::holdout(y, PARTS, boost.seed) else { return Ok(None) };
        let earlier = y.select_rows(&split.train).without_absent_classes();
        if earlier.check_trainable(earlier.len()).is_err() {
            return Ok(None);
        }
        let (train, test) = (x.select_rows(&split.train), x.select_rows(&split.test));
        let loss = |learner: &Self| -> Result<Option<f64>> {
            let model = learner.fit_adapted(&train, &earlier, context)?;
            let scores = score(&model.predict_with(&test, context)?, &y.select_rows(&split.test))?;
            Ok(scores.get(&Metric::LogLoss).or(scores.get(&Metric::Rmse)).copied())
        };
        let mut small = boost.clone();
        small.leaves = Some(FEW_LEAVES);
        let small = Self::Boost(small);
        Ok((loss(&small)? < loss(self)?).then_some(small))
    }
}
