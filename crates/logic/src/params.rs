//! The language bias, the filters and the budgets.

use propstar_core::{Context, Error, Fit, Result, Sparse, Targets, require};
use relsql::{Instances, PathLimits};
use serde::{Deserialize, Serialize};

use crate::Clauses;
use crate::program::MAX_LITERALS;

/// Which features the training targets may remove. A regression is cut into four quantile classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Filter {
    /// None: fitting reads no target.
    #[default]
    None,
    /// REDUCE: a feature goes if, for each class, another holds for all of its instances in the
    /// class and for none but its instances outside it.
    Reduce,
    /// RelF: the same test on every block as it is built, and then REDUCE.
    Relevance,
}

/// Which first-order features are built, shortest first, and how much the search may cost.
///
/// A *literal* is a test or a to-many step; lookups are free. Whatever the settings, a feature
/// that holds for all instances is dropped, and of two that hold for the same ones the shorter
/// stays. The default compares variables as SINUS does, and reads no target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Logic {
    /// Where variables may lie. `paths.order` is their depth.
    pub paths: PathLimits,
    /// The most literals in a feature; at most 16.
    pub literals: usize,
    /// The most variables that to-many steps bring into a feature.
    pub variables: usize,
    /// The most times that one to-many step is taken from one row.
    pub recall: usize,
    /// The most literals that may use one variable and its lookups.
    pub reuse: usize,
    /// Also joins literals that share only the instance, which a learner can do for itself.
    pub decomposable: bool,
    /// The most constants, or words of free text, tried for a column; the commonest first.
    pub values: usize,
    /// The quantile ranges whose edges are a number's thresholds.
    pub bins: usize,
    /// Compares values of one type: keys to one table, or one column in two rows.
    pub comparisons: bool,
    /// Adds the negation of each feature.
    pub negation: bool,
    /// If not empty, the only tables and `table.column`s that are tested.
    pub only: Vec<String>,
    /// Tables that are not entered, and `table.column`s that are not tested.
    pub ignore: Vec<String>,
    /// The fewest training instances for which a feature must hold.
    pub min_coverage: usize,
    /// Which features the targets may remove.
    pub filter: Filter,
    /// The most features to build, before negation and the filter.
    pub max_features: usize,
    /// The work of the search, in operations on 64 rows. It also bounds the bytes that are kept.
    pub work: usize,
    /// The rows that the search looks at. Beyond them it takes an even sample of the instances;
    /// the features that it finds are still exact for all.
    pub search_rows: usize,
    /// The features that may hold for each instance, on average.
    pub entries_per_instance: usize,
    /// Further ones that the matrix may hold in all, which gives small tasks more features.
    pub spare_entries: usize,
}

impl Default for Logic {
    fn default() -> Self {
        let mut paths = PathLimits::default();
        (paths.max_paths, paths.rows_per_instance, paths.spare_rows) = (100, 200, 200_000);
        Self {
            paths,
            literals: 4,
            variables: 3,
            recall: 2,
            reuse: 3,
            decomposable: false,
            values: 32,
            bins: 8,
            comparisons: true,
            negation: false,
            only: Vec::new(),
            ignore: Vec::new(),
            min_coverage: 2,
            filter: Filter::None,
            max_features: 2000,
            work: 50_000_000,
            search_rows: 400_000,
            entries_per_instance: 200,
            spare_entries: 4_000_000,
        }
    }
}

impl Logic {
    /// RSD: undecomposable conjunctions of tests against constants, with no supervised filter.
    pub fn rsd() -> Self {
        Self {
            literals: 5,
            comparisons: false,
            max_features: 10_000,
            work: 300_000_000,
            ..Self::default()
        }
    }

    /// SINUS: comparisons between variables too, and REDUCE.
    pub fn sinus() -> Self {
        Self { comparisons: true, filter: Filter::Reduce, ..Self::rsd() }
    }

    /// HiFi: larger trees of blocks, which must be frequent.
    pub fn hifi() -> Self {
        Self { literals: 8, variables: 8, recall: 8, reuse: 8, min_coverage: 3, ..Self::rsd() }
    }

    /// RelF: trees of any size allowed, from the blocks that the targets leave.
    pub fn relf() -> Self {
        let any = MAX_LITERALS;
        let filter = Filter::Relevance;
        Self {
            literals: any,
            variables: any,
            recall: any,
            reuse: any,
            filter,
            work: 100_000_000,
            ..Self::rsd()
        }
    }

    /// Fits with no targets, so [`filter`](Self::filter) must be `None`. It returns the matrix of
    /// `instances` too.
    pub fn learn(&self, instances: &Instances, context: &Context) -> Result<(Clauses, Sparse)> {
        require(self.filter == Filter::None, "filter", "must be `none` when there is no target")?;
        self.run(instances, None, context)
    }

    fn run(
        &self,
        instances: &Instances,
        targets: Option<&Targets>,
        context: &Context,
    ) -> Result<(Clauses, Sparse)> {
        let in_range = (1..=MAX_LITERALS).contains(&self.literals);
        require(in_range, "literals", "must be between 1 and 16")?;
        require((2..=256).contains(&self.bins), "bins", "must be between 2 and 256")?;
        for (value, name) in [
            (self.recall, "recall"),
            (self.reuse, "reuse"),
            (self.min_coverage, "min_coverage"),
            (self.max_features, "max_features"),
        ] {
            require(value > 0, name, "must be at least 1")?;
        }
        let targets = targets.filter(|_| self.filter != Filter::None);
        if let Some(targets) = targets {
            Error::check_shape("targets (one per row)", instances.len(), targets.len())?;
        }
        context.install(|| Clauses::learn(self, instances, targets, context))
    }
}

impl Fit<Instances> for Logic {
    type Model = Clauses;

    fn fit_with(&self, x: &Instances, y: &Targets, context: &Context) -> Result<Clauses> {
        Ok(self.run(x, Some(y), context)?.0)
    }

    fn fit_transform(
        &self,
        x: &Instances,
        y: &Targets,
        context: &Context,
    ) -> Result<(Clauses, Sparse)> {
        self.run(x, Some(y), context)
    }
}
