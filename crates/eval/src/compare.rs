//! Several models on identical folds of several tasks.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Instant;

use propstar_core::{Context, Dataset, Error, Fit, Folds, Predict, Result, Rows, require};
use serde::{Deserialize, Serialize};

use crate::{
    Evaluation, Hierarchical, Metric, Posterior, Spread, Verdict, correlated_t_test,
    cross_validate_with,
};

/// How to compare models.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Compare {
    /// What is compared. By default accuracy, or R² for a regression.
    pub metric: Option<Metric>,
    /// The largest difference that does not matter. By default 0.01, but for MAE and RMSE it is in
    /// the target's units, and must be given.
    pub rope: Option<f64>,
    /// The test across tasks.
    pub hierarchical: Hierarchical,
}

/// The scores and the tests. It displays as Markdown tables.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// What was compared.
    pub metric: Metric,
    /// The largest difference that does not matter.
    pub rope: f64,
    /// The models' names.
    pub models: Vec<String>,
    /// The scores on each task.
    pub tasks: Vec<TaskScores>,
    /// The tests of every pair of models.
    pub pairs: Vec<Pair>,
}

/// How every model did on one task.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TaskScores {
    /// The task's name.
    pub name: String,
    /// One for each model.
    pub evaluations: Vec<Evaluation>,
    /// The wall time of each model's cross-validation.
    pub seconds: Vec<f64>,
}

/// The tests of two models.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pair {
    /// The first and the second model.
    pub models: [String; 2],
    /// The correlated t-test on each task; none for one with fewer than two scored folds.
    pub tasks: Vec<Option<Verdict>>,
    /// The hierarchical test of the tasks that have a verdict, if there are several.
    pub overall: Option<Posterior>,
}

