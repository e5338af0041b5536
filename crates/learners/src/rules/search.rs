//! The best conjunction for one class, under one weighting of its rows.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use propstar_core::{Context, Result};
use rayon::prelude::*;

use super::Rules;
use super::splits::{Members, Split};

/// A conjunction, with the rows that it covers.
pub(super) struct Candidate {
    /// Each condition's split and side.
    pub tests: Vec<(usize, usize)>,
    pub rows: FixedBitSet,
}

/// The rows of one weight. The first group is the rows outside the class.
pub(super) struct Group {
    pub weight: f64,
    pub rows: FixedBitSet,
}

/// What a conjunction covers.
#[derive(Clone, Copy, Default)]
struct Tally {
    /// The weight inside the class.
    inside: f64,
    outside: usize,
    rows: usize,
}

impl Tally {
    fn add(&mut self, position: usize, group: &Group, rows: usize) {
        match position {
            0 => self.outside += rows,
            _ => self.inside += group.weight * rows as f64,
        }
        self.rows += rows;
    }
}

pub(super) struct Search<'a> {
    pub params: &'a Rules,
    pub splits: &'a [Split],
    pub groups: &'a [Group],
    /// The unweighted share of the class.
    pub prior: f64,
}

impl Search<'_> {
    /// The conjunction of the highest WRAcc that `accept` takes; the shortest on a tie.
    pub fn best(
        &self,
        accept: impl Fn(&FixedBitSet) -> bool,
        context: &Context,
    ) -> Result<Option<Candidate>> {
        let weigh = |group: &Group| group.weight * group.rows.count_ones(..) as f64;
        let total: f64 = self.groups.iter().map(weigh).sum();
        // WRAcc = (P + Q) / W * (P / (P + Q) - prior) = (P * (1 - prior) - Q * prior) / W.
        let quality = |inside: f64, outside: usize| {
            (inside * (1.0 - self.prior) - outside as f64 * self.prior) / total
        };
        let mut rows = FixedBitSet::with_capacity(self.groups[0].rows.len());
        rows.insert_range(..);
        let (mut best, mut bar) = (None, self.params.min_quality.next_down());
        let mut queue = VecDeque::from([(Candidate { tests: Vec::new(), rows }, f64::INFINITY)]);
        while let Some((parent, bound)) = queue.pop_front() {
            context.check()?;
            if bound <= bar {
                continue;
            }
            let mut options = self.refinements(&parent.rows);
            let order = |a: &((usize, usize), Tally), b: &((usize, usize), Tally)| {
                let [a_quality, b_quality] = [a.1, b.1].map(|t| quality(t.inside, t.outside));
                b_quality.total_cmp(&a_quality).then(a.0.cmp(&b.0))
            };
            if options.len() > self.params.beam {
                options.select_nth_unstable_by(self.params.beam, order);
                options.truncate(self.params.beam);
            }
            options.sort_unstable_by(order);
            for ((split, side), Tally { inside, outside, .. }) in options {
                let rows = self.splits[split].restrict(side, &parent.rows);
                let tests = [&parent.tests[..], &[(split, side)]].concat();
                if quality(inside, outside) > bar && accept(&rows) {
                    bar = quality(inside, outside);
                    best = Some(Candidate { tests: tests.clone(), rows: rows.clone() });
                }
                let is_queued = queue.iter().any(|(other, _)| other.rows == rows);
                if tests.len() < self.params.length && outside > 0 && !is_queued {
                    queue.push_back((Candidate { tests, rows }, quality(inside, 0)));
                }
            }
        }
        Ok(best)
    }

    /// Each split and side that keeps enough of `rows`, some of them in the class, but not all.
    fn refinements(&self, rows: &FixedBitSet) -> Vec<((usize, usize), Tally)> {
        let covered = |(position, group): (usize, &Group)| {
            let rows = &group.rows & rows;
            Some((position, rows.count_ones(..), rows)).filter(|part| part.1 > 0)
        };
        let parts: Vec<_> = self.groups.iter().enumerate().filter_map(covered).collect();
        let all = rows.count_ones(..);
        let sides = |(number, split): (usize, &Split)| {
            let mut tallies = [Tally::default(); 2];
            for &(position, size, ref part) in &parts {
                let members = match &split.members {
                    Members::Bits(bits) => bits.intersection_count(part),
                    Members::Listed(list) => {
                        list.iter().filter(|&&row| part.contains(row as usize)).count()
                    }
                };
                tallies[0].add(position, &self.groups[position], members);
                tallies[1].add(position, &self.groups[position], size - members);
            }
            let is_useful = move |option: &(_, Tally)| {
                option.1.inside > 0.0 && (self.params.min_rows..all).contains(&option.1.rows)
            };
            [0, 1].map(|side| ((number, side), tallies[side])).into_iter().filter(is_useful)
        };
        let grain = 1 + (1 << 21) / rows.len().max(1024);
        self.splits.par_iter().enumerate().with_min_len(grain).flat_map_iter(sides).collect()
    }
}
