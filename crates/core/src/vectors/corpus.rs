//! The rows of a training matrix, looked up and divided among shards once for all epochs.

use rayon::prelude::*;

use super::storage::Storage;
use super::{Bags, Entry, LANES, Line, Vocabulary, prefetch, vectorised};
use crate::Sparse;

const MAX_SHARDS: usize = 8;
/// The lines that a shard must read in one step to be worth handing to another thread.
const LINES_PER_SHARD: usize = 2048;
/// The entries of a bag that a shard must hold to be worth a partial sum of its own.
const ENTRIES_PER_SHARD: usize = 24;
/// The rows that one thread prepares at a time.
const CHUNK: usize = 512;

/// The shards worth having for steps of `batch` bags of `entries` embeddings of `dimension` numbers.
pub fn shards_for(entries: usize, batch: usize, dimension: usize) -> usize {
    let lines = batch * entries * dimension.div_ceil(LANES);
    let useful = (lines / LINES_PER_SHARD).min(entries / ENTRIES_PER_SHARD);
    1 << useful.clamp(1, MAX_SHARDS).ilog2()
}

/// Training rows as bags, ready to be copied into [`Bags`].
#[derive(Debug)]
pub struct Corpus {
    shards: usize,
    /// The entries, row by row, and shard by shard within a row.
    storage: Storage,
    /// For each row, where it starts and where each shard's entries end.
    cuts: Vec<usize>,
}

impl Corpus {
    /// The known items of each row of `x`, with their weights times `factor`. The number of
    /// shards is chosen for steps of `batch` rows on embeddings of `dimension` numbers.
    pub fn new(
        x: &Sparse,
        vocabulary: &Vocabulary,
        factor: f32,
        batch: usize,
        dimension: usize,
    ) -> Self {
        let shards = shards_for(x.nnz() / x.rows().max(1), batch.min(x.rows()), dimension);

        let mut storage =
            Storage::zeros((x.nnz() * size_of::<Entry>()).div_ceil(size_of::<Line>()));
        let mut cuts = vec![0; x.rows() * (shards + 1)];
        let mut free: &mut [Entry] = bytemuck::cast_slice_mut(storage.lines_mut());
        let offset = |row: usize| x.indptr().index(row.min(x.rows())) - x.indptr().index(0);
        let room = |first: usize| {
            let room;
            (room, free) =
                std::mem::take(&mut free).split_at_mut(offset(first + CHUNK) - offset(first));
            (first, room)
        };
        let rooms: Vec<_> = (0..x.rows()).step_by(CHUNK).map(room).collect();
        let chunks = rooms.into_par_iter().zip(cuts.par_chunks_mut(CHUNK * (shards + 1)));
        chunks.for_each(|((first, room), cuts)| {
            let (mut bag, start, mut filled) = (Bags::new(shards), offset(first), 0);
            for (row, cuts) in (first..).zip(cuts.chunks_mut(shards + 1)) {
                bag.clear();
                vocabulary.push_row(x, row, factor, &mut bag);
                cuts[0] = start + filled;
                for (hand, cut) in bag.hands.iter().zip(&mut cuts[1..]) {
                    room[filled..][..hand.entries().len()].copy_from_slice(hand.entries());
                    filled += hand.entries().len();
                    *cut = start + filled;
                }
            }
        });
        Self { shards, storage, cuts }
    }

    /// The number of shards, which the table must have too.
    pub fn shards(&self) -> usize {
        self.shards
    }

    /// Appends the bags of `rows`.
    pub fn deal(&self, rows: &[usize], bags: &mut Bags) {
        let entries: &[Entry] = bytemuck::cast_slice(self.storage.lines());
        let stride = self.shards + 1;
        vectorised!(simd => {
            rows.iter().for_each(|&row| prefetch(simd, &self.cuts, row * stride, stride));
            for (position, &row) in rows.iter().enumerate() {
                if let Some(&ahead) = rows.get(position + 2) {
                    let (start, end) = (self.cuts[ahead * stride], self.cuts[ahead * stride + self.shards]);
                    prefetch(simd, entries, start, (end - start).min(128));
                }
                for (hand, cuts) in bags.hands.iter_mut().zip(self.cuts[row * stride..].windows(2)) {
                    hand.push(&entries[cuts[0]..cuts[1]]);
                }
            }
        });
    }
}
