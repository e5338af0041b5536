//! One learner of a model.

use propstar_core::{Context, Error, Fit, Predict, Predictions, Result, Targets, Validate};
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

/// A learner fits to the matrix of any family, through an adapter if it needs one.
impl Fit<Matrix> for Learner {
    type Model = Member;

    fn fit_with(&self, x: &Matrix, y: &Targets, context: &Context) -> Result<Member> {
        let adapter = self.adapter(x, y, context)?;
        let learner = self.fit_adapted(&*adapter.apply(x, context)?, y, context)?;
        Ok(Member { name: self.name().into(), share: 1.0, family: 0, adapter, learner })
    }
}

impl Member {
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
