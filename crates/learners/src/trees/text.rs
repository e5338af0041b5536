//! Trees as text.

use serde::{Deserialize, Serialize};

use super::{DecisionTree, Node, TreeModel};
use crate::Output;

/// How a [`Condition`] compares a value with its threshold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    /// The value is at most the threshold.
    AtMost,
    /// The value is above the threshold.
    Above,
    /// There is a value, whatever it is.
    Present,
    /// There is no value.
    Missing,
}

/// What the rows in one branch of a split have in common.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Condition {
    /// The column of the input.
    pub column: usize,
    /// The test.
    pub comparison: Comparison,
    /// The threshold of [`Comparison::AtMost`] and [`Comparison::Above`].
    pub threshold: f64,
    /// Whether a missing value takes this branch too.
    pub or_missing: bool,
}

impl Condition {
    /// The condition on a column of this name, as in `age <= 30 or missing`.
    pub fn text(&self, name: &str) -> String {
        // Twelve digits drop the rounding error of a midpoint, as in 0.15000000000000002.
        let threshold = format!("{:.11e}", self.threshold).parse().unwrap_or(self.threshold);
        let or_missing = if self.or_missing { " or missing" } else { "" };
        match self.comparison {
            Comparison::AtMost => format!("{name} <= {threshold}{or_missing}"),
            Comparison::Above => format!("{name} > {threshold}{or_missing}"),
            Comparison::Present => format!("{name} is present"),
            Comparison::Missing => format!("{name} is missing"),
        }
    }
}

impl DecisionTree {
    /// The two children of a split, each with the condition that leads to it; nothing for a leaf.
    ///
    /// # Panics
    /// If there is no such node.
    pub fn branches(&self, node: usize) -> Option<[(Condition, usize); 2]> {
        let Node::Split { feature: column, threshold, missing_left, left, right } = self.node(node)
        else {
            return None;
        };
        let side = |comparison, or_missing| Condition { column, comparison, threshold, or_missing };
        let [low, high] = match threshold == f64::MAX && !missing_left {
            true => [side(Comparison::Present, false), side(Comparison::Missing, false)],
            false => {
                [side(Comparison::AtMost, missing_left), side(Comparison::Above, !missing_left)]
            }
        };
        Some([(low, left), (high, right)])
    }
}

impl TreeModel {
    /// The trees as indented text, one line for each branch, which `describe` puts into words.
    /// A model of one tree shows its predictions; others show what each leaf adds to the scores.
    pub fn to_text(&self, describe: impl Fn(Condition) -> String) -> String {
        let mut lines = Vec::new();
        if self.trees.len() != 1 {
            lines.push(format!("base: {}", numbers(&self.base)));
        }
        for (number, tree) in self.trees.iter().enumerate() {
            if self.trees.len() > 1 {
                lines.push(match &self.output {
                    Output::Softmax(classes) => {
                        format!("tree {} ({})", number + 1, classes[tree.outputs()].join(", "))
                    }
                    _ => format!("tree {}", number + 1),
                });
            }
            let mut stack = vec![(None, 0, 0)];
            while let Some((condition, node, depth)) = stack.pop() {
                let indent = "|   ".repeat(depth.max(1) - 1);
                let test = condition.map(|condition| format!("{indent}{}", describe(condition)));
                if let Some(branches) = tree.branches(node) {
                    lines.extend(test);
                    stack.extend(
                        branches.iter().rev().map(|&(c, child)| (Some(c), child, depth + 1)),
                    );
                } else {
                    let test = test.unwrap_or_else(|| "always".into());
                    lines.push(format!("{test}: {}", self.leaf_text(tree, node)));
                }
            }
        }
        lines.join("\n") + "\n"
    }

    fn leaf_text(&self, tree: &DecisionTree, leaf: usize) -> String {
        let (values, cover) = (tree.values_of(leaf), tree.cover(leaf));
        let rows = format!("{cover} {}", if cover == 1.0 { "row" } else { "rows" });
        let score = |i: usize| self.base[i] + values[i];
        match &self.output {
            _ if self.trees.len() > 1 || values.len() < self.base.len() => {
                format!("{} ({rows})", numbers(values))
            }
            Output::Number => format!("{} ({rows})", numbers(&[score(0)])),
            Output::Shares(classes) => {
                let best =
                    (1..values.len()).fold(0, |a, b| if score(b) > score(a) { b } else { a });
                format!("{} ({rows}, probability {:.2})", classes[best], score(best))
            }
            Output::Logistic(_) | Output::Softmax(_) => {
                let scores: Vec<f64> = (0..values.len()).map(score).collect();
                format!("logit {} ({rows})", numbers(&scores))
            }
        }
    }
}

/// To five significant digits.
fn numbers(values: &[f64]) -> String {
    let short = |&value: &f64| format!("{value:.4e}").parse().unwrap_or(value).to_string();
    values.iter().map(short).collect::<Vec<_>>().join(", ")
}
