//! The learners, tested through their public interface.

mod adapters;
mod common;
mod data;
mod linear;
mod rules;
mod splits;
mod trees;
