//! The network through its public interface.

mod reference;

use drm::{Drm, Optimiser};
use propstar_core::{Error, Fit, Predict, PredictProbabilities, Sparse, SparseBuilder, Targets};
use propstar_sparse_tests::checks::{self, accuracy, topics};
use serde_json::json;

#[test]
fn both_optimisers_learn() {
    for optimiser in [Optimiser::Adam, Optimiser::Sgd] {
        let mut network = Drm::default();
        network.optimiser = optimiser;
        checks::check_learning(&network);
    }
}

#[test]
fn it_learns_what_no_linear_model_can() {
    let mut x = SparseBuilder::new(4, 0);
    (0..1000).for_each(|row| x.push_row([(row % 2, 1.0), (2 + row / 2 % 2, 1.0)]));
    let (x, y) = (x.finish(), Targets::from_labels((0..1000).map(|row| row % 2 == row / 2 % 2)));
    assert_eq!(accuracy(&Drm::default().fit(&x, &y).unwrap(), &x, &y), 1.0);
}

#[test]
fn it_regresses_in_any_units() {
    let weights = ndarray::Array1::from_shape_fn(21, |column| column as f32 % 3.0 - 1.0);
    let truth = |x: &Sparse| x.to_dense().dot(&weights).mapv(|value| 1e9 + 1e3 * f64::from(value));
    for rows in [200, 1000] {
        let (x, new_x) = (topics(rows, 20, 2, 0).0, topics(200, 20, 2, 1).0);
        let model = Drm::default().fit(&x, &Targets::from_numbers(truth(&x)).unwrap()).unwrap();
        let errors = truth(&new_x) - model.predict(&new_x).unwrap().outputs().column(0);
        assert!(errors.pow2().mean().unwrap() < 0.05 * truth(&new_x).var(0.0));
        let unknown = model.predict(&Sparse::zero((1, 21))).unwrap().outputs()[[0, 0]];
        assert!((unknown - truth(&x).mean().unwrap()).abs() < 1e-3);
    }
    let x = topics(9, 20, 2, 0).0;
    let constant = Drm::default().fit(&x, &Targets::from_numbers([7.0; 9]).unwrap()).unwrap();
    assert_eq!(constant.predict(&x).unwrap().label(0), "7");
}

#[test]
fn early_stopping_keeps_noise_from_being_learnt() {
    let (x, new_x) = (topics(600, 600, 1, 0).0, topics(200, 600, 1, 1).0);
    let y = Targets::from_labels((0..600).map(|row| row % 4 == 0));
    let [stopped, unstopped] = [3, 0].map(|patience| {
        let mut network = Drm::default();
        network.patience = patience;
        let predicted = network.fit(&x, &y).unwrap().probabilities(&new_x).unwrap();
        predicted.values().column(1).mapv(|p| (p - 0.25).abs()).mean().unwrap()
    });
    assert!(stopped < 0.08 && unstopped > 2.0 * stopped, "{stopped} and {unstopped}");
}

#[test]
fn threads_do_not_change_the_model() {
    // Large enough for several shards, and for early stopping.
    let (x, y) = topics(600, 400, 3, 0);
    let mut network = Drm::default();
    (network.hidden, network.batch_size, network.epochs) = (vec![40, 10], 32, Some(3));
    checks::check_threads(&network, &x, &y);
}

#[test]
fn little_data_is_tolerated() {
    checks::check_little_data(&Drm::default());
}

#[test]
fn bad_input_is_refused() {
    checks::check_bad_input(&Drm::default());
    let x = topics(40, 10, 2, 0).0;
    let y = Targets::from_numbers((0..40).map(f64::from)).unwrap();
    let fit = |settings| serde_json::from_value::<Drm>(settings).unwrap().fit(&x, &y);
    for (name, value) in [
        ("hidden", json!([])),
        ("hidden", json!([8, 0])),
        ("dropout", json!(1)),
        ("batch_size", json!(0)),
        ("learning_rate", json!(-1)),
    ] {
        assert!(fit(json!({ name: value })).unwrap_err().to_string().contains(name));
    }
    let wild = fit(json!({ "optimiser": "sgd", "learning_rate": 1e6 }));
    assert!(matches!(wild, Err(Error::Diverged)));
}

#[test]
fn damaged_models_are_refused() {
    let (x, y) = topics(20, 10, 2, 0);
    let refused = [
        ("/vocabulary/items", json!(11)),
        ("/first/dim", json!([16, 10])),
        ("/layers/weights", json!([])),
        ("/layers/weights/0/dim", json!([16, 2])),
        ("/layers/biases/1/dim", json!([2, 1])),
        ("/layers/biases/0/data/0", json!(1e300)),
        ("/output", json!({ "number": { "mean": 0, "deviation": 1 } })),
    ];
    checks::check_damage(&Drm::default().fit(&x, &y).unwrap(), &x, &refused);
}
