//! The kernels against plain arithmetic, on the baseline and on this processor's best level.

use fearless_simd::{Level, dispatch};

use super::*;

#[test]
fn kernels_equal_plain_arithmetic() {
    for (level, columns) in [Level::baseline(), Level::new()].into_iter().flat_map(|level| {
        [1, 16, 17, 40, 64, 70, 90, 100, 128, 300].map(|columns| (level, columns))
    }) {
        let table = Matrix::from_fn(3, columns, |row, i| 9.0 * ((row * 7 + i) as f32).sin());
        let [a, b, c] = [0, 1, 2].map(|row| table.view().row(row).mapv(f64::from));
        let check = |found: &Matrix, expected: ndarray::Array1<f64>| {
            let (values, padding) = found.lines().as_flattened().split_at(columns);
            assert!(values.iter().zip(expected).all(|(&v, e)| (f64::from(v) - e).abs() < 1e-5));
            assert!(padding.iter().all(|&value| value == 0.0));
        };
        let first = || Matrix::from_fn(1, columns, |_, i| a[i] as f32);
        let (mut sum, mut activated, mut shares) = (first(), first(), first());
        let entries = [(2, 0.5), (1, -2.0), (0, 9.0)].map(|(row, weight)| Entry { row, weight });
        let product = dispatch!(level, simd => {
            kernels::gather(simd, sum.lines_mut(), table.lines(), &entries, 2);
            elu(simd, activated.lines_mut());
            softmax(simd, shares.lines_mut(), columns);
            dot(simd, table.row(0), table.row(1))
        });
        assert!((f64::from(product) - a.dot(&b)).abs() < 1e-4 * columns as f64);
        check(&sum, 0.5 * c - 2.0 * b);
        check(&activated, a.mapv(|x| if x < 0.0 { x.exp_m1() } else { x }));
        check(&shares, a.exp() / a.exp().sum());
    }
}

#[test]
fn small_and_large_matrices_and_their_copies_are_aligned() {
    for rows in [1, 3, 40_000] {
        let matrix = Matrix::from_fn(rows, 5, |row, column| (row + column) as f32);
        let copy = matrix.clone();
        assert_eq!(copy, matrix);
        assert!([matrix, copy].iter().all(|matrix| matrix.lines().as_ptr().addr() % 64 == 0));
    }
}
