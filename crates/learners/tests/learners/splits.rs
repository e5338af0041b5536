//! Every split is as good as the best that a plain search over the node's rows finds.

use propstar_core::random::generator;
use propstar_core::{Dense, Fit, Targets};
use propstar_learners::{Boost, DecisionTree, Forest, Node, Tree, TreeModel};
use proptest::prelude::*;
use rand::RngExt;

use crate::data::{cases, matrix, sparse, with};

type Sides = (Vec<usize>, Vec<usize>);

fn divide(x: &Dense, rows: &[usize], column: usize, threshold: f64, missing_left: bool) -> Sides {
    rows.iter().partition(|&&row| match x[[row, column]] {
        value if value.is_nan() => missing_left,
        value => value <= threshold,
    })
}

/// For each threshold of a column, the ways to divide `rows` that leave `least` on both sides.
fn divisions(x: &Dense, rows: &[usize], column: usize, least: usize) -> Vec<Vec<Sides>> {
    let mut values: Vec<f64> =
        rows.iter().map(|&row| x[[row, column]]).filter(|v| !v.is_nan()).collect();
    values.sort_by(f64::total_cmp);
    values.dedup();
    let ways = |threshold| {
        let both =
            [false, true].map(|missing_left| divide(x, rows, column, threshold, missing_left));
        both.into_iter().filter(|(left, right)| left.len().min(right.len()) >= least).collect()
    };
    values.into_iter().map(ways).filter(|ways: &Vec<_>| !ways.is_empty()).collect()
}

/// Calls `check` with the rows of each node and, unless it is a leaf, how it divides them.
fn walk(tree: &DecisionTree, x: &Dense, mut check: impl FnMut(&[usize], Option<(usize, &Sides)>)) {
    let mut stack = vec![(0, (0..x.nrows()).collect::<Vec<_>>())];
    while let Some((node, rows)) = stack.pop() {
        assert_eq!(tree.cover(node), rows.len() as f64);
        match tree.node(node) {
            Node::Leaf(_) => check(&rows, None),
            Node::Split { feature, threshold, missing_left, left, right } => {
                let sides = divide(x, &rows, feature, threshold, missing_left);
                check(&rows, Some((feature, &sides)));
                stack.extend([(left, sides.0), (right, sides.1)]);
            }
        }
    }
}

/// Checks that each split has the greatest sum of `merit` over its sides, and that no leaf could
/// be split with a gain.
fn assert_greedy(model: &TreeModel, x: &Dense, least: usize, merit: impl Fn(&[usize]) -> f64) {
    let total = |(left, right): &Sides| merit(left) + merit(right);
    let slack = 1e-4;
    let Some(tree) = model.trees().first() else { return };
    walk(tree, x, |rows, split| {
        let all = (0..x.ncols()).flat_map(|column| divisions(x, rows, column, least)).flatten();
        let best = all.map(|sides| total(&sides)).fold(f64::MIN, f64::max);
        let made = split.map_or(merit(rows), |(_, sides)| total(sides));
        assert!(made >= best - slack * best.abs().max(1.0), "{made} is below {best}");
        assert!(split.is_none_or(|(_, (left, right))| left.len().min(right.len()) >= least));
    });
}

fn class_counts<'a>(labels: &'a [usize], rows: &'a [usize]) -> impl Iterator<Item = f64> + 'a {
    (0..5).map(|class| rows.iter().filter(|&&row| labels[row] == class).count() as f64)
}

fn entropy(counts: impl Iterator<Item = f64>) -> f64 {
    let counts: Vec<f64> = counts.filter(|&count| count > 0.0).collect();
    let total: f64 = counts.iter().sum();
    counts.iter().map(|count| count * (total / count).ln()).sum()
}

/// Few distinct values, noisy numbers and noisy classes.
fn problem(rows: usize, classes: usize, seed: u64) -> (Dense, Vec<f64>, Vec<usize>) {
    let x = matrix(rows, 11, seed).mapv(|value| (value * 8.0).round());
    let mut random = generator(seed, 1);
    let sum =
        |row: usize| x.row(row).iter().map(|v| if v.is_nan() { 5.0 } else { *v }).sum::<f64>();
    let numbers: Vec<f64> = (0..rows).map(|row| sum(row) / 8.0 + random.random::<f64>()).collect();
    let label =
        |row: usize| if row < 2 { row } else { numbers[row].rem_euclid(classes as f64) as usize };
    let labels = (0..rows).map(label).collect();
    (x, numbers, labels)
}

