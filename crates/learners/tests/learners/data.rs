//! Generated data and scores.

use propstar_core::random::generator;
use propstar_core::{Dense, Outcome, Predictions, Sparse, SparseBuilder, Targets};
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;

/// Parameters with some fields set.
macro_rules! with {
    ($base:expr, $($field:ident = $value:expr),+) => {{
        let mut parameters = $base;
        $(parameters.$field = $value.into();)+
        parameters
    }};
}
pub(crate) use with;

pub fn cases(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases, failure_persistence: None, ..Config::default() }
}

/// Column-major values in (-1, 1) that `f32` holds exactly. From the third column on, a tenth are
/// missing, and from the fifth on most are zero.
pub fn matrix(rows: usize, columns: usize, seed: u64) -> Dense {
    let mut random = generator(seed, 0);
    let value = |(column, _)| match random.random::<f64>() {
        draw if column >= 4 && draw < 0.92 => 0.0,
        _ if column >= 2 && random.random_bool(0.1) => f64::NAN,
        _ => random.random_range(-1.0..1.0f32).into(),
    };
    Dense::from_shape_fn((columns, rows), value).reversed_axes()
}

pub fn sparse(x: &Dense) -> Sparse {
    let mut out = SparseBuilder::new(x.ncols(), 0);
    for row in x.rows() {
        out.push_row((0..).zip(row).filter(|e| *e.1 != 0.0).map(|(j, &value)| (j, value as f32)));
    }
    out.finish()
}

/// A sum of the first two columns and whether the third is missing.
pub fn signal(x: &Dense) -> Vec<f64> {
    x.rows().into_iter().map(|r| 2.0 * r[0] - r[1] + 1.5 * f64::from(r[2].is_nan())).collect()
}

/// The signal as two classes, three classes and a number.
pub fn targets(x: &Dense) -> [Targets; 3] {
    let signal = signal(x);
    [
        Targets::from_labels(signal.iter().map(|&s| s > 0.0)),
        Targets::from_labels(signal.iter().map(|&s| u8::from(s > -0.6) + u8::from(s > 0.8))),
        Targets::from_numbers(signal.iter().map(|s| 100.0 + 10.0 * s)).unwrap(),
    ]
}

/// Accuracy, or R².
pub fn score(predictions: &Predictions, y: &Targets) -> f64 {
    match (predictions, y.outcome()) {
        (Predictions::Classes(p), Outcome::Classes(classes)) => {
            let right =
                classes.ids().iter().enumerate().filter(|&(row, &id)| p.best(row) == id as usize);
            right.count() as f64 / y.len() as f64
        }
        (Predictions::Numbers(p), Outcome::Numbers(y)) => {
            let mean = y.iter().sum::<f64>() / y.len() as f64;
            let errors: f64 = p.iter().zip(y).map(|(p, y)| (p - y).powi(2)).sum();
            1.0 - errors / y.iter().map(|y| (y - mean).powi(2)).sum::<f64>()
        }
        _ => panic!("the wrong kind of prediction"),
    }
}

#[track_caller]
pub fn assert_close(a: &Predictions, b: &Predictions, tolerance: f64) {
    assert_eq!(a.outputs().dim(), b.outputs().dim());
    for (a, b) in a.outputs().iter().zip(b.outputs()) {
        assert!((a - b).abs() <= tolerance, "{a} is not {b}");
    }
}
