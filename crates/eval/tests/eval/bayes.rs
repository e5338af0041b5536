//! The Bayesian tests, on a published value and on simulations.

use propstar_core::{Context, Dataset, Folds, Targets};
use propstar_eval::{Compare, Hierarchical, Metric, Posterior, correlated_t_test};
use propstar_learners::Tree;

use crate::normal;

#[test]
fn the_correlated_test_gives_baycomps_value() {
    let first = [0.80, 0.82, 0.78, 0.85, 0.81, 0.79, 0.83, 0.80, 0.84, 0.78];
    let second = [0.83, 0.82, 0.81, 0.86, 0.85, 0.80, 0.86, 0.81, 0.85, 0.82];
    let differences: Vec<f64> = second.iter().zip(first).map(|(b, a)| b - a).collect();
    let v = correlated_t_test(&differences, 10, 0.01).unwrap();
    let found = [v.first, v.equivalent, v.second].map(|p| format!("{p:.6}"));
    assert_eq!(found, ["0.000596", "0.065861", "0.933543"]);
    assert_eq!(correlated_t_test(&[0.0; 4], 2, 0.01).unwrap().equivalent, 1.0);
    assert!(correlated_t_test(&[0.1], 10, 0.01).is_err());
    assert!(correlated_t_test(&[0.1, f64::NAN], 10, 0.01).is_err());
}

fn test(differences: &[Vec<f64>], draws: usize) -> Posterior {
    let mut test = Hierarchical::default();
    test.draws = draws;
    test.test(differences, 10, 0.01, &Context::default()).unwrap()
}

/// Twelve tasks of 30 folds with a correlation of 0.1.
fn simulated(effect: f64, spread: f64, seed: u64) -> Vec<Vec<f64>> {
    let task = |z: Vec<f64>| {
        let fold = |own: &f64| 0.02 * (0.1f64.sqrt() * z[1] + 0.9f64.sqrt() * own);
        z[2..].iter().map(|own| effect + spread * z[0] + fold(own)).collect()
    };
    normal(12, 32, seed).rows().into_iter().map(|z| task(z.to_vec())).collect()
}

#[test]
fn the_hierarchical_test_recovers_known_effects_and_its_chains_agree() {
    for (effect, spread, region) in [(-0.04, 0.01, 0), (0.0, 0.001, 1), (0.04, 0.01, 2)] {
        let found = test(&simulated(effect, spread, 1), 2000);
        let v = found.verdict;
        assert!([v.first, v.equivalent, v.second][region] > 0.95, "{found:?}");
        assert!((found.difference - effect).abs() < 0.008 && found.r_hat < 1.01, "{found:?}");
    }
}

#[test]
fn the_intervals_cover_the_truth_and_are_no_wider_than_needed() {
    let intervals: Vec<_> =
        (0..40).map(|s| test(&simulated(0.02, 0.01, s), 200).interval).collect();
    assert!(intervals.iter().filter(|[low, high]| (*low..*high).contains(&0.02)).count() >= 35);
    // A task's mean has a deviation of 0.0123, so a t interval is 0.0156 wide.
    let width = intervals.iter().map(|[low, high]| high - low).sum::<f64>() / 40.0;
    assert!((0.013..0.02).contains(&width), "{width}");
}

#[test]
fn constant_differences_keep_their_meaning() {
    assert!(test(&vec![vec![0.0; 10]; 5], 500).verdict.equivalent > 0.95);
    assert!(test(&vec![vec![0.1; 10]; 5], 500).verdict.second > 0.95);
}

#[test]
fn a_deep_tree_beats_a_stump_whichever_way_the_metric_runs() {
    let task = |seed| {
        let instances = normal(200, 2, seed);
        let labels = instances.rows().into_iter().map(|row| row[0] > -0.5 && row[1] > -0.5);
        (format!("task {seed}"), Dataset { targets: Targets::from_labels(labels), instances })
    };
    let mut stump = Tree::default();
    stump.max_depth = Some(1);
    let models = [("stump".to_owned(), stump), ("tree".to_owned(), Tree::default())];
    let (tasks, mut compare) = ([1, 2, 3].map(task), Compare::default());
    compare.hierarchical.draws = 500;
    let mut run = |metric| {
        compare.metric = metric;
        compare.run(&models, &tasks, Folds::new(5), &Context::default())
    };
    for metric in [None, Some(Metric::LogLoss)] {
        let pair = run(metric).unwrap().pairs.remove(0);
        assert!(pair.tasks[0].unwrap().second > 0.9 && pair.overall.unwrap().verdict.second > 0.8);
    }
    let error = run(Some(Metric::R2)).unwrap_err().to_string();
    assert!(error.contains("does not measure the classification `task 1`"), "{error}");
}
