//! The split search of the single tree and the forest.

use propstar_core::random::Generator;
use propstar_core::{Outcome, Targets};
use rand::RngExt;
use rayon::prelude::*;
use sprs::CsMatI;

use super::bins::{Binned, Codes};
use super::grow::{Cut, Proposal, Search};
use super::scan::{Found, Item, Sample, Scanner};
use crate::Output;
use crate::matrix::line;
use crate::moments::Moments;

const NONE: u32 = u32::MAX;

pub(super) enum Response<'a> {
    Classes {
        ids: &'a [u32],
        count: usize,
    },
    /// Standardised, so that squares cannot overflow.
    Numbers(Moments, Vec<f64>),
}

/// What all the trees of one fit share.
pub(super) struct Training<'a> {
    pub data: Binned,
    pub response: Response<'a>,
    pub output: Output,
    /// The entries of the listed columns.
    by_row: CsMatI<u8, u32, usize>,
}

impl<'a> Training<'a> {
    pub fn new(data: Binned, y: &'a Targets) -> Self {
        let (response, output) = match y.outcome() {
            Outcome::Classes(classes) => (
                Response::Classes { ids: classes.ids(), count: classes.names().len() },
                Output::Shares(classes.names().clone()),
            ),
            Outcome::Numbers(numbers) => {
                let (moments, scores) = Moments::standardize(numbers);
                (Response::Numbers(moments, scores), Output::Number)
            }
        };
        Self { by_row: data.by_row(0..data.columns.len(), |_, code| code), data, response, output }
    }
}

/// How a node chooses among the columns.
pub(super) enum Rule<'a> {
    /// C4.5: the best gain ratio of all columns, given `n ln n` for each count of rows.
    GainRatio(&'a [f64]),
    /// The best gain of so many columns drawn at random.
    Random { columns: usize, random_thresholds: bool, random: Generator },
}

pub(super) struct Impurity<'a> {
    training: &'a Training<'a>,
    weights: &'a [u32],
    rule: Rule<'a>,
    sample: Sample<'a>,
    scanner: Scanner,
    /// The columns, with a node's candidates shuffled to the front.
    order: Vec<u32>,
    /// For each candidate, the item numbers and codes of its listed entries.
    entries: Vec<Vec<(u32, u8)>>,
    /// The slot of each class, the item of each row and the place of each candidate column. All
    /// are `NONE` when not in use.
    slot_of: Vec<u32>,
    item_of: Vec<u32>,
    place_of: Vec<u32>,
}

impl<'a> Impurity<'a> {
    pub fn new(
        training: &'a Training,
        weights: &'a [u32],
        min_leaf: usize,
        rule: Rule<'a>,
    ) -> Self {
        let entropy = match (&rule, &training.response) {
            (Rule::GainRatio(table), Response::Classes { .. }) => Some(*table),
            _ => None,
        };
        let columns = training.data.columns.len();
        let if_listed = |size| vec![NONE; if training.by_row.nnz() > 0 { size } else { 0 }];
        Self {
            training,
            weights,
            rule,
            sample: Sample { min_leaf: min_leaf as f64, entropy, ..Sample::default() },
            scanner: Scanner::default(),
            order: (0..columns as u32).collect(),
            entries: Vec::new(),
            slot_of: vec![NONE; training.output.width()],
            item_of: if_listed(training.data.rows),
            place_of: if_listed(columns),
        }
    }

    /// Makes `rows` the sample, and says whether they are mixed and many enough to split.
    fn load(&mut self, rows: &[u32]) -> bool {
        let Sample { items, totals, min_leaf, entropy } = &mut self.sample;
        let item = |&row: &u32| {
            let weight = f64::from(self.weights[row as usize]);
            Item { row, slot: 1, weight, value: weight }
        };
        items.clear();
        items.extend(rows.iter().map(item));
        let weight: f64 = items.iter().map(|item| item.weight).sum();
        if weight < 2.0 * *min_leaf {
            return false;
        }
        let mut slots = 1;
        match &self.training.response {
            Response::Numbers(_, numbers) => {
                let number = |item: &Item| numbers[item.row as usize];
                if items.iter().all(|item| number(item) == number(&items[0])) {
                    return false;
                }
                let mean =
                    items.iter().map(|item| item.weight * number(item)).sum::<f64>() / weight;
                items.iter_mut().for_each(|item| item.value *= number(item) - mean);
            }
            Response::Classes { ids, .. } => {
                // Only the classes in this node get a slot.
                slots = 0;
                for item in items.iter_mut() {
                    let slot = &mut self.slot_of[ids[item.row as usize] as usize];
                    if *slot == NONE {
                        slots += 1;
                        *slot = slots;
                    }
                    item.slot = *slot;
                }
                self.slot_of.fill(NONE);
                if slots == 1 {
                    return false;
                }
                // The Gini impurity of two classes is twice the squared error of one's indicator.
                if slots == 2 && entropy.is_none() {
                    slots = 1;
                    for item in items.iter_mut() {
                        (item.slot, item.value) = (1, item.weight * f64::from(item.slot - 1));
                    }
                }
            }
        }
        totals.clear();
        totals.resize(slots as usize + 1, 0.0);
        totals[0] = weight;
        items.iter().for_each(|item| totals[item.slot as usize] += item.value);
        true
    }

