//! A whole file in memory, at four bytes a token.

use std::cmp::Reverse;
use std::ops::Range;

use propstar_core::Context;
use propstar_core::random::{Generator, mix};
use propstar_core::vectors::Entry;
use rand::RngExt;
use rayon::prelude::*;

use super::dictionary::{Dictionary, MAX_ROWS, is_bucket};
use super::input::Block;
use super::parser::{NEW, Parser};
use super::{Error, Input, Mode, Result, Settings, Training};

/// The lines that are not blank and gave no pair, since they lack what the mode needs once unknown
/// and rare tokens are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// How many there are.
    pub lines: usize,
    /// The number of the first, counted from 1 through all the files.
    pub first: Option<usize>,
}

/// Lists of rows, end to end.
#[derive(Debug, Default)]
pub(super) struct Documents {
    pub rows: Vec<u32>,
    /// The rows beyond its end have weight 1.
    weights: Vec<f32>,
    ends: Vec<usize>,
}

impl Documents {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_weighted(&self) -> bool {
        !self.weights.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, row: u32, weight: f32) {
        if weight != 1.0 {
            self.weights.resize(self.rows.len(), 1.0);
            self.weights.push(weight);
        }
        self.rows.push(row);
    }

    /// Ends a document.
    pub fn close(&mut self) {
        self.ends.push(self.rows.len());
    }

    /// Where some consecutive documents lie in `rows`.
    #[inline]
    pub fn places(&self, documents: Range<usize>) -> Range<usize> {
        let start = |document| if document == 0 { 0 } else { self.ends[document - 1] };
        start(documents.start)..start(documents.end)
    }

    /// Where one document lies in `rows`.
    #[inline]
    pub fn place(&self, document: usize) -> Range<usize> {
        self.places(document..document + 1)
    }

    #[inline]
    pub fn entry(&self, place: usize) -> Entry {
        Entry { row: self.rows[place], weight: self.weights.get(place).copied().unwrap_or(1.0) }
    }

    /// The entries of some runs of consecutive documents.
    #[inline]
    pub fn entries(&self, runs: &[Range<usize>]) -> impl Iterator<Item = Entry> {
        runs.iter().flat_map(|run| self.places(run.clone())).map(|place| self.entry(place))
    }

    /// Orders each document's rows by shard. There must be no weights.
    pub fn group(&mut self, shards: usize) {
        let (mut rest, mut start) = (&mut self.rows[..], 0);
        let mut pieces = Vec::new();
        for ends in self.ends.chunks(1024) {
            let (piece, end);
            end = ends[ends.len() - 1];
            (piece, rest) = rest.split_at_mut(end - start);
            pieces.push((start, ends, piece));
            start = end;
        }
        pieces.into_par_iter().for_each(|(offset, ends, piece)| {
            let (mut start, mut grouped) = (0, Vec::new());
            for end in ends.iter().map(|end| end - offset) {
                let (document, mut kept) = (&mut piece[start..end], 0);
                grouped.resize(document.len() + 1, 0);
                for shard in 0..shards as u32 {
                    for &row in &*document {
                        grouped[kept] = row;
                        kept += usize::from(row & (shards as u32 - 1) == shard);
                    }
                }
                document.copy_from_slice(&grouped[..kept]);
                start = end;
            }
        });
    }
}

/// Tells bags apart. It is a sum, so it ignores their order, and a part can be taken off.
pub(super) fn fingerprint(entries: impl Iterator<Item = Entry>) -> u64 {
    entries.fold(0, |sum, it| sum.wrapping_add(mix(it.row.into(), it.weight.to_bits().into())))
}

/// A line's first document is its words, and the others are its items.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    /// One more than its last document.
    pub end: usize,
    pub weight: f32,
    pub blank: bool,
}

/// The documents on each side of a pair, as runs.
pub(super) struct Pair {
    pub left: [Range<usize>; 2],
    pub right: [Range<usize>; 2],
    /// The item that decides the right side.
    pub item: usize,
}

