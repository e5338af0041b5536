//! Aggregates against their definitions, against SQL, and on cases with known answers.

mod choices;
mod known;
mod properties;
mod sql;

use propstar_core::{Context, Dense};
use relaggs::{Aggregates, Relaggs};
use relsql::Instances;

fn learn(params: &Relaggs, instances: &Instances) -> (Aggregates, Dense) {
    params.learn(instances, &Context::default()).unwrap()
}

fn naming(names: impl IntoIterator<Item = impl ToString>) -> Relaggs {
    let mut params = Relaggs::default();
    params.features = names.into_iter().map(|name| name.to_string()).collect();
    params
}

#[track_caller]
fn assert_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: &[f64],
    what: impl std::fmt::Display,
) {
    let found: Vec<f64> = found.into_iter().copied().collect();
    let close = |(a, b): (&f64, &f64)| {
        (a - b).abs() <= 1e-9 * (1.0 + b.abs()) || (a.is_nan() && b.is_nan())
    };
    let agree = found.len() == expected.len() && found.iter().zip(expected).all(close);
    assert!(agree, "{what}: found {found:?}, expected {expected:?}");
}
