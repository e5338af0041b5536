//! Minimises `Σ loss + λ |w|² / 2` over some rows by Newton steps, each found by conjugate
//! gradients. For the squared loss one step is the answer.

use propstar_core::{Context, Result};

use super::design::Design;
use super::factor::{axpy, dot};
use super::goal::Goal;
use crate::loss::{log_loss, prior_logits, to_probabilities};

/// A slight pull of logistic intercepts toward the prior, which keeps that of a class with no rows
/// finite.
const INTERCEPT_PENALTY: f64 = 1e-3;
const MAX_STEPS: usize = 100;
const MAX_DIRECTIONS: usize = 2000;

#[derive(Clone, Copy)]
pub(super) struct Precision {
    /// The share of the gradient that may be left after the squared loss's one step.
    residual: f64,
    /// The logistic loss stops when a step lowers the objective by less than this share.
    progress: f64,
}

impl Precision {
    /// Enough to compare penalties.
    pub const ROUGH: Self = Self { residual: 0.03, progress: 0.03 };
    /// Enough to classify, starting from the models of the inner folds.
    pub const FAIR: Self = Self { residual: 5e-3, progress: 1e-3 };
    pub const FINE: Self = Self { residual: 1e-4, progress: 1e-5 };
}

pub(super) struct Solver<'a> {
    design: &'a Design<'a>,
    goal: &'a Goal<'a>,
    rows: &'a [usize],
    /// The intercepts of a model with no weights.
    prior: Vec<f64>,
    pub coefficients: Vec<f64>,
}

impl<'a> Solver<'a> {
    pub fn new(design: &'a Design, goal: &'a Goal, rows: &'a [usize]) -> Self {
        let prior = match goal.logistic() {
            Some(classes) => {
                prior_logits(rows.iter().map(|&row| classes.ids()[row]), classes.names().len())
            }
            None => {
                let mean = |k| {
                    rows.iter().map(|&row| goal.target(row, k)).sum::<f64>() / rows.len() as f64
                };
                (0..goal.width).map(mean).collect()
            }
        };
        let mut coefficients = vec![0.0; design.shape().1 * goal.width];
        coefficients.extend(&prior);
        Self { design, goal, rows, prior, coefficients }
    }

    /// Moves from the present coefficients to the best ones for `penalty`.
    pub fn solve(&mut self, penalty: f64, precision: Precision, context: &Context) -> Result<()> {
        let width = self.goal.width;
        let mut scores = self.design.scores(self.rows, width, &self.coefficients);
        for _ in 0..MAX_STEPS {
            let fitted = self.fitted(&scores);
            let gradient = self.gradient(&fitted, penalty);
            if self.goal.logistic().is_none() {
                let step = self.newton_step(gradient, &[], penalty, precision.residual, context)?;
                axpy(1.0, &step, &mut self.coefficients);
                break;
            }
            let step = self.newton_step(gradient, &fitted, penalty, 0.2, context)?;
            let change = self.design.scores(self.rows, width, &step);
            let before = self.objective(&self.coefficients, &scores, penalty);
            let moved = |from: &[f64], by: &[f64], size: f64| -> Vec<f64> {
                from.iter().zip(by).map(|(from, by)| from + size * by).collect()
            };
            let attempt = |halvings: i32| {
                let size = 0.5f64.powi(halvings);
                let (c, s) =
                    (moved(&self.coefficients, &step, size), moved(&scores, &change, size));
                let after = self.objective(&c, &s, penalty);
                (after < before).then_some((c, s, after, halvings))
            };
            let Some((c, s, after, halvings)) = (0..20).find_map(attempt) else { break };
            (self.coefficients, scores) = (c, s);
            if halvings == 0 && before - after < precision.progress * after {
                break;
            }
        }
        Ok(())
    }

    /// The scores, or for the logistic loss their probabilities.
    fn fitted(&self, scores: &[f64]) -> Vec<f64> {
        let mut fitted = scores.to_vec();
        if self.goal.logistic().is_some() {
            fitted.chunks_mut(self.goal.width).for_each(to_probabilities);
        }
        fitted
    }

    fn intercept_penalty(&self) -> f64 {
        if self.goal.logistic().is_some() { INTERCEPT_PENALTY } else { 0.0 }
    }

    /// Adds the penalties' Hessian times `vector` to `sums`.
    fn add_penalties(&self, penalty: f64, vector: &[f64], sums: &mut [f64]) {
        let last = vector.len() - self.goal.width;
        axpy(penalty, &vector[..last], sums);
        axpy(self.intercept_penalty(), &vector[last..], &mut sums[last..]);
    }

