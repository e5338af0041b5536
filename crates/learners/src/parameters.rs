//! Checks of parameters that several learners have.

use propstar_core::{Result, require};

pub(crate) fn check_counts<const N: usize>(
    counts: [(&'static str, Option<usize>); N],
) -> Result<()> {
    let sound = |count: Option<usize>| count.is_none_or(|count| (1..=10_000_000).contains(&count));
    let check = |(name, count)| require(sound(count), name, "must be between 1 and 10000000");
    counts.into_iter().try_for_each(check)
}

pub(crate) fn check_share(name: &'static str, share: Option<f64>) -> Result<()> {
    let sound = share.is_none_or(|share| share > 0.0 && share <= 1.0);
    require(sound, name, "must be above 0 and at most 1")
}
