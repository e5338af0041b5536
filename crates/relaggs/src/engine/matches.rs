//! The rows that a block of instances reaches, and what is read from them.

use std::cell::OnceCell;
use std::ops::Range;

use relsql::{Hop, Instance, NO_ROW};

use super::slot::Code;
use super::source::{Clock, Input, Source};

/// Rows in groups, one after the other.
#[derive(Default)]
pub(super) struct Groups {
    pub rows: Vec<u32>,
    /// The age of each row, once the clock has been passed.
    pub ages: Vec<f64>,
    pub spans: Vec<Range<usize>>,
}

impl Groups {
    /// Takes one step from every row. Of each run of rows that it finds, `trim` keeps a part.
    fn step<'a>(
        &self,
        hop: &'a Hop,
        instances: &[Instance],
        trim: impl Fn(&'a [u32], Instance) -> &'a [u32],
    ) -> Self {
        // Finding all the runs before copying any lets their cache misses overlap.
        let mut runs = Vec::with_capacity(self.rows.len());
        let mut next = Self { spans: Vec::with_capacity(self.spans.len()), ..Self::default() };
        let mut end = 0;
        for (span, &at) in self.spans.iter().zip(instances) {
            let start = end;
            for &row in &self.rows[span.clone()] {
                let [first, second] = hop.rows(row, at);
                let found = [trim(first, at), trim(second, at)];
                end += found[0].len() + found[1].len();
                runs.push(found);
            }
            next.spans.push(start..end);
        }
        next.rows.reserve_exact(end);
        for run in runs.iter().flatten().filter(|run| !run.is_empty()) {
            next.rows.extend_from_slice(run);
        }
        for (&age, [a, b]) in self.ages.iter().zip(&runs) {
            next.ages.extend(std::iter::repeat_n(age, a.len() + b.len()));
        }
        next
    }

    /// Reads each row's age, and drops the rows that have none or are older than `widest`.
    fn stamp(&mut self, clock: &Clock, instances: &[Instance], widest: f64) {
        self.ages.reserve_exact(self.rows.len());
        for (span, &at) in self.spans.iter_mut().zip(instances) {
            let start = self.ages.len();
            for i in span.clone() {
                let row = self.rows[i];
                let look = |row, hop: &Hop| Some(hop.one(row, at)).filter(|&row| row != NO_ROW);
                let age = clock
                    .lookups
                    .iter()
                    .try_fold(row, look)
                    .map(|row| clock.reader.number(row, at));
                if let Some(age) = age.filter(|&age| age <= widest) {
                    self.rows[self.ages.len()] = row;
                    self.ages.push(age);
                }
            }
            *span = start..self.ages.len();
        }
        self.rows.truncate(self.ages.len());
    }

    /// Puts each group's newest rows first, so that every window is a prefix of it.
    fn order_by_age(&mut self) {
        let mut pairs = Vec::new();
        for span in &self.spans {
            let (rows, ages) = (&mut self.rows[span.clone()], &mut self.ages[span.clone()]);
            rows.reverse();
            ages.reverse();
            if !ages.is_sorted() {
                pairs.clear();
                pairs.extend(ages.iter().copied().zip(rows.iter().copied()));
                pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
                for (i, &pair) in pairs.iter().enumerate() {
                    (ages[i], rows[i]) = pair;
                }
            }
        }
    }
}

/// A source's rows for a block, in one group for each instance.
pub(super) struct Matches<'a> {
    pub source: &'a Source,
    pub instances: &'a [Instance],
    pub groups: Groups,
    lookups: Vec<OnceCell<Vec<u32>>>,
    codes: Vec<OnceCell<Vec<Code>>>,
}

impl<'a> Matches<'a> {
    pub fn new(source: &'a Source, instances: &'a [Instance], groups: Groups) -> Self {
        let lookups = vec![OnceCell::new(); source.lookups.len()];
        Self {
            source,
            instances,
            groups,
            lookups,
            codes: vec![OnceCell::new(); source.slots.len()],
        }
    }

