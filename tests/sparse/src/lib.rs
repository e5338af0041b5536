//! What the tests and benchmarks of the learners on sparse rows share. It is apart from
//! `propstar-tests` so that they build without the database readers.

pub mod checks;
pub mod workload;
