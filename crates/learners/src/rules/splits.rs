//! The tests that a rule can use, each with the rows that pass it.

use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use crate::trees::{Binned, Codes, Column, MISSING};
use crate::{Comparison, Condition};

/// A list of rows is smaller than their bits below one row in this many.
const LISTED_BELOW: usize = 32;

pub(super) enum Members {
    Bits(FixedBitSet),
    Listed(Vec<u32>),
}

/// A condition and its opposite. The members meet the first.
pub(super) struct Split {
    pub conditions: [Condition; 2],
    pub members: Members,
}

impl Split {
    /// The rows of `within` that meet the condition on this side.
    pub fn restrict(&self, side: usize, within: &FixedBitSet) -> FixedBitSet {
        let mut rows = FixedBitSet::with_capacity(within.len());
        match &self.members {
            Members::Bits(bits) => rows.union_with(bits),
            Members::Listed(list) => rows.extend(list.iter().map(|&row| row as usize)),
        }
        if side == 1 {
            rows.toggle_range(..);
        }
        rows.intersect_with(within);
        rows
    }

    /// The split of the rows whose code `passes` from the others.
    fn new(
        column: &Column,
        rows: usize,
        mut conditions: [Condition; 2],
        passes: impl Fn(u8) -> bool,
    ) -> Self {
        let members = match &column.codes {
            Codes::Full(codes) => {
                let word = |codes: &[u8]| {
                    codes.iter().rev().fold(0, |word, &code| word << 1 | usize::from(passes(code)))
                };
                let words = codes.chunks(usize::BITS as usize).map(word);
                Members::Bits(FixedBitSet::with_capacity_and_blocks(rows, words))
            }
            Codes::Listed { rows: listed, codes, rest } => {
                if passes(*rest) {
                    conditions.reverse();
                }
                let differing = listed.iter().zip(codes).filter(|e| passes(*e.1) != passes(*rest));
                let list = differing.map(|entry| *entry.0);
                if listed.len() * LISTED_BELOW < rows {
                    Members::Listed(list.collect())
                } else {
                    let mut bits = FixedBitSet::with_capacity(rows);
                    bits.extend(list.map(|row| row as usize));
                    Members::Bits(bits)
                }
            }
        };
        Self { conditions, members }
    }
}

/// Every split of every column, in column order.
pub(super) fn splits(data: &Binned) -> Vec<Split> {
    use Comparison::{Above, AtMost, Missing, Present};
    let of_column = |column: &Column| {
        let pair = |sides: [(Comparison, bool); 2], threshold| {
            let column = column.feature as usize;
            sides.map(|(comparison, or_missing)| Condition {
                column,
                comparison,
                threshold,
                or_missing,
            })
        };
        let mut splits = Vec::new();
        for (bin, &bound) in (1..column.top()).zip(&column.bounds) {
            let sides = pair([(Above, false), (AtMost, column.has_missing)], bound);
            splits.push(Split::new(column, data.rows, sides, |code| code > bin));
            if column.has_missing {
                let sides = pair([(AtMost, false), (Above, true)], bound);
                splits.push(Split::new(column, data.rows, sides, |code| (1..=bin).contains(&code)));
            }
        }
        if column.has_missing {
            let sides = pair([(Missing, false), (Present, false)], 0.0);
            splits.push(Split::new(column, data.rows, sides, |code| code == MISSING));
        }
        splits
    };
    data.columns.par_iter().flat_map_iter(of_column).collect()
}
