//! The statistics that one pass over the numbers gives.

use propstar_features::Statistic;

/// Running sums of `x - origin`, where the origin is the first number. Measuring from there keeps
/// the deviation exact for numbers far from zero, and the mean of equal numbers equal to them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moments {
    count: f64,
    origin: f64,
    sum: f64,
    squares: f64,
    min: f64,
    max: f64,
}

impl Moments {
    pub const EMPTY: Self = Self {
        count: 0.0,
        origin: 0.0,
        sum: 0.0,
        squares: 0.0,
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
    };

    /// Whether [`write`](Self::write) can give this statistic.
    pub fn give(statistic: Statistic) -> bool {
        use Statistic::{Deviation, Max, Mean, Min, Range, Sum};
        matches!(statistic, Sum | Mean | Min | Max | Deviation | Range)
    }

    /// Adds a number, unless it is NaN.
    #[inline(always)]
    pub fn add(&mut self, x: f64) {
        if !x.is_nan() {
            self.origin = std::hint::select_unpredictable(self.count == 0.0, x, self.origin);
            self.accumulate(x);
        }
    }

    /// The same as adding each number in turn.
    #[inline(always)]
    pub fn extend(&mut self, numbers: &[f64]) {
        let mut own = *self;
        if own.count == 0.0 {
            own.origin = numbers.iter().copied().find(|x| !x.is_nan()).unwrap_or(0.0);
        }
        numbers.iter().for_each(|&x| own.accumulate(x));
        *self = own;
    }

    /// NaN changes nothing, and costs no branch.
    #[inline(always)]
    fn accumulate(&mut self, x: f64) {
        let known = u64::from(!x.is_nan()).wrapping_neg();
        let if_known = |value: f64| f64::from_bits(value.to_bits() & known);
        let offset = if_known(x - self.origin);
        self.count += if_known(1.0);
        self.sum += offset;
        self.squares += offset * offset;
        self.min = if x < self.min { x } else { self.min };
        self.max = if x > self.max { x } else { self.max };
    }

    /// Writes the statistic of each of `groups` to `out`.
    #[inline]
    pub fn write<'a>(
        statistic: Statistic,
        groups: impl Iterator<Item = &'a Self>,
        out: &mut [f64],
    ) {
        let pairs = out.iter_mut().zip(groups);
        match statistic {
            Statistic::Sum => pairs.for_each(|(out, m)| *out = finite(m.count * m.origin + m.sum)),
            Statistic::Mean => pairs.for_each(|(out, m)| *out = finite(m.origin + m.sum / m.count)),
            Statistic::Min => pairs.for_each(|(out, m)| *out = finite(m.min)),
            Statistic::Max => pairs.for_each(|(out, m)| *out = finite(m.max)),
            Statistic::Range => pairs.for_each(|(out, m)| *out = finite(m.max - m.min)),
            _ => pairs.for_each(|(out, m)| {
                *out = finite((m.count * m.squares - m.sum * m.sum).abs().sqrt() / m.count);
            }),
        }
    }
}

/// `x`, or missing if it is infinite.
#[inline(always)]
pub(super) fn finite(x: f64) -> f64 {
    if x.abs() < f64::INFINITY { x } else { f64::NAN }
}
