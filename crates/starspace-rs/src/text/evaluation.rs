//! How highly a model ranks the true right sides of new lines.

use propstar_core::random::generator;
use propstar_core::vectors::{dot, vectorised};
use propstar_core::{Context, require};
use serde::{Deserialize, Serialize};

use super::corpus::{Corpus, Documents, Pair};
use super::model::{Runs, only};
use super::ranking::{Leaders, identity, in_tiles};
use super::{Candidates, Error, Input, Mode, Result, Skipped};
use crate::Match;

/// The parameters of an evaluation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Test {
    /// Whether the items of a left side are taken out of its candidates.
    pub exclude_left: bool,
    /// How many rivals each [`Outcome`] lists. With 0, it holds no text either.
    pub rivals: usize,
    /// Seeds the choice of each line's pair.
    pub seed: u64,
}

/// The result for one line.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The place of the true right side, from 1. Half of the candidates that tie with it, rounded
    /// up, come before it.
    pub rank: usize,
    /// The similarity of the true right side.
    pub similarity: f32,
    /// The known tokens of the left side.
    pub left: String,
    /// The known tokens of the true right side.
    pub right: String,
    /// The best of the other candidates.
    pub rivals: Vec<Match>,
}

/// The results for a file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// One for each line that gave a pair.
    pub outcomes: Vec<Outcome>,
    /// The other lines, which no figure counts.
    pub skipped: Skipped,
}

impl Evaluation {
    /// The share of the outcomes whose rank is at most `k`.
    pub fn hits(&self, k: usize) -> f64 {
        self.outcomes.iter().filter(|it| it.rank <= k).count() as f64 / self.outcomes.len() as f64
    }

    /// The mean rank.
    pub fn mean_rank(&self) -> f64 {
        self.outcomes.iter().map(|it| it.rank as f64).sum::<f64>() / self.outcomes.len() as f64
    }
}

impl Candidates<'_> {
    /// Draws one pair from each line, as the model's mode does, and ranks its right side among
    /// the candidates. One that has the same tokens as the right side is no rival of it.
    pub fn evaluate(&self, input: &Input, test: &Test, context: &Context) -> Result<Evaluation> {
        let (model, mode) = (self.model, self.model.settings.mode);
        require(mode != Mode::Words, "mode", "must not be 5 (words), which has nothing to rank")?;
        let corpus =
            context.install(|| Corpus::read(input, &model.settings, &model.dictionary, context))?;
        let (mut pairs, mut random) = (Vec::new(), generator(test.seed, 0));
        let skipped = corpus.sift(|line| {
            let has_pair = corpus.has_pair(line, mode);
            pairs.extend(has_pair.then(|| Pair::draw(mode, corpus.line(line), &mut random)));
            has_pair
        });
        if pairs.is_empty() {
            return Err(Error::unusable(input, format!("no line has {}", model.settings.needs())));
        }
        let outcomes = in_tiles(pairs.len(), context, |tile| {
            self.rank(&corpus.documents, &pairs[tile], test)
        })?;
        Ok(Evaluation { outcomes, skipped })
    }

    fn rank(&self, documents: &Documents, pairs: &[Pair], test: &Test) -> Vec<Outcome> {
        let model = self.model;
        let lefts = model.pool(&model.left, documents, pairs.len(), |i| pairs[i].left.clone());
        let rights = model.pool(model.right(), documents, pairs.len(), |i| pairs[i].right.clone());
        let start = |(index, pair): (usize, &Pair)| {
            let own = pair.left.iter().cloned().flatten().map(only).filter(|_| test.exclude_left);
            let sides = own.chain([pair.right.clone()]);
            Tally {
                truth: vectorised!(simd => dot(simd, lefts.row(index), rights.row(index))),
                hidden: sides
                    .flat_map(|side| self.find(identity(documents.entries(&side))))
                    .collect(),
                halves: 0,
                leaders: Leaders::new(test.rivals),
            }
        };
        let mut tallies: Vec<Tally> = pairs.iter().enumerate().map(start).collect();
        self.scan(&lefts, |query, first, scores| tallies[query].add(first, scores));
        let spell = |side: &Runs| {
            let entries = documents.entries(if test.rivals == 0 { &[] } else { side });
            Vec::from_iter(entries.filter_map(|entry| model.dictionary.token(entry.row))).join(" ")
        };
        let outcome = |(tally, pair): (Tally, &Pair)| Outcome {
            rank: 1 + tally.halves.div_ceil(2),
            similarity: tally.truth,
            left: spell(&pair.left),
            right: spell(&pair.right),
            rivals: tally.leaders.finish(),
        };
        tallies.into_iter().zip(pairs).map(outcome).collect()
    }
}

struct Tally {
    truth: f32,
    /// The candidates that are no rivals.
    hidden: Vec<usize>,
    /// Two for each rival that is ahead, and one for each that ties.
    halves: usize,
    leaders: Leaders,
}

impl Tally {
    fn add(&mut self, first: usize, scores: &mut [f32]) {
        for index in self.hidden.iter().filter_map(|index| index.checked_sub(first)) {
            scores.get_mut(index).into_iter().for_each(|score| *score = f32::NEG_INFINITY);
        }
        let halves = |&score: &f32| u32::from(score > self.truth) + u32::from(score >= self.truth);
        self.halves += scores.iter().map(halves).fold(0, u32::wrapping_add) as usize;
        self.leaders.offer(first, scores);
    }
}
