//! What the training instances find at the end of a path.

use foldhash::HashMap;
use relsql::{Instance, Instances, PathInfo, Reader, Walker};

use crate::Literal;

/// The rows that instances reach along one path, or an even sample of them. Bins and category
/// lists are fitted on a survey, so that they see only what training instances see.
#[derive(Clone, Debug)]
pub struct Survey {
    /// Each instance surveyed, with the end of its rows.
    instances: Vec<(Instance, usize)>,
    rows: Vec<u32>,
    whole: bool,
}

/// One distinct value in a [`Survey`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Level {
    /// The value's fingerprint.
    pub fingerprint: u64,
    /// The rows that hold it.
    pub rows: usize,
    /// The instances that reach it.
    pub instances: usize,
    /// The last instance and row that showed it.
    witness: (Instance, u32),
}

impl Level {
    /// The value itself, from the reader that found it.
    pub fn value(&self, reader: &Reader) -> Vec<Literal> {
        reader.cells(self.witness.1, self.witness.0).into_iter().map(Literal::from).collect()
    }
}

impl Survey {
    /// Surveys about `size` rows at most: fewer instances first, then fewer rows of each.
    pub fn new(instances: &Instances, path: &PathInfo, size: usize) -> Self {
        let count = ((size as f64 / path.rows.max(1.0)) as usize).max(size.isqrt() * 2);
        let cap = (4 * size / count.clamp(1, instances.len().max(1))).max(64);
        let mut survey =
            Self { instances: Vec::new(), rows: Vec::new(), whole: count >= instances.len() };
        let mut walker = Walker::default();
        for at in instances.spread(count) {
            let (rows, scale) =
                walker.sample(&path.route, at, cap, instances.key_fingerprint(at.row));
            survey.whole &= scale == 1.0;
            survey.rows.extend_from_slice(rows);
            survey.instances.push((at, survey.rows.len()));
        }
        survey
    }

    /// Whether nothing was left out by sampling.
    pub fn is_whole(&self) -> bool {
        self.whole
    }

    /// The number of rows surveyed.
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Each instance surveyed, with its rows.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = (Instance, &[u32])> {
        self.instances.iter().enumerate().map(|(i, &(at, end))| {
            (at, &self.rows[i.checked_sub(1).map_or(0, |before| self.instances[before].1)..end])
        })
    }

    /// An attribute's numbers in rising order, without NULLs.
    pub fn numbers(&self, reader: &Reader) -> Vec<f64> {
        let mut numbers = Vec::with_capacity(self.rows.len());
        for (at, rows) in self.groups() {
            numbers.extend(rows.iter().map(|&row| reader.number(row, at)).filter(|x| !x.is_nan()));
        }
        numbers.sort_unstable_by(f64::total_cmp);
        numbers
    }

    /// An attribute's distinct values, NULL included, those of the most instances first.
    pub fn levels(&self, reader: &Reader) -> Vec<Level> {
        let mut levels = HashMap::<u64, Level>::default();
        for (at, rows) in self.groups() {
            for &row in rows {
                let fingerprint = reader.fingerprint(row, at);
                let new = Level { fingerprint, rows: 0, instances: 1, witness: (at, row) };
                let level = levels.entry(fingerprint).or_insert(new);
                level.rows += 1;
                level.instances += usize::from(level.witness.0 != at);
                level.witness = (at, row);
            }
        }
        let mut levels: Vec<Level> = levels.into_values().collect();
        levels.sort_unstable_by_key(|level| {
            std::cmp::Reverse((level.instances, level.rows, level.fingerprint))
        });
        levels
    }
}
