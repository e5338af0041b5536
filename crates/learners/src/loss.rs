//! The losses, and their derivatives with respect to the scores.

use propstar_core::{Error, Result, Targets, require};
use serde::{Deserialize, Serialize};

use crate::output::smoothed_shares;

/// What training minimises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Loss {
    /// The negative log probability of the true class. The default for classes.
    Logistic,
    /// The squared error, which predicts the mean. The default for numbers.
    Squared,
    /// The absolute error, which predicts the median.
    Absolute,
}

impl Loss {
    /// The loss asked for, or the default for these targets.
    pub(crate) fn choose(asked: Option<Self>, y: &Targets) -> Result<Self> {
        match (asked, y.classes()) {
            (Some(Self::Logistic), None) => Err(Error::ClassesOnly { model: "the logistic loss" }),
            (Some(Self::Absolute), Some(_)) => {
                require(false, "loss", "cannot be `absolute` for classes").map(|()| Self::Absolute)
            }
            (Some(loss), _) => Ok(loss),
            (None, Some(_)) => Ok(Self::Logistic),
            (None, None) => Ok(Self::Squared),
        }
    }
}

/// Replaces logits with probabilities. A single logit is the log odds of the second of two classes.
#[inline]
pub(crate) fn to_probabilities(logits: &mut [f64]) {
    if let [logit] = logits {
        *logit = 1.0 / (1.0 + (-*logit).exp());
        return;
    }
    let largest = logits.iter().fold(f64::NEG_INFINITY, |a, &b| a.max(b));
    logits.iter_mut().for_each(|logit| *logit = (*logit - largest).exp());
    let scale = logits.iter().sum::<f64>().recip();
    logits.iter_mut().for_each(|share| *share *= scale);
}

/// 1 if `score` of `width` scores stands for `class`, else 0. The logistic loss has the gradient
/// `p - indicator` and the Hessian `diag(p) - p pᵀ`.
#[inline]
pub(crate) fn indicator(class: u32, score: usize, width: usize) -> f64 {
    f64::from(class as usize == score + usize::from(width == 1))
}

/// The logistic loss of one row.
pub(crate) fn log_loss(logits: &[f64], class: u32) -> f64 {
    if let [logit] = logits {
        let wrong = if class == 1 { -logit } else { *logit };
        return wrong.max(0.0) + (-wrong.abs()).exp().ln_1p();
    }
    let largest = logits.iter().fold(f64::NEG_INFINITY, |a, &b| a.max(b));
    let total: f64 = logits.iter().map(|logit| (logit - largest).exp()).sum();
    largest + total.ln() - logits[class as usize]
}

/// The logits of a model that knows only how common each class is.
pub(crate) fn prior_logits(ids: impl Iterator<Item = u32>, classes: usize) -> Vec<f64> {
    match smoothed_shares(ids, classes)[..] {
        [first, second] => vec![(second / first).ln()],
        ref shares => shares.iter().map(|share| share.ln()).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logistic_gradient_and_curvature_match_finite_differences() {
        for logits in [vec![0.7], vec![-3.0], vec![0.2, -1.0, 2.5]] {
            let mut p = logits.clone();
            to_probabilities(&mut p);
            for (class, score) in (0..2).flat_map(|c| (0..logits.len()).map(move |s| (c, s))) {
                let at = |step: f64| {
                    let mut moved = logits.clone();
                    moved[score] += step;
                    log_loss(&moved, class)
                };
                let slope = (at(1e-4) - at(-1e-4)) / 2e-4;
                let curvature = (at(1e-4) - 2.0 * at(0.0) + at(-1e-4)) / 1e-8;
                assert!((slope - (p[score] - indicator(class, score, p.len()))).abs() < 1e-7);
                assert!((curvature - p[score] * (1.0 - p[score])).abs() < 1e-5);
            }
        }
    }
}
