//! Choosing parameters by inner validation.

use std::fmt;

use propstar_core::{
    Context, Error, Fit, Folds, Notice, Predict, Predictions, Result, Rows, Targets, require,
};
use serde::Serialize;

use crate::cross_validation::evaluate;
use crate::{Metric, Spread};

/// The (name, value) of each parameter that sets one candidate apart.
pub type Choices = Vec<(String, String)>;

/// Tries several sets of parameters on the same inner folds, and fits the best on all the rows.
///
/// It is itself [`Fit`], so in cross-validation the search is nested inside every outer fold, and
/// the score is that of searching, not of the luckiest candidate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search<P> {
    /// The parameters to try, each with its description. The first wins a tie.
    pub candidates: Vec<(Choices, P)>,
    /// What to optimise. By default the log loss for classes, and the absolute error for numbers.
    pub metric: Option<Metric>,
    /// The inner folds. They follow the targets' times and groups.
    pub folds: usize,
    /// Seeds the inner folds.
    pub seed: u64,
}

/// One candidate's result.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// What sets it apart.
    pub choices: Choices,
    /// Its score over the inner folds.
    pub score: Spread,
}

/// The best candidate's model, with every trial. It displays as a table of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tuned<M> {
    /// The model.
    pub model: M,
    /// What was optimised.
    pub metric: Metric,
    /// The trials, in the order of the candidates.
    pub trials: Vec<Trial>,
    /// The position of the best trial.
    pub best: usize,
}

impl<P> Search<P> {
    /// A search among these candidates, on three inner folds.
    pub fn new(candidates: Vec<(Choices, P)>) -> Self {
        Self { candidates, metric: None, folds: 3, seed: 0 }
    }
}

impl<X: Rows + Sync, P: Fit<X, Model: Predict<X> + Send> + Sync> Fit<X> for Search<P> {
    type Model = Tuned<P::Model>;

    fn fit_with(&self, x: &X, y: &Targets, context: &Context) -> Result<Self::Model> {
        require(!self.candidates.is_empty(), "candidates", "must not be empty")?;
        require(self.folds >= 2, "folds", "must be at least 2")?;
        Error::check_shape("targets (one per row)", x.row_count(), y.len())?;
        let rows = y.training_rows();
        let (x, y) = (x.select_rows(&rows), y.select_rows(&rows).without_absent_classes());
        y.check_trainable(rows.len())?;
        let splits = Folds::inner(&y, self.folds, self.seed);
        if splits.is_empty() {
            return Err(Error::TooFew {
                job: "a search".into(),
                what: "inner folds",
                needed: 2,
                found: 0,
            });
        }
        let metric = self.metric.unwrap_or(if y.classes().is_some() {
            Metric::LogLoss
        } else {
            Metric::Mae
        });
        let stage = context.stage("Searching", self.candidates.len() as u64);
        let mut trials = Vec::new();
        for (choices, params) in &self.candidates {
            let scores =
                context.install(|| evaluate(params, (&x, &y), &splits, &context.quiet()))?.metrics;
            require(scores.contains_key(&metric), "metric", "is not defined for this target")?;
            trials.push(Trial { choices: choices.clone(), score: scores[&metric] });
            stage.advance(1)?;
        }
        drop(stage);
        let loss =
            |i: usize| if metric.is_gain() { -trials[i].score.mean } else { trials[i].score.mean };
        let best = (0..trials.len()).min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(0);
        Ok(Tuned {
            model: self.candidates[best].1.fit_with(&x, &y, context)?,
            metric,
            trials,
            best,
        })
    }
}

impl<X, M: Predict<X>> Predict<X> for Tuned<M> {
    fn predict_with(&self, x: &X, context: &Context) -> Result<Predictions> {
        self.model.predict_with(x, context)
    }

    fn fit_notices(&self) -> Vec<Notice> {
        self.model.fit_notices()
    }
}

impl<M> fmt::Display for Tuned<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>12}  settings (* chosen)", self.metric.to_string())?;
        for (position, trial) in self.trials.iter().enumerate() {
            let choices: Vec<String> =
                trial.choices.iter().map(|(name, value)| format!("{name}={value}")).collect();
            let mark = if position == self.best { '*' } else { ' ' };
            write!(f, "\n{:>12.4}{mark} {}", trial.score.mean, choices.join(" "))?;
        }
        Ok(())
    }
}
