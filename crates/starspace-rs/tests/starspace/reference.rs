//! Training equals a dense reference whose gradients are finite differences of the loss.

use ndarray::{Array1, Array2, Axis, concatenate};
use propstar_core::{Fit, Rows, Sparse, Targets};
use starspace_rs::{Loss, Similarity, StarSpace};

use propstar_sparse_tests::checks::{assert_close, finite_differences, topics};

/// The items' embeddings above the labels'.
fn embeddings(learner: &StarSpace, x: &Sparse, y: &Targets) -> Array2<f64> {
    let model = learner.fit(x, y).unwrap();
    let table = concatenate(Axis(0), &[model.item_embeddings().view(), model.label_embeddings()]);
    table.unwrap().mapv(f64::from)
}

/// One step on a bag of weights, with every other label as a negative.
fn step(
    p: &StarSpace,
    table: &mut Array2<f64>,
    squares: &mut [f64],
    bag: &[f64],
    label: usize,
    rate: f64,
) {
    // One row for each side: the bag, then each label.
    let (items, classes) = (bag.len(), table.nrows() - bag.len());
    let sides = Array2::from_shape_fn((1 + classes, table.nrows()), |(side, row)| match side {
        0 => bag.get(row).copied().unwrap_or(0.0),
        _ => f64::from(row == items + side - 1),
    });
    let mut vectors = sides.dot(table);
    for (mut vector, side) in vectors.outer_iter_mut().zip(sides.outer_iter()) {
        let size = side.iter().filter(|&&weight| weight != 0.0).count() as f64;
        vector /= match p.similarity {
            Similarity::Dot => size.powf(p.length_power.into()),
            Similarity::Cosine => vector.dot(&vector).sqrt().max(1e-18),
        };
    }
    let slopes = finite_differences(&vectors.flatten().to_vec(), |point| {
        let vectors = Array2::from_shape_vec(vectors.dim(), point.to_vec()).unwrap();
        let scores =
            Array1::from_iter((1..=classes).map(|side| vectors.row(0).dot(&vectors.row(side))));
        match p.loss {
            Loss::Softmax => scores.exp().sum().ln() - scores[label],
            Loss::Hinge => (f64::from(p.margin) - scores[label] + scores[1 - label]).max(0.0),
        }
    });
    for (side, slope) in sides.outer_iter().zip(slopes.chunks(p.dimension).map(ndarray::aview1)) {
        for (row, &weight) in side.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
            squares[row] += slope.dot(&slope) / p.dimension as f64;
            let damping = if p.adagrad { squares[row].sqrt() } else { 1.0 };
            let mut row = table.row_mut(row);
            row.scaled_add(-rate * weight / damping, &slope);
            row *= (f64::from(p.max_norm) / row.dot(&row).sqrt()).min(1.0);
        }
    }
}

#[test]
fn training_equals_the_dense_reference() {
    for (loss, similarity, dimension, adagrad, max_norm) in [
        (Loss::Softmax, Similarity::Dot, 5, true, 9.0),
        (Loss::Softmax, Similarity::Dot, 32, false, 9.0),
        (Loss::Softmax, Similarity::Cosine, 100, true, 0.3),
        (Loss::Hinge, Similarity::Dot, 50, true, 0.3),
        (Loss::Hinge, Similarity::Cosine, 150, false, 9.0),
    ] {
        let mut learner = StarSpace::default();
        (learner.loss, learner.similarity, learner.dimension) = (loss, similarity, dimension);
        (learner.adagrad, learner.max_norm, learner.margin) = (adagrad, max_norm, 0.5);
        (learner.row_length, learner.calibrate, learner.length_power) = (None, false, 0.25);
        (learner.epochs, learner.initial_deviation) = (Some(2), 0.01);
        learner.prediction = starspace_rs::PredictionRule::Paper;
        // Under the hinge loss, two labels leave no doubt about which negative is drawn.
        let (x, y) = topics(4, 12, if loss == Loss::Hinge { 2 } else { 4 }, 3);
        let (x, y) = (x.select_rows(&[0, 1]), y.select_rows(&[0, 1]));
        learner.learning_rate = 1e-30;
        let start = embeddings(&learner, &x, &y);
        learner.learning_rate = 0.1;
        let found = embeddings(&learner, &x, &y);

        let bags = x.to_dense().mapv(f64::from);
        let orders = [[0, 1, 0, 1], [0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 1, 0]];
        let references = orders.map(|order| {
            let mut table = start.mapv(|value| if value.abs() < 1e-20 { 0.0 } else { value });
            let mut squares = vec![f64::from(learner.adagrad_start); table.nrows()];
            for (visit, row) in order.into_iter().enumerate() {
                let rate = 0.1 * (1.0 - visit as f64 / 4.0);
                step(&learner, &mut table, &mut squares, &bags.row(row).to_vec(), row, rate);
            }
            table
        });
        // The shuffle is the trainer's own, so the result must equal that of some order.
        let distance = |table: &Array2<f64>| (table - &found).abs().sum();
        let nearest = references.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap();
        assert!(distance(&start) > 0.01, "training moved nothing");
        assert_close(&found.flatten().to_vec(), &nearest.flatten().to_vec(), 1e-5);
    }
}
