//! The parameters of RELAGGS.

use propstar_core::{Context, Dense, Fit, Result, Targets, require};
use relsql::{Instances, PathLimits};
use serde::{Deserialize, Serialize};

use crate::Aggregates;

/// The most values of one category, and the finest Cardinalization and Quantiles.
const MAX_PARTS: usize = 10_000;
const MAX_WINDOWS: usize = 100;

/// A kind of summary that [`Relaggs`] can be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// The number of rows.
    Count,
    /// Whether there is a row, or one with a given value of a category.
    Exists,
    /// The sum of a number.
    Sum,
    /// The mean of a number.
    Mean,
    /// The least of a number.
    Min,
    /// The greatest of a number.
    Max,
    /// The population standard deviation of a number.
    Deviation,
    /// The greatest of a number minus the least.
    Range,
    /// The three quartiles of a number.
    Quartiles,
    /// The number of rows with each value of a category.
    Counts,
    /// The share of rows with each value of a category.
    Shares,
    /// The number of different values of a category.
    Distinct,
    /// Whether each value of a category is the most frequent.
    Mode,
    /// The earliest value.
    First,
    /// The latest value.
    Last,
    /// The time since the last event, and since the first.
    Since,
    /// The slope of a number against time.
    Trend,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 17] = [
        Self::Count,
        Self::Exists,
        Self::Sum,
        Self::Mean,
        Self::Min,
        Self::Max,
        Self::Deviation,
        Self::Range,
        Self::Quartiles,
        Self::Counts,
        Self::Shares,
        Self::Distinct,
        Self::Mode,
        Self::First,
        Self::Last,
        Self::Since,
        Self::Trend,
    ];
}

/// Which aggregates to compute. Fitting reads no target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Relaggs {
    /// How far the neighbourhood reaches.
    pub paths: PathLimits,
    /// The kinds of summary to use. Lookups contribute their columns whatever is listed.
    pub summaries: Vec<Kind>,
    /// The lengths of the time windows: in days for dates, else in the time columns' units.
    /// `None` chooses them for each path from the ages of its rows.
    pub windows: Option<Vec<f64>>,
    /// Adds two-column aggregates: a number's summary where a category has a value.
    pub conditional: bool,
    /// Adds summaries of summaries, such as the mean of each order's total.
    pub nested: bool,
    /// Cardinalization: adds the k-th smallest and largest of each number, for k up to this.
    pub cardinalization: usize,
    /// Quantiles: adds the cut points of each number for this many parts; 0 adds none.
    pub quantiles: usize,
    /// The most values of one category that get columns, the most widespread first.
    pub max_values: usize,
    /// The most columns.
    pub max_features: usize,
    /// The most memory for the training matrix, which lowers `max_features` on large tasks.
    pub max_megabytes: usize,
    /// The names of the exact features to compute, in order. They are kept even when constant,
    /// and only `paths.length` still applies.
    pub features: Vec<String>,
}

impl Default for Relaggs {
    fn default() -> Self {
        Self {
            paths: PathLimits::default(),
            summaries: Kind::ALL.into(),
            windows: None,
            conditional: true,
            nested: true,
            cardinalization: 0,
            quantiles: 0,
            max_values: 64,
            max_features: 1000,
            max_megabytes: 500,
            features: Vec::new(),
        }
    }
}

impl Relaggs {
    /// Fits to `instances`, and returns their matrix too.
    pub fn learn(&self, instances: &Instances, context: &Context) -> Result<(Aggregates, Dense)> {
        self.check(instances)?;
        context.install(|| Aggregates::learn(self, instances, context))
    }

    fn check(&self, instances: &Instances) -> Result<()> {
        require(self.max_features > 0, "max_features", "must be at least 1")?;
        require(self.max_megabytes > 0, "max_megabytes", "must be at least 1")?;
        for (name, value) in [
            ("cardinalization", self.cardinalization),
            ("quantiles", self.quantiles),
            ("max_values", self.max_values),
        ] {
            require(value <= MAX_PARTS, name, "must be at most 10000")?;
        }
        let windows = self.windows.as_deref().unwrap_or_default();
        require(
            windows.len() <= MAX_WINDOWS && windows.iter().all(|w| w.is_finite() && *w > 0.0),
            "windows",
            "must be at most 100 lengths, each above 0",
        )?;
        require(
            windows.is_empty() || !instances.scope().time.is_empty(),
            "windows",
            "needs `time`, which gives each row its age",
        )
    }
}

impl Fit<Instances> for Relaggs {
    type Model = Aggregates;

    fn fit_with(
        &self,
        instances: &Instances,
        _: &Targets,
        context: &Context,
    ) -> Result<Aggregates> {
        Ok(self.learn(instances, context)?.0)
    }

    fn fit_transform(
        &self,
        instances: &Instances,
        _: &Targets,
        context: &Context,
    ) -> Result<(Aggregates, Dense)> {
        self.learn(instances, context)
    }
}
