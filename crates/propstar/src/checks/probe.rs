//! Whether one column alone predicts held-out targets almost perfectly.
//!
//! A column is compared with the best constant, not with perfection, so that a rare class cannot
//! make an innocent column look good: it must remove nearly all of the constant's errors.

use foldhash::HashMap;
use propstar_core::{Folds, Outcome, Rows, Split, Targets};

/// The share of the constant's error that a giveaway may still make.
const TOLERANCE: f64 = 0.05;
/// A threshold is placed a little wrongly in some folds. This many errors are forgiven for each
/// boundary between classes, up to [`MAX_TOLERANCE`] in all.
const BOUNDARY_ERRORS: f64 = 1.5;
const MAX_TOLERANCE: f64 = 0.2;
/// If the constant makes fewer mistakes than this, avoiding them all could be luck.
const MIN_MISTAKES: f64 = 5.0;
/// A value that points to a class tells nothing if it is wrong more often than this.
const MAX_DOUBT: f64 = 0.3;
const FOLDS: usize = 10;

/// A sample of the instances, in folds.
pub(super) struct Probe {
    rows: Vec<usize>,
    /// Class ids, or numbers.
    targets: Vec<f64>,
    classes: bool,
    /// For each fold: whether each row is trained on, the test rows, and the best constant.
    folds: Vec<(Vec<bool>, Vec<usize>, f64)>,
    /// The most error that still counts as almost perfect; negative if nothing can.
    allowed: f64,
}

impl Probe {
    /// A probe of about `size` instances. Rare classes keep their rows.
    pub fn new(all: &Targets, size: usize) -> Self {
        let rows = all.sample(size, 0);
        let sample = all.select_rows(&rows).without_absent_classes();
        let (targets, boundaries) = match sample.outcome() {
            Outcome::Classes(classes) => {
                (classes.ids().iter().map(|&id| id.into()).collect(), classes.names().len() - 1)
            }
            Outcome::Numbers(numbers) => (numbers.clone(), 0),
        };
        let mut probe = Self {
            rows,
            targets,
            classes: sample.classes().is_some(),
            folds: Vec::new(),
            allowed: 0.0,
        };
        let mut constant_error = 0.0;
        for Split { train, test } in Folds::inner(&sample, FOLDS, 0) {
            let constant = probe
                .consensus(&mut train.iter().map(|&row| probe.targets[row]).collect::<Vec<_>>());
            constant_error += test.iter().map(|&row| probe.error(constant, row)).sum::<f64>();
            let mut trained = vec![false; sample.len()];
            train.into_iter().for_each(|row| trained[row] = true);
            probe.folds.push((trained, test, constant));
        }
        let forgiven = TOLERANCE * constant_error + BOUNDARY_ERRORS * boundaries as f64;
        let telling =
            if probe.classes { constant_error >= MIN_MISTAKES } else { constant_error > 0.0 };
        probe.allowed = if telling { forgiven.min(MAX_TOLERANCE * constant_error) } else { -1.0 };
        probe
    }