impl Pair {
    /// Draws a pair from the documents of a line that has one.
    #[inline(always)]
    pub fn draw(mode: Mode, line: Range<usize>, random: &mut Generator) -> Self {
        let (first, end) = (line.start + 1, line.end);
        let item = match mode {
            Mode::FirstToSecond => first + 1,
            _ if end - first == 1 => first,
            _ => random.random_range(first..end),
        };
        let words = line.start..first;
        let left = match mode {
            Mode::Classify | Mode::Words => [words, 0..0],
            Mode::RestToOne => [line.start..item, item + 1..end],
            Mode::OneToRest => [words, item..item + 1],
            Mode::OneToOne => {
                let other = random.random_range(first..end - 1);
                let other = other + usize::from(other >= item);
                [words, other..other + 1]
            }
            Mode::FirstToSecond => [line.start..item, 0..0],
        };
        Self { left, right: Self::right(mode, line, item), item }
    }

    /// The right side that an item of a line decides.
    #[inline(always)]
    pub fn right(mode: Mode, line: Range<usize>, item: usize) -> [Range<usize>; 2] {
        match mode {
            Mode::OneToRest => [line.start + 1..item, item + 1..line.end],
            _ => [item..item + 1, 0..0],
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Corpus {
    pub documents: Documents,
    pub lines: Vec<Line>,
}

impl Corpus {
    /// Reads examples, without the tokens that `dictionary` lacks.
    pub fn read(
        input: &Input,
        settings: &Settings,
        dictionary: &Dictionary,
        context: &Context,
    ) -> Result<Self> {
        let mut corpus = Self::default();
        input.read(context, |blocks| {
            for (part, _) in parse(blocks, settings, dictionary, false)? {
                corpus.append(part, &[]);
            }
            Ok(())
        })?;
        corpus.renumber(settings.mode, |row| row);
        Ok(corpus)
    }

    /// Reads examples and makes their dictionary, in one pass. It keeps every key of `earlier`.
    /// Words come first, then labels, then buckets; each by falling count.
    pub fn learn(
        input: &Input,
        training: &Training,
        earlier: Dictionary,
        context: &Context,
    ) -> Result<(Self, Dictionary)> {
        let (settings, kept) = (&training.settings, earlier.len());
        let (mut corpus, mut seen) = (Self::default(), earlier);
        input.read(context, |blocks| {
            for (part, new_keys) in parse(blocks, settings, &seen, true)? {
                let rows: Vec<u32> = new_keys.keys().map(|key| seen.insert(key)).collect();
                corpus.append(part, &rows);
            }
            if seen.len().max(corpus.documents.len()) >= MAX_ROWS {
                return Err(Error::unusable(input, "it has over 2^30 items or different tokens"));
            }
            Ok(())
        })?;
        let mut counts = vec![0u64; seen.len()];
        corpus.documents.rows.iter().for_each(|&row| counts[row as usize] += 1);
        let mut order = Vec::new();
        for ((row, key), count) in (0u32..).zip(seen.keys()).zip(counts) {
            let (kind, least) = match key {
                _ if is_bucket(key) => (2u8, 1),
                _ if settings.is_label(key) => (1, training.min_label_count),
                _ => (0, training.min_count),
            };
            if count >= least || (row as usize) < kept {
                order.push((kind, Reverse(count), row));
            }
        }
        order.par_sort_unstable();
        let (mut dictionary, mut rows) = (Dictionary::default(), vec![Entry::NO_ROW; seen.len()]);
        order.iter().for_each(|&(.., row)| rows[row as usize] = dictionary.insert(seen.key(row)));
        corpus.renumber(settings.mode, |row| rows[row as usize]);
        Ok((corpus, dictionary))
    }

    /// The documents of a line.
    #[inline]
    pub fn line(&self, line: usize) -> Range<usize> {
        (if line == 0 { 0 } else { self.lines[line - 1].end })..self.lines[line].end
    }

    /// Whether a line gives a pair of items, or of words and an item.
    pub fn has_pair(&self, line: usize, mode: Mode) -> bool {
        let documents = self.line(line);
        match mode {
            Mode::Classify => {
                documents.len() > 1 && !self.documents.place(documents.start).is_empty()
            }
            Mode::Words => false,
            _ => documents.len() > 2,
        }
    }

    /// Calls `take(line)` for each line that is not blank, and counts those that it declines.
    pub fn sift(&self, mut take: impl FnMut(usize) -> bool) -> Skipped {
        let mut declined =
            (0..self.lines.len()).filter(|&line| !self.lines[line].blank && !take(line));
        let first = declined.next().map(|line| line + 1);
        Skipped { lines: declined.count() + usize::from(first.is_some()), first }
    }

    /// `new_rows` are the rows of the keys that were new to the parser of `part`.
    fn append(&mut self, part: Self, new_rows: &[u32]) {
        let (all, documents) = (&mut self.documents, part.documents);
        let (places, count) = (all.rows.len(), all.len());
        self.lines.extend(part.lines.iter().map(|&line| Line { end: line.end + count, ..line }));
        if documents.is_weighted() {
            all.weights.resize(places, 1.0);
            all.weights.extend(documents.weights);
        }
        all.ends.extend(documents.ends.iter().map(|end| end + places));
        let known = |&row: &u32| if row < NEW { row } else { new_rows[(row - NEW) as usize] };
        all.rows.extend(documents.rows.iter().map(known));
    }

    /// Changes every row, and drops those that become [`Entry::NO_ROW`] and the items left empty.
    fn renumber(&mut self, mode: Mode, new_row: impl Fn(u32) -> u32) {
        let Documents { rows, weights, ends } = &mut self.documents;
        if !weights.is_empty() {
            weights.resize(rows.len(), 1.0);
        }
        let (mut place, mut first, mut places, mut count) = (0, 0, 0, 0);
        for line in &mut self.lines {
            let mut broken = false;
            for document in first..line.end {
                let (start, end) = (places, ends[document]);
                for from in place..if broken { place } else { end } {
                    let row = new_row(rows[from]);
                    rows[places] = row;
                    if !weights.is_empty() {
                        weights[places] = weights[from];
                    }
                    places += usize::from(row != Entry::NO_ROW);
                }
                place = end;
                if document == first || places > start {
                    ends[count] = places;
                    count += 1;
                } else {
                    // A later item must not take the place of a lost first or second.
                    broken |= mode == Mode::FirstToSecond && document <= first + 2;
                }
            }
            first = std::mem::replace(&mut line.end, count);
        }
        rows.truncate(places);
        weights.truncate(places);
        ends.truncate(count);
    }
}

/// Each block's examples, and if the dictionary is to `grow`, the keys that it lacks.
fn parse(
    blocks: &[Block<'_>],
    settings: &Settings,
    dictionary: &Dictionary,
    grow: bool,
) -> Result<Vec<(Corpus, Dictionary)>> {
    let parse = |block: &Block<'_>| {
        let mut parser = Parser::new(settings, dictionary);
        parser.new_keys = grow.then(Dictionary::default);
        for (index, line) in block.text.lines().enumerate() {
            parser.line(line).map_err(|cause| block.error(index, cause))?;
        }
        Ok((parser.corpus, parser.new_keys.unwrap_or_default()))
    };
    // Collected in two steps, so that the error is the first in the file.
    blocks.par_iter().map(parse).collect::<Vec<_>>().into_iter().collect()
}

#[cfg(test)]
mod tests {
    use propstar_core::random::generator;

    use super::*;

    #[test]
    fn each_mode_draws_exactly_its_pairs() {
        // Document 0 is the words, and 1 to 3 are items.
        for (mode, expected) in [
            (Mode::Classify, "0>1 0>2 0>3"),
            (Mode::RestToOne, "012>3 013>2 023>1"),
            (Mode::OneToRest, "01>23 02>13 03>12"),
            (Mode::OneToOne, "01>2 01>3 02>1 02>3 03>1 03>2"),
            (Mode::FirstToSecond, "01>2"),
        ] {
            let spell = |runs: [Range<usize>; 2]| {
                String::from_iter(runs.into_iter().flatten().map(|d| d.to_string()))
            };
            let pairs = (0..200).map(|seed| Pair::draw(mode, 0..4, &mut generator(seed, 0)));
            let found: std::collections::BTreeSet<String> =
                pairs.map(|pair| format!("{}>{}", spell(pair.left), spell(pair.right))).collect();
            assert_eq!(Vec::from_iter(found).join(" "), expected);
        }
    }

    #[test]
    fn grouping_equals_a_stable_sort_by_shard() {
        let (mut documents, mut expected) = (Documents::default(), Vec::new());
        for document in 0..3000 {
            let mut rows: Vec<u32> =
                (0..document % 9).map(|i| mix(document, i) as u32 % 99).collect();
            rows.iter().for_each(|&row| documents.push(row, 1.0));
            documents.close();
            rows.sort_by_key(|row| row % 4);
            expected.extend(rows);
        }
        documents.group(4);
        assert_eq!(documents.rows, expected);
    }
}