impl Compare {
    /// Cross-validates each named model on each named task, and tests every pair.
    pub fn run<X, P>(
        &self,
        models: &[(String, P)],
        tasks: &[(String, Dataset<X>)],
        folds: Folds,
        context: &Context,
    ) -> Result<Comparison>
    where
        X: Rows + Sync,
        P: Fit<X, Model: Predict<X>> + Sync,
    {
        require(models.len() >= 2, "model", "must be given at least twice")?;
        require(!tasks.is_empty(), "tasks", "must not be empty")?;
        let classifies = |data: &Dataset<X>| data.targets.classes().is_some();
        let usual = if classifies(&tasks[0].1) { Metric::Accuracy } else { Metric::R2 };
        let metric = self.metric.unwrap_or(usual);
        let of_classes = matches!(metric, Metric::Accuracy | Metric::Auc | Metric::LogLoss);
        for (name, data) in tasks {
            let kind = if of_classes { "regression" } else { "classification" };
            let fault = format!("is {metric}, which does not measure the {kind} `{name}`");
            require(classifies(data) == of_classes, "metric", &fault)?;
        }
        let has_units = matches!(metric, Metric::Mae | Metric::Rmse);
        require(self.rope.is_some() || !has_units, "rope", "must be given, in the target's units")?;
        let rope = self.rope.unwrap_or(0.01);
        crate::bayes::check_rope(rope)?;

        let stage = context.stage("Comparing", (tasks.len() * models.len()) as u64);
        let mut scored = Vec::new();
        for (name, data) in tasks {
            let (mut evaluations, mut seconds) = (Vec::new(), Vec::new());
            for (model, params) in models {
                let start = Instant::now();
                let place = |source| Failure { model: model.clone(), task: name.clone(), source };
                let evaluation = cross_validate_with(params, data, folds, &context.quiet());
                context.check()?;
                evaluations.push(evaluation.map_err(|error| Error::stage(place(error)))?);
                seconds.push(start.elapsed().as_secs_f64());
                stage.advance(1)?;
            }
            scored.push(TaskScores { name: name.clone(), evaluations, seconds });
        }
        let mut pairs = Vec::new();
        for (a, b) in (0..models.len()).flat_map(|a| (a + 1..models.len()).map(move |b| (a, b))) {
            let mut all: Vec<_> = scored.iter().map(|t| t.differences(a, b, metric)).collect();
            let test =
                |d: &Vec<f64>| (d.len() > 1).then(|| correlated_t_test(d, folds.count(), rope));
            let tasks = all.iter().map(|d| test(d).transpose()).collect::<Result<_>>()?;
            all.retain(|differences| differences.len() > 1);
            let overall =
                (all.len() > 1).then(|| self.hierarchical.test(&all, folds.count(), rope, context));
            let models = [a, b].map(|model| models[model].0.clone());
            pairs.push(Pair { models, tasks, overall: overall.transpose()? });
        }
        let models = models.iter().map(|(name, _)| name.clone()).collect();
        Ok(Comparison { metric, rope, models, tasks: scored, pairs })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{model}` on `{task}`: {source}")]
struct Failure {
    model: String,
    task: String,
    source: Error,
}

impl TaskScores {
    /// How much better the second model is, in each fold where the metric is defined.
    fn differences(&self, first: usize, second: usize, metric: Metric) -> Vec<f64> {
        let sign = if metric.is_gain() { 1.0 } else { -1.0 };
        let folds = self.evaluations[first].folds.iter().zip(&self.evaluations[second].folds);
        folds
            .filter_map(|(a, b)| Some(sign * (b.metrics.get(&metric)? - a.metrics.get(&metric)?)))
            .collect()
    }
}

/// Writes rows as a Markdown table with aligned columns. The first row is the header.
fn write_table(f: &mut fmt::Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..rows[0].len()).filter_map(width).collect();
    let rule = widths.iter().map(|&width| "-".repeat(width)).collect();
    for row in rows[..1].iter().chain([&rule]).chain(&rows[1..]) {
        f.write_str("\n|")?;
        row.iter().zip(&widths).try_for_each(|(cell, &width)| write!(f, " {cell:width$} |"))?;
    }
    Ok(())
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cell = |scores: &BTreeMap<Metric, Spread>| match scores.get(&self.metric) {
            Some(Spread { mean, std }) => format!("{mean:.3} ± {std:.3}"),
            None => "undefined".into(),
        };
        let mut rows = vec![[&["task".into(), "baseline".into()], &self.models[..]].concat()];
        for task in &self.tasks {
            let scores = task.evaluations.iter().zip(&task.seconds);
            let scores =
                scores.map(|(e, seconds)| format!("{} ({seconds:.1} s)", cell(&e.metrics)));
            let start = [task.name.clone(), cell(&task.evaluations[0].baseline)];
            rows.push(start.into_iter().chain(scores).collect());
        }
        writeln!(
            f,
            "Mean {} and its deviation over folds, with the time for all folds:",
            self.metric
        )?;
        write_table(f, &rows)?;

        let header = ["A", "B", "on", "A is better", "equivalent", "B is better"];
        let mut rows = vec![header.map(String::from).to_vec()];
        for pair in &self.pairs {
            let tasks = self.tasks.iter().map(|task| task.name.as_str()).zip(pair.tasks.clone());
            let overall = pair.overall.as_ref().map(|found| ("a new task", Some(found.verdict)));
            for (on, verdict) in tasks.chain(overall) {
                let cells = match verdict {
                    Some(v) => [v.first, v.equivalent, v.second].map(|p| format!("{p:.3}")),
                    None => ["too few folds", "", ""].map(String::from),
                };
                rows.push([&pair.models[..], &[on.into()], &cells].concat());
            }
        }
        writeln!(f, "\n\nProbabilities, with differences up to {} as equivalent:", self.rope)?;
        write_table(f, &rows)?;
        let r_hats = self.pairs.iter().filter_map(|pair| Some(pair.overall.as_ref()?.r_hat));
        match r_hats.reduce(f64::max) {
            Some(r_hat) => write!(f, "\n\nLargest R-hat: {r_hat:.3} (chains agree below 1.01)"),
            None => Ok(()),
        }
    }
}
