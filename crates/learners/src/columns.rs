//! Renumbering a model's columns to those that it uses.

/// The distinct columns, in rising order.
pub(crate) fn distinct(columns: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut columns: Vec<usize> = columns.collect();
    columns.sort_unstable();
    columns.dedup();
    columns
}

/// The new number of a column that is among `used`.
pub(crate) fn place(used: &[usize], column: usize) -> usize {
    used.partition_point(|&other| other < column)
}
