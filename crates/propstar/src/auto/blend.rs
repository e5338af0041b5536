//! The members' shares, from their predictions of held-out rows.
//!
//! The shares `w` are not negative and add up to 1. They minimise
//!
//! ```text
//! Σ_rows c · |Σ_m w_m p_m - y|²  +  PULL · v · |w - equal|²
//! ```
//!
//! where `y` is the number or the class indicator, and `v` is a row's loss under the best
//! constant. So the pull toward equal shares is worth `PULL` rows: it decides on 20 rows, and
//! fades on thousands. For classes `c` is 1, which makes this the Brier score. For numbers `c`
//! falls with the row's error, which turns squares into absolute errors, so that a few wild rows
//! do not choose the members.

use propstar_core::ndarray::{Array1, Array2, Axis};
use propstar_core::{Outcome, Targets};

const PULL: f64 = 16.0;
/// A member with a smaller share is not worth computing.
const LEAST_SHARE: f64 = 0.03;

/// One share for each of `held_out`, the members' outputs for the rows of `truth`.
pub(super) fn shares(held_out: &[&Array2<f64>], truth: &Targets) -> Vec<f64> {
    let wanted = match truth.outcome() {
        Outcome::Classes(classes) => {
            Array2::from_shape_fn((truth.len(), classes.names().len()), |(row, class)| {
                f64::from(classes.ids()[row] as usize == class)
            })
        }
        Outcome::Numbers(numbers) => Array1::from(numbers.clone()).insert_axis(Axis(1)),
    };
    let mut shares = vec![1.0 / held_out.len() as f64; held_out.len()];
    let Some(centre) = wanted.mean_axis(Axis(0)) else { return shares };
    let flat = |values: Array2<f64>| values.into_iter().collect::<Array1<f64>>();
    // With shares that add up to 1, the blend's error is the blend of the errors.
    let errors: Vec<Array1<f64>> =
        held_out.iter().map(|&outputs| flat(outputs - &wanted)).collect();
    let constant = flat(&wanted - &centre);
    let is_number = truth.classes().is_none();
    let floor = 0.05 * constant.mapv(f64::abs).mean().unwrap_or(0.0) + f64::MIN_POSITIVE.sqrt();
    let care = |errors: &Array1<f64>| {
        errors.mapv(|error| if is_number { 1.0 / (error.abs() + floor) } else { 1.0 })
    };
    let pull = PULL * (&constant * &care(&constant)).dot(&constant) / truth.len() as f64;

    for _ in 0..if is_number { 8 } else { 1 } {
        let blended = errors
            .iter()
            .zip(&shares)
            .fold(Array1::zeros(constant.len()), |sum, (errors, &share)| sum + errors * share);
        let care = care(&blended);
        // On the simplex, |w - equal|² is |w|² plus a constant.
        let mut gram = Array2::eye(errors.len()) * pull;
        for (i, own) in errors.iter().enumerate() {
            let weighted = own * &care;
            gram.row_mut(i)
                .iter_mut()
                .zip(&errors)
                .for_each(|(cell, other)| *cell += weighted.dot(other));
        }
        shares = minimise(&gram);
    }
    shares
}

/// Minimises `wᵀ G w` on the simplex by moving weight between pairs, dropping the smallest share
/// and starting again for as long as it is below [`LEAST_SHARE`].
fn minimise(gram: &Array2<f64>) -> Vec<f64> {
    let mut active: Vec<usize> = (0..gram.nrows()).collect();
    loop {
        let mut shares = Array1::zeros(gram.nrows());
        active.iter().for_each(|&i| shares[i] = 1.0 / active.len() as f64);
        for _ in 0..200 {
            for (position, &i) in active.iter().enumerate() {
                for &j in &active[..position] {
                    let slope = gram.row(i).dot(&shares) - gram.row(j).dot(&shares);
                    let step = -slope / (gram[[i, i]] + gram[[j, j]] - 2.0 * gram[[i, j]]);
                    let step =
                        if step.is_finite() { step.clamp(-shares[i], shares[j]) } else { 0.0 };
                    (shares[i], shares[j]) = (shares[i] + step, shares[j] - step);
                }
            }
        }
        match active.iter().copied().min_by(|&a, &b| shares[a].total_cmp(&shares[b])) {
            Some(least) if shares[least] < LEAST_SHARE => active.retain(|&i| i != least),
            _ => return shares.to_vec(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shares of a member that is always right and one that always says 50%.
    fn of_right_and_blind(rows: usize) -> Vec<f64> {
        let right = Array2::from_shape_fn((rows, 2), |(row, class)| f64::from(row % 2 == class));
        shares(
            &[&right, &Array2::from_elem((rows, 2), 0.5)],
            &Targets::from_labels((0..rows).map(|row| row % 2)),
        )
    }

    #[test]
    fn evidence_overcomes_the_pull_toward_equal_shares() {
        // The blind member's share is PULL / (rows + 2 PULL).
        assert!((of_right_and_blind(32)[1] - 0.25).abs() < 1e-9);
        assert_eq!(of_right_and_blind(2000), [1.0, 0.0]);
    }

    #[test]
    fn one_wild_row_does_not_choose_the_members() {
        let truth = Targets::from_numbers((0..1000).map(f64::from)).unwrap();
        let member = |error: &dyn Fn(usize) -> f64| {
            Array2::from_shape_fn((1000, 1), |(row, _)| row as f64 + error(row))
        };
        let (close, loose) =
            (member(&|row| if row == 0 { 20_000.0 } else { 0.0 }), member(&|_| 200.0));
        assert!(shares(&[&close, &loose], &truth)[0] > 0.8);
    }
}
