//! Weighted sets of table rows, dealt out to the shards that hold those rows.

/// One member of a bag.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Entry {
    /// Its row of the table; in a [`Hand`], of the shard.
    pub row: u32,
    /// How much it counts.
    pub weight: f32,
}

/// One shard's share of some [`Bags`].
// Aligned so that threads which fill different hands never write to one cache line.
#[derive(Clone, Debug, Default)]
#[repr(align(64))]
pub struct Hand {
    entries: Vec<Entry>,
    ends: Vec<usize>,
}

impl Hand {
    /// The entries of all the bags, end to end.
    #[inline(always)]
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries of one bag.
    #[inline(always)]
    pub fn bag(&self, bag: usize) -> &[Entry] {
        &self.entries[if bag == 0 { 0 } else { self.ends[bag - 1] }..self.ends[bag]]
    }
}

/// A list of bags. With `n` shards, table row `r` is row `r / n` of shard `r % n`.
#[derive(Clone, Debug)]
pub struct Bags {
    pub(super) hands: Vec<Hand>,
}

impl Bags {
    /// `shards` is a power of two.
    pub(super) fn new(shards: usize) -> Self {
        Self { hands: vec![Hand::default(); shards] }
    }

    pub(super) fn clear(&mut self) {
        for hand in &mut self.hands {
            hand.entries.clear();
            hand.ends.clear();
        }
    }

    /// Appends a bag.
    #[inline(always)]
    pub fn push(&mut self, entries: impl Iterator<Item = Entry>) {
        let shards = self.hands.len();
        if let [only] = &mut self.hands[..] {
            only.entries.extend(entries);
        } else {
            for Entry { row, weight } in entries {
                let hand = &mut self.hands[row as usize & (shards - 1)];
                hand.entries.push(Entry { row: row >> shards.trailing_zeros(), weight });
            }
        }
        self.hands.iter_mut().for_each(|hand| hand.ends.push(hand.entries.len()));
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