    /// Of the logistic loss.
    fn objective(&self, coefficients: &[f64], scores: &[f64], penalty: f64) -> f64 {
        let ids = self.goal.logistic().map_or(&[][..], |classes| classes.ids());
        let rows = scores.chunks(self.goal.width).zip(self.rows);
        let loss: f64 = rows.map(|(logits, &row)| log_loss(logits, ids[row])).sum();
        let (weights, intercepts) = coefficients.split_at(coefficients.len() - self.goal.width);
        let strayed: f64 = intercepts.iter().zip(&self.prior).map(|(a, b)| (a - b).powi(2)).sum();
        loss + (penalty * dot(weights, weights) + INTERCEPT_PENALTY * strayed) / 2.0
    }

    fn gradient(&self, fitted: &[f64], penalty: f64) -> Vec<f64> {
        let width = self.goal.width;
        let mut gradient = self.design.transposed(self.rows, width, None, &|place, errors| {
            let row = self.rows[place];
            for (k, error) in errors.iter_mut().enumerate() {
                *error = fitted[place * width + k] - self.goal.target(row, k);
            }
        });
        self.add_penalties(penalty, &self.coefficients, &mut gradient);
        let last = gradient.len() - width;
        axpy(-self.intercept_penalty(), &self.prior, &mut gradient[last..]);
        gradient
    }

    /// The Hessian times `vector`. `shares` are the probabilities, or empty for the squared loss.
    fn curve(&self, vector: &[f64], shares: &[f64], penalty: f64) -> Vec<f64> {
        let width = self.goal.width;
        let mut product =
            self.design.transposed(self.rows, width, Some(vector), &|place, scores| {
                if let Some(shares) = shares.get(place * width..(place + 1) * width) {
                    let mean: f64 = shares.iter().zip(&*scores).map(|(p, score)| p * score).sum();
                    scores
                        .iter_mut()
                        .zip(shares)
                        .for_each(|(score, p)| *score = p * (*score - mean));
                }
            });
        self.add_penalties(penalty, vector, &mut product);
        product
    }

    /// Solves `H step = -gradient` until only the share `left` of the gradient remains.
    fn newton_step(
        &self,
        gradient: Vec<f64>,
        shares: &[f64],
        penalty: f64,
        left: f64,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let mut residual = gradient;
        let mut direction: Vec<f64> = residual.iter().map(|r| -r).collect();
        let (mut step, mut size) = (vec![0.0; residual.len()], dot(&residual, &residual));
        let enough = left * left * size;
        for _ in 0..MAX_DIRECTIONS {
            context.check()?;
            let curved = self.curve(&direction, shares, penalty);
            let length = size / dot(&direction, &curved);
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            axpy(length, &direction, &mut step);
            axpy(length, &curved, &mut residual);
            let before = std::mem::replace(&mut size, dot(&residual, &residual));
            if size <= enough {
                break;
            }
            let carry = size / before;
            direction.iter_mut().zip(&residual).for_each(|(d, r)| *d = carry * *d - r);
        }
        Ok(step)
    }
}

#[cfg(test)]
mod tests {
    use propstar_core::Targets;
    use propstar_core::vectors::Matrix;

    use super::*;
    use crate::Loss;
    use crate::linear::design::Values;

    #[test]
    fn the_gradient_and_hessian_match_finite_differences() {
        let wave = |i: usize| (1.7 * i as f64).sin();
        let design =
            Design::new(Values::Dense(Matrix::from_fn(9, 4, |i, j| wave(i * 4 + j * j) as f32)));
        let rows = [0, 2, 3, 4, 7, 8];
        for classes in [2, 3] {
            let y = Targets::from_labels((0..9).map(|row| row % classes));
            let goal = Goal::new(Loss::Logistic, &y);
            let size = 5 * goal.width;
            let direction: Vec<f64> = (0..size).map(|i| wave(i + 50)).collect();
            let at = |step: f64| {
                let mut solver = Solver::new(&design, &goal, &rows);
                solver.coefficients = (0..size).map(|i| wave(i) + step * direction[i]).collect();
                let scores = design.scores(&rows, goal.width, &solver.coefficients);
                let shares = solver.fitted(&scores);
                let objective = solver.objective(&solver.coefficients, &scores, 0.7);
                (objective, solver.gradient(&shares, 0.7), solver.curve(&direction, &shares, 0.7))
            };
            let (below, here, above) = (at(-0.01), at(0.0), at(0.01));
            assert!(((above.0 - below.0) / 0.02 - dot(&here.1, &direction)).abs() < 2e-3);
            for i in 0..size {
                assert!(((above.1[i] - below.1[i]) / 0.02 - here.2[i]).abs() < 2e-3);
            }
        }
    }
}