    /// The positions of the sampled instances.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    fn error(&self, guess: f64, row: usize) -> f64 {
        if self.classes {
            f64::from(guess != self.targets[row])
        } else {
            (guess - self.targets[row]).abs()
        }
    }

    /// The commonest class, or the median number, of some targets.
    fn consensus(&self, votes: &mut [f64]) -> f64 {
        if !self.classes {
            return *votes.select_nth_unstable_by(votes.len() / 2, f64::total_cmp).1;
        }
        votes.sort_unstable_by(f64::total_cmp);
        votes.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0.0, |run| run[0])
    }

    /// Adds up `error_of(fold)` over the folds, and gives up as soon as it is too much.
    fn almost_perfect(&self, error_of: impl FnMut(&(Vec<bool>, Vec<usize>, f64)) -> f64) -> bool {
        let within =
            |total: f64, error: f64| Some(total + error).filter(|&total| total <= self.allowed);
        self.allowed >= 0.0 && self.folds.iter().map(error_of).try_fold(0.0, within).is_some()
    }

    /// Whether the target follows from `values`, a list of (row, value) in row order in which a
    /// row may have several. Each value stands for the consensus of its training rows. A row goes
    /// by its most telling value: the one with the least error in training, for its support.
    /// Having no telling value tells too, and stands for the consensus of such rows.
    pub fn values_tell(&self, values: &[(u32, u64)]) -> bool {
        let mut by_value = values.to_vec();
        by_value.sort_unstable_by_key(|&(_, value)| value);
        let mut votes = Vec::new();
        self.almost_perfect(|(trained, test, constant)| {
            let mut meaning = HashMap::default();
            for run in by_value.chunk_by(|a, b| a.1 == b.1) {
                let rows = || run.iter().map(|&(row, _)| row as usize).filter(|&row| trained[row]);
                votes.clear();
                votes.extend(rows().map(|row| self.targets[row]));
                if !votes.is_empty() {
                    let guess = self.consensus(&mut votes);
                    let doubt = (rows().map(|row| self.error(guess, row)).sum::<f64>() + 0.5)
                        / (votes.len() + 1) as f64;
                    meaning.insert(run[0].1, (doubt, guess));
                }
            }
            let mut guesses = vec![None; self.targets.len()];
            for own in values.chunk_by(|a, b| a.0 == b.0) {
                let known = own.iter().filter_map(|value| meaning.get(&value.1));
                let best = known.min_by(|a, b| a.0.total_cmp(&b.0));
                guesses[own[0].0 as usize] =
                    best.filter(|best| !self.classes || best.0 < MAX_DOUBT).map(|best| best.1);
            }
            let silent = (0..guesses.len()).filter(|&row| trained[row] && guesses[row].is_none());
            votes.clear();
            votes.extend(silent.map(|row| self.targets[row]));
            let otherwise = if votes.is_empty() { *constant } else { self.consensus(&mut votes) };
            test.iter().map(|&row| self.error(guesses[row].unwrap_or(otherwise), row)).sum()
        })
    }

    /// Whether the target follows from one number per row, by the training rows on either side
    /// of it. NaN sorts as a value of its own.
    pub fn order_tells(&self, numbers: &[f64]) -> bool {
        let number = |row: usize| numbers[row].min(f64::INFINITY);
        let mut order: Vec<usize> = (0..numbers.len()).collect();
        order.sort_by(|&a, &b| number(a).total_cmp(&number(b)));
        let mut votes = Vec::new();
        self.almost_perfect(|(trained, test, _)| {
            let known: Vec<usize> = order.iter().copied().filter(|&row| trained[row]).collect();
            let point = |run: &[usize]| {
                votes.clear();
                votes.extend(run.iter().map(|&row| self.targets[row]));
                (number(run[0]), self.consensus(&mut votes))
            };
            let points: Vec<(f64, f64)> =
                known.chunk_by(|&a, &b| number(a) == number(b)).map(point).collect();
            let error = |&row: &usize| {
                let x = number(row);
                let after = points.partition_point(|point| point.0 < x);
                let high = points[after.min(points.len() - 1)];
                let low = if high.0 == x { high } else { points[after.saturating_sub(1)] };
                match self.line(&points, after, x) {
                    Some(guess) => self.error(guess, row),
                    None => f64::midpoint(self.error(low.1, row), self.error(high.1, row)),
                }
            };
            test.iter().map(error).sum()
        })
    }

    /// For a regression: the value at `x` of the line through its two neighbours, or through the
    /// two ends when `x` is beyond them, as it is when the column grows with time.
    fn line(&self, points: &[(f64, f64)], after: usize, x: f64) -> Option<f64> {
        let inside = (1..points.len()).contains(&after);
        let (low, high) =
            if inside { (points[after - 1], points[after]) } else { (points[0], *points.last()?) };
        Some(low.1 + (high.1 - low.1) * (x - low.0) / (high.0 - low.0))
            .filter(|guess| !self.classes && guess.is_finite())
    }
}
