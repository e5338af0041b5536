//! Dropping constant and duplicate columns.

use foldhash::HashMap;
use propstar_core::random::mix;
use propstar_core::{Result, Rows};
use propstar_features::{Feature, Quantity, Statistic, Summary};
use rayon::prelude::*;
use relsql::Instances;

/// Values this close, relative to their size, differ only by the order of a sum.
const ROUNDING: f64 = 1e-14;

/// Remembers the columns kept so far, which stand at the front of a column-major matrix.
pub(crate) struct Sieve {
    rows: usize,
    kept: usize,
    /// The kept columns with each checksum. Checksums only choose which columns to compare.
    alike: HashMap<u64, Vec<usize>>,
}

impl Sieve {
    pub fn new(rows: usize) -> Self {
        Self { rows, kept: 0, alike: HashMap::default() }
    }

    /// Says which of the `new` columns at the end of `cells` are worth keeping, and moves those
    /// up to the ones kept before.
    pub fn sift(&mut self, cells: &mut [f64], new: usize) -> Vec<bool> {
        let (rows, first) = (self.rows, self.kept);
        let span = |column: usize| column * rows..(column + 1) * rows;
        let varied = |column: usize| {
            let values = &cells[span(column)];
            values.iter().any(|&x| !same(x, values[0])).then(|| checksum(values))
        };
        let checksums: Vec<_> = (first..first + new).into_par_iter().map(varied).collect();
        let keep = |(column, checksum): (usize, Option<u64>)| {
            let Some(checksum) = checksum else { return false };
            let alike = self.alike.entry(checksum).or_default();
            let equals = |&other: &usize| {
                cells[span(column)].iter().zip(&cells[span(other)]).all(|(&a, &b)| same(a, b))
            };
            if alike.iter().any(equals) {
                return false;
            }
            alike.push(self.kept);
            if column != self.kept {
                cells.copy_within(span(column), self.kept * rows);
            }
            self.kept += 1;
            true
        };
        (first..).zip(checksums).map(keep).collect()
    }
}

/// Sets to 0 a column that holds only what rounding leaves of terms that cancel, such as the
/// charges of a neutral molecule. A learner would scale that up and learn from it.
pub(crate) fn erase_cancellation(
    feature: &Feature,
    column: &mut [f64],
    instances: &Instances,
) -> Result<()> {
    if column.iter().any(|x| x.abs() > 1e-6) {
        return Ok(());
    }
    let rows: Vec<usize> =
        (0..column.len()).filter(|&row| column[row].abs() > 0.0).take(8).collect();
    let largest = |values: &[f64]| values.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
    let terms = greatest_term(feature).evaluate(&instances.select_rows(&rows))?;
    if largest(column) <= 1e-11 * largest(&terms) {
        column.iter_mut().filter(|x| !x.is_nan()).for_each(|x| *x = 0.0);
    }
    Ok(())
}

/// The greatest of the stored numbers that a feature summarises.
fn greatest_term(feature: &Feature) -> Feature {
    let of = match feature.summary.quantity() {
        Some(Quantity::Nested(at, inner)) => Quantity::Nested(*at, greatest_term(inner).into()),
        Some(of) => of.clone(),
        None => return feature.clone(),
    };
    Feature { summary: Summary::Statistic(Statistic::Max, of), ..feature.clone() }
}

fn same(a: f64, b: f64) -> bool {
    let whole = || a.fract() == 0.0 && b.fract() == 0.0;
    a == b || (a.is_nan() && b.is_nan()) || ((a - b).abs() <= ROUNDING * a.abs() && !whole())
}

/// A hash of the values at single precision, which hides their rounding errors.
fn checksum(values: &[f64]) -> u64 {
    let bits = |x: f64| if x.is_nan() { u32::MAX } else { (x as f32 + 0.0).to_bits() };
    values.chunks(256).fold(0, |hash, chunk| {
        let weighted = (1u32..).zip(chunk).map(|(i, &x)| {
            u64::from(bits(x).rotate_left(16))
                * u64::from(i.wrapping_mul(i).wrapping_mul(0x9e37_79b9))
        });
        mix(hash, weighted.fold(0, u64::wrapping_add))
    })
}
