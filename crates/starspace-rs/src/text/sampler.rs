//! The pairs and negatives that a corpus gives the training loop.

use std::ops::Range;

use hashbrown::HashMap;
use propstar_core::random::Generator;
use propstar_core::vectors::{Bags, Entry, prefetch, shards_for, vectorised};
use rand::RngExt;

use super::corpus::{Corpus, Documents, Pair, Skipped, fingerprint};
use super::dictionary::Dictionary;
use super::{Error, Format, Input, Mode, Result, Training};
use crate::examples::{Examples, Right, Shape, SideId};
use crate::trainer::block_size;

/// The words whose pairs make one example, so that a long line is spread over many steps.
const SPAN: usize = 5;
/// How many examples ahead their words are prefetched.
const AHEAD: usize = 3;

/// A line that gives a pair.
#[derive(Clone, Debug)]
struct Example {
    /// The places of its words.
    words: Range<usize>,
    documents: Range<u32>,
    weight: f32,
    /// The side of its first item.
    side: SideId,
}

impl Example {
    fn documents(&self) -> Range<usize> {
        self.documents.start as usize..self.documents.end as usize
    }
}

/// Up to [`SPAN`] words from `first`, among the `words` of one document.
#[derive(Clone, Debug)]
struct Span {
    words: Range<usize>,
    first: usize,
    weight: f32,
}

impl Span {
    fn centres(&self) -> Range<usize> {
        self.first..self.words.end.min(self.first + SPAN)
    }
}

/// The lines come first among the examples, then the spans. The items' sides come first, then one
/// side for each word.
pub(super) struct Sampler {
    documents: Documents,
    mode: Mode,
    window: usize,
    examples: Vec<Example>,
    spans: Vec<Span>,
    /// For each document, the side that it decides as an item.
    side_of: Vec<SideId>,
    /// The same for each example, if none has several items; negatives then cost one look-up.
    only_sides: Vec<SideId>,
    /// For each side, an example and an item that decide it.
    sides: Vec<(u32, u32)>,
    word_sides: usize,
    rows: usize,
    /// Where the right sides' table starts.
    right_offset: u32,
    shards: usize,
    /// Whether each document is in the order of its shards.
    grouped: bool,
    dropout: (f64, f64),
    pub skipped: Skipped,
}

impl Sampler {
    /// Fails unless some line gives a pair.
    pub fn new(
        corpus: Corpus,
        dictionary: &Dictionary,
        training: &Training,
        input: &Input,
    ) -> Result<Self> {
        let (settings, documents) = (&training.settings, &corpus.documents);
        let (mode, tokens) = (settings.mode, dictionary.tokens().count());
        let (mut examples, mut spans) = (Vec::new(), Vec::new());
        let skipped = corpus.sift(|line| {
            let (all, weight) = (corpus.line(line), corpus.lines[line].weight);
            let before = examples.len() + spans.len();
            if corpus.has_pair(line, mode) {
                let (words, documents) =
                    (documents.place(all.start), all.start as u32..all.end as u32);
                examples.push(Example { words, documents, weight, side: 0 });
            }
            let worded = match settings.format {
                _ if !training.has_word_pairs() => 0,
                Format::FastText => 1,
                Format::LabelDoc => all.len(),
            };
            let weight = weight * if mode == Mode::Words { 1.0 } else { training.word_weight };
            for mut words in all.take(worded).map(|document| documents.place(document)) {
                // A document's n-grams follow its words.
                let rows = &documents.rows[words.clone()];
                words.end = words.start + rows.partition_point(|&row| (row as usize) < tokens);
                let firsts = words.clone().step_by(SPAN).filter(|_| words.len() > 1);
                spans.extend(firsts.map(|first| Span { words: words.clone(), first, weight }));
            }
            examples.len() + spans.len() > before
        });
        if if mode == Mode::Words { spans.is_empty() } else { examples.is_empty() } {
            return Err(Error::unusable(input, format!("no line has {}", settings.needs())));
        }
        let right_offset = if training.has_two_tables() { dictionary.len() } else { 0 };
        let mut sampler = Self {
            side_of: vec![0; documents.len()],
            documents: corpus.documents,
            mode,
            window: training.window,
            word_sides: if spans.is_empty() { 0 } else { tokens },
            examples,
            spans,
            only_sides: Vec::new(),
            sides: Vec::new(),
            rows: dictionary.len() + right_offset,
            right_offset: right_offset as u32,
            shards: 1,
            grouped: false,
            dropout: (0.0, 0.0),
            skipped,
        };
        sampler.number_sides();
        Ok(sampler)
    }

    /// Turns dropout on and chooses the shards, neither of which validation needs.
    pub fn for_training(mut self, training: &Training, dimension: usize) -> Self {
        self.dropout = (training.left_dropout, training.right_dropout);
        let (examples, places) = (self.shape().examples, self.documents.rows.len());
        let entries = (places + self.spans.len() * SPAN * 2 * self.window) / examples;
        // Two shards let two threads update the rows, however short the bags.
        let least = if block_size(examples) >= 128 { 2 } else { 1 };
        self.shards = shards_for(entries, block_size(examples), dimension).max(least);
        self.grouped = self.mode == Mode::Classify
            && self.spans.is_empty()
            && !self.documents.is_weighted()
            && training.left_dropout == 0.0;
        if self.grouped && self.shards > 1 {
            self.documents.group(self.shards);
        }
        self
    }

