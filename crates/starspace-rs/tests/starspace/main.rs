//! StarSpace through its public interface.

#[cfg(feature = "cli")]
mod program;
mod reading;
mod reference;
mod text;

use propstar_core::{Context, Error, Fit, PredictProbabilities, Targets, Transform};
use propstar_sparse_tests::checks::{self, accuracy, assert_close, topics};
use serde_json::json;
use starspace_rs::{Loss, Similarity, StarSpace};

#[test]
fn the_defaults_learn() {
    checks::check_learning(&StarSpace::default());
}

#[test]
fn every_loss_and_similarity_learns_with_sampled_negatives() {
    let ((x, y), (new_x, new_y)) = (topics(600, 400, 8, 0), topics(200, 400, 8, 1));
    for loss in [Loss::Hinge, Loss::Softmax] {
        for similarity in [Similarity::Dot, Similarity::Cosine] {
            let mut learner = StarSpace::default();
            (learner.loss, learner.similarity, learner.negatives) = (loss, similarity, 5);
            let found = accuracy(&learner.fit(&x, &y).unwrap(), &new_x, &new_y);
            assert!(found > 0.9, "{loss:?} with {similarity:?}: {found}");
        }
    }
}

#[test]
fn the_papers_rule_divides_the_sum_by_the_root_of_the_distinct_items() {
    let (x, y) = topics(150, 90, 3, 0);
    let model = StarSpace::paper().fit(&x, &y).unwrap();
    assert!(accuracy(&model, &x, &y) > 0.9);
    let presence = x.map(|_| 1.0f32).to_dense();
    let roots = presence.sum_axis(ndarray::Axis(1)).sqrt().insert_axis(ndarray::Axis(1));
    let bags = presence.dot(&model.item_embeddings()) / roots;
    assert!((&bags - model.transform(&x).unwrap()).abs().iter().all(|&error| error < 1e-6));
    let scores = model.scores(&x, &Context::default()).unwrap();
    assert!((bags.dot(&model.label_embeddings().t()) - scores).abs().iter().all(|&e| e < 1e-6));
}

#[test]
fn feature_weights_and_the_calibration_give_the_probabilities() {
    let (x, y) = topics(60, 40, 3, 0);
    let model = StarSpace::default().fit(&x, &y).unwrap();
    let scores = x.to_dense().dot(&model.feature_weights().unwrap()).mapv(f64::from);
    let expected = model.calibration().probabilities(model.classes().clone(), scores).unwrap();
    let found = model.probabilities(&x).unwrap();
    assert_close(found.values().as_slice().unwrap(), expected.values().as_slice().unwrap(), 1e-5);
}

#[test]
fn neighbours_and_ranks_follow_the_topics() {
    let (x, y) = topics(6000, 30, 3, 0);
    let model = StarSpace::default().fit(&x, &y).unwrap();
    let near = model.nearest_items(4, 5);
    assert!(near.len() == 5 && near.iter().all(|item| item.index % 3 == 1 && item.index != 4));
    assert!(model.items_near_label("2", 5).iter().all(|item| item.index % 3 == 2));
    assert!(model.nearest_items(30, 5).is_empty() && model.nearest_items(99, 5).is_empty());
    let context = Context::default();
    let (ranks, scores) = (model.rank_labels(&x, 9, &context), model.scores(&x, &context));
    for (ranks, scores) in ranks.unwrap().outer_iter().zip(scores.unwrap().outer_iter()) {
        assert!(ranks.len() == 3 && ranks.iter().is_sorted_by(|a, b| a.similarity >= b.similarity));
        assert!(ranks.iter().all(|label| label.similarity == scores[label.index]));
    }
}

#[test]
fn probabilities_are_modest_when_the_labels_are_noise() {
    let (x, new_x) = (topics(200, 300, 1, 0).0, topics(200, 300, 1, 1).0);
    let y = Targets::from_labels((0..200).map(|row| row % 4 == 0));
    let predicted = StarSpace::default().fit(&x, &y).unwrap().probabilities(&new_x).unwrap();
    let miss = predicted.values().column(1).mapv(|p| (p - 0.25).abs()).mean().unwrap();
    assert!(miss < 0.08, "{miss}");
}

#[test]
fn threads_do_not_change_the_model() {
    // Large enough for several shards, and several parts in a block.
    let (x, y) = topics(50_000, 150, 2, 0);
    let mut learner = StarSpace::default();
    (learner.loss, learner.epochs) = (Loss::Hinge, Some(1));
    checks::check_threads(&learner, &x, &y);
}

#[test]
fn little_data_is_tolerated() {
    checks::check_little_data(&StarSpace::default());
    checks::check_little_data(&StarSpace::paper());
}

#[test]
fn bad_input_is_refused() {
    checks::check_bad_input(&StarSpace::default());
    let (x, y) = topics(4, 10, 2, 0);
    let numbers = Targets::from_numbers([1.0, 2.0, 3.0, 4.0]).unwrap();
    assert!(matches!(StarSpace::default().fit(&x, &numbers), Err(Error::ClassesOnly { .. })));
    for name in ["dimension", "epochs", "learning_rate", "negatives", "batch_size", "max_norm"] {
        let learner: StarSpace = serde_json::from_value(json!({ name: 0 })).unwrap();
        assert!(learner.fit(&x, &y).unwrap_err().to_string().contains(name));
    }
}

#[test]
fn damaged_models_are_refused() {
    let (x, y) = topics(20, 10, 2, 0);
    let refused = [
        ("/vocabulary/row_of/0", json!(10)),
        ("/items/dim", json!([16, 10])),
        ("/labels/dim", json!([1, 32])),
        ("/labels/data/0", json!(1e300)),
        ("/output/prior", json!([0.5, 0.9])),
        ("/output/classes", json!(["only"])),
        ("/output/calibration/temperature", json!(0.0)),
    ];
    checks::check_damage(&StarSpace::default().fit(&x, &y).unwrap(), &x, &refused);
}
