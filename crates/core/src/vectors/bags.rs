//! Weighted sets of table rows, dealt out to the shards that hold those rows.

/// One member of a bag.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Entry {
    /// Its row of the table; in a [`Hand`], of the shard.
    pub row: u32,
    /// How much it counts.
    pub weight: f32,
}

impl Entry {
    /// The row of an entry that has none. Every real row is below it.
    pub const NO_ROW: u32 = 1 << 31;
}

/// One shard's share of some [`Bags`].
// Aligned so that threads which fill different hands never write to one cache line.
#[derive(Clone, Debug, Default)]
#[repr(align(64))]
pub struct Hand {
    /// Beyond the last end, this is only room.
    entries: Vec<Entry>,
    ends: Vec<usize>,
}

impl Hand {
    /// The entries of all the bags, end to end.
    #[inline(always)]
    pub fn entries(&self) -> &[Entry] {
        &self.entries[..self.end()]
    }

    #[inline(always)]
    fn end(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Where a new bag of at most `entries` starts, and the room for it.
    #[inline(always)]
    fn room(&mut self, entries: usize) -> (usize, &mut [Entry]) {
        let start = self.end();
        if self.entries.len() < start + entries {
            self.entries.resize(start + entries, Entry::default());
        }
        (start, &mut self.entries[start..start + entries])
    }

    #[inline(always)]
    pub(super) fn push(&mut self, bag: &[Entry]) {
        let (start, room) = self.room(bag.len());
        room.copy_from_slice(bag);
        self.ends.push(start + bag.len());
    }

    /// Where one bag lies in [`entries`](Self::entries).
    #[inline(always)]
    pub fn range(&self, bag: usize) -> std::ops::Range<usize> {
        (if bag == 0 { 0 } else { self.ends[bag - 1] })..self.ends[bag]
    }

    /// The entries of one bag.
    #[inline(always)]
    pub fn bag(&self, bag: usize) -> &[Entry] {
        &self.entries[self.range(bag)]
    }
}

/// A list of bags. With `n` shards, table row `r` is row `r / n` of shard `r % n`.
#[derive(Clone, Debug)]
pub struct Bags {
    pub(super) hands: Vec<Hand>,
    staged: Vec<Entry>,
}

impl Bags {
    /// `shards` is a power of two.
    pub(super) fn new(shards: usize) -> Self {
        Self { hands: vec![Hand::default(); shards], staged: Vec::new() }
    }

    pub(super) fn clear(&mut self) {
        self.hands.iter_mut().for_each(|hand| hand.ends.clear());
    }

    /// Appends a bag. Entries whose row is [`Entry::NO_ROW`] are left out.
    #[inline(always)]
    pub fn push(&mut self, entries: impl Iterator<Item = Entry>) {
        // Looking the rows up first lets those reads overlap; the hands then need no branch on a row.
        self.staged.clear();
        self.staged.extend(entries);
        let (staged, shards) = (&self.staged[..], self.hands.len() as u32);
        for (shard, hand) in (0..).zip(&mut self.hands) {
            let ((start, room), mut kept) = (hand.room(staged.len()), 0);
            for &Entry { row, weight } in staged {
                room[kept] = Entry { row: row >> shards.trailing_zeros(), weight };
                kept += usize::from(row & (Entry::NO_ROW | (shards - 1)) == shard);
            }
            hand.ends.push(start + kept);
        }
    }

    /// Appends a bag of `rows` with weight 1, which are in the order of their shards.
    #[inline(always)]
    pub fn push_grouped(&mut self, mut rows: &[u32]) {
        let shards = self.hands.len() as u32;
        for (shard, hand) in (0..).zip(&mut self.hands) {
            let share;
            (share, rows) = rows.split_at(rows.partition_point(|row| row & (shards - 1) <= shard));
            let (start, room) = hand.room(share.len());
            for (entry, row) in room.iter_mut().zip(share) {
                *entry = Entry { row: row >> shards.trailing_zeros(), weight: 1.0 };
            }
            hand.ends.push(start + share.len());
        }
    }

    /// The number of bags.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.hands[0].ends.len()
    }

    /// The number of entries in one bag.
    #[inline(always)]
    pub fn size(&self, bag: usize) -> usize {
        self.hands.iter().map(|hand| hand.bag(bag).len()).sum()
    }
}
