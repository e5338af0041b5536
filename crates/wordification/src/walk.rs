//! The hot path: the item hashes of one instance. No string is built here.

use propstar_core::Result;
use propstar_core::random::mix;
use propstar_features::{Literal, for_each_word};
use relsql::{Hop, Instance, Instances, NO_ROW, Reader, Route, Value, Walker};

use crate::source::{Encoding, Item, Level, NULL_CODE, Source, pair_hash, presence_hash, salt};

/// Stands for no slot in a [`Witness`].
const NONE: u32 = u32::MAX;

/// Where an item was seen: enough to name it later, if it is kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Witness {
    pub at: Instance,
    pub source: u32,
    pub row: u32,
    pub slots: [u32; 2],
    /// For a single item: its code, or which word of the text it is.
    pub code: u32,
}

/// Receives items. The witness is built only if it is asked for.
pub(crate) trait Sink {
    fn add(&mut self, hash: u64, count: f32, witness: impl FnOnce() -> Witness);
}

#[derive(Clone, Debug)]
struct BoundSlot {
    variable: usize,
    reader: Reader,
    encoding: Encoding,
    single: bool,
    /// Whether it counts NULLs, which an exact slot of the same attribute would do again.
    nulls: bool,
    salt: u64,
    /// Where its ranges start in the histogram. NULL follows the last range.
    offset: usize,
}

/// A [`Source`] bound to a database.
#[derive(Clone, Debug)]
pub(crate) struct BoundSource {
    position: usize,
    route: Route,
    seed: u64,
    lookups: Vec<(usize, Hop)>,
    slots: Vec<BoundSlot>,
    pairs: Vec<(usize, usize)>,
    presence: bool,
    histogram_size: usize,
}

/// Buffers reused from one instance to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    walker: Walker,
    rows: Vec<u32>,
    hashes: Vec<Option<u64>>,
    histogram: Vec<u32>,
    word: String,
    words: Vec<(u64, u32)>,
    /// Whether any neighbourhood has been sampled.
    pub sampled: bool,
}

impl BoundSlot {
    /// The range of the value in `row`, with NULL after the last one.
    #[inline]
    fn bin(&self, bins: &propstar_features::Bins, row: u32, at: Instance) -> (usize, u32) {
        let x = self.reader.number(row, at);
        if x.is_nan() {
            return (bins.edges().len() + 1, NULL_CODE);
        }
        let bin = bins.bin(x);
        (bin, bin as u32)
    }

    fn text(&self, row: u32, at: Instance) -> &str {
        match self.reader.column().value(row) {
            Value::Text(text) if !self.reader.is_null(row, at) => text,
            _ => "",
        }
    }
}

impl BoundSource {
    pub fn new(source: &Source, position: usize, seed: u64, instances: &Instances) -> Result<Self> {
        let mut histogram_size = 0;
        let mut slots = Vec::with_capacity(source.slots.len());
        for (i, slot) in source.slots.iter().enumerate() {
            let table = source.table_of(&instances.scope().table, slot.term.variable);
            slots.push(BoundSlot {
                variable: slot.term.variable,
                reader: instances.reader(table, &slot.term.attribute)?,
                encoding: slot.encoding.clone(),
                single: slot.single,
                nulls: i == 0 || source.slots[i - 1].term != slot.term,
                salt: salt(position, i),
                offset: histogram_size,
            });
            if let Encoding::Ranges(bins) | Encoding::Sides(bins) = &slot.encoding {
                histogram_size += bins.edges().len() + 2;
            }
        }
        let lookups = source.lookups.iter().map(|v| Ok((v.from, instances.hop(&v.step)?)));
        Ok(Self {
            position,
            route: instances.route(&source.path)?,
            seed: mix(seed, source.path.fingerprint()),
            lookups: lookups.collect::<Result<_>>()?,
            slots,
            pairs: source.pairs.clone(),
            presence: source.presence,
            histogram_size,
        })
    }

    /// Fills `rows` with the row of each variable, or [`NO_ROW`].
    #[inline]
    fn look_up(&self, row: u32, at: Instance, rows: &mut Vec<u32>) {
        rows.clear();
        rows.push(row);
        for (from, hop) in &self.lookups {
            rows.push(if rows[*from] == NO_ROW { NO_ROW } else { hop.one(rows[*from], at) });
        }
    }

