//! From a model's additive scores to its predictions.

use std::sync::Arc;

use ndarray::Array2;
use propstar_core::{Error, Predictions, Probabilities, Result, Targets};
use serde::{Deserialize, Serialize};

/// What a model's scores mean. Linear and tree models both add up a few scores for each row, and
/// differ only in how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// One score, which is the predicted number.
    Number,
    /// One score for each of these classes, which is its probability.
    Shares(Arc<[String]>),
    /// One score for two classes: the log odds of the second.
    Logistic(Arc<[String]>),
    /// One score for each of these classes; their softmax gives the probabilities.
    Softmax(Arc<[String]>),
}

impl Output {
    /// For scores of any size: a number, or logits.
    pub(crate) fn unbounded(y: &Targets) -> Self {
        match y.classes().map(|classes| classes.names().clone()) {
            None => Self::Number,
            Some(names) if names.len() == 2 => Self::Logistic(names),
            Some(names) => Self::Softmax(names),
        }
    }

    /// The class names, unless this is a regression.
    pub fn classes(&self) -> Option<&Arc<[String]>> {
        match self {
            Self::Number => None,
            Self::Shares(classes) | Self::Logistic(classes) | Self::Softmax(classes) => {
                Some(classes)
            }
        }
    }

    /// The number of scores for each row.
    pub fn width(&self) -> usize {
        match self {
            Self::Number | Self::Logistic(_) => 1,
            Self::Shares(classes) | Self::Softmax(classes) => classes.len(),
        }
    }

    pub(crate) fn predictions(&self, mut scores: Array2<f64>) -> Result<Predictions> {
        if let Some(row) = scores.rows().into_iter().position(|r| r.iter().any(|s| !s.is_finite()))
        {
            return Err(Error::NotFinite { what: "the prediction", row });
        }
        Ok(Predictions::Classes(match self {
            Self::Number => return Ok(Predictions::Numbers(scores.into_iter().collect())),
            Self::Shares(classes) => {
                // Only rounding can take the shares below 0 or their sum away from 1.
                for mut row in scores.rows_mut() {
                    row.mapv_inplace(|share| share.clamp(f64::MIN_POSITIVE, 1.0));
                    row /= row.sum();
                }
                Probabilities::new(classes.clone(), scores)
            }
            Self::Logistic(classes) => {
                let logit = |(row, class)| if class == 1 { scores[[row, 0]] } else { 0.0 };
                let logits = Array2::from_shape_fn((scores.nrows(), 2), logit);
                Probabilities::from_logits(classes.clone(), logits)
            }
            Self::Softmax(classes) => Probabilities::from_logits(classes.clone(), scores),
        }))
    }

    /// Checks the classes, and the scores that every row starts from.
    pub(crate) fn validate(&self, base: &[f64]) -> Result<()> {
        let sound = match self {
            Self::Number => true,
            Self::Logistic(classes) => classes.len() == 2,
            Self::Shares(classes) | Self::Softmax(classes) => classes.len() >= 2,
        };
        Error::check_model(sound, "it has the wrong number of classes")?;
        Error::check_model(base.len() == self.width(), "it needs one intercept for each score")?;
        Error::check_model(base.iter().all(|b| b.is_finite()), "an intercept is not finite")
    }
}

/// Class shares with one more row spread evenly, so that no class is impossible.
pub(crate) fn smoothed_shares(ids: impl Iterator<Item = u32>, classes: usize) -> Vec<f64> {
    let mut shares = vec![1.0 / classes as f64; classes];
    ids.for_each(|id| shares[id as usize] += 1.0);
    let total: f64 = shares.iter().sum();
    shares.into_iter().map(|share| share / total).collect()
}
