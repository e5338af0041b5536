//! Each route to a linear model meets the conditions of the optimum.

use propstar_core::random::mix;
use propstar_core::{Context, Dense, Fit, Outcome, Predict, Rows, Targets};
use propstar_learners::Linear;

use crate::data::{matrix, score, signal, sparse, targets, with};

fn complete(rows: usize, columns: usize, seed: u64) -> Dense {
    matrix(rows, columns, seed).mapv(|value| if value.is_nan() { 0.5 } else { value })
}

fn noisy(x: &Dense) -> Targets {
    let noise = |row: usize| (mix(3, row as u64) % 100) as f64 / 50.0;
    Targets::from_numbers(signal(x).iter().enumerate().map(|(row, s)| s + noise(row))).unwrap()
}

#[test]
fn weights_are_in_the_units_of_the_input() {
    let mut x = matrix(500, 4, 1);
    let y = Targets::from_numbers(signal(&x)).unwrap();
    x.column_mut(0).mapv_inplace(|value| 1000.0 * value + 5000.0);
    let model = Linear::default().fit(&x, &y).unwrap();
    let found = [
        model.weights(0)[0] * 1000.0,
        model.weights(1)[0],
        model.weights(2)[0],
        model.missing(2)[0],
        model.intercepts()[0],
    ];
    for (found, expected) in found.into_iter().zip([2.0, -1.0, 0.0, 1.5, -10.0]) {
        assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
    }
}

#[test]
fn the_gradient_vanishes_at_the_fitted_weights() {
    // Few columns, few rows, and too many of both to factorise.
    for x in [complete(300, 8, 2), complete(60, 700, 3), complete(1100, 1100, 4)] {
        let [two, three, _] = targets(&x);
        let grouped =
            noisy(&x).with_groups((0..x.nrows() as u32).map(|row| row % 7).collect()).unwrap();
        for y in [two, three, noisy(&x), grouped] {
            let model = with!(Linear::default(), penalty = 2.0).fit(&sparse(&x), &y).unwrap();
            let mut errors = model.predict(&x).unwrap().outputs().to_owned();
            for (row, mut errors) in errors.rows_mut().into_iter().enumerate() {
                match y.outcome() {
                    Outcome::Classes(classes) => errors[classes.ids()[row] as usize] -= 1.0,
                    Outcome::Numbers(numbers) => errors[0] -= numbers[row],
                }
            }
            let skipped = errors.ncols() - model.intercepts().len();
            for (k, errors) in errors.columns().into_iter().skip(skipped).enumerate() {
                assert!(errors.sum().abs() < 0.05);
                for (j, column) in x.columns().into_iter().enumerate() {
                    let slope = column.dot(&errors) + 2.0 * model.weights(j)[k];
                    assert!(slope.abs() < 0.05, "{slope} on {:?}", x.dim());
                }
            }
        }
    }
}

#[test]
fn leave_one_out_equals_refitting_without_each_row() {
    for x in [complete(40, 6, 5), complete(25, 300, 6)] {
        let (y, x) = (noisy(&x), sparse(&x));
        let (model, held_out) =
            Linear::default().fit_held_out(&x, &y, &Context::default()).unwrap();
        let (fixed, held_out) =
            (with!(Linear::default(), penalty = model.penalty()), held_out.unwrap());
        for row in 0..y.len() {
            let others: Vec<usize> = (0..y.len()).filter(|&other| other != row).collect();
            let model = fixed.fit(&x.select_rows(&others), &y.select_rows(&others)).unwrap();
            let refitted = model.predict(&x.select_rows(&[row])).unwrap().outputs()[[0, 0]];
            let error = refitted - held_out.outputs()[[row, 0]];
            assert!(error.abs() < 1e-5, "{error} on {:?} at {}", x.shape(), model.penalty());
        }
    }
}

#[test]
fn random_labels_give_chance_and_modest_probabilities() {
    let (x, new) = (sparse(&complete(200, 2000, 7)), sparse(&complete(200, 2000, 8)));
    let y = Targets::from_labels((0..200).map(|row| mix(4, row) % 2));
    for learner in [Linear::default(), Linear::ridge()] {
        let (model, held_out) = learner.fit_held_out(&x, &y, &Context::default()).unwrap();
        assert!(score(&held_out.unwrap(), &y) < 0.6);
        assert!(model.predict(&new).unwrap().outputs().iter().all(|&share| share < 0.8));
    }
}

#[test]
fn validation_keeps_groups_whole_and_runs_forward() {
    // Each row comes four times, so leaving out one would find its label in its copies.
    let copies: Vec<usize> = (0..240).map(|row| row / 4).collect();
    let x = sparse(&complete(60, 1000, 9)).select_rows(&copies);
    let y = Targets::from_labels(copies.iter().map(|&group| mix(5, group as u64) % 2));
    let grouped =
        y.clone().with_groups(copies.iter().map(|&group| group as u32).collect()).unwrap();
    let timed =
        y.clone().with_times(copies.iter().map(|&time| time as f64).collect(), 0.0).unwrap();
    for learner in [Linear::default(), Linear::ridge()] {
        let fit = |y| learner.fit_held_out(&x, y, &Context::default()).unwrap();
        assert!(score(&fit(&y).1.unwrap(), &y) > 0.95);
        assert!(score(&fit(&grouped).1.unwrap(), &y) < 0.7);
        let (model, held_out) = fit(&timed);
        assert!(held_out.is_none() && model.penalty() > 10.0 * fit(&y).0.penalty());
    }
}
