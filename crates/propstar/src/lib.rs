//! Learn from a relational database with no hand-written joins: name a column, and get an honest
//! score, a model and a feature matrix.
//!
//! ```
//! use propstar::prelude::*;
//!
//! # let folder = tempfile::tempdir()?;
//! # let (dump, saved) = (folder.path().join("trains.sql"), folder.path().join("trains.model"));
//! # propstar_examples::trains(100, 0)?.write_sql(std::fs::File::create(&dump)?)?;
//! let db = Database::open(dump)?;
//! let data = Task::predict("trains.direction").bind(&db)?;
//! let scores = cross_validate(&Auto::default(), &data, Folds::stratified(10))?;
//! println!("{scores}");
//!
//! let model = Auto::default().fit(&data.instances, &data.targets)?;
//! model.save(&saved)?;
//! let predictions = Model::load(&saved)?.predict(&db)?;
//! println!("the first train goes {}", predictions.label(0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod auto;
mod checks;
mod error;
mod explain;
mod export;
mod model;
mod pipeline;
#[cfg(feature = "report")]
mod report;
pub mod sql;
mod task;

pub use auto::{Auto, Effort};
pub use checks::Hazard;
pub use error::{Error, Result};
pub use explain::{
    Contribution, Embeddings, Evidence, Explain, Explanation, Explanations, Importance, Overall,
    Vectors,
};
pub use export::{FeatureTable, Format, PredictionTable, SchemaReport};
pub use model::{LearnedClause, Member, Model, Scorer, Selection, Theory};
pub use pipeline::{
    Adapter, FeatureModel, Features, Learner, LearnerModel, Matrix, Method, Pipeline, PropDrm,
    PropStar, Settings,
};
pub use propstar_core::{
    Context, Dataset, Fit, Folds, Notice, Predict, PredictProbabilities, Predictions, Progress,
    Rows, Targets, Transform,
};
pub use propstar_eval::{Evaluation, Metric, cross_validate, cross_validate_with};
pub use relsql::{Database, Instances};
#[cfg(feature = "report")]
pub use report::{Plot, Report, Reporter};
pub use task::{Delay, Kind, SplitRule, Task};
pub use {
    drm, propstar_core as base, propstar_eval as eval, propstar_features as features,
    propstar_learners as learners, propstar_logic as logic, relaggs, relsql,
    starspace_rs as starspace, wordification,
};

/// The names that most programs need.
pub mod prelude {
    pub use propstar_features::Describe;

    pub use crate::{
        Auto, Context, Database, Fit, Folds, Method, Metric, Model, Pipeline, Predict,
        PredictProbabilities, PropDrm, PropStar, Rows, Selection, Settings, Task, Transform,
        cross_validate,
    };
}
