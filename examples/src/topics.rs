//! Bags of words about three topics.

use std::collections::BTreeSet;

use propstar_core::random::generator;
use propstar_core::{Sparse, SparseBuilder, Targets};
use rand::RngExt;

/// `count` bags of up to 20 of 1,000 words, with their topics in turn. Words 0 to 9 go with
/// `music`, 10 to 19 with `sport` and 20 to 29 with `travel`; the rest are noise.
pub fn topic_bags(count: usize, seed: u64) -> (Sparse, Targets) {
    let mut random = generator(seed, 0);
    let mut bags = SparseBuilder::new(1000, 20 * count);
    for topic in (0..3).cycle().take(count) {
        let word =
            |i| random.random_range(if i < 4 { 10 * topic..10 * topic + 10 } else { 0..1000 });
        bags.push_row(
            (0..20).map(word).collect::<BTreeSet<u32>>().into_iter().map(|word| (word, 1.0)),
        );
    }
    (bags.finish(), Targets::from_labels(["music", "sport", "travel"].iter().cycle().take(count)))
}
