//! A choice of model by name.

use propstar_core::{Context, Fit, Targets};
use propstar_learners::{Boost, Forest, Linear, Tree};
use propstar_logic::Logic;
use relaggs::Relaggs;
use relsql::Instances;
use serde::{Deserialize, Serialize};

use crate::{Error, Learner, Model, Pipeline, PropDrm, PropStar, Result};

/// The parameters of any model that has a name on the command line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// One feature family and one learner.
    Pipeline(Pipeline),
}

impl Default for Method {
    fn default() -> Self {
        Self::Pipeline(PropStar::default().into())
    }
}

impl Method {
    /// The names that [`named`](Self::named) knows.
    pub const NAMES: &[&str] = &["propstar", "propdrm", "relaggs", "rsd", "sinus", "relf"];

    /// The model with this name, with its defaults.
    pub fn named(name: &str) -> Result<Self> {
        Ok(Self::Pipeline(match name {
            "propstar" => PropStar::default().into(),
            "propdrm" => PropDrm::default().into(),
            "relaggs" => Pipeline::new(Relaggs::default(), Boost::default()),
            "rsd" => Pipeline::new(Logic::rsd(), Linear::ridge()),
            "sinus" => Pipeline::new(Logic::sinus(), Tree::default()),
            "relf" => Pipeline::new(Logic::relf(), Forest::default()),
            _ => return Err(Error::unknown("model", name, Self::NAMES)),
        }))
    }

    /// The same features with another learner.
    pub fn with_learner(self, learner: Learner) -> Result<Self> {
        match self {
            Self::Pipeline(pipeline) => Ok(Self::Pipeline(Pipeline { learner, ..pipeline })),
        }
    }
}

impl Fit<Instances> for Method {
    type Model = Model;

    fn fit_with(
        &self,
        x: &Instances,
        y: &Targets,
        context: &Context,
    ) -> propstar_core::Result<Model> {
        match self {
            Self::Pipeline(pipeline) => pipeline.fit_with(x, y, context),
        }
    }
}
