//! Predictions of rows that their model did not see, beside the truth.

use std::cmp::Reverse;
use std::sync::Arc;

use propstar_core::{Outcome, Predictions, Targets};

use crate::Explanation;
use crate::explain::Short;

/// An explained prediction, and why it was chosen.
pub(super) struct Example {
    pub title: &'static str,
    pub truth: String,
    pub explanation: Explanation,
}

/// One of the two lists is empty.
#[derive(Default)]
pub(super) struct HeldOut {
    pub classes: Arc<[String]>,
    pub guesses: Vec<Guess>,
    /// (predicted, true).
    pub numbers: Vec<(f64, f64)>,
}

pub(super) struct Guess {
    pub truth: usize,
    pub best: usize,
    pub probabilities: Vec<f64>,
}

/// The classes that occur, commonest first.
pub(super) fn by_frequency(classes: usize, ids: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut counts = vec![0usize; classes];
    ids.for_each(|id| counts[id] += 1);
    let mut order: Vec<usize> = (0..classes).filter(|&class| counts[class] > 0).collect();
    order.sort_by_key(|&class| Reverse(counts[class]));
    order
}

impl HeldOut {
    pub fn extend(&mut self, predictions: &Predictions, truth: &Targets) {
        match (predictions, truth.outcome()) {
            (Predictions::Classes(predicted), Outcome::Classes(classes)) => {
                self.classes = classes.names().clone();
                // A fold's model lacks the classes that its training rows lack.
                let place = |name| self.classes.iter().position(|class| class == name);
                let places: Vec<usize> = predicted.classes().iter().filter_map(place).collect();
                for (row, &truth) in classes.ids().iter().enumerate() {
                    let mut probabilities = vec![0.0; self.classes.len()];
                    for (&place, &p) in places.iter().zip(predicted.values().row(row)) {
                        probabilities[place] = p;
                    }
                    let best = places[predicted.best(row)];
                    self.guesses.push(Guess { truth: truth as usize, best, probabilities });
                }
            }
            (_, Outcome::Numbers(truth)) => {
                self.numbers.extend(predictions.outputs().iter().copied().zip(truth.clone()));
            }
            _ => {}
        }
    }

    pub fn commonest(&self) -> Vec<usize> {
        by_frequency(self.classes.len(), self.guesses.iter().map(|guess| guess.truth))
    }

    pub fn truth(&self, row: usize) -> String {
        match self.guesses.get(row) {
            Some(guess) => self.classes[guess.truth].clone(),
            None => Short(self.numbers[row].1).to_string(),
        }
    }

    /// A few rows that show the model at its best and at its worst.
    pub fn telling_rows(&self) -> Vec<(&'static str, usize)> {
        fn most<T>(rows: &[T], size: impl Fn(&T) -> Option<f64>) -> Option<usize> {
            let sizes = rows.iter().enumerate().filter_map(|(row, item)| Some((row, size(item)?)));
            sizes.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(row, _)| row)
        }
        let (guesses, numbers) = (&self.guesses, &self.numbers);
        let sure = |guess: &Guess| guess.probabilities[guess.best];
        let right = |guess: &Guess| (guess.best == guess.truth).then(|| sure(guess));
        let first = most(guesses, right);
        let other = |guess: &Guess| first.is_some_and(|first| guesses[first].best != guess.best);
        let mut errors: Vec<f64> = numbers.iter().map(|(a, b)| (a - b).abs()).collect();
        errors.sort_unstable_by(f64::total_cmp);
        let typical = |(a, b): &(f64, f64)| Some(-((a - b).abs() - errors[errors.len() / 2]).abs());
        let candidates = [
            ("The surest right answer", first),
            ("The surest of another class", most(guesses, |g| right(g).filter(|_| other(g)))),
            ("The surest mistake", most(guesses, |g| (g.best != g.truth).then(|| sure(g)))),
            ("The closest call", most(guesses, |guess| Some(-sure(guess)))),
            ("The largest error", most(numbers, |(a, b)| Some((a - b).abs()))),
            ("The highest prediction", most(numbers, |pair| Some(pair.0))),
            ("The lowest prediction", most(numbers, |pair| Some(-pair.0))),
            ("A typical error", most(numbers, typical)),
        ];
        let mut chosen: Vec<(&str, usize)> = Vec::new();
        for (title, row) in candidates {
            let new = row.filter(|row| chosen.iter().all(|known| known.1 != *row));
            chosen.extend(new.map(|row| (title, row)));
        }
        chosen
    }
}
