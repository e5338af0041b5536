//! Factorisations of a symmetric matrix that is given by its lower triangle.

use ndarray::Array2;
use propstar_core::vectors::vectorised;
use rayon::prelude::*;

/// `A = Q T Qᵀ` with `Q` orthogonal and `T` tridiagonal. Then `A + λI = Q (T + λI) Qᵀ`, so one
/// factorisation serves every penalty, at a fraction of the cost of eigenvectors.
pub(super) struct Tridiagonal {
    pub diagonal: Vec<f64>,
    /// `beside[k]` is at row `k` and column `k - 1`.
    pub beside: Vec<f64>,
    /// `Qᵀ`.
    pub rotation: Array2<f64>,
}

impl Tridiagonal {
    /// By Householder reflections `I - v vᵀ`, from the last row up. Each `v` replaces its row.
    pub fn new(matrix: Array2<f64>) -> Self {
        let n = matrix.nrows();
        let mut a = matrix.into_raw_vec_and_offset().0;
        let (mut diagonal, mut beside, mut q) = (vec![0.0; n], vec![0.0; n], vec![0.0; n]);
        vectorised!(_ => {
            for k in (0..n).rev() {
                let (above, row) = a.split_at_mut(k * n);
                diagonal[k] = row[k];
                beside[k] = reflect(above, n, &mut row[..k], &mut q[..k]);
            }
        });
        let mut rotation = Array2::eye(n);
        // A few rows at a time, so that each reflection is read once for all of them.
        const ROWS: usize = 16;
        let all = rotation.as_slice_mut().unwrap_or_default();
        all.par_chunks_mut(ROWS * n.max(1)).enumerate().for_each(|(band, rows)| {
            vectorised!(_ => {
                for k in band * ROWS + 1..n {
                    let v = &a[k * n..][..k];
                    for row in rows.chunks_mut(n) {
                        axpy(-dot(&row[..k], v), v, row);
                    }
                }
            });
        });
        Self { diagonal, beside, rotation }
    }

    /// `T + λI = L D Lᵀ`: the entries of `L` beside its unit diagonal, and those of `D`.
    pub fn shifted(&self, penalty: f64) -> Vec<(f64, f64)> {
        let mut pivot = 1.0;
        let step = |(diagonal, beside): (&f64, &f64)| {
            let ratio = beside / pivot;
            // No pivot is below λ, but for rounding.
            pivot = (diagonal + penalty - ratio * beside).max(penalty);
            (ratio, pivot)
        };
        self.diagonal.iter().zip(&self.beside).map(step).collect()
    }
}

/// Turns `v` into the reflection that zeroes all but its last entry, applies it to both sides of
/// the rows `above`, and returns that entry.
#[inline(always)]
fn reflect(above: &mut [f64], stride: usize, v: &mut [f64], q: &mut [f64]) -> f64 {
    let norm = dot(v, v).sqrt();
    if norm < 1e-150 {
        v.fill(0.0);
        return 0.0;
    }
    let last = v[v.len() - 1];
    let entry = -norm.copysign(last);
    v[v.len() - 1] -= entry;
    let scale = (norm * (norm + last.abs())).sqrt().recip();
    v.iter_mut().for_each(|v| *v *= scale);
    // With q = A v - (vᵀ A v / 2) v, the reflected matrix is A - v qᵀ - q vᵀ.
    for (i, row) in above.chunks(stride).enumerate() {
        q[i] = dot(&row[..=i], &v[..=i]);
        axpy(v[i], &row[..i], q);
    }
    axpy(-dot(v, q) / 2.0, v, q);
    for (i, row) in above.chunks_mut(stride).enumerate() {
        let (vi, qi) = (v[i], q[i]);
        for ((entry, v), q) in row[..=i].iter_mut().zip(&*v).zip(&*q) {
            *entry -= vi * q + qi * v;
        }
    }
    entry
}

/// The lower triangular `L` with `L Lᵀ = A + jitter I`.
pub(super) fn cholesky(mut matrix: Array2<f64>, jitter: f64) -> Array2<f64> {
    let n = matrix.nrows();
    let a = matrix.as_slice_mut().unwrap_or_default();
    vectorised!(_ => {
        for i in 0..n {
            let (above, row) = a.split_at_mut(i * n);
            for (j, other) in above.chunks(n).enumerate() {
                row[j] = (row[j] - dot(&row[..j], &other[..j])) / other[j];
            }
            row[i] = (row[i] + jitter - dot(&row[..i], &row[..i])).max(jitter).sqrt();
            row[i + 1..n].fill(0.0);
        }
    });
    matrix
}

/// The factorisations need the precision of `f64`, which the shared `f32` kernels lack.
#[inline(always)]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (0..4).map(|lane| sums[lane] + sums[lane + 4]).sum::<f64>() + rest
}

/// `y += factor x`, over the shorter of the two.
#[inline(always)]
pub(super) fn axpy(factor: f64, x: &[f64], y: &mut [f64]) {
    y.iter_mut().zip(x).for_each(|(y, x)| *y += factor * x);
}