    /// Collects the sample's entries in the candidates at `places`, by reading either those columns
    /// or the sample's rows, whichever is shorter.
    fn gather(&mut self, places: std::ops::Range<usize>) {
        let (Training { data, by_row, .. }, items) = (self.training, &self.sample.items);
        let candidates = &self.order[places];
        if self.entries.len() < candidates.len() {
            self.entries.resize_with(candidates.len(), Vec::new);
        }
        if by_row.nnz() == 0 {
            return;
        }
        self.entries[..candidates.len()].iter_mut().for_each(Vec::clear);
        let listed = |&column: &u32| data.columns[column as usize].entries();
        let in_columns: usize = candidates.iter().map(|column| listed(column).0.len()).sum();
        if in_columns < items.len() * by_row.nnz().div_ceil(data.rows) {
            (0..).zip(items).for_each(|(number, item)| self.item_of[item.row as usize] = number);
            for (entries, (rows, codes)) in
                self.entries.iter_mut().zip(candidates.iter().map(listed))
            {
                let all =
                    rows.iter().zip(codes).map(|(&row, &code)| (self.item_of[row as usize], code));
                entries.extend(all.filter(|entry| entry.0 != NONE));
            }
            items.iter().for_each(|item| self.item_of[item.row as usize] = NONE);
        } else {
            (0..)
                .zip(candidates)
                .for_each(|(place, &column)| self.place_of[column as usize] = place);
            for (number, item) in (0..).zip(items) {
                let (columns, codes) = line(by_row, item.row as usize);
                for (&column, &code) in columns.iter().zip(codes) {
                    if let Some(entries) =
                        self.entries.get_mut(self.place_of[column as usize] as usize)
                    {
                        entries.push((number, code));
                    }
                }
            }
            candidates.iter().for_each(|&column| self.place_of[column as usize] = NONE);
        }
    }

    /// Draws batches of `wanted` columns until one can be cut.
    fn best_random(&mut self, wanted: usize) -> Option<(usize, Found)> {
        let (mut best, mut start) = (None::<(usize, Found)>, 0);
        while best.is_none() && start < self.order.len() {
            let places = start..self.order.len().min(start + wanted.max(start));
            let Rule::Random { random, .. } = &mut self.rule else { return None };
            for place in places.clone() {
                let other = random.random_range(place as u32..self.order.len() as u32);
                self.order.swap(place, other as usize);
            }
            self.gather(places.clone());
            let Rule::Random { random, random_thresholds, .. } = &mut self.rule else {
                return None;
            };
            for (&index, entries) in self.order[places.clone()].iter().zip(&self.entries) {
                let column = &self.training.data.columns[index as usize];
                if entries.is_empty() && matches!(column.codes, Codes::Listed { .. }) {
                    continue;
                }
                let draw = random_thresholds.then(|| random.random());
                if let Some(found) = self.scanner.best(&self.sample, column, entries, draw)
                    && best.is_none_or(|(_, best)| found.purity > best.purity)
                {
                    best = Some((index as usize, found));
                }
            }
            start = places.end;
        }
        best
    }

    /// Quinlan's rule: charge each column's information gain for the choice of its threshold, and
    /// among the columns with at least the mean gain take the most gain per bit of the split.
    fn best_ratio(&mut self, table: &[f64]) -> Option<(usize, Found)> {
        self.gather(0..self.order.len());
        let (sample, columns) = (&self.sample, &self.training.data.columns);
        let (weight, whole) = (sample.totals[0], sample.whole_purity());
        let column_charge = (columns.len() as f64).ln();
        let squares: f64 = sample.items.iter().map(|item| item.value * item.value).sum();
        // In nats over all the rows. For numbers it is that of a normal distribution, less a charge
        // for the choice of column, since some column always lowers a variance by chance.
        let information = |gain: f64| match sample.entropy {
            Some(_) => gain,
            None => -0.5 * weight * (1.0 - gain / squares).max(f64::EPSILON).ln() - column_charge,
        };
        let judge = |scanner: &mut Scanner, (index, entries): (usize, &Vec<_>)| {
            if entries.is_empty() && matches!(columns[index].codes, Codes::Listed { .. }) {
                return None;
            }
            let found = scanner.best(sample, &columns[index], entries, None)?;
            let gain = information(found.purity - whole) - (found.tried as f64).ln();
            (gain > 1e-9 * weight).then_some((index, found, gain))
        };
        let batch = 1 + 50_000 / sample.items.len();
        let candidates = self.entries.par_iter().enumerate().with_min_len(batch);
        let useful: Vec<_> = candidates.map_init(Scanner::default, judge).flatten_iter().collect();
        let mean = useful.iter().map(|candidate| candidate.2).sum::<f64>() / useful.len() as f64;
        let ratio = |&(_, found, gain): &(usize, Found, f64)| {
            let sides = [found.left_weight, weight - found.left_weight];
            gain / (table[weight as usize]
                - sides.map(|side| table[side as usize]).iter().sum::<f64>())
        };
        let strong = useful.into_iter().filter(|candidate| candidate.2 >= mean * (1.0 - 1e-9));
        let best = strong.reduce(|a, b| if ratio(&b) > ratio(&a) { b } else { a })?;
        Some((best.0, best.1))
    }
}

impl Search for Impurity<'_> {
    type State = ();

    fn root(&mut self, rows: &[u32]) -> Proposal<()> {
        if !self.load(rows) {
            return None;
        }
        let (column, Found { code, missing_left, purity, .. }) = match self.rule {
            Rule::GainRatio(table) => self.best_ratio(table),
            Rule::Random { columns, .. } => self.best_random(columns),
        }?;
        let gain = (purity - self.sample.whole_purity()).max(0.0);
        Some((Cut { column, code, missing_left, gain }, ()))
    }

    fn children(&mut self, (): (), rows: [&[u32]; 2]) -> [Proposal<()>; 2] {
        rows.map(|rows| self.root(rows))
    }

    fn centers(&self) -> bool {
        !matches!(self.rule, Rule::Random { random_thresholds: true, .. })
    }
}
