//! Training equals a dense reference whose gradients are finite differences of the loss.

use drm::{Drm, Optimiser};
use ndarray::{Array2, ArrayView2, aview1};
use propstar_core::{Fit, Outcome, Sparse, Targets};
use serde_json::{Value, from_value};

use propstar_sparse_tests::checks::{assert_close, finite_differences, topics};

const STEPS: i32 = 3;
const RATE: f64 = 0.05;

/// Every weight: the first layer column by column, then each bias, with the next layer's weights.
fn weights(network: &Drm, x: &Sparse, y: &Targets) -> Vec<f64> {
    let saved = serde_json::to_value(network.fit(x, y).unwrap()).unwrap();
    let numbers = |matrix: &Value| from_value::<Vec<f64>>(matrix["data"].clone()).unwrap();
    let first = numbers(&saved["first"]);
    let row = |row: usize| first.chunks(network.hidden[0]).nth(row).unwrap_or(&[]).to_vec();
    let rows: Vec<usize> = from_value(saved["vocabulary"]["row_of"].clone()).unwrap();
    let mut all: Vec<f64> = rows.into_iter().flat_map(row).collect();
    all.extend(numbers(&saved["layers"]["biases"][0]));
    for layer in 0..network.hidden.len() {
        all.extend(numbers(&saved["layers"]["weights"][layer]));
        all.extend(numbers(&saved["layers"]["biases"][layer + 1]));
    }
    all
}

fn loss(mut weights: &[f64], sizes: &[usize], x: &Array2<f64>, y: &Targets) -> f64 {
    let mut take = |rows: usize, columns: usize| {
        ArrayView2::from_shape((rows, columns), weights.split_off(..rows * columns).unwrap())
            .unwrap()
    };
    let mut z = x.dot(&take(x.ncols(), sizes[0])) + take(1, sizes[0]);
    for pair in sizes.windows(2) {
        let hidden = z.mapv(|z| if z < 0.0 { z.exp_m1() } else { z });
        z = hidden.dot(&take(pair[1], pair[0]).t()) + take(1, pair[1]);
    }
    let total: f64 = match y.outcome() {
        Outcome::Classes(classes) => {
            let rows = z.outer_iter().zip(classes.ids());
            rows.map(|(z, &class)| z.exp().sum().ln() - z[class as usize]).sum()
        }
        Outcome::Numbers(numbers) => {
            let numbers = aview1(numbers);
            let standard = (&numbers - numbers.mean().unwrap()) / numbers.std(0.0);
            (standard - z.column(0)).pow2().sum() / 2.0
        }
    };
    total / x.nrows() as f64
}

#[test]
fn training_equals_the_dense_reference() {
    // The last case is large enough for two shards.
    for (optimiser, hidden, outputs, rows, columns) in [
        (Optimiser::Sgd, vec![20, 5], 3, 12, 10),
        (Optimiser::Adam, vec![35], 2, 12, 10),
        (Optimiser::Adam, vec![4, 18, 3], 1, 12, 10),
        (Optimiser::Adam, vec![2], 2, 80, 150),
    ] {
        let (x, mut y) = topics(rows, columns, outputs.max(2), 0);
        if outputs == 1 {
            y = Targets::from_numbers((0..rows).map(|row| row as f64)).unwrap();
        }
        // Rows of mean square length 1, which training then leaves unscaled.
        let length = (x.data().iter().map(|value| value * value).sum::<f32>() / rows as f32).sqrt();
        let x = x.map(|value| value / length);
        let mut dense = x.to_dense().mapv(f64::from);
        dense.remove_index(ndarray::Axis(1), columns as usize);
        let sizes = [&hidden[..], &[outputs as usize]].concat();

        let mut network = Drm::default();
        (network.optimiser, network.hidden, network.dropout) = (optimiser, hidden, 0.0);
        (network.batch_size, network.epochs) = (rows, Some(STEPS as usize));
        network.learning_rate = Some(1e-30);
        let mut expected = weights(&network, &x, &y);
        let mut moments = vec![(0.0, 0.0); expected.len()];
        for step in 1..=STEPS {
            let slopes = finite_differences(&expected, |point| loss(point, &sizes, &dense, &y));
            for ((weight, (m, v)), slope) in expected.iter_mut().zip(&mut moments).zip(slopes) {
                (*m, *v) = (0.9 * *m + 0.1 * slope, 0.999 * *v + 0.001 * slope * slope);
                let size = (*v / (1.0 - 0.999f64.powi(step))).sqrt() + f64::from(network.epsilon);
                let adam = *m / (1.0 - 0.9f64.powi(step)) / size;
                *weight -= RATE * if optimiser == Optimiser::Adam { adam } else { slope };
            }
        }
        network.learning_rate = Some(RATE as f32);
        assert_close(&weights(&network, &x, &y), &expected, 2e-5);
    }
}
