//! The summaries that come from counting each value's rows.

use super::slot::Code;
use super::source::{Input, Source};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tally {
    Count(Code),
    Exists(Code),
    Share(Code),
    Mode(Code),
    Distinct,
}

impl Tally {
    /// Whether it must tell apart the values that no feature names.
    pub fn needs_others(self) -> bool {
        matches!(self, Self::Mode(_) | Self::Distinct)
    }
}

/// The values of a group that no feature names.
#[derive(Clone, Copy, Default)]
pub(super) struct Others {
    pub distinct: usize,
    /// The rows of the most frequent.
    pub most: u32,
}

/// The number of rows with each code, in each group.
pub(super) struct Counts {
    width: usize,
    cells: Vec<u32>,
}

impl Counts {
    pub fn new(source: &Source, input: Input, groups: usize) -> Self {
        let width = match input {
            Input::Values(slot) => source.slots[slot].width(),
            _ => Code::OTHER.index() + 1,
        };
        Self { width, cells: vec![0; width * groups] }
    }

    #[inline(always)]
    pub fn add(&mut self, group: usize, code: Code) {
        self.cells[group * self.width + code.index()] += 1;
    }

    #[inline(always)]
    pub fn of(&self, group: usize) -> &[u32] {
        &self.cells[group * self.width..][..self.width]
    }

    /// Writes the tally of each of `groups` to `out`. `others` may be empty if it is not needed.
    #[inline]
    pub fn write(
        &self,
        tally: Tally,
        groups: impl Iterator<Item = usize>,
        others: &[Others],
        out: &mut [f64],
    ) {
        let pairs = out.iter_mut().zip(groups);
        let named = |group| &self.of(group)[Code::OTHER.index() + 1..];
        let count = |group, code: Code| self.of(group)[code.index()];
        match tally {
            Tally::Count(code) => pairs.for_each(|(out, i)| *out = count(i, code).into()),
            Tally::Exists(code) => pairs.for_each(|(out, i)| *out = count(i, code).min(1).into()),
            Tally::Share(code) => pairs.for_each(|(out, i)| {
                let known: u32 = self.of(i)[code.min(Code::OTHER).index()..].iter().sum();
                *out = if known == 0 {
                    f64::NAN
                } else {
                    f64::from(count(i, code)) / f64::from(known)
                };
            }),
            Tally::Mode(code) => pairs.for_each(|(out, i)| {
                let most = named(i).iter().fold(others[i].most, |most, &rows| most.max(rows));
                *out = if most == 0 { f64::NAN } else { (count(i, code) == most).into() };
            }),
            Tally::Distinct => pairs.for_each(|(out, i)| {
                *out =
                    (others[i].distinct + named(i).iter().filter(|&&rows| rows > 0).count()) as f64;
            }),
        }
    }
}
