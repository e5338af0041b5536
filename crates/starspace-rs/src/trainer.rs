//! The training loop.
//!
//! A step takes a block of examples, computes all their gradients from the same embeddings, and
//! then applies them in order. The size of a block depends on the data and never on the threads.

use propstar_core::random::{generator, mix};
use propstar_core::vectors::{Part, Table, vectorised, with_width};
use propstar_core::{Result, Stage};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use crate::StarSpace;
use crate::examples::Examples;
use crate::loss::Slopes;
use crate::optimiser::Optimiser;
use crate::pairs::Pairs;
use crate::pooling::Pooling;

/// An epoch has at least this many steps, so that gradients are never much out of date.
const LEAST_STEPS: usize = 384;
const MAX_BLOCK: usize = 512;
/// The examples in one part of a block.
const PART: usize = 64;

// The uses of the seed.
const START: u64 = 0;
const ORDER: u64 = 1;
const DRAW: u64 = 2;

/// The examples in one step.
pub(crate) fn block_size(examples: usize) -> usize {
    1 << (examples / LEAST_STEPS).clamp(1, MAX_BLOCK).ilog2()
}

/// Trains a table on `source`, and advances `stage` by one for each example visited.
pub(crate) fn train(
    parameters: &StarSpace,
    source: &impl Examples,
    epochs: usize,
    stage: &Stage<'_>,
) -> Result<Table<Optimiser>> {
    let mut trainer = Trainer::new(parameters, source, epochs);
    for epoch in 0..epochs {
        trainer.run(epoch, stage)?;
    }
    Ok(trainer.into_table())
}

type Share = Part<(Pairs, Slopes)>;

/// A table between epochs.
pub(crate) struct Trainer<'a, E> {
    pub table: Table<Optimiser>,
    parameters: &'a StarSpace,
    source: &'a E,
    epochs: usize,
    parts: Vec<Share>,
    order: Vec<usize>,
}

impl<'a, E: Examples> Trainer<'a, E> {
    pub fn new(parameters: &'a StarSpace, source: &'a E, epochs: usize) -> Self {
        let shape = source.shape();
        let optimiser = |rows| Optimiser::new(parameters, rows);
        let mut table = Table::new(shape.rows, parameters.dimension, shape.shards, optimiser);
        table.initialise(|row, values| {
            if let Some(right) = row.checked_sub(shape.first_right_row) {
                let mut random = generator(mix(parameters.seed, START), right as u64);
                values.fill_with(|| {
                    parameters.initial_deviation * random.sample::<f32, _>(StandardNormal)
                });
            }
        });
        let parts = parts(&table, source, block_size(shape.examples));
        Self { table, parameters, source, epochs, parts, order: (0..shape.examples).collect() }
    }

    /// Runs one epoch, counted from 0, and returns its mean loss.
    pub fn run(&mut self, epoch: usize, stage: &Stage<'_>) -> Result<f64> {
        let Self { table, parameters, source, parts, order, .. } = self;
        let (mut visited, total) = (epoch * order.len(), self.epochs * order.len());
        order.shuffle(&mut generator(mix(parameters.seed, ORDER), epoch as u64));
        for round in order.chunks(MAX_BLOCK) {
            for examples in round.chunks(block_size(order.len())) {
                let parts = forward(parameters, *source, table, parts, examples, visited);
                let left = 1.0 - visited as f64 / total as f64;
                let rate = parameters.learning_rate * left as f32;
                table.backward_with(parts, |optimiser, weights, hand, part| {
                    optimiser.apply(rate, weights, (hand, &part.gradients, &part.state.1.squares));
                });
                visited += examples.len();
            }
            stage.advance(round.len() as u64)?;
        }
        Ok(take_loss(parts))
    }

    pub fn into_table(self) -> Table<Optimiser> {
        self.table
    }

    /// The mean loss on other examples. Every call draws the same pairs and negatives.
    pub fn loss_on(&mut self, source: &E) -> f64 {
        let mut parts = parts(&self.table, source, MAX_BLOCK);
        let all: Vec<usize> = (0..source.shape().examples).collect();
        for examples in all.chunks(MAX_BLOCK) {
            forward(self.parameters, source, &mut self.table, &mut parts, examples, examples[0]);
        }
        take_loss(&mut parts)
    }
}

fn parts(table: &Table<Optimiser>, source: &impl Examples, block: usize) -> Vec<Share> {
    let shape = source.shape();
    let part = |_| table.part((Pairs::new(shape.sides), Slopes::new(shape.damped)));
    (0..block.div_ceil(PART)).map(part).collect()
}

/// Computes the gradients of one block, and returns the parts that hold them.
fn forward<'a>(
    parameters: &StarSpace,
    source: &impl Examples,
    table: &mut Table<Optimiser>,
    parts: &'a mut [Share],
    examples: &[usize],
    visited: usize,
) -> &'a [Share] {
    let parts = &mut parts[..examples.len().div_ceil(PART)];
    table.forward(
        parts,
        |index, bags, (pairs, _)| {
            let examples = examples.chunks(PART).nth(index).unwrap_or_default();
            let mut random = generator(mix(parameters.seed, DRAW), (visited + index * PART) as u64);
            pairs.draw(parameters, source, examples, &mut random, bags);
        },
        |part| differentiate(parameters, part),
    );
    parts
}

fn take_loss(parts: &mut [Share]) -> f64 {
    let totals = parts.iter_mut().map(|part| std::mem::take(&mut part.state.1.totals));
    let (loss, weight) = totals.fold((0.0, 0.0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
    loss / weight.max(f64::MIN_POSITIVE)
}

fn differentiate(parameters: &StarSpace, part: &mut Share) {
    let Part { bags, sums, gradients, state: (pairs, slopes) } = part;
    vectorised!(simd => {
        Pooling::in_training(parameters).apply(simd, bags, sums);
        with_width(sums.width(), #[inline(always)] |width| {
            slopes.differentiate(simd, parameters, pairs, sums, gradients, width)
        })
    });
}
