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
    let shape = source.shape();
    let block = block_size(shape.examples);
    let optimiser = |rows| Optimiser::new(parameters, rows);
    let mut table = Table::new(shape.rows, parameters.dimension, shape.shards, optimiser);
    let [start_seed, order_seed, draw_seed] = [0, 1, 2].map(|use_| mix(parameters.seed, use_));
    table.initialise(|row, values| {
        if let Some(right) = row.checked_sub(shape.first_right_row) {
            let mut random = generator(start_seed, right as u64);
            values.fill_with(|| {
                parameters.initial_deviation * random.sample::<f32, _>(StandardNormal)
            });
        }
    });
    let part = |_| table.part((Pairs::new(shape.sides), Slopes::default()));
    let mut parts: Vec<_> = (0..block.div_ceil(PART)).map(part).collect();

    let mut order: Vec<usize> = (0..shape.examples).collect();
    let (mut visited, total) = (0, epochs * shape.examples);
    for epoch in 0..epochs {
        order.shuffle(&mut generator(order_seed, epoch as u64));
        for round in order.chunks(MAX_BLOCK) {
            for examples in round.chunks(block) {
                let parts = &mut parts[..examples.len().div_ceil(PART)];
                table.forward(
                    parts,
                    |index, bags, (pairs, _)| {
                        let examples = examples.chunks(PART).nth(index).unwrap_or_default();
                        let mut random = generator(draw_seed, (visited + index * PART) as u64);
                        pairs.draw(parameters, source, examples, &mut random, bags);
                    },
                    |part| differentiate(parameters, part),
                );
                let left = 1.0 - visited as f64 / total as f64;
                table.backward(parts, parameters.learning_rate * left as f32);
                visited += examples.len();
            }
            stage.advance(round.len() as u64)?;
        }
    }
    Ok(table)
}

fn differentiate(parameters: &StarSpace, part: &mut Part<(Pairs, Slopes)>) {
    let Part { bags, sums, gradients, state: (pairs, slopes) } = part;
    vectorised!(simd => {
        Pooling::in_training(parameters).apply(simd, bags, sums);
        with_width(sums.width(), #[inline(always)] |width| {
            slopes.differentiate(simd, parameters, pairs, sums, gradients, width)
        })
    });
}
