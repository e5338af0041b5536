//! From contributions to a learner's scores to contributions to its prediction.

use propstar_core::Calibration;
use propstar_learners::Output;

/// The points at which the slope is averaged.
const STEPS: usize = 32;

/// How scores become an output.
pub(super) enum Link {
    /// The outputs are the scores.
    Identity,
    /// The one score is the log odds of the second class.
    Logistic,
    /// The outputs are the softmax of the scores, calibrated.
    Softmax(Calibration),
}

impl Link {
    pub fn of(output: &Output) -> Self {
        match output {
            Output::Number | Output::Shares(_) => Self::Identity,
            Output::Logistic(_) => Self::Logistic,
            Output::Softmax(classes) => Self::Softmax(Calibration::identity(classes.len())),
        }
    }

    /// One output, and its slope in each score.
    fn at(&self, scores: &[f64], output: usize) -> (f64, Vec<f64>) {
        let own = |k: usize| f64::from(k == output);
        match self {
            Self::Identity => (scores[output], (0..scores.len()).map(own).collect()),
            Self::Logistic => {
                let sign = 2.0 * own(1) - 1.0;
                let p = 1.0 / (1.0 + (-sign * scores[0]).exp());
                (p, vec![sign * p * (1.0 - p)])
            }
            Self::Softmax(calibration) => {
                let temperature = calibration.temperature();
                let logits =
                    || scores.iter().zip(calibration.bias()).map(|(s, b)| s / temperature + b);
                let largest = logits().fold(f64::MIN, f64::max);
                let total: f64 = logits().map(|logit| (logit - largest).exp()).sum();
                let p: Vec<f64> = logits().map(|logit| (logit - largest).exp() / total).collect();
                let slope = |k: usize| p[output] * (own(k) - p[k]) / temperature;
                (p[output], (0..p.len()).map(slope).collect())
            }
        }
    }

    /// The output at the scores `from`, and what a unit of each score is worth on the way to `to`,
    /// where the output is `end`. These are the mean slopes along the straight line, corrected so
    /// that they account for exactly the whole change. With two classes that is a plain rescaling.
    pub fn rates(&self, from: &[f64], to: &[f64], output: usize, end: f64) -> (f64, Vec<f64>) {
        let (base, mut rates) = self.at(from, output);
        if matches!(self, Self::Identity) {
            return (base, rates);
        }
        let way: Vec<f64> = to.iter().zip(from).map(|(to, from)| to - from).collect();
        rates.fill(0.0);
        for step in 0..STEPS {
            let part = (step as f64 + 0.5) / STEPS as f64;
            let point: Vec<f64> =
                from.iter().zip(&way).map(|(from, way)| from + part * way).collect();
            let slopes = self.at(&point, output).1;
            rates.iter_mut().zip(slopes).for_each(|(rate, slope)| *rate += slope / STEPS as f64);
        }
        let dot = |a: &[f64]| a.iter().zip(&way).map(|(a, b)| a * b).sum::<f64>();
        let (missing, length) = (end - base - dot(&rates), dot(&way));
        // On a shorter way, what is missing is only rounding, which the division would blow up.
        if length > 1e-6 {
            rates.iter_mut().zip(&way).for_each(|(rate, way)| *rate += missing * way / length);
        }
        (base, rates)
    }
}
