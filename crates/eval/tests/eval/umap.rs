//! The projection.

use propstar_core::ndarray::Array2;
use propstar_core::{Context, Dense};
use propstar_eval::Umap;

use crate::{normal, sparse};

/// The share of the points whose nearest other point is of the same one of four clusters.
fn purity(points: &Array2<f32>) -> f64 {
    let rows = points.nrows();
    let distance = |a: usize, b: usize| (&points.row(a) - &points.row(b)).pow2().sum();
    let nearest = |a: usize| {
        (0..rows).filter(|&b| b != a).min_by(|&b, &c| distance(a, b).total_cmp(&distance(a, c)))
    };
    (0..rows).filter(|&a| nearest(a).unwrap() % 4 == a % 4).count() as f64 / rows as f64
}

#[test]
fn clusters_stay_apart_and_threads_change_nothing() {
    let mut x = normal(120, 40, 1);
    x.indexed_iter_mut().for_each(|((row, j), v)| *v += 1e4 + 4.0 * f64::from(row % 4 == j % 4));
    let project = |threads| {
        Umap::default().project(&x, &Context::default().with_threads(threads).unwrap()).unwrap()
    };
    assert_eq!(purity(&project(1)), 1.0);
    assert_eq!(project(1), project(3));

    let words = sparse(&x.mapv(|value| f64::from(value > 1e4 + 4.0)));
    let mut umap = Umap::default();
    umap.cosine = true;
    assert!(purity(&umap.project(&words, &Context::default()).unwrap()) > 0.97);
}

#[test]
fn tiny_and_constant_inputs_give_finite_points_and_missing_values_an_error() {
    let project = |x: Dense| Umap::default().project(&x, &Context::default());
    for shape in [(0, 3), (1, 3), (2, 3), (3, 0), (30, 3)] {
        let points = project(Dense::ones(shape)).unwrap();
        assert!(points.dim() == (shape.0, 2) && points.iter().all(|value| value.is_finite()));
    }
    assert!(project(Dense::from_elem((5, 2), f64::NAN)).is_err());
}
