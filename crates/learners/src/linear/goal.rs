//! The targets of a linear model, and the judging of its held-out scores.

use ndarray::Array2;
use propstar_core::random::mix;
use propstar_core::{Calibration, Classes, Outcome, Result, Targets};

use crate::loss::{indicator, log_loss};
use crate::moments::Moments;
use crate::{Loss, Output};

/// A temperature is fitted to at most about this many rows.
const CALIBRATION_ROWS: usize = 50_000;

enum Kind<'a> {
    Logistic(&'a Classes),
    /// The squared error of the classes' indicators.
    Indicators(&'a Classes),
    /// The squared error of standardised numbers.
    Numbers(Moments, Vec<f64>),
}

pub(super) struct Goal<'a> {
    kind: Kind<'a>,
    pub output: Output,
    /// The number of scores for each row.
    pub width: usize,
}

/// A penalty with its held-out result.
pub(super) struct Choice {
    pub penalty: f64,
    /// Infinite if no row was held out.
    pub loss: f64,
    pub rows: Vec<usize>,
    pub scores: Vec<f64>,
    /// The model's scores are the solver's times `scale`, plus `shifts`.
    pub scale: f64,
    shifts: Vec<f64>,
}

impl Choice {
    pub fn rescale(&self, scores: &mut [f64]) {
        scores
            .iter_mut()
            .zip(&self.shifts)
            .for_each(|(score, shift)| *score = *score * self.scale + shift);
    }
}

impl<'a> Goal<'a> {
    pub fn new(loss: Loss, y: &'a Targets) -> Self {
        let kind = match y.outcome() {
            Outcome::Classes(classes) if loss == Loss::Logistic => Kind::Logistic(classes),
            Outcome::Classes(classes) => Kind::Indicators(classes),
            Outcome::Numbers(numbers) => {
                let (moments, scores) = Moments::standardize(numbers);
                Kind::Numbers(moments, scores)
            }
        };
        let output = Output::unbounded(y);
        Self { kind, width: output.width(), output }
    }

    /// The classes, if the loss is logistic.
    pub fn logistic(&self) -> Option<&Classes> {
        if let Kind::Logistic(classes) = self.kind { Some(classes) } else { None }
    }

    pub fn needs_temperature(&self) -> bool {
        matches!(self.kind, Kind::Indicators(_))
    }

    /// What a score, or for the logistic loss its probability, should be.
    #[inline]
    pub fn target(&self, row: usize, score: usize) -> f64 {
        match &self.kind {
            Kind::Logistic(classes) | Kind::Indicators(classes) => {
                indicator(classes.ids()[row], score, self.width)
            }
            Kind::Numbers(_, numbers) => numbers[row],
        }
    }

    /// Judges the held-out `scores` of `rows`.
    pub fn judge(&self, penalty: f64, rows: &[usize], scores: Vec<f64>) -> Result<Choice> {
        let each = || scores.chunks(self.width).zip(rows);
        let (loss, scale, shifts) = match &self.kind {
            Kind::Logistic(classes) => {
                let loss = each().map(|(logits, &row)| log_loss(logits, classes.ids()[row])).sum();
                (loss, 1.0, vec![0.0; self.width])
            }
            Kind::Numbers(moments, numbers) => {
                let loss = each().map(|(score, &row)| (score[0] - numbers[row]).powi(2)).sum();
                (loss, moments.deviation, vec![moments.mean])
            }
            Kind::Indicators(classes) => self.calibrate(classes, rows, &scores)?,
        };
        let loss = if rows.is_empty() { f64::INFINITY } else { loss };
        Ok(Choice { penalty, loss, rows: rows.to_vec(), scores, scale, shifts })
    }

    /// The loss, scale and shifts that make the scores of indicators into logits.
    fn calibrate(
        &self,
        classes: &Classes,
        rows: &[usize],
        scores: &[f64],
    ) -> Result<(f64, f64, Vec<f64>)> {
        if rows.is_empty() {
            // The logistic function rises through 1/2 with a slope of 1/4.
            return Ok((0.0, 4.0, vec![-2.0; self.width]));
        }
        let stride = rows.len().div_ceil(CALIBRATION_ROWS) as u64;
        let places: Vec<usize> =
            (0..rows.len()).filter(|&i| mix(0, i as u64).is_multiple_of(stride)).collect();
        let ids: Vec<u32> = places.iter().map(|&place| classes.ids()[rows[place]]).collect();
        let score = |(i, class): (usize, usize)| match self.width {
            1 => scores[places[i]] * class as f64,
            width => scores[places[i] * width + class],
        };
        let scores = Array2::from_shape_fn((places.len(), classes.names().len()), score);
        let (calibration, loss) = Calibration::fit_and_judge(scores.view(), &ids)?;
        let shifts = match calibration.bias() {
            [first, second] => vec![second - first],
            bias => bias.to_vec(),
        };
        Ok((loss, calibration.temperature().recip(), shifts))
    }
}
