//! Summaries of a list of numbers, each by its plain definition.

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
    /// The population standard deviation, which is 0 for one number.
    Deviation,
    /// The greatest minus the least.
    Range,
    /// The first, second or third quartile: the sorted numbers at position `(n - 1) * k / 4`,
    /// counted from 0 and interpolated linearly.
    Quartile(u8),
    /// Cardinalization: the k-th smallest, from 1. It is missing if there are fewer than k.
    Smallest(u16),
    /// Cardinalization: the k-th largest, from 1. It is missing if there are fewer than k.
    Largest(u16),
    /// Quantile j of q, with no interpolation: the `max(1, ceil(j * n / q))`-th smallest.
    Quantile(u16, u16),
}

impl Statistic {
    /// The statistic of `numbers`, by its definition.
    pub fn of(self, numbers: &[f64]) -> f64 {
        let mut sorted = numbers.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        self.of_sorted(&sorted)
    }

    /// The statistic of numbers that are in rising order.
    #[inline]
    pub fn of_sorted(self, sorted: &[f64]) -> f64 {
        let n = sorted.len();
        let smallest = |k: usize| sorted.get(k.wrapping_sub(1)).copied().unwrap_or(f64::NAN);
        match self {
            Self::Sum => sorted.iter().fold(0.0, |sum, x| sum + x),
            Self::Mean => Self::Sum.of_sorted(sorted) / n as f64,
            Self::Min => smallest(1),
            Self::Max => smallest(n),
            Self::Deviation => {
                let mean = Self::Mean.of_sorted(sorted);
                (sorted.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / n as f64).sqrt()
            }
            Self::Range => smallest(n) - smallest(1),
            Self::Quartile(k) => {
                let quarters = n.saturating_sub(1) * usize::from(k);
                let (low, high) = (smallest(1 + quarters / 4), smallest(1 + quarters.div_ceil(4)));
                low + (high - low) * ((quarters % 4) as f64 / 4.0)
            }
            Self::Smallest(k) => smallest(k.into()),
            Self::Largest(k) => smallest((n + 1).saturating_sub(k.into())),
            Self::Quantile(j, q) => smallest((usize::from(j) * n).div_ceil(q.max(1).into()).max(1)),
        }
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sum => f.write_str("sum"),
            Self::Mean => f.write_str("mean"),
            Self::Min => f.write_str("min"),
            Self::Max => f.write_str("max"),
            Self::Deviation => f.write_str("deviation"),
            Self::Range => f.write_str("range"),
            Self::Quartile(2) => f.write_str("median"),
            Self::Quartile(k) => write!(f, "quartile_{k}"),
            Self::Smallest(k) => write!(f, "smallest_{k}"),
            Self::Largest(k) => write!(f, "largest_{k}"),
            Self::Quantile(j, q) => write!(f, "quantile_{j}_of_{q}"),
        }
    }
}

/// A summary of numbers that each have a time. Of no numbers it is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    /// The earliest number; the mean, if several share that time.
    First,
    /// The latest number; the mean, if several share that time.
    Last,
    /// The least-squares slope against time: the change per day for dates, else per unit. It is
    /// missing unless there are two different times.
    Trend,
}

impl Timing {
    /// The summary of `numbers`, which have these `ages`, by its definition.
    pub fn of(self, numbers: &[f64], ages: &[f64]) -> f64 {
        let mean_at = |age: f64| {
            let tied = numbers.iter().zip(ages).filter(|pair| *pair.1 == age);
            Statistic::Mean.of(&tied.map(|pair| *pair.0).collect::<Vec<_>>())
        };
        match self {
            Self::First => mean_at(Statistic::Max.of(ages)),
            Self::Last => mean_at(Statistic::Min.of(ages)),
            Self::Trend if Statistic::Range.of(ages) > 0.0 => {
                let (mean, middle) = (Statistic::Mean.of(numbers), Statistic::Mean.of(ages));
                let products = numbers.iter().zip(ages).map(|(x, age)| (x - mean) * (middle - age));
                products.sum::<f64>() / ages.iter().map(|age| (middle - age).powi(2)).sum::<f64>()
            }
            Self::Trend => f64::NAN,
        }
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::First => "first",
            Self::Last => "last",
            Self::Trend => "trend",
        })
    }
}
