//! Adding up the items of many instances into rows of counts.

use hashbrown::HashTable;
use propstar_core::{Result, Stage};
use rayon::prelude::*;
use relsql::{Instance, Instances};

use crate::walk::{BoundSource, Scratch, Sink, Witness};

/// Fewer instances than this are not worth a second thread.
const MIN_CHUNK: usize = 32;

/// Gives item hashes dense numbers.
pub(crate) trait Numbering {
    /// The number of an item, or `None` to drop it.
    fn number(&mut self, hash: u64, witness: impl FnOnce() -> Witness) -> Option<u32>;
}

/// A map from item hashes, which are already random, to numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct ItemMap(HashTable<(u64, u32)>);

impl ItemMap {
    #[inline]
    pub fn get(&self, hash: u64) -> Option<u32> {
        self.0.find(hash, |entry| entry.0 == hash).map(|entry| entry.1)
    }

    /// The number of `hash`. A new one gets the next number, after `on_new` is called.
    #[inline]
    pub fn intern(&mut self, hash: u64, on_new: impl FnOnce()) -> u32 {
        self.get(hash).unwrap_or_else(|| {
            on_new();
            let number = self.0.len() as u32;
            self.0.insert_unique(hash, (hash, number), |entry| entry.0);
            number
        })
    }
}

/// The counts of a run of instances, under one numbering.
pub(crate) struct Bags<N> {
    pub numbering: N,
    /// (number, count), in no order within an instance.
    pub entries: Vec<(u32, f32)>,
    /// Where each instance's entries end.
    pub ends: Vec<usize>,
    pub sampled: bool,
    /// The current instance's count of each number.
    counts: Vec<f32>,
}

impl<N: Numbering> Sink for Bags<N> {
    #[inline]
    fn add(&mut self, hash: u64, count: f32, witness: impl FnOnce() -> Witness) {
        let Some(number) = self.numbering.number(hash, witness) else { return };
        if number as usize >= self.counts.len() {
            self.counts.resize((number as usize + 1).next_power_of_two(), 0.0);
        }
        let total = &mut self.counts[number as usize];
        if *total == 0.0 {
            self.entries.push((number, 0.0));
        }
        *total += count;
    }
}

/// Counts the items of all instances, in runs that are numbered separately and in parallel.
pub(crate) fn count<N: Numbering + Send>(
    sources: &[BoundSource],
    cap: Option<usize>,
    instances: &Instances,
    stage: &Stage<'_>,
    numbering: impl Fn() -> N + Sync,
) -> Result<Vec<Bags<N>>> {
    let run = |chunk: &[Instance]| {
        let (entries, ends, counts) = (Vec::new(), Vec::with_capacity(chunk.len()), Vec::new());
        let mut bags = Bags { numbering: numbering(), entries, ends, sampled: false, counts };
        let mut scratch = Scratch::default();
        for batch in chunk.chunks(MIN_CHUNK) {
            for &at in batch {
                let (start, key) = (bags.entries.len(), instances.key_fingerprint(at.row));
                for source in sources {
                    source.walk(at, key, cap.unwrap_or(usize::MAX), &mut scratch, &mut bags);
                }
                for (number, count) in &mut bags.entries[start..] {
                    *count = std::mem::take(&mut bags.counts[*number as usize]);
                }
                bags.ends.push(bags.entries.len());
            }
            stage.advance(batch.len() as u64)?;
        }
        Ok(Bags { sampled: scratch.sampled, counts: Vec::new(), ..bags })
    };
    if instances.len() <= MIN_CHUNK {
        return Ok(vec![run(instances.list())?]);
    }
    let size = instances.len().div_ceil(2 * rayon::current_num_threads()).max(MIN_CHUNK);
    instances.list().par_chunks(size).map(run).collect()
}

impl<N> Bags<N> {
    /// Renumbers the entries in place as matrix columns, in rising order within each instance.
    /// `column` gives `None` for an entry to drop.
    pub fn renumber(&mut self, width: usize, column: impl Fn(u32) -> Option<u32>) {
        let (mut start, mut kept) = (0, 0);
        // Where a bag fills enough of the width, marking and scanning beats sorting.
        let scan = width / 256 < self.entries.len() / self.ends.len().max(1) && self.ends.len() > 1;
        let mut marks = vec![0u64; if scan { width.div_ceil(64) } else { 0 }];
        let mut counts = vec![0.0; if scan { width } else { 0 }];
        for end in &mut self.ends {
            let first = kept;
            for i in start..*end {
                let (number, count) = self.entries[i];
                match column(number) {
                    Some(column) if scan => {
                        marks[column as usize / 64] |= 1 << (column % 64);
                        counts[column as usize] = count;
                    }
                    Some(column) => {
                        self.entries[kept] = (column, count);
                        kept += 1;
                    }
                    None => {}
                }
            }
            self.entries[first..kept].sort_unstable_by_key(|entry| entry.0);
            for (word, mark) in (0..).zip(&mut marks) {
                while *mark != 0 {
                    let column = word * 64 + mark.trailing_zeros();
                    self.entries[kept] = (column, counts[column as usize]);
                    kept += 1;
                    *mark &= *mark - 1;
                }
            }
            start = std::mem::replace(end, kept);
        }
        self.entries.truncate(kept);
    }
}

/// Joins renumbered runs into one matrix, freeing each as it goes.
pub(crate) fn assemble<N>(runs: Vec<Bags<N>>, width: usize) -> propstar_core::Sparse {
    let mut matrix =
        propstar_core::SparseBuilder::new(width, runs.iter().map(|run| run.entries.len()).sum());
    for run in runs {
        let mut start = 0;
        for end in run.ends {
            matrix.push_row(run.entries[std::mem::replace(&mut start, end)..end].iter().copied());
        }
    }
    matrix.finish()
}
