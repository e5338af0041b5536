//! Honest scores for anything that implements [`Fit`](propstar_core::Fit): the whole of it is
//! fitted again inside each fold, and scored beside a baseline that ignores the inputs.
//!
//! ```
//! use propstar_core::{Dataset, Dense, Folds, Targets};
//! use propstar_eval::{Metric, cross_validate};
//! use propstar_learners::Tree;
//!
//! let instances = Dense::from_shape_fn((40, 1), |(row, _)| (row % 2) as f64);
//! let targets = Targets::from_labels((0..40).map(|row| ["even", "odd"][row % 2]));
//! let scores = cross_validate(&Tree::default(), &Dataset { instances, targets }, Folds::stratified(5))?;
//! assert_eq!(scores.metrics[&Metric::Accuracy].mean, 1.0);
//! assert_eq!(scores.baseline[&Metric::Accuracy].mean, 0.5);
//! # Ok::<(), propstar_core::Error>(())
//! ```

mod bayes;
mod compare;
mod cross_validation;
mod metrics;
mod search;
mod shap;
mod umap;

pub use bayes::{Hierarchical, Posterior, Verdict, correlated_t_test};
pub use compare::{Compare, Comparison, Pair, TaskScores};
pub use cross_validation::{Evaluation, Fold, Spread, cross_validate, cross_validate_with};
pub use metrics::{Metric, Scores, auc, score};
pub use search::{Choices, Search, Trial, Tuned};
pub use shap::{KernelShap, Shap, Tabular};
pub use umap::Umap;
