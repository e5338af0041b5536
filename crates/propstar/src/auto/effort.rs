//! How much time the default model may take.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Error, Result};

/// A factor on the default model's budgets, from 0.1 to 100. It reads as a number, or as `low`
/// (0.25), `normal` (1) or `high` (4).
///
/// Below 1 only the cheaper members are tried, and from 2 all of them, with more inner folds.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
pub struct Effort(f64);

impl Effort {
    /// A quick look.
    pub const LOW: Self = Self(0.25);
    /// The default.
    pub const NORMAL: Self = Self(1.0);
    /// More members, features and rows.
    pub const HIGH: Self = Self(4.0);

    /// An effort of `factor` times the default.
    pub fn new(factor: f64) -> Result<Self> {
        let fault = || {
            Error::setting("effort", "must be `low`, `normal`, `high` or a number from 0.1 to 100")
        };
        (0.1..=100.0).contains(&factor).then_some(Self(factor)).ok_or_else(fault)
    }

    pub(super) fn is_low(self) -> bool {
        self.0 < 1.0
    }

    pub(super) fn is_high(self) -> bool {
        self.0 >= 2.0
    }

    /// A budget of work or rows at this effort.
    pub(super) fn of(self, budget: usize) -> usize {
        ((budget as f64 * self.0) as usize).max(budget.min(1))
    }

    /// A number of features at this effort. It grows more slowly, since every learner pays for it.
    pub(super) fn width(self, features: usize) -> usize {
        Self(self.0.sqrt()).of(features)
    }
}

impl FromStr for Effort {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "low" => Ok(Self::LOW),
            "normal" | "medium" => Ok(Self::NORMAL),
            "high" => Ok(Self::HIGH),
            number => Self::new(number.parse().unwrap_or(f64::NAN)),
        }
    }
}

impl<'de> Deserialize<'de> for Effort {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::task::number_or_text(deserializer)?.parse().map_err(de::Error::custom)
    }
}