fn both<L>(learner: &L, x: &Dense, y: &Targets) -> [TreeModel; 2]
where
    L: Fit<Dense, Model = TreeModel> + Fit<propstar_core::Sparse, Model = TreeModel>,
{
    [learner.fit(x, y).unwrap(), learner.fit(&sparse(x), y).unwrap()]
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn boosting_takes_the_best_newton_gain(rows in 10..250usize, least in 1..6usize, l2 in 0..3u8, seed: u64) {
        let (x, numbers, labels) = problem(rows, 2, seed);
        let boost = with!(Boost::default(), rounds = 1, leaves = 1000, min_leaf = least, l2 = l2,
            column_share = 1.0, row_share = 1.0, bins = 255);
        let l2 = f64::from(l2);
        let mean = numbers.iter().sum::<f64>() / rows as f64;
        let models = both(&boost, &x, &Targets::from_numbers(numbers.clone()).unwrap());
        prop_assert_eq!(&models[0], &models[1]);
        assert_greedy(&models[0], &x, least, |rows| {
            rows.iter().map(|&row| numbers[row] - mean).sum::<f64>().powi(2) / (rows.len() as f64 + l2)
        });
        for model in both(&boost, &x, &Targets::from_labels(&labels)) {
            let p = 1.0 / (1.0 + (-model.base()[0]).exp());
            assert_greedy(&model, &x, least, |rows| {
                let gradient: f64 = rows.iter().map(|&row| p - labels[row] as f64).sum();
                gradient * gradient / (rows.len() as f64 * p * (1.0 - p) + l2)
            });
        }
    }

    #[test]
    fn a_forest_takes_the_best_gini_or_variance(rows in 10..150usize, classes in 2..6usize, least in 1..6usize, seed: u64) {
        let (x, numbers, labels) = problem(rows, classes, seed);
        let forest = with!(Forest::default(), trees = 1, bootstrap = false, column_share = 1.0, min_leaf = least);
        for model in both(&forest, &x, &Targets::from_labels(&labels)) {
            assert_greedy(&model, &x, least, |rows| {
                class_counts(&labels, rows).map(|count| count * count).sum::<f64>() / rows.len() as f64
            });
        }
        for model in both(&forest, &x, &Targets::from_numbers(numbers.clone()).unwrap()) {
            assert_greedy(&model, &x, least, |rows| {
                rows.iter().map(|&row| numbers[row]).sum::<f64>().powi(2) / rows.len() as f64
            });
        }
    }

    #[test]
    fn a_tree_takes_the_best_gain_ratio_of_the_columns_above_the_mean_gain(rows in 30..200usize, classes in 2..5usize, seed: u64) {
        let (x, _, labels) = problem(rows, classes, seed);
        let impurity = |rows: &[usize]| entropy(class_counts(&labels, rows));
        for model in both(&with!(Tree::default(), prune = false), &x, &Targets::from_labels(&labels)) {
            walk(&model.trees()[0], &x, |rows, split| {
                let gain = |(left, right): &Sides| impurity(rows) - impurity(left) - impurity(right);
                // Each column's gain, and its least and greatest ratio among cuts that tie for it.
                let judge = |column| {
                    let ways = divisions(&x, rows, column, 2);
                    let best = ways.iter().flatten().map(gain).reduce(f64::max)?;
                    let net = best - (ways.len() as f64).ln();
                    let tied = ways.iter().flatten().filter(|sides| gain(sides) > best - 1e-9);
                    let ratios = tied.map(|(l, r)| net / entropy([l.len() as f64, r.len() as f64].into_iter()));
                    let (least, most) = ratios.fold((f64::MAX, 0.0f64), |(a, b), r| (a.min(r), b.max(r)));
                    (net > 1e-6).then_some((column, best, net, least, most))
                };
                let useful: Vec<_> = (0..x.ncols()).filter_map(judge).collect();
                let Some((column, sides)) = split else { return assert!(useful.is_empty()) };
                let mean = useful.iter().map(|c| c.2).sum::<f64>() / useful.len() as f64;
                let chosen = useful.iter().find(|c| c.0 == column).unwrap();
                assert!((gain(sides) - chosen.1).abs() < 1e-9 && chosen.2 > mean - 1e-6);
                assert!(useful.iter().all(|c| c.2 < mean + 1e-6 || c.3 < chosen.4 + 1e-9));
            });
        }
    }
}

#[test]
fn rows_shared_among_threads_are_split_as_well() {
    let (x, numbers, _) = problem(70_000, 2, 1);
    let x = x.select(ndarray::Axis(1), &[1, 2, 3, 4]);
    let boost = with!(
        Boost::default(),
        rounds = 1,
        leaves = 1000,
        min_leaf = 15_000,
        l2 = 0,
        column_share = 1.0
    );
    let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
    let model = boost.fit(&x, &Targets::from_numbers(numbers.clone()).unwrap()).unwrap();
    assert!(model.trees()[0].node_count() >= 5);
    assert_greedy(&model, &x, 15_000, |rows| {
        rows.iter().map(|&row| numbers[row] - mean).sum::<f64>().powi(2) / rows.len() as f64
    });
}
