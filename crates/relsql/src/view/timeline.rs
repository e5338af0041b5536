//! Children sorted by time, so that a cutoff or a window is a search.

use rayon::prelude::*;

use crate::{Column, Cutoff, KeyIndex};

/// The time column of one table, and the rule for rows at the cutoff.
#[derive(Clone, Debug)]
pub(crate) struct Clock {
    pub column: Column,
    pub cutoff: Cutoff,
}

impl Clock {
    /// Whether a row at `time` is visible as of `cutoff`. A NULL time is NaN, and never is.
    #[inline]
    pub fn admits(&self, time: f64, cutoff: f64) -> bool {
        time < cutoff || (self.cutoff == Cutoff::Inclusive && time == cutoff)
    }
}

/// Each parent's children in order of time, then of row, with NULL times last.
#[derive(Debug)]
pub(crate) struct Timeline {
    /// Laid out as [`KeyIndex::grouped`] is.
    pub rows: Vec<u32>,
    /// The time of each entry of `rows`.
    pub times: Vec<f64>,
}

impl Timeline {
    pub fn new(index: &KeyIndex, time: &Column) -> Self {
        index.prepare();
        let (offsets, rows) = index.grouped();
        let stamp = |&row: &u32| {
            let time = time.number(row);
            (if time.is_nan() { f64::INFINITY } else { time }, row)
        };
        let mut entries: Vec<(f64, u32)> =
            rows.par_iter().with_min_len(1 << 14).map(stamp).collect();
        let mut rest = &mut entries[..];
        let size = |pair: &[u32]| (pair[1] - pair[0]) as usize;
        let groups: Vec<_> =
            offsets.windows(2).filter_map(|pair| rest.split_off_mut(..size(pair))).collect();
        groups.into_par_iter().with_min_len(1 << 10).for_each(|group| {
            group.sort_by(|a, b| a.0.total_cmp(&b.0));
        });
        let (times, rows) = entries.into_iter().unzip();
        Self { rows, times }
    }
}
