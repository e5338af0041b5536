//! An embedding table that trains on several threads and gives the same bytes on any number.
//!
//! The rows are divided among shards, and a block of examples among parts. Both divisions depend
//! on the data alone. A shard sums and updates only its own rows, so they stay in one core's
//! cache, and partial sums are always added in shard order.

use rayon::prelude::*;

use super::kernels::gather;
use super::{Bags, Hand, Matrix, add_scaled, vectorised};

/// How gradients change the rows of one shard. It holds the optimiser's state for those rows.
pub trait Update: Send + Sync {
    /// What changes from step to step, such as the learning rate.
    type Step: Copy + Sync;

    /// Applies one step. Each hand comes with one row of gradient for each of its bags.
    fn apply<'a>(
        &mut self,
        step: Self::Step,
        weights: &mut Matrix,
        gradients: impl Iterator<Item = (&'a Hand, &'a Matrix)>,
    );
}

/// One thread's share of a step, with the learner's own `state`.
#[derive(Debug)]
#[repr(align(64))]
pub struct Part<T> {
    /// The bags to embed.
    pub bags: Bags,
    /// The weighted sum of each bag's rows.
    pub sums: Matrix,
    /// The gradient of the loss at each sum. It is zero until the learner fills it.
    pub gradients: Matrix,
    /// Whatever else the learner keeps.
    pub state: T,
}

#[derive(Debug)]
#[repr(align(64))]
struct Shard<U> {
    weights: Matrix,
    update: U,
    /// This shard's share of the sums of each part.
    sums: Vec<Matrix>,
}

/// An embedding table in training.
#[derive(Debug)]
pub struct Table<U> {
    rows: usize,
    shards: Vec<Shard<U>>,
}

impl<U: Send + Sync> Table<U> {
    /// A table of zeros in `shards` shards, rounded up to a power of two. `update` makes the
    /// optimiser of a shard from its number of rows.
    pub fn new(rows: usize, columns: usize, shards: usize, update: impl Fn(usize) -> U) -> Self {
        let count = shards.next_power_of_two();
        let shard = |_| Shard {
            weights: Matrix::zeros(rows.div_ceil(count), columns),
            update: update(rows.div_ceil(count)),
            sums: Vec::new(),
        };
        Self { rows, shards: (0..count).map(shard).collect() }
    }

    /// Calls `fill(row, numbers)` for every row.
    pub fn initialise(&mut self, fill: impl Fn(usize, &mut [f32]) + Sync) {
        let (rows, count) = (self.rows, self.shards.len());
        each(&mut self.shards, |index, shard| {
            for row in (index..rows).step_by(count) {
                fill(row, shard.weights.values_mut(row / count));
            }
        });
    }

    /// An empty part for this table.
    pub fn part<T>(&self, state: T) -> Part<T> {
        let (sums, gradients) = Default::default();
        Part { bags: Bags::new(self.shards.len()), sums, gradients, state }
    }

    /// Has `deal` fill the bags of each part, then sums them and hands the part to `read`.
    pub fn forward<T: Send + Sync>(
        &mut self,
        parts: &mut [Part<T>],
        deal: impl Fn(usize, &mut Bags, &mut T) + Sync,
        read: impl Fn(&mut Part<T>) + Sync,
    ) {
        each(parts, |index, part| {
            part.bags.clear();
            deal(index, &mut part.bags, &mut part.state);
        });
        each(&mut self.shards, |index, Shard { weights, sums, .. }| {
            sums.resize_with(sums.len().max(parts.len()), Matrix::default);
            for (part, sums) in parts.iter().zip(sums) {
                sums.reshape(part.bags.count(), weights.columns());
                sum_bags(weights, &part.bags.hands[index], sums);
            }
        });
        each(parts, |index, part| {
            let first = &self.shards[0].sums[index];
            part.sums.reshape(first.rows(), first.columns());
            part.sums.lines_mut().copy_from_slice(first.lines());
            for shard in &self.shards[1..] {
                let (sums, share) = (part.sums.lines_mut(), shard.sums[index].lines());
                vectorised!(simd => add_scaled(simd, sums, 1.0, share));
            }
            part.gradients.reshape(first.rows(), first.columns());
            part.gradients.lines_mut().as_flattened_mut().fill(0.0);
            read(part);
        });
    }

    /// Updates the rows from the gradients of the parts.
    pub fn backward<T: Sync>(&mut self, parts: &[Part<T>], step: U::Step)
    where
        U: Update,
    {
        each(&mut self.shards, |index, shard| {
            let gradients = parts.iter().map(|part| (&part.bags.hands[index], &part.gradients));
            shard.update.apply(step, &mut shard.weights, gradients);
        });
    }

    /// The same for an optimiser that also reads the parts' state: each shard calls
    /// `apply(optimiser, weights, hand, part)` for each part in order.
    pub fn backward_with<T: Sync>(
        &mut self,
        parts: &[Part<T>],
        apply: impl Fn(&mut U, &mut Matrix, &Hand, &Part<T>) + Sync,
    ) {
        each(&mut self.shards, |index, Shard { weights, update, .. }| {
            parts.iter().for_each(|part| apply(update, weights, &part.bags.hands[index], part));
        });
    }

    /// A copy of some rows, times `factor`.
    pub fn extract(&self, rows: std::ops::Range<usize>, factor: f32) -> Matrix {
        let count = self.shards.len();
        let mut matrix = Matrix::zeros(rows.len(), self.shards[0].weights.columns());
        let width = matrix.width();
        let targets = matrix.lines_mut().par_chunks_mut(width).zip(rows).with_min_len(1 << 14);
        targets.for_each(|(target, row)| {
            let source = self.shards[row % count].weights.row(row / count);
            for (target, source) in target.iter_mut().zip(source) {
                *target = source.map(|value| value * factor);
            }
        });
        matrix
    }
}

/// Visits the items in parallel. Plain halving keeps an item on the same thread from call to call.
fn each<T: Send>(items: &mut [T], visit: impl Fn(usize, &mut T) + Sync) {
    fn halve<T: Send>(first: usize, items: &mut [T], visit: &(impl Fn(usize, &mut T) + Sync)) {
        match items {
            [] => {}
            [only] => visit(first, only),
            _ => {
                let middle = items.len() / 2;
                let (low, high) = items.split_at_mut(middle);
                rayon::join(|| halve(first, low, visit), || halve(first + middle, high, visit));
            }
        }
    }
    halve(0, items, &visit);
}

/// Sets each row of `sums` to the weighted sum of one bag's rows of `weights`.
pub(super) fn sum_bags(weights: &Matrix, hand: &Hand, sums: &mut Matrix) {
    let (table, entries, sums) = (weights.lines(), hand.entries(), sums.lines_mut());
    vectorised!(simd => for (bag, sum) in sums.chunks_exact_mut(weights.width()).enumerate() {
        let range = hand.range(bag);
        gather(simd, sum, table, &entries[range.start..], range.len());
    });
}
