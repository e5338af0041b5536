//! Summaries of a list of numbers.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A summary of numbers. Of no numbers, the sum is 0 and everything else is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    /// The sum.
    Sum,
    /// The mean.
    Mean,
    /// The least.
    Min,
    /// The greatest.
    Max,
}

impl Statistic {
    /// The statistic of `numbers`, by its definition.
    pub fn of(self, numbers: &[f64]) -> f64 {
        let values = numbers.iter().copied();
        match self {
            Self::Sum => values.fold(0.0, |sum, x| sum + x),
            Self::Mean => Self::Sum.of(numbers) / numbers.len() as f64,
            Self::Min => values.fold(f64::NAN, f64::min),
            Self::Max => values.fold(f64::NAN, f64::max),
        }
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Min => "min",
            Self::Max => "max",
        })
    }
}
