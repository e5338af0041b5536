//! One network in training.

use propstar_core::random::{Generator, generator, mix};
use propstar_core::vectors::{
    Corpus, Line, Matrix, Part, Simd, Table, Vocabulary, add_scaled, scale, softmax, vectorised,
};
use propstar_core::{Context, Error, Result};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::Drm;
use crate::layers::{Layers, Pass};
use crate::optimiser::{SparseUpdate, Step, moments};

/// The first layer starts this close to zero. Its random start is noise that training on few rows
/// never removes, so it is only large enough to tell the units apart.
const INITIAL_LIMIT: f32 = 0.05;

/// What the scores should be.
pub(crate) enum Truth<'a> {
    /// A class for each row, under the cross-entropy of the softmax.
    Classes(&'a [u32]),
    /// A standardised number for each row, under half the squared error.
    Numbers(Vec<f32>),
}

/// The training set, as every run of one fit sees it.
pub(crate) struct Problem<'a> {
    pub parameters: &'a Drm,
    pub rows: usize,
    pub corpus: Corpus,
    pub vocabulary: Vocabulary,
    /// What the corpus's weights were multiplied by.
    pub factor: f32,
    pub truth: Truth<'a>,
    /// The scores that suit a row of which nothing is known.
    pub base: Vec<f32>,
}

/// One thread's share of a batch.
struct Share {
    rows: Vec<usize>,
    random: Generator,
    pass: Pass,
    total: Layers,
    scores: Vec<f32>,
}

pub(crate) struct Trainer<'a> {
    problem: &'a Problem<'a>,
    order: Vec<usize>,
    random: Generator,
    steps: u64,
    table: Table<SparseUpdate>,
    layers: Layers,
    moments: Vec<Matrix>,
    parts: Vec<Part<Share>>,
}

impl<'a> Trainer<'a> {
    /// A new network, to be trained on `rows`.
    pub fn new(problem: &'a Problem<'a>, rows: Vec<usize>) -> Self {
        let parameters = problem.parameters;
        let sizes = [&parameters.hidden[..], &[problem.base.len()]].concat();
        let (items, shards) = (problem.vocabulary.items(), problem.corpus.shards());
        let mut table =
            Table::new(items, sizes[0], shards, |rows| SparseUpdate::new(rows, sizes[0]));
        table.initialise(|row, values| {
            let mut random = generator(mix(parameters.seed, 0), row as u64);
            values.fill_with(|| INITIAL_LIMIT * (2.0 * random.random::<f32>() - 1.0));
        });
        let mut random = generator(parameters.seed, 1);
        let layers = Layers::random(&sizes, &problem.base, &mut random);
        let share = |index| Share {
            rows: Vec::new(),
            random: generator(mix(parameters.seed, 2), index as u64),
            pass: layers.pass(),
            total: Layers::zeros(&sizes),
            scores: Vec::new(),
        };
        let parts = (0..shards).map(|index| table.part(share(index))).collect();
        let moments = layers.matrices().map(|m| moments(m.rows(), m.columns())).collect();
        Self { problem, order: rows, random, steps: 0, table, layers, moments, parts }
    }

    /// The steps taken so far.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Visits every row once.
    pub fn epoch(&mut self, context: &Context) -> Result<()> {
        let Self { problem, table, layers, parts, .. } = self;
        let parameters = problem.parameters;
        let rate = parameters.rate_for(problem.rows);
        self.order.shuffle(&mut self.random);
        // Batches of equal size, so that a last batch of one row cannot take a full step.
        let count = self.order.len().div_ceil(parameters.batch_size);
        for index in 0..count {
            let batch = portion(&self.order, index, count);
            problem.forward(table, parts, batch, |part| {
                vectorised!(simd => problem.differentiate(simd, layers, batch.len(), part));
            });
            self.steps += 1;
            let step = Step::new(parameters, rate, self.steps);
            let (first, others) = parts.split_at_mut(1);
            let total = &mut first[0].state.total;
            for other in others {
                for (total, share) in total.matrices_mut().zip(other.state.total.matrices()) {
                    vectorised!(simd => add_scaled(simd, total.lines_mut(), 1.0, share.lines()));
                }
            }
            let states = layers.matrices_mut().zip(&mut self.moments);
            for ((weights, moments), gradient) in states.zip(total.matrices()) {
                step.apply(weights, moments, gradient);
            }
            table.backward(parts, step);
            context.check()?;
        }
        if layers.matrices().all(Matrix::is_finite) { Ok(()) } else { Err(Error::Diverged) }
    }

    /// The scores of `rows`, end to end.
    pub fn scores(&mut self, rows: &[usize]) -> Vec<f32> {
        let mut scores = Vec::new();
        for batch in rows.chunks(256) {
            self.problem.forward(&mut self.table, &mut self.parts, batch, |part| {
                let Share { pass, scores, .. } = &mut part.state;
                vectorised!(simd => for bag in 0..part.sums.rows() {
                    self.layers.forward(simd, part.sums.row(bag), false, pass);
                    scores.extend_from_slice(pass.scores());
                });
            });
            self.parts.iter_mut().for_each(|part| scores.append(&mut part.state.scores));
        }
        scores
    }

    /// The first layer, for unscaled input, and the others.
    pub fn finish(self) -> Result<(Matrix, Layers)> {
        let first = self.table.extract(0..self.problem.vocabulary.items(), self.problem.factor);
        if first.is_finite() { Ok((first, self.layers)) } else { Err(Error::Diverged) }
    }
}

impl Problem<'_> {
    /// Divides `batch` among the parts, sums their rows, and hands each part to `read`.
    fn forward(
        &self,
        table: &mut Table<SparseUpdate>,
        parts: &mut [Part<Share>],
        batch: &[usize],
        read: impl Fn(&mut Part<Share>) + Sync,
    ) {
        let count = parts.len();
        let deal = |index, bags: &mut _, share: &mut Share| {
            portion(batch, index, count).clone_into(&mut share.rows);
            self.corpus.deal(&share.rows, bags);
        };
        table.forward(parts, deal, read);
    }

    /// Computes a part's share of the gradient of the mean loss over `batch_size` rows.
    #[inline(always)]
    fn differentiate<S: Simd>(
        &self,
        simd: S,
        layers: &Layers,
        batch_size: usize,
        part: &mut Part<Share>,
    ) {
        let Share { rows, random, pass, total, .. } = &mut part.state;
        total.matrices_mut().for_each(|matrix| matrix.lines_mut().fill(Line::default()));
        let dropout = self.parameters.dropout > 0.0;
        for (bag, &row) in rows.iter().enumerate() {
            if dropout {
                pass.draw_masks(self.parameters.dropout, random);
            }
            layers.forward(simd, part.sums.row(bag), dropout, pass);
            // Under both losses, the gradient at the scores is the prediction less the truth.
            let error = pass.start_backward();
            match &self.truth {
                Truth::Classes(classes) => {
                    softmax(simd, error.lines_mut(), self.base.len());
                    error.values_mut(0)[classes[row] as usize] -= 1.0;
                }
                Truth::Numbers(numbers) => error.values_mut(0)[0] -= numbers[row],
            }
            scale(simd, error.lines_mut(), 1.0 / batch_size as f32);
            part.gradients
                .row_mut(bag)
                .copy_from_slice(layers.backward(simd, dropout, pass, total));
        }
    }
}

/// One of `count` nearly equal runs of `rows`.
fn portion(rows: &[usize], index: usize, count: usize) -> &[usize] {
    &rows[index * rows.len() / count..(index + 1) * rows.len() / count]
}
