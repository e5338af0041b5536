//! The parameters of wordification.

use propstar_core::{Context, Fit, Result, Sparse, Targets, require};
use relsql::{Instances, PathLimits};
use serde::{Deserialize, Serialize};

use crate::{Scaling, Weighting, Words};

/// How rows become bags of items. Fitting reads no target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Wordification {
    /// How far the neighbourhood reaches.
    pub paths: PathLimits,
    /// The quantile ranges that a number or a date is cut into.
    pub bins: usize,
    /// Gives a number one item for each edge, `x <= t` or `x > t`, so that near values share most
    /// of their items. Otherwise it gives one item, its range.
    pub cumulative: bool,
    /// The most pairs of columns, in one row and its lookups, whose values are joined into
    /// conjunctions. Near columns with few values come first.
    pub pairs: usize,
    /// Gives items for the identity of shared parents, and for the mere presence of a row.
    pub key_items: bool,
    /// The fewest training instances that must hold an item.
    pub min_frequency: usize,
    /// The most items to keep, the most frequent first.
    pub max_features: usize,
    /// The most rows read from one neighbourhood; 0 reads all. Counts are scaled to the whole.
    pub sample: usize,
    /// The items that may be gathered for each instance, on average. Beyond it, paths lose their
    /// conjunctions, and then second-order paths are cut.
    pub items_per_instance: usize,
    /// Further items that may be gathered in all, which lets small tasks look further.
    pub spare_items: usize,
    /// Hashes items into this many columns and keeps no dictionary; 0 keeps one column per item.
    pub hashed_width: usize,
    /// How an item's count becomes its value.
    pub weighting: Weighting,
    /// How those values are scaled.
    pub scaling: Scaling,
    /// Seeds the sampling.
    pub seed: u64,
}

impl Default for Wordification {
    fn default() -> Self {
        Self {
            paths: PathLimits::default(),
            bins: 8,
            cumulative: true,
            pairs: 64,
            key_items: true,
            min_frequency: 2,
            max_features: 100_000,
            sample: 1000,
            items_per_instance: 2000,
            spare_items: 10_000_000,
            hashed_width: 0,
            weighting: Weighting::LogTfIdf,
            scaling: Scaling::Rows,
            seed: 0,
        }
    }
}

impl Wordification {
    /// The settings of Lavrač, Škrlj and Robnik-Šikonja (2020): at most two steps of any kind, no
    /// items from keys, one item for each value, and presence as the weight.
    pub fn paper() -> Self {
        let mut paths = PathLimits::default();
        paths.strict = true;
        Self {
            paths,
            cumulative: false,
            key_items: false,
            weighting: Weighting::Binary,
            scaling: Scaling::None,
            ..Self::default()
        }
    }

    /// Fits to `instances`, and returns their matrix too.
    pub fn learn(&self, instances: &Instances, context: &Context) -> Result<(Words, Sparse)> {
        require((2..=256).contains(&self.bins), "bins", "must be between 2 and 256")?;
        require(self.max_features > 0, "max_features", "must be at least 1")?;
        require(
            self.hashed_width <= Words::MAX_HASHED_WIDTH,
            "hashed_width",
            "must be at most 67108864",
        )?;
        context.install(|| Words::learn(self, instances, context))
    }

    pub(crate) fn cap(&self) -> Option<usize> {
        Some(self.sample).filter(|&cap| cap > 0)
    }
}

impl Fit<Instances> for Wordification {
    type Model = Words;

    fn fit_with(&self, instances: &Instances, _: &Targets, context: &Context) -> Result<Words> {
        Ok(self.learn(instances, context)?.0)
    }

    fn fit_transform(
        &self,
        instances: &Instances,
        _: &Targets,
        context: &Context,
    ) -> Result<(Words, Sparse)> {
        self.learn(instances, context)
    }
}
