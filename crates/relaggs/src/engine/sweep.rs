//! Summarising a whole child table in row order, a column at a time.
//!
//! Walking reads the children's columns at random. A sweep reads them in order and adds each row
//! to the running summary of the ancestor that owns it, and those are few enough for the cache.

use std::borrow::Cow;

use propstar_core::{Context, Result};
use rayon::prelude::*;
use relsql::{Hop, Instance, NO_ROW};

use super::matches::{Groups, Matches};
use super::moments::Moments;
use super::source::{Input, Operation, Output, Source};
use super::tally::Counts;

/// The rows read at once.
const CHUNK: usize = 2048;

struct Sweep<'a> {
    source: &'a Source,
    /// Any instance: a sweep reads only what all of them see alike.
    anyone: &'a [Instance],
    /// The ancestor of each row.
    owners: &'a [u32],
    /// The number of ancestors. The two groups after them are the rows that have none, and no rows.
    ancestors: usize,
    /// The group of each instance.
    groups: &'a [usize],
}

impl Source {
    /// Whether a sweep can give every output, and this many instances need much of its work.
    pub fn is_worth_sweeping(&self, instances: usize) -> bool {
        let is_simple = |output: &Output| match output.operation {
            Operation::Statistic(statistic) => Moments::give(statistic),
            Operation::Tally(tally) => !tally.needs_others(),
            Operation::Timed(_) | Operation::Value => false,
        };
        instances > 1
            && self
                .descent
                .is_some_and(|first| 2 * instances >= self.hops[first].index().parent_rows())
            && self.inner.is_empty()
            && self.outputs.iter().all(is_simple)
            && self.lookups.iter().all(|(_, _, hop)| hop.is_static())
            && self.slots.iter().all(|slot| slot.attribute.is_static())
    }

    /// Fills `columns`, which are in the order of their targets.
    pub fn sweep(
        &self,
        list: &[Instance],
        columns: Vec<&mut [f64]>,
        context: &Context,
    ) -> Result<()> {
        let (lookups, descent) = self.hops.split_at(self.descent.unwrap_or(0));
        let ancestors = descent[0].index().parent_rows();
        let mut owners = Cow::from(descent[0].index().parents());
        for hop in &descent[1..] {
            let parents = hop.index().parents().par_iter().with_min_len(16 * CHUNK);
            let owner = |&parent: &u32| owners.get(parent as usize).map_or(NO_ROW, |owner| *owner);
            owners = parents.map(owner).collect::<Vec<_>>().into();
        }
        let group = |&at: &Instance| {
            let look = |row, hop: &Hop| Some(hop.one(row, at)).filter(|&row| row != NO_ROW);
            lookups.iter().try_fold(at.row, look).map_or(ancestors + 1, |row| row as usize)
        };
        let groups: Vec<usize> = list.iter().map(group).collect();
        let sweep =
            Sweep { source: self, anyone: &list[..1], owners: &owners, ancestors, groups: &groups };

        let mut columns: Vec<_> = columns.into_iter().map(Some).collect();
        let mut claim = |outputs: &[Output]| -> Vec<_> {
            outputs.iter().filter_map(|output| columns[output.target].take()).collect()
        };
        let passes = self.outputs.chunk_by(Output::has_same_numbers).rev();
        let passes: Vec<_> = passes.map(|outputs| (outputs, claim(outputs))).collect();
        passes.into_iter().par_bridge().try_for_each(|(outputs, columns)| {
            match outputs[0].input {
                Input::Rows(_) | Input::Values(_) => sweep.tally(outputs, columns),
                _ => sweep.moments(outputs, columns),
            }
            context.check()
        })
    }
}

impl Sweep<'_> {
    /// Calls `visit` with each chunk of rows and their owners.
    fn for_each_chunk(&self, mut visit: impl FnMut(&Matches, &[u32])) {
        for (start, owners) in (0..).step_by(CHUNK).zip(self.owners.chunks(CHUNK)) {
            let rows = (start as u32..(start + owners.len()) as u32).collect();
            visit(
                &Matches::new(self.source, self.anyone, Groups { rows, ..Groups::default() }),
                owners,
            );
        }
    }

    fn moments(&self, outputs: &[Output], columns: Vec<&mut [f64]>) {
        let mut moments = vec![Moments::EMPTY; self.ancestors + 2];
        self.for_each_chunk(|matches, owners| {
            let mut numbers = matches.numbers(outputs[0].input).unwrap_or_default();
            if let Some(filter) = outputs[0].filter {
                numbers = matches.filtered(&numbers, filter);
            }
            for (&owner, x) in owners.iter().zip(numbers) {
                moments[self.ancestors.min(owner as usize)].add(x);
            }
        });
        for (output, column) in outputs.iter().zip(columns) {
            if let Operation::Statistic(statistic) = output.operation {
                Moments::write(statistic, self.groups.iter().map(|&group| &moments[group]), column);
            }
        }
    }

    fn tally(&self, outputs: &[Output], columns: Vec<&mut [f64]>) {
        let mut counts = Counts::new(self.source, outputs[0].input, self.ancestors + 2);
        self.for_each_chunk(|matches, owners| {
            matches.for_each_code(outputs[0].input, 0..owners.len(), |i, code| {
                counts.add(self.ancestors.min(owners[i] as usize), code);
            });
        });
        for (output, column) in outputs.iter().zip(columns) {
            if let Operation::Tally(tally) = output.operation {
                counts.write(tally, self.groups.iter().copied(), &[], column);
            }
        }
    }
}
