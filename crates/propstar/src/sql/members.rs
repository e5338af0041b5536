//! What each learner computes, as SQL.

use std::collections::BTreeMap;

use propstar_features::sql::{SqlError, number, sum};
use propstar_learners::{
    Comparison, Condition, DecisionTree, LinearModel, Node, Output, RuleModel, TreeModel,
};
use starspace_rs::StarSpaceModel;

use super::scores::{Input, Steps, used};
use crate::{LearnerModel, Result};

type Columns = BTreeMap<usize, String>;

pub(super) fn no_network() -> SqlError {
    SqlError("the network `drm` has no SQL form; choose another learner, or fit `auto` with `--portable`".into())
}

/// The learner's number, or its probability of each class, in terms of the steps.
pub(super) fn outputs(
    steps: &mut Steps,
    learner: &LearnerModel,
    input: Input,
) -> Result<Vec<String>> {
    let used = used(learner)?;
    Ok(match learner {
        LearnerModel::Linear(model) => linear(steps, model, &input, &used),
        LearnerModel::StarSpace(model) => starspace(steps, model, &input, &used),
        LearnerModel::Trees(model) => {
            let columns = steps.columns(input, &used);
            trees(steps, model, &columns)
        }
        LearnerModel::Rules(model) => {
            let columns = steps.columns(input, &used);
            rules(steps, model, &columns)
        }
        LearnerModel::Drm(_) => return Err(no_network().into()),
    })
}

/// [`Condition::holds`] for all of them. It is NULL or false where one fails.
pub(super) fn all_hold<'a>(
    conditions: &[Condition],
    value: impl Fn(usize) -> &'a String,
) -> String {
    let holds = |condition: &Condition| {
        let (x, threshold) = (value(condition.column), number(condition.threshold));
        let test = match condition.comparison {
            Comparison::AtMost => format!("{x} <= {threshold}"),
            Comparison::Above => format!("{x} > {threshold}"),
            Comparison::Present => format!("{x} IS NOT NULL"),
            Comparison::Missing => format!("{x} IS NULL"),
        };
        if condition.or_missing { format!("({test} OR {x} IS NULL)") } else { test }
    };
    let tests: Vec<String> = conditions.iter().map(holds).collect();
    if tests.is_empty() { "1 = 1".into() } else { tests.join(" AND ") }
}

/// For each of `count` outputs, the sum over the `used` columns of `value` times `weight`.
fn products(
    steps: &mut Steps,
    (input, used): (&Input, &[usize]),
    count: usize,
    value: impl Fn(&str) -> String,
    weight: impl Fn(usize, usize) -> f64,
) -> Vec<String> {
    match input {
        _ if used.is_empty() => vec![number(0.0); count],
        Input::Columns(columns) => {
            let term =
                |column, k| format!("{} * {}", value(&columns[&column]), number(weight(column, k)));
            let counts = |column: usize, k| weight(column, k) != 0.0;
            let terms = |k| used.iter().filter(move |&&j| counts(j, k)).map(move |&j| term(j, k));
            (0..count).map(|k| sum(&terms(k).collect::<Vec<_>>())).collect()
        }
        Input::Bag(bag) => {
            let names: Vec<String> = (0..count).map(|_| steps.query.fresh("weight")).collect();
            let row = |&j: &usize| {
                [j.to_string()]
                    .into_iter()
                    .chain((0..count).map(|k| number(weight(j, k))))
                    .collect()
            };
            let (header, rows) = ([&["item".into()], &names[..]].concat(), used.iter().map(row));
            let table = steps.query.values("weights", &header, &rows.collect::<Vec<_>>());
            let terms: Vec<_> =
                names.iter().map(|name| format!("{} * {name}", value("value"))).collect();
            steps.totals(&format!("{bag} JOIN {table} USING (item)"), &terms)
        }
    }
}

fn linear(steps: &mut Steps, model: &LinearModel, input: &Input, used: &[usize]) -> Vec<String> {
    let (count, dialect) = (model.intercepts().len(), steps.query.dialect());
    let (value, weight) =
        (|x: &str| format!("COALESCE({x}, 0)"), |j, k: usize| model.weights(j)[k]);
    let present = products(steps, (input, used), count, value, weight);
    let gaps: Vec<usize> = used.iter().copied().filter(|&j| !model.missing(j).is_empty()).collect();
    let is_missing = |x: &str| dialect.flag(&format!("{x} IS NULL"));
    let missing = products(steps, (input, &gaps), count, is_missing, |j, k| model.missing(j)[k]);
    let score =
        |k: usize| format!("{} + {} + {}", number(model.intercepts()[k]), present[k], missing[k]);
    link(steps, model.output(), (0..count).map(score).collect())
}

fn trees(steps: &mut Steps, model: &TreeModel, columns: &Columns) -> Vec<String> {
    let mut terms: Vec<_> = model.base().iter().map(|&base| vec![number(base)]).collect();
    for tree in model.trees() {
        for (position, score) in tree.outputs().enumerate() {
            terms[score].push(leaf(tree, position, columns));
        }
    }
    link(steps, model.output(), terms.iter().map(|terms| sum(terms)).collect())
}

/// One of the values of the leaf that a row reaches. The larger side of each split carries on in
/// the same `CASE`, so the nesting is at most the logarithm of the tree's size.
fn leaf(tree: &DecisionTree, position: usize, columns: &Columns) -> String {
    let mut sizes = vec![1; tree.node_count()];
    for node in (0..sizes.len()).rev() {
        sizes[node] += tree.branches(node).map_or(0, |[low, high]| sizes[low.1] + sizes[high.1]);
    }
    subtree(tree, 0, &sizes, position, columns)
}

