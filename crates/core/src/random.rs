//! Seeded randomness that stays the same from release to release.

use rand::SeedableRng;

/// The generator behind every random choice.
pub type Generator = rand_xoshiro::Xoshiro256PlusPlus;

/// The generator of one independent `stream` under `seed`.
pub fn generator(seed: u64, stream: u64) -> Generator {
    Generator::seed_from_u64(mix(seed, stream))
}

/// Combines two 64-bit values into one that looks random. The order matters.
///
/// Saved models hold hashes made with it, so it must never change.
#[inline]
pub const fn mix(a: u64, b: u64) -> u64 {
    // SplitMix64's finaliser, which is a bijection of `b` for any fixed `a`.
    let mut z = a.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ b;
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
