//! What the tests of several crates share.

#[cfg(doctest)]
mod pages;
mod random_database;

use std::path::PathBuf;

use proptest::test_runner::{Config, RngSeed};
pub use random_database::RandomDatabase;

/// The settings of a seeded property test with this many cases.
pub fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A file of the public test data, whose folder `PROPSTAR_DATA` must name.
pub fn data(relative: &str) -> PathBuf {
    let folder =
        std::env::var_os("PROPSTAR_DATA").expect("PROPSTAR_DATA must name the data folder");
    let path = PathBuf::from(folder).join(relative);
    assert!(path.exists(), "{} is missing", path.display());
    path
}