    /// Gives equal right sides one id, so that none is a negative of its like.
    fn number_sides(&mut self) {
        let mut ids = HashMap::new();
        for (index, example) in (0..).zip(&mut self.examples) {
            let print = |run: Range<usize>| fingerprint(self.documents.entries(&[run]));
            let items = example.documents().start + 1..example.documents().end;
            let whole = (self.mode == Mode::OneToRest).then(|| print(items.clone()));
            for item in items.clone() {
                let own = print(item..item + 1);
                let print = whole.map_or(own, |whole| whole.wrapping_sub(own));
                self.side_of[item] = *ids.entry(print).or_insert_with(|| {
                    self.sides.push((index, item as u32));
                    self.sides.len() as SideId - 1
                });
            }
            example.side = self.side_of[items.start];
        }
        if self.examples.iter().all(|example| example.documents.len() == 2) {
            self.only_sides = self.examples.iter().map(|example| example.side).collect();
        }
    }

    #[inline(always)]
    fn word_side(&self, place: usize) -> SideId {
        self.sides.len() as SideId + self.documents.rows[place]
    }

    /// Appends the bag of the entries at two ranges of places, each left out with this `chance`.
    #[inline(always)]
    fn push(
        &self,
        [first, second]: [Range<usize>; 2],
        offset: u32,
        chance: f64,
        random: &mut Generator,
        bags: &mut Bags,
    ) {
        let count = first.len() + second.len();
        let entries = first.chain(second).map(|place| self.documents.entry(place));
        let entries = entries.map(|entry| Entry { row: entry.row + offset, ..entry });
        if chance == 0.0 {
            return bags.push(entries);
        }
        let mut kept: Vec<Entry> =
            entries.clone().filter(|_| !random.random_bool(chance)).collect();
        if kept.is_empty() {
            kept.extend(entries.into_iter().nth(random.random_range(0..count)));
        }
        bags.push(kept.into_iter());
    }
}

impl Examples for Sampler {
    fn shape(&self) -> Shape {
        Shape {
            examples: self.examples.len() + self.spans.len(),
            rows: self.rows,
            first_right_row: 0,
            sides: self.sides.len() + self.word_sides,
            shards: self.shards,
            second_family: self.sides.len() as SideId,
            damped: true,
        }
    }

    fn draw(
        &self,
        examples: &[usize],
        random: &mut Generator,
        bags: &mut Bags,
        rights: &mut Vec<Right>,
    ) {
        // Copied first, so that these scattered reads overlap.
        let lines: Vec<Example> =
            examples.iter().filter_map(|&index| self.examples.get(index).cloned()).collect();
        let rows = &self.documents.rows[..];
        vectorised!(simd => for (index, line) in lines.iter().enumerate() {
            if let Some(Example { words, .. }) = lines.get(index + AHEAD) {
                prefetch(simd, rows, words.start, words.len().min(256) + 16);
            }
            let Pair { left, item, .. } = Pair::draw(self.mode, line.documents(), random);
            if self.grouped {
                bags.push_grouped(&rows[line.words.clone()]);
            } else {
                self.push(left.map(|run| self.documents.places(run)), 0, self.dropout.0, random, bags);
            }
            let side = if line.documents.len() == 2 { line.side } else { self.side_of[item] };
            rights.push(Right { side, weight: line.weight });
        });
        for span in examples.iter().filter_map(|index| index.checked_sub(self.examples.len())) {
            let span @ Span { words, weight, .. } = &self.spans[span];
            for centre in span.centres() {
                let before = centre.saturating_sub(self.window).max(words.start)..centre;
                let after = centre + 1..words.end.min(centre + 1 + self.window);
                self.push([before, after], 0, self.dropout.0, random, bags);
                rights.push(Right { side: self.word_side(centre), weight: *weight });
            }
        }
    }

    #[inline]
    fn negative(&self, side: SideId, random: &mut Generator) -> SideId {
        if side as usize >= self.sides.len() {
            let span = &self.spans[random.random_range(0..self.spans.len())];
            return self.word_side(random.random_range(span.centres()));
        }
        let example = random.random_range(0..self.examples.len() as u32) as usize;
        self.only_sides.get(example).copied().unwrap_or_else(|| {
            let Range { start, end } = self.examples[example].documents;
            self.side_of[random.random_range(start + 1..end) as usize]
        })
    }

    #[inline]
    fn push_right(&self, side: SideId, random: &mut Generator, bags: &mut Bags) {
        let Some(&(example, item)) = self.sides.get(side as usize) else {
            let row = side - self.sides.len() as SideId + self.right_offset;
            return bags.push([Entry { row, weight: 1.0 }].into_iter());
        };
        let runs =
            Pair::right(self.mode, self.examples[example as usize].documents(), item as usize);
        let places = runs.map(|run| self.documents.places(run));
        self.push(places, self.right_offset, self.dropout.1, random, bags);
    }
}