    /// Walks from each of `starts`, as the instance beside it sees the database.
    pub fn walk(source: &'a Source, starts: &[u32], instances: &'a [Instance]) -> Self {
        let spans = (0..starts.len()).map(|i| i..i + 1).collect();
        let mut groups = Groups { rows: starts.into(), ages: Vec::new(), spans };
        let widest = source.outputs.iter().map(|output| output.window).fold(f64::MIN, f64::max);
        for (depth, hop) in (1..).zip(&source.hops) {
            let clock = source.clock.as_ref().filter(|clock| clock.depth == depth);
            let is_timeline = |clock: &&Clock| clock.lookups.is_empty() && hop.times().is_some();
            groups = match clock.filter(is_timeline).filter(|_| widest.is_finite()) {
                Some(Clock { reader, .. }) => groups.step(hop, instances, |run, at| {
                    &run[run.partition_point(|&row| reader.number(row, at) > widest)..]
                }),
                None => groups.step(hop, instances, |run, _| run),
            };
            if let Some(clock) = clock {
                groups.stamp(clock, instances, widest);
            }
        }
        if source.clock.is_some() {
            groups.order_by_age();
        } else if source.descent.is_some_and(|first| source.hops.len() > first + 1) {
            // A sweep meets the rows in this order.
            groups.spans.iter().for_each(|span| groups.rows[span.clone()].sort_unstable());
        }
        Self::new(source, instances, groups)
    }

    /// The part of each group that lies in a window.
    pub fn within(&self, window: f64) -> Vec<Range<usize>> {
        let Groups { ages, spans, .. } = &self.groups;
        if window == f64::INFINITY {
            return spans.clone();
        }
        let inside = |span: &Range<usize>| ages[span.clone()].partition_point(|&age| age <= window);
        spans.iter().map(|span| span.start..span.start + inside(span)).collect()
    }

    /// The row of a variable in each match, or [`NO_ROW`].
    pub fn rows(&self, variable: usize) -> &[u32] {
        let Some(lookup) = variable.checked_sub(1) else { return &self.groups.rows };
        self.lookups[lookup].get_or_init(|| {
            let (from, _, hop) = &self.source.lookups[lookup];
            self.read(*from, hop.is_static(), |rows, at, out| {
                out.extend(
                    rows.iter().map(|&row| if row == NO_ROW { row } else { hop.one(row, at) }),
                );
            })
        })
    }

    /// One thing for each match: from all the rows at once, if it does not matter who looks.
    fn read<T>(
        &self,
        variable: usize,
        is_static: bool,
        append: impl Fn(&[u32], Instance, &mut Vec<T>),
    ) -> Vec<T> {
        let rows = self.rows(variable);
        let mut out = Vec::with_capacity(rows.len());
        match self.instances.first() {
            Some(&anyone) if is_static => append(rows, anyone, &mut out),
            _ => (self.groups.spans.iter().zip(self.instances))
                .for_each(|(span, &at)| append(&rows[span.clone()], at, &mut out)),
        }
        out
    }

    pub fn codes(&self, slot: usize) -> &[Code] {
        self.codes[slot].get_or_init(|| {
            let slot = &self.source.slots[slot];
            self.read(slot.variable, slot.attribute.is_static(), |rows, at, out| {
                slot.codes(rows, at, out)
            })
        })
    }

    /// Calls `visit` with the position and the code of each match in `span`, for a tallied input.
    #[inline]
    pub fn for_each_code(
        &self,
        input: Input,
        span: Range<usize>,
        mut visit: impl FnMut(usize, Code),
    ) {
        match input {
            Input::Rows(variable) => {
                span.clone().zip(&self.rows(variable)[span]).for_each(|(i, &row)| {
                    visit(i, if row == NO_ROW { Code::ABSENT } else { Code::OTHER });
                })
            }
            Input::Values(slot) => {
                span.clone().zip(&self.codes(slot)[span]).for_each(|(i, &code)| visit(i, code));
            }
            _ => {}
        }
    }

    /// The number of each match, or NaN; `None` for an input that is tallied or nested.
    pub fn numbers(&self, input: Input) -> Option<Vec<f64>> {
        match input {
            Input::Number(slot) => {
                let slot = &self.source.slots[slot];
                Some(self.read(slot.variable, slot.attribute.is_static(), |rows, at, out| {
                    slot.numbers(rows, at, out);
                }))
            }
            Input::Indicator(slot, wanted) => {
                let least = wanted.min(Code::OTHER);
                let indicate =
                    |&code: &Code| if code < least { f64::NAN } else { (code == wanted).into() };
                Some(self.codes(slot).iter().map(indicate).collect())
            }
            Input::Rows(_) | Input::Values(_) | Input::Nested(..) => None,
        }
    }

    /// The numbers, with NaN for each match that fails the filter.
    pub fn filtered(&self, numbers: &[f64], (slot, wanted): (usize, Code)) -> Vec<f64> {
        let pairs = numbers.iter().zip(self.codes(slot));
        pairs.map(|(&x, &code)| if code == wanted { x } else { f64::NAN }).collect()
    }
}
