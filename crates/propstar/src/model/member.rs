//! One learner of a model.

use propstar_core::{Context, Error, Predict, Predictions, Result, Targets, Validate};
use serde::{Deserialize, Serialize};

use crate::{Adapter, Learner, LearnerModel, Matrix};

/// One fitted learner of a [`Model`](crate::Model). It predicts from its family's matrix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub(crate) name: String,
    pub(crate) share: f64,
    pub(crate) family: usize,
    pub(crate) adapter: Adapter,
    pub(crate) learner: LearnerModel,
}

impl Member {
    pub(crate) fn fit(
        name: String,
        family: usize,
        learner: &Learner,
        x: &Matrix,
        y: &Targets,
        context: &Context,
    ) -> Result<Self> {
        let adapter = learner.adapter(x, y, context)?;
        let learner = learner.fit_adapted(&*adapter.apply(x, context)?, y, context)?;
        Ok(Self { name, share: 1.0, family, adapter, learner })
    }

    /// What it is, such as `boost on aggregates`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its share of the model's prediction. The shares add up to 1.
    pub fn share(&self) -> f64 {
        self.share
    }

    /// The position of its feature family in the model.
    pub fn family(&self) -> usize {
        self.family
    }

    /// What turns the family's matrix into the learner's input.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// The fitted learner.
    pub fn learner(&self) -> &LearnerModel {
        &self.learner
    }
}

impl Predict<Matrix> for Member {
    fn predict_with(&self, x: &Matrix, context: &Context) -> Result<Predictions> {
        self.learner.predict_with(&*self.adapter.apply(x, context)?, context)
    }
}

impl Validate for Member {
    fn validate(&self) -> Result<()> {
        Error::check_model(self.share > 0.0, "a member's share is not positive")?;
        self.adapter.validate()?;
        self.learner.validate()
    }
}
