//! The mean and deviation of a column, safe from overflow.

use serde::{Deserialize, Serialize};

/// Deviations below this share of the largest value are rounding noise.
const NOISE: f64 = 1e-13;
/// Weights are divided by the deviation, which must leave them finite.
const LEAST_DEVIATION: f64 = 1e-200;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub mean: f64,
    /// Zero for a constant column.
    pub deviation: f64,
}

impl Moments {
    /// Leaves values as they are.
    pub const UNIT: Self = Self { mean: 0.0, deviation: 1.0 };

    /// Of the finite values.
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let present: Vec<f64> = values.filter(|value| value.is_finite()).collect();
        let largest = present.iter().fold(0.0, |a: f64, b| if b.abs() > a { b.abs() } else { a });
        if largest < LEAST_DEVIATION {
            return Self { mean: 0.0, deviation: 0.0 };
        }
        // Measuring from the first value makes the mean of a constant column exact.
        let (count, unit) = (present.len() as f64, largest.recip());
        let first = present[0] * unit;
        let mean = first + present.iter().map(|value| value * unit - first).sum::<f64>() / count;
        let squares: f64 = present.iter().map(|value| (value * unit - mean).powi(2)).sum();
        match (squares / count).sqrt() {
            spread if spread < NOISE => Self { mean: present[0], deviation: 0.0 },
            spread => {
                Self { mean: mean.clamp(-1.0, 1.0) * largest, deviation: spread.min(1.0) * largest }
            }
        }
    }

    /// The number of deviations from the mean; zero for a missing value or a constant column.
    #[inline]
    pub fn score(&self, value: f64) -> f64 {
        match value.is_finite() && self.deviation > 0.0 {
            true => (0.5 * value - 0.5 * self.mean) / (0.5 * self.deviation),
            false => 0.0,
        }
    }

    /// The moments of `values`, and their scores.
    pub fn standardize(values: &[f64]) -> (Self, Vec<f64>) {
        let moments = Self::of(values.iter().copied());
        (moments, values.iter().map(|&value| moments.score(value)).collect())
    }
}