fn subtree(
    tree: &DecisionTree,
    mut node: usize,
    sizes: &[usize],
    position: usize,
    columns: &Columns,
) -> String {
    let mut cases = String::new();
    while let Some([low, high]) = tree.branches(node) {
        let (small, large) = if sizes[low.1] <= sizes[high.1] { (low, high) } else { (high, low) };
        let (test, then) = (
            all_hold(&[small.0], |j| &columns[&j]),
            subtree(tree, small.1, sizes, position, columns),
        );
        cases += &format!(" WHEN {test} THEN {then}");
        node = large.1;
    }
    let Node::Leaf(values) = tree.node(node) else { unreachable!("a node with no branches") };
    let last = number(values[position]);
    if cases.is_empty() { last } else { format!("CASE{cases} ELSE {last} END") }
}

fn rules(steps: &mut Steps, model: &RuleModel, columns: &Columns) -> Vec<String> {
    let dialect = steps.query.dialect();
    let covers = model.rules().iter().map(|rule| all_hold(&rule.conditions, |j| &columns[&j]));
    let flags: Vec<_> = covers.map(|covers| steps.at(0, "rule", &dialect.flag(&covers))).collect();
    // Step 0 must exist, since it is the one that keeps the keys.
    let fired = steps.at(usize::from(!flags.is_empty()), "fired", &sum(&flags));
    let share = |(class, prior): (usize, f64)| {
        let vote = |(rule, flag)| format!("{flag} * {}", number(model.shares(Some(rule))[class]));
        let votes = sum(&model.rules().iter().zip(&flags).map(vote).collect::<Vec<_>>());
        format!("COALESCE({votes} / NULLIF({fired}, 0), {})", number(prior))
    };
    model.shares(None).into_iter().enumerate().map(share).collect()
}

fn starspace(
    steps: &mut Steps,
    model: &StarSpaceModel,
    input: &Input,
    used: &[usize],
) -> Vec<String> {
    let (dialect, embeddings) = (steps.query.dialect(), model.item_embeddings());
    let holds = |x: &str| dialect.flag(&format!("{x} <> 0"));
    let value = |x: &str| if model.vocabulary().is_weighted() { x.into() } else { holds(x) };
    let weights = model.feature_weights().unwrap_or_else(|| embeddings.clone());
    let sums =
        products(steps, (input, used), weights.ncols(), value, |j, k| weights[[j, k]].into());
    let sums: Vec<String> = sums.iter().map(|total| steps.at(0, "sum", total)).collect();
    // The known items, and those among them whose embedding is not zero.
    let counts = |j: usize, k| f64::from(k == 0 || embeddings.row(j).iter().any(|&x| x != 0.0));
    let sizes = products(steps, (input, used), 2, holds, counts);
    let (size, moved) = (steps.at(0, "size", &sizes[0]), steps.at(0, "moved", &sizes[1]));

    let (divisor, scores) = match model.length_power() {
        Some(power) => {
            let size = dialect.greatest(&[size, number(1.0)]);
            (format!("POWER({size}, {})", number(power.into())), sums)
        }
        None => {
            let squares = sum(&sums.iter().map(|x| format!("{x} * {x}")).collect::<Vec<_>>());
            let term = |(x, &y): (&String, &f32)| format!("{x} * {}", number(y.into()));
            let labels = model.label_embeddings();
            let dots = labels
                .outer_iter()
                .map(|label| sum(&sums.iter().zip(label).map(term).collect::<Vec<_>>()));
            (dialect.greatest(&[format!("SQRT({squares})"), number(1e-18)]), dots.collect())
        }
    };
    let (calibration, temperature) =
        (model.calibration(), number(model.calibration().temperature()));
    let logit = |(score, &bias): (&String, &f64)| {
        steps.at(1, "logit", &format!("{score} / {divisor} / {temperature} + {}", number(bias)))
    };
    let logits: Vec<String> = scores.iter().zip(calibration.bias()).map(logit).collect();
    let or_prior =
        |(share, &prior)| format!("CASE WHEN {moved} > 0 THEN {share} ELSE {} END", number(prior));
    softmax(steps, 2, &logits).iter().zip(model.prior()).map(or_prior).collect()
}

/// From additive scores to outputs.
fn link(steps: &mut Steps, output: &Output, scores: Vec<String>) -> Vec<String> {
    let dialect = steps.query.dialect();
    let scores: Vec<_> =
        scores.iter().map(|it| steps.at(0, "score", &dialect.double(it))).collect();
    match output {
        Output::Number | Output::Shares(_) => scores,
        Output::Logistic(_) => softmax(steps, 2, &[vec![number(0.0)], scores].concat()),
        Output::Softmax(_) => softmax(steps, 2, &scores),
    }
}

/// It takes three steps from `step` on.
fn softmax(steps: &mut Steps, step: usize, logits: &[String]) -> Vec<String> {
    let dialect = steps.query.dialect();
    let top = steps.at(step, "top", &dialect.greatest(logits));
    // PostgreSQL fails on a result that underflows.
    let power = |logit| dialect.greatest(&[format!("{logit} - {top}"), number(-600.0)]);
    let odds: Vec<_> = logits
        .iter()
        .map(|it| steps.at(step + 1, "odds", &format!("EXP({})", power(it))))
        .collect();
    let total = steps.at(step + 2, "all_odds", &sum(&odds));
    odds.iter().map(|odds| format!("({odds} / {total})")).collect()
}
