//! Cutting numbers into ranges.

use serde::{Deserialize, Serialize};

use crate::Condition;

/// Rising edges that cut the number line into ranges. A range includes its upper edge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bins(Vec<f64>);

impl Bins {
    /// At most `count` ranges with about equal shares of `sorted`, or one for each distinct
    /// value if they are that few. Each edge is a short decimal between two neighbouring values,
    /// so that names read well and rounding in another engine cannot move a value across it.
    pub fn quantiles(sorted: &[f64], count: usize) -> Self {
        let changes: Vec<usize> =
            (1..sorted.len()).filter(|&i| sorted[i - 1] < sorted[i]).collect();
        let nearest_change = |k: usize| {
            let ideal = k * sorted.len() / count;
            let after = changes.partition_point(|&i| i < ideal).min(changes.len() - 1);
            let (before, after) = (changes[after.saturating_sub(1)], changes[after]);
            if before.abs_diff(ideal) < after.abs_diff(ideal) { before } else { after }
        };
        let mut cuts: Vec<usize> = if changes.len() < count {
            changes.clone()
        } else {
            (1..count).map(nearest_change).collect()
        };
        cuts.dedup();
        Self(cuts.into_iter().map(|i| short_decimal_between(sorted[i - 1], sorted[i])).collect())
    }

    /// The two ranges on either side of `edge`.
    pub fn split_at(edge: f64) -> Self {
        Self(vec![edge])
    }

    /// The edges.
    pub fn edges(&self) -> &[f64] {
        &self.0
    }

    /// The range that holds `x`, counted from 0.
    #[inline]
    pub fn bin(&self, x: f64) -> usize {
        self.0.iter().filter(|&&edge| edge < x).count()
    }

    /// The test for lying in a range.
    pub fn condition(&self, bin: usize) -> Condition {
        let edge = |i: usize| self.0.get(i).copied();
        Condition::Within(bin.checked_sub(1).and_then(edge), edge(bin))
    }
}

fn short_decimal_between(low: f64, high: f64) -> f64 {
    let middle = low / 2.0 + high / 2.0;
    let rounded = |digits: usize| format!("{middle:.digits$e}").parse::<f64>().ok();
    let well_inside =
        |edge: &f64| (edge - middle).abs() <= (high - low) / 4.0 && (low..high).contains(edge);
    (0..17).filter_map(rounded).find(well_inside).unwrap_or(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_are_short_and_share_the_values_out() {
        let sorted: Vec<f64> = (0..100).map(|i| f64::from(i) * 1.2345).collect();
        assert_eq!(Bins::quantiles(&sorted, 4).edges(), [30.0, 61.0, 92.0]);
    }

    #[test]
    fn a_common_value_does_not_swallow_the_rest() {
        let sorted = [[0.0; 97].as_slice(), &[1.0, 2.0, 3.0]].concat();
        assert_eq!(Bins::quantiles(&sorted, 2).edges(), [0.5]);
        assert_eq!(Bins::quantiles(&sorted, 8).edges(), [0.5, 1.5, 2.5]);
        assert!(Bins::quantiles(&[7.0, 7.0], 8).edges().is_empty());
    }
}
