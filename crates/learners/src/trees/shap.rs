//! Exact Shapley values of trees, with absent columns averaged over the training rows' branches.
//!
//! On the way to a leaf, let z_k be the share of the training rows that pass the tests of column k,
//! and o_k be 1 if the explained row passes them, else 0. The leaf's value v adds
//!
//! v (o_j - z_j) ∫ Π_{k ≠ j} (z_k + (o_k - z_k) t) dt, for t from 0 to 1,
//!
//! to column j. The integrand is a polynomial, so Gauss-Legendre points give it exactly. One pass
//! down a tree makes the products at those points, and one pass up sums them over the leaves.

use std::f64::consts::PI;

use propstar_core::{Error, Result};

use super::{DecisionTree, Node, TreeModel};

/// Exact for paths that test up to twice as many columns, and to rounding well beyond.
const MAX_POINTS: usize = 64;

/// A [`TreeModel`] prepared for explaining rows.
#[derive(Clone, Debug)]
pub struct TreeShap<'a> {
    model: &'a TreeModel,
    /// For each tree, the branch into each node.
    branches: Vec<Vec<Branch>>,
    /// Each point of integration, with its weight.
    points: Vec<(f64, f64)>,
    expected: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Branch {
    parent: usize,
    column: usize,
    /// The nearest node above whose branch tests the same column, or else the root.
    previous: usize,
    /// z, down to here.
    share: f64,
    /// The number of different columns tested down to here.
    columns: usize,
}

impl TreeModel {
    /// Prepares for exact SHAP values.
    pub fn shap(&self) -> TreeShap<'_> {
        let branches: Vec<_> = self.trees().iter().map(branches).collect();
        let degree = branches.iter().flatten().map(|branch| branch.columns).max().unwrap_or(0);
        let mut expected = self.base().to_vec();
        for tree in self.trees() {
            for node in 0..tree.node_count() {
                let Node::Leaf(values) = tree.node(node) else { continue };
                for (sum, value) in expected[tree.outputs()].iter_mut().zip(values) {
                    *sum += value * tree.cover(node) / tree.cover(0);
                }
            }
        }
        let points = gauss_legendre(degree.div_ceil(2).clamp(1, MAX_POINTS));
        TreeShap { model: self, branches, points, expected }
    }
}

impl TreeShap<'_> {
    /// The mean scores of the training rows, which the values start from.
    pub fn expected(&self) -> &[f64] {
        &self.expected
    }

    /// Each column's Shapley value for `row`, in the sum of the scores times their `weights`.
    pub fn values(&self, row: &[f64], weights: &[f64]) -> Result<Vec<f64>> {
        Error::check_shape("columns", self.model.columns(), row.len())?;
        Error::check_shape("weights (one per score)", self.expected.len(), weights.len())?;
        let (mut values, mut sums, mut passes) = (vec![0.0; row.len()], Vec::new(), Vec::new());
        let count = self.points.len();
        let factor = |z: f64, o: f64, t: f64| z + (o - z) * t;
        for (tree, branches) in self.model.trees().iter().zip(&self.branches) {
            sums.resize(branches.len() * count, 0.0);
            passes.resize(branches.len(), 0.0);
            sums.iter_mut().zip(&self.points).for_each(|(sum, point)| *sum = point.1);
            passes[0] = 1.0;
            for node in 0..branches.len() {
                match tree.node(node) {
                    Node::Leaf(leaf) => {
                        let weighted = leaf.iter().zip(&weights[tree.outputs()]);
                        let value: f64 = weighted.map(|(value, weight)| value * weight).sum();
                        sums[node * count..][..count].iter_mut().for_each(|sum| *sum *= value);
                    }
                    Node::Split { feature, threshold, missing_left, left, right } => {
                        let x = row[feature];
                        let goes_left = if x.is_finite() { x <= threshold } else { missing_left };
                        for (child, taken) in [(left, goes_left), (right, !goes_left)] {
                            let Branch { previous, share, .. } = branches[child];
                            let (old_share, old) = (branches[previous].share, passes[previous]);
                            let new = if taken { old } else { 0.0 };
                            passes[child] = new;
                            let (above, below) = sums.split_at_mut(child * count);
                            let pairs = below.iter_mut().zip(&above[node * count..]);
                            for ((sum, above), &(t, _)) in pairs.zip(&self.points) {
                                *sum = above * factor(share, new, t) / factor(old_share, old, t);
                            }
                        }
                        sums[node * count..][..count].fill(0.0);
                    }
                }
            }
            // A column that is tested again takes back what its earlier test gave these leaves.
            for (node, branch) in branches.iter().enumerate().skip(1).rev() {
                let slope = |at: usize, t| {
                    (passes[at] - branches[at].share) / factor(branches[at].share, passes[at], t)
                };
                let (above, below) = sums.split_at_mut(node * count);
                let pairs = above[branch.parent * count..].iter_mut().zip(&*below);
                let mut value = 0.0;
                for ((above, sum), &(t, _)) in pairs.zip(&self.points) {
                    *above += sum;
                    let earlier =
                        if branch.previous == 0 { 0.0 } else { slope(branch.previous, t) };
                    value += sum * (slope(node, t) - earlier);
                }
                values[branch.column] += value;
            }
        }
        Ok(values)
    }
}

fn branches(tree: &DecisionTree) -> Vec<Branch> {
    let mut all = vec![Branch { share: 1.0, ..Branch::default() }; tree.node_count()];
    for parent in 0..all.len() {
        let Node::Split { feature: column, left, right, .. } = tree.node(parent) else { continue };
        let mut previous = parent;
        while previous != 0 && all[previous].column != column {
            previous = all[previous].parent;
        }
        for child in [left, right] {
            let share = all[previous].share * tree.cover(child) / tree.cover(parent);
            let columns = all[parent].columns + usize::from(previous == 0);
            all[child] = Branch { parent, column, previous, share, columns };
        }
    }
    all
}

/// The points and weights on (0, 1): the roots of a Legendre polynomial, by Newton's method.
fn gauss_legendre(count: usize) -> Vec<(f64, f64)> {
    let n = count as f64;
    let point = |i: usize| {
        let (mut x, mut slope) = ((PI * (i as f64 + 0.75) / (n + 0.5)).cos(), 1.0);
        for _ in 0..8 {
            let (before, value) = (1..count)
                .map(|k| k as f64)
                .fold((1.0, x), |(a, b), k| (b, ((2.0 * k + 1.0) * x * b - k * a) / (k + 1.0)));
            slope = n * (x * value - before) / (x * x - 1.0);
            x -= value / slope;
        }
        (0.5 + 0.5 * x, 1.0 / ((1.0 - x * x) * slope * slope))
    };
    (0..count).map(point).collect()
}