    /// Sends the items of the instance `at`, whose key hashes to `key`, to `sink`.
    pub fn walk(
        &self,
        at: Instance,
        key: u64,
        cap: usize,
        scratch: &mut Scratch,
        sink: &mut impl Sink,
    ) {
        let Scratch { walker, rows, hashes, histogram, word, words, sampled } = scratch;
        let (reached, scale) = walker.sample(&self.route, at, cap, mix(self.seed, key));
        let Some(&first) = reached.first() else { return };
        *sampled |= scale > 1.0;
        let scale = scale as f32;
        let witness = |row, a: usize, b: usize, code| Witness {
            at,
            source: self.position as u32,
            row,
            slots: [a as u32, b as u32],
            code,
        };
        let none = NONE as usize;
        if self.presence {
            let count = scale * reached.len() as f32;
            sink.add(presence_hash(self.position), count, || witness(first, none, none, 0));
        }
        histogram.clear();
        histogram.resize(self.histogram_size, 0);
        hashes.resize(self.slots.len(), None);
        for &head in reached {
            self.look_up(head, at, rows);
            for (i, (slot, hash)) in self.slots.iter().zip(hashes.iter_mut()).enumerate() {
                let row = rows[slot.variable];
                *hash = None;
                match &slot.encoding {
                    _ if row == NO_ROW => {}
                    Encoding::Exact => {
                        let hash = *hash.insert(mix(slot.salt, slot.reader.fingerprint(row, at)));
                        if slot.single {
                            sink.add(hash, scale, || witness(head, i, none, 0));
                        }
                    }
                    Encoding::Ranges(bins) => {
                        let (bin, code) = slot.bin(bins, row, at);
                        histogram[slot.offset + bin] += 1;
                        *hash = Some(mix(slot.salt, code.into()));
                    }
                    Encoding::Sides(bins) => {
                        histogram[slot.offset + slot.bin(bins, row, at).0] += 1
                    }
                    Encoding::Words => {
                        words.clear();
                        for_each_word(slot.text(row, at), word, |word| {
                            words.push((Value::Text(word).fingerprint(), words.len() as u32));
                        });
                        // A word counts once for each cell that holds it.
                        words.sort_unstable();
                        words.dedup_by_key(|word| word.0);
                        for &(word, ordinal) in &*words {
                            sink.add(mix(slot.salt, word), scale, || {
                                witness(head, i, none, ordinal)
                            });
                        }
                    }
                }
            }
            for &(a, b) in &self.pairs {
                if let Some((left, right)) = hashes[a].zip(hashes[b]) {
                    sink.add(pair_hash(left, right), scale, || witness(head, a, b, 0));
                }
            }
        }
        // Numbers were only counted by range so far, so their cost per row does not grow with
        // the number of edges.
        for (i, slot) in self.slots.iter().enumerate().filter(|(_, slot)| slot.single) {
            let (Encoding::Ranges(bins) | Encoding::Sides(bins)) = &slot.encoding else { continue };
            let ranges = &histogram[slot.offset..][..bins.edges().len() + 1];
            let mut add = |code: u32, count: u32| {
                if count > 0 {
                    sink.add(mix(slot.salt, code.into()), scale * count as f32, || {
                        witness(first, i, none, code)
                    });
                }
            };
            if let Encoding::Ranges(_) = slot.encoding {
                (0..).zip(ranges).for_each(|(code, &count)| add(code, count));
            } else {
                let (total, mut below) = (ranges.iter().sum::<u32>(), 0);
                for (edge, count) in (0..bins.edges().len() as u32).zip(ranges) {
                    below += count;
                    add(2 * edge, below);
                    add(2 * edge + 1, total - below);
                }
            }
            if slot.nulls {
                add(NULL_CODE, histogram[slot.offset + ranges.len()]);
            }
        }
    }

    /// The item that a witness saw.
    pub fn item(&self, witness: &Witness) -> Item {
        let (at, alone) = (witness.at, witness.slots[1] == NONE);
        let mut rows = Vec::new();
        self.look_up(witness.row, at, &mut rows);
        let part = |&position: &u32| {
            let slot = &self.slots[position as usize];
            let row = rows[slot.variable];
            let level = match &slot.encoding {
                Encoding::Exact => Level::Value(
                    slot.reader.cells(row, at).into_iter().map(Literal::from).collect(),
                ),
                Encoding::Ranges(bins) if !alone => Level::Code(slot.bin(bins, row, at).1),
                Encoding::Ranges(_) | Encoding::Sides(_) => Level::Code(witness.code),
                Encoding::Words => {
                    let (mut ordinal, mut found) = (0, Vec::new());
                    for_each_word(slot.text(row, at), &mut String::new(), |word| {
                        found.extend((ordinal == witness.code).then(|| Literal::Text(word.into())));
                        ordinal += 1;
                    });
                    Level::Value(found)
                }
            };
            (position as usize, level)
        };
        Item {
            source: self.position,
            parts: witness.slots.iter().filter(|&&s| s != NONE).map(part).collect(),
        }
    }
}
