//! Kernel SHAP and Tree SHAP against Shapley's formula.

use propstar_core::ndarray::{Axis, array};
use propstar_core::{Context, Dense, Fit, Predict, Predictions, Result, Rows, Targets};
use propstar_eval::{KernelShap, Shap};
use propstar_learners::{Boost, DecisionTree, Forest, Node, Tree};

use crate::{normal, sparse};

struct Formula(fn(&[f64]) -> f64);

impl Predict<Dense> for Formula {
    fn predict_with(&self, x: &Dense, _: &Context) -> Result<Predictions> {
        Ok(Predictions::Numbers(x.rows().into_iter().map(|row| self.0(&row.to_vec())).collect()))
    }
}

const TANGLED: Formula = Formula(|x| (x.iter().sum::<f64>() / 2.0).tanh() + x[0] * x[x.len() / 2]);

/// Shapley's formula, for a game whose coalitions are bit sets.
fn brute_force(players: usize, game: impl Fn(usize) -> f64) -> Vec<f64> {
    let values: Vec<f64> = (0..1 << players).map(game).collect();
    let factorial = |n: usize| (1..=n).map(|k| k as f64).product::<f64>();
    let gain = |j: usize, set: usize| {
        let size = set.count_ones() as usize;
        factorial(size) * factorial(players - size - 1) / factorial(players)
            * (values[set | 1 << j] - values[set])
    };
    let without = |j: usize| (0..values.len()).filter(move |set| set >> j & 1 == 0);
    (0..players).map(|j| without(j).map(|set| gain(j, set)).sum()).collect()
}

fn exact(model: &Formula, x: &Dense, background: &Dense) -> Vec<f64> {
    brute_force(x.ncols(), |set| {
        let cell = |(row, j)| if set >> j & 1 == 1 { x[[0, j]] } else { background[[row, j]] };
        let mixed = Dense::from_shape_fn(background.dim(), cell);
        model.predict(&mixed).unwrap().outputs().mean().unwrap()
    })
}

fn kernel(model: &Formula, x: &Dense, background: &Dense) -> Shap {
    KernelShap::default().explain(model, x, background, &Context::default()).unwrap()
}

fn gap<'a>(found: impl IntoIterator<Item = &'a f64>, wanted: &[f64]) -> f64 {
    let gaps = found.into_iter().zip(wanted).map(|(a, b)| (a - b).abs());
    gaps.max_by(f64::total_cmp).unwrap()
}

#[test]
fn a_product_is_split_evenly() {
    let model = Formula(|x| x[0] * x[1] + x[2]);
    let shap = kernel(&model, &array![[1.0, 2.0, 3.0, 0.0]], &Dense::zeros((1, 4)));
    assert!(gap(&shap.values, &[1.0, 1.0, 3.0, 0.0]) < 1e-12);
}

#[test]
fn kernel_values_are_exact_when_all_coalitions_fit_and_near_when_sampled() {
    for players in (1..=11).chain([14]) {
        let (x, background) = (normal(1, players, 1), normal(4, players, 2));
        let gap = gap(&kernel(&TANGLED, &x, &background).values, &exact(&TANGLED, &x, &background));
        assert!(gap < if players <= 11 { 1e-9 } else { 0.01 }, "{players}: {gap}");
    }
}

#[test]
fn a_wide_sum_is_recovered_and_a_small_budget_still_adds_up() {
    let model = Formula(|x| x.iter().enumerate().map(|(j, x)| (j % 5) as f64 * x).sum());
    let (x, zeros) = (normal(1, 300, 3), Dense::zeros((1, 300)));
    let wanted: Vec<f64> = (0..300).map(|j| (j % 5) as f64 * x[[0, j]]).collect();
    assert!(gap(&kernel(&model, &x, &zeros).values, &wanted) < 1e-6);
    let mut few = KernelShap::default();
    few.samples = Some(10);
    let shap = few.explain(&model, &x, &zeros, &Context::default()).unwrap();
    assert!((shap.values.sum() - wanted.iter().sum::<f64>()).abs() < 1e-9);
    assert!(few.explain(&model, &x, &Dense::zeros((0, 300)), &Context::default()).is_err());
}

#[test]
fn sparse_rows_get_the_values_of_dense_ones_alone_or_in_a_batch() {
    let x = normal(80, 15, 4).mapv(|value| value.round().max(0.0));
    let y = Targets::from_labels(x.rows().into_iter().map(|r| (r[0] + r[1] * r[2]).min(2.0)));
    let (model, context) = (Tree::default().fit(&x, &y).unwrap(), Context::default());
    let (rows, background) = (x.select_rows(&[0, 1, 2]), x.select_rows(&[3, 4, 5, 6]));
    let shap = KernelShap::default();
    let dense = shap.explain(&model, &rows, &background, &context).unwrap();
    let last = sparse(&x.select_rows(&[2]));
    let alone = shap.explain(&model, &last, &sparse(&background), &context).unwrap();
    assert_eq!(alone.values, dense.values.select(Axis(0), &[2]));
    assert!(dense.values.iter().any(|value| value.abs() > 0.05));
}

/// A tree's weighted scores, averaged by cover at the tests of columns outside `set`.
fn expectation(tree: &DecisionTree, node: usize, known: (&[f64], usize), weights: &[f64]) -> f64 {
    let below = |child| expectation(tree, child, known, weights);
    match tree.node(node) {
        Node::Leaf(leaf) => leaf.iter().zip(&weights[tree.outputs()]).map(|(v, w)| v * w).sum(),
        Node::Split { feature, left, right, .. } if known.1 >> feature & 1 == 0 => {
            (tree.cover(left) * below(left) + tree.cover(right) * below(right)) / tree.cover(node)
        }
        Node::Split { feature, threshold, missing_left, left, right } => {
            let x = known.0[feature];
            below(if x <= threshold || (x.is_nan() && missing_left) { left } else { right })
        }
    }
}

#[test]
fn tree_values_equal_shapleys_formula() {
    let mut x = normal(150, 6, 5);
    let sums: Vec<f64> = x.rows().into_iter().map(|row| TANGLED.0(&row.to_vec())).collect();
    x.iter_mut().step_by(11).for_each(|value| *value = f64::NAN);
    let classes = Targets::from_labels(sums.iter().map(|sum| sum.round().clamp(-1.0, 1.0) as i8));
    for (y, weights) in
        [(Targets::from_numbers(sums).unwrap(), &[1.0][..]), (classes, &[1.0, -2.0, 0.5])]
    {
        let models = [
            Tree::default().fit(&x, &y),
            Forest::default().fit(&x, &y),
            Boost::default().fit(&x, &y),
        ];
        for model in models.map(Result::unwrap) {
            let (shap, row) = (model.shap(), x.row(1).to_vec());
            let game =
                |set| model.trees().iter().map(|t| expectation(t, 0, (&row, set), weights)).sum();
            let values = shap.values(&row, weights).unwrap();
            assert!(gap(&values, &brute_force(6, game)) < 1e-10);
            let scores = model.scores(&x, &Context::default()).unwrap();
            let rise = |k: usize| weights[k] * (scores[[1, k]] - shap.expected()[k]);
            let total: f64 = (0..weights.len()).map(rise).sum();
            assert!((values.iter().sum::<f64>() - total).abs() < 1e-10);
        }
    }
}
