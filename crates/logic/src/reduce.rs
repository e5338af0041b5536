//! The supervised filter: REDUCE for features, which is RelF's test for blocks.

use std::sync::Arc;

use propstar_core::{Context, Outcome, Result, Targets};
use propstar_features::Bins;

use crate::bits::{self, Bits};

/// The classes that a regression is cut into.
const QUANTILES: usize = 4;

/// Each instance's class.
pub(crate) fn classes(targets: &Targets) -> Vec<u32> {
    match targets.outcome() {
        Outcome::Classes(classes) => classes.ids().to_vec(),
        Outcome::Numbers(numbers) => {
            let mut sorted = numbers.clone();
            sorted.sort_unstable_by(f64::total_cmp);
            let bins = Bins::quantiles(&sorted, QUANTILES);
            numbers.iter().map(|&x| bins.bin(x) as u32).collect()
        }
    }
}

/// The sets of rows that no earlier one beats as evidence for one class.
pub(crate) struct Frontier {
    positives: Bits,
    negatives: usize,
    /// Each set's positives and negatives.
    counts: Vec<(usize, usize)>,
    sets: Vec<Arc<Bits>>,
}

impl Frontier {
    /// An empty frontier for each class that occurs among these rows.
    pub fn of_each_class(classes: &[u32]) -> impl Iterator<Item = Self> {
        let mut present = classes.to_vec();
        present.sort_unstable();
        present.dedup();
        present.into_iter().map(|class| {
            let positives = bits::pack(classes, |other| other == class);
            let negatives = classes.len() - bits::count(&positives);
            Self { positives, negatives, counts: Vec::new(), sets: Vec::new() }
        })
    }

    /// The positives and the negatives in a set.
    fn split(&self, set: &[u64]) -> (usize, usize) {
        let both = set.iter().zip(&self.positives).map(|(a, b)| (a & b).count_ones() as usize);
        let positives = both.sum();
        (positives, bits::count(set) - positives)
    }

    /// Adds `set`, unless it separates no pair, or a set already here has all of its positives
    /// and none but its negatives. It adds its cost to `work`.
    pub fn admit(&mut self, set: &Arc<Bits>, work: &mut usize) -> bool {
        let (positives, negatives) = self.split(set);
        *work += 4 * set.len();
        if positives == 0 || negatives == self.negatives {
            return false;
        }
        for (i, (counts, rival)) in self.counts.iter().zip(&self.sets).enumerate() {
            if counts.0 >= positives && counts.1 <= negatives {
                let mut words = set.iter().zip(rival.iter()).zip(&self.positives);
                let is_better = |((own, rival), positive): ((&u64, &u64), &u64)| {
                    (own ^ rival) & !(own ^ positive) != 0
                };
                match words.position(is_better) {
                    Some(word) => *work += word + 1,
                    None => {
                        *work += i / 2 + set.len();
                        return false;
                    }
                }
            }
        }
        *work += self.sets.len() / 2;
        self.counts.push((positives, negatives));
        self.sets.push(set.clone());
        true
    }
}

/// Which features REDUCE keeps, as the union of one run for each class against the rest, and
/// whether it finished within `budget`. What it has no time to test, it keeps.
pub(crate) fn reduce(
    columns: &[Arc<Bits>],
    classes: &[u32],
    budget: usize,
    context: &Context,
) -> Result<(Vec<bool>, bool)> {
    let (mut kept, mut work) = (vec![false; columns.len()], 0);
    for mut frontier in Frontier::of_each_class(classes) {
        // A feature comes after all that beat it, and after shorter ones that tie with it.
        let mut order: Vec<usize> = (0..columns.len()).collect();
        order.sort_by_cached_key(|&column| {
            let (positives, negatives) = frontier.split(&columns[column]);
            negatives as i64 - positives as i64
        });
        for column in order {
            context.check()?;
            if work > budget {
                return Ok((vec![true; columns.len()], false));
            }
            kept[column] |= frontier.admit(&columns[column], &mut work);
        }
    }
    Ok((kept, true))
}
