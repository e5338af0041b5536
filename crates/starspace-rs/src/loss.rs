//! The losses and their gradients.
//!
//! For a left vector a, its true right vector b and negatives c, with similarities s = a . c:
//!
//! - hinge: L = mean over the violators of (margin - s_b + s_c), so dL/ds_b = -1 and
//!   dL/ds_c = 1 / violators;
//! - softmax: L = -ln P(b), with P the softmax of all the s, so dL/ds_b = P(b) - 1 and
//!   dL/ds_c = P(c).
//!
//! Then dL/da is the sum of dL/ds_c c over b and the negatives, and dL/dc = dL/ds_c a. As in the
//! original StarSpace, these gradients at the pooled vectors go to the bags' members unchanged:
//! pooling is not differentiated.

use propstar_core::vectors::{LANES, Line, Matrix, Simd, add_scaled, dot, softmax};

use crate::pairs::{Negative, Pairs};
use crate::{Loss, StarSpace};

/// Room for the slopes of one pair.
#[derive(Debug, Default)]
pub(crate) struct Slopes {
    /// A right bag, and dL/ds for it.
    slopes: Vec<(u32, f32)>,
    logits: Vec<Line>,
    /// The draws that violated the margin.
    violators: u32,
    damped: bool,
    /// If `damped`, for each right bag, the sum of |a|^2 over its turns as a positive or a violator.
    pub squares: Vec<f32>,
    /// The sum of the pairs' weighted losses, and of their weights, since these were last taken.
    pub totals: (f64, f64),
}

impl Slopes {
    pub fn new(damped: bool) -> Self {
        Self { damped, ..Self::default() }
    }

    /// Adds the gradient of every pair's loss at `vectors` to `gradients`.
    #[inline(always)]
    pub fn differentiate<S: Simd>(
        &mut self,
        simd: S,
        parameters: &StarSpace,
        pairs: &Pairs,
        vectors: &Matrix,
        gradients: &mut Matrix,
        width: usize,
    ) {
        let (lefts, damped) =
            (pairs.positives.len(), self.damped && parameters.loss == Loss::Hinge);
        self.squares.clear();
        self.squares.resize(if damped { vectors.rows() - lefts } else { 0 }, 0.0);
        let (vectors, gradients) = (Vectors(vectors.lines(), width), gradients.lines_mut());
        for (pair, &positive) in pairs.positives.iter().enumerate() {
            let (left, negatives) = (vectors.get(pair as u32), pairs.negatives(pair));
            self.slopes.clear();
            let loss = match parameters.loss {
                Loss::Hinge => self.hinge(simd, parameters, vectors, left, positive, negatives),
                Loss::Softmax => self.softmax(simd, vectors, left, positive, negatives),
            };
            let weight = pairs.rights[pair].weight;
            self.totals.0 += f64::from(weight * loss);
            self.totals.1 += f64::from(weight);
            if damped && self.violators > 0 {
                let square = weight * weight * dot(simd, left, left);
                for &(bag, slope) in &self.slopes {
                    let turns = if bag == positive { 1.0 } else { slope * self.violators as f32 };
                    self.squares[bag as usize - lefts] += turns * square;
                }
            }
            for &(bag, slope) in &self.slopes {
                let slope = weight * slope;
                add_scaled(simd, &mut gradients[pair * width..][..width], slope, vectors.get(bag));
                add_scaled(simd, &mut gradients[bag as usize * width..][..width], slope, left);
            }
        }
    }

    /// Returns the violations over the number of negatives, which unlike L falls as fewer violate.
    #[inline(always)]
    fn hinge<S: Simd>(
        &mut self,
        simd: S,
        parameters: &StarSpace,
        vectors: Vectors<'_>,
        left: &[Line],
        positive: u32,
        negatives: &[Negative],
    ) -> f32 {
        let threshold = dot(simd, left, vectors.get(positive)) - parameters.margin;
        let (mut violators, most) = (0, parameters.max_violators as u32);
        let mut violations = 0.0;
        for &Negative { bag, draws } in negatives.iter().filter(|it| it.bag != positive) {
            let similarity = dot(simd, left, vectors.get(bag));
            if similarity > threshold {
                let draws = draws.min(most - violators);
                violations += (similarity - threshold) * draws as f32;
                self.slopes.push((bag, draws as f32));
                violators += draws;
                if violators == most {
                    break;
                }
            }
        }
        if violators > 0 {
            self.slopes.iter_mut().for_each(|(_, slope)| *slope /= violators as f32);
            self.slopes.push((positive, -1.0));
        }
        self.violators = violators;
        violations / parameters.negatives as f32
    }

    #[inline(always)]
    fn softmax<S: Simd>(
        &mut self,
        simd: S,
        vectors: Vectors<'_>,
        left: &[Line],
        positive: u32,
        negatives: &[Negative],
    ) -> f32 {
        self.slopes.push((positive, 1.0));
        let others = negatives.iter().filter(|negative| negative.bag != positive);
        self.slopes.extend(others.map(|negative| (negative.bag, negative.draws as f32)));
        self.logits.resize(self.slopes.len().div_ceil(LANES), Line::default());
        for (logit, &(bag, _)) in self.logits.as_flattened_mut().iter_mut().zip(&self.slopes) {
            *logit = dot(simd, left, vectors.get(bag));
        }
        softmax(simd, &mut self.logits, self.slopes.len());
        // A negative counts as often as it was drawn.
        let mut total = 0.0;
        for ((_, slope), share) in self.slopes.iter_mut().zip(self.logits.as_flattened()) {
            *slope *= share;
            total += *slope;
        }
        let inverse = 1.0 / total;
        self.slopes.iter_mut().for_each(|(_, slope)| *slope *= inverse);
        let loss = -self.slopes[0].1.ln();
        self.slopes[0].1 -= 1.0;
        loss
    }
}

/// Rows whose width the compiler may know.
#[derive(Clone, Copy)]
struct Vectors<'a>(&'a [Line], usize);

impl<'a> Vectors<'a> {
    #[inline(always)]
    fn get(self, bag: u32) -> &'a [Line] {
        &self.0[bag as usize * self.1..][..self.1]
    }
}
