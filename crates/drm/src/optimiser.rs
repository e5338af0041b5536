//! Moving weights against their gradients.

use propstar_core::vectors::{
    AdamStep, Hand, LANES, Line, Matrix, Simd, Update, add_scaled, prefetch, vectorised, with_width,
};

use crate::{Drm, Optimiser};

/// How many rows ahead of the update their memory is asked for.
const AHEAD: usize = 6;

/// One step of either optimiser.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Adam(AdamStep),
    Sgd(f32),
}

impl Step {
    /// Step number `step`, counted from 1.
    pub fn new(parameters: &Drm, rate: f32, step: u64) -> Self {
        match parameters.optimiser {
            Optimiser::Adam => Self::Adam(AdamStep::new(rate, parameters.epsilon, step)),
            Optimiser::Sgd => Self::Sgd(rate),
        }
    }

    /// Updates a whole matrix.
    pub fn apply(self, weights: &mut Matrix, moments: &mut Matrix, gradient: &Matrix) {
        let (weights, gradient) = (weights.lines_mut(), gradient.lines());
        vectorised!(simd => match self {
            Self::Adam(adam) => adam.apply(simd, weights, moments.lines_mut(), gradient),
            Self::Sgd(rate) => add_scaled(simd, weights, -rate, gradient),
        });
    }
}

/// Room for Adam's two moments of a matrix. Memory that SGD never touches costs nothing.
pub(crate) fn moments(rows: usize, columns: usize) -> Matrix {
    Matrix::zeros(rows, 2 * columns.next_multiple_of(LANES))
}

/// The optimiser of the first layer, which visits only the rows that a batch holds.
#[derive(Debug)]
pub(crate) struct SparseUpdate {
    moments: Matrix,
    /// The rows in this batch, and for every row, 1 + its place among them, or 0.
    touched: Vec<u32>,
    places: Vec<u32>,
    /// The gradient of each touched row. It is all zeros between steps.
    totals: Matrix,
}

impl SparseUpdate {
    pub fn new(rows: usize, columns: usize) -> Self {
        Self {
            moments: moments(rows, columns),
            touched: vec![0; rows + 1],
            places: vec![0; rows],
            totals: Matrix::zeros(rows, columns),
        }
    }

    /// Adds a part's gradients to the totals of the `count` rows so far; returns the new count.
    #[inline(always)]
    fn collect<S: Simd>(
        &mut self,
        simd: S,
        (hand, gradients): (&Hand, &Matrix),
        mut count: usize,
        width: usize,
    ) -> usize {
        let (totals, places, touched) =
            (self.totals.lines_mut(), &mut self.places[..], &mut self.touched[..]);
        // Whether a row is new cannot be predicted, so this loop has no branch on it.
        for entry in hand.entries() {
            let place = &mut places[entry.row as usize];
            touched[count] = entry.row;
            let is_new = *place == 0;
            count += usize::from(is_new);
            *place = std::hint::select_unpredictable(is_new, count as u32, *place);
        }
        for (bag, gradient) in gradients.lines().chunks_exact(width).enumerate() {
            for entry in hand.bag(bag) {
                let place = places[entry.row as usize] as usize - 1;
                add_scaled(simd, &mut totals[place * width..][..width], entry.weight, gradient);
            }
        }
        count
    }

    #[inline(always)]
    fn descend<S: Simd>(
        &mut self,
        simd: S,
        adam: AdamStep,
        weights: &mut [Line],
        count: usize,
        width: usize,
    ) {
        let (touched, moments) = (&self.touched[..count], self.moments.lines_mut());
        let totals = self.totals.lines_mut().chunks_exact_mut(width);
        for (place, (&row, total)) in touched.iter().zip(totals).enumerate() {
            if let Some(&ahead) = touched.get(place + AHEAD) {
                prefetch(simd, moments, ahead as usize * 2 * width, 2 * width);
                prefetch(simd, weights, ahead as usize * width, width);
            }
            let row = row as usize;
            let moments = &mut moments[row * 2 * width..][..2 * width];
            adam.apply(simd, &mut weights[row * width..][..width], moments, total);
            total.fill(Line::default());
            self.places[row] = 0;
        }
    }
}

impl Update for SparseUpdate {
    type Step = Step;

    fn apply<'a>(
        &mut self,
        step: Step,
        weights: &mut Matrix,
        gradients: impl Iterator<Item = (&'a Hand, &'a Matrix)>,
    ) {
        let (width, weights) = (weights.width(), weights.lines_mut());
        vectorised!(simd => with_width(width, #[inline(always)] |width| match step {
            Step::Adam(adam) => {
                let mut count = 0;
                for part in gradients {
                    count = self.collect(simd, part, count, width);
                }
                self.descend(simd, adam, weights, count, width);
            }
            Step::Sgd(rate) => {
                for (hand, gradients) in gradients {
                    for (bag, gradient) in gradients.lines().chunks_exact(width).enumerate() {
                        for entry in hand.bag(bag) {
                            let row = &mut weights[entry.row as usize * width..][..width];
                            add_scaled(simd, row, -rate * entry.weight, gradient);
                        }
                    }
                }
            }
        }));
    }
}
