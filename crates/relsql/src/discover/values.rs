//! What the values of columns say about keys.

use foldhash::HashSet;

use crate::{Column, ColumnType, Value, Values};

/// The distinct values of a column. `7`, `7.0` and `'7'` are one value, as they are in a join.
pub(super) struct Distinct {
    hashes: HashSet<u64>,
    /// The least and the greatest value, if all are integers.
    range: Option<(i64, i64)>,
    /// The mean length of the values that are not integers.
    text_length: f64,
}

/// How a child's distinct values meet a parent's.
#[derive(Clone, Copy)]
pub(super) struct Overlap {
    pub found: usize,
    /// The share of the child's values that the parent has.
    pub share: f64,
    /// The share of the parent's values that the child has.
    pub coverage: f64,
    /// Whether unrelated columns would hardly ever meet so well.
    pub is_surprising: bool,
}

impl Distinct {
    pub fn of(column: &Column) -> Self {
        let (mut hashes, mut range) = (HashSet::default(), (i64::MAX, i64::MIN));
        let (mut texts, mut length) = (0, 0);
        let mut add = |value: Value<'_>| {
            let whole = match value {
                Value::Integer(n) => Some(n),
                Value::Number(x) => Some(x as i64),
                Value::Text(text) => crate::read::infer::plain_integer(text.as_bytes(), text.len()),
                _ => return,
            };
            match (whole, value) {
                (Some(n), _) => range = (range.0.min(n), range.1.max(n)),
                (_, Value::Text("")) => return,
                (_, Value::Text(text)) => (texts, length) = (texts + 1, length + text.len()),
                _ => {}
            }
            hashes.insert(whole.map_or(value, Value::Integer).fingerprint());
        };
        match column.values() {
            Values::Coded { dictionary, .. } => {
                dictionary.iter().map(Value::Text).for_each(&mut add)
            }
            _ => column.iter().for_each(&mut add),
        }
        Self {
            hashes,
            range: (texts == 0).then_some(range),
            text_length: length as f64 / f64::from(texts).max(1.0),
        }
    }

    pub fn overlap(&self, parent: &Self) -> Overlap {
        let (few, many) =
            if self.hashes.len() < parent.hashes.len() { (self, parent) } else { (parent, self) };
        let found = few.hashes.iter().filter(|hash| many.hashes.contains(hash)).count();
        let is_surprising = match (self.range, parent.range) {
            // Chance puts an integer among the parent's as often as those fill their range. Only
            // large values count, since ids are dense at the low end.
            (Some((least, _)), Some((low, high))) => {
                let density = parent.hashes.len() as f64 / (high.abs_diff(low) as f64 + 1.0);
                found >= 10 && density < 0.2 && least >= 1000
            }
            (None, None) => found >= 5 && self.text_length >= 2.0,
            _ => false,
        };
        let share = |side: &Self| found as f64 / side.hashes.len().max(1) as f64;
        Overlap { found, share: share(self), coverage: share(parent), is_surprising }
    }
}

/// A quick test that spares most pairs of columns a comparison of their values.
pub(super) fn may_surprise(child: &Column, parent: &Column) -> bool {
    const SAMPLE: u32 = 64;
    match (child.values(), parent.values()) {
        (Values::Coded { dictionary, .. }, Values::Coded { dictionary: known, .. }) => {
            dictionary
                .iter()
                .take(SAMPLE as usize)
                .filter(|text| known.code(text).is_some())
                .count()
                >= 4
        }
        (Values::Coded { .. }, _) | (_, Values::Coded { .. }) => false,
        _ => {
            let start = |column: &Column| {
                (0..SAMPLE.min(column.len() as u32))
                    .map(|row| column.number(row))
                    .collect::<Vec<_>>()
            };
            let counts = start(parent).windows(2).all(|pair| pair[1] - pair[0] == 1.0);
            !counts && !start(child).iter().any(|&x| x < 1000.0)
        }
    }
}

/// Whether a column with no NULL holds no value twice.
pub(super) fn all_differ(column: &Column) -> bool {
    match column.values() {
        Values::Coded { codes, dictionary } => codes.len() == dictionary.len(),
        Values::Narrow(cells) if cells.is_sorted_by(|a, b| a < b) => true,
        _ => {
            let mut seen = HashSet::default();
            (0..column.len() as u32).all(|row| seen.insert(column.fingerprint(row)))
        }
    }
}

/// Whether distinct values are ids whatever their name: a count from 0 or 1, or codes. Years,
/// prices and sizes can all differ too, and must stay values.
pub(super) fn looks_like_ids(column: &Column) -> bool {
    const ENOUGH: usize = 5;
    column.len() >= ENOUGH
        && match (column.kind(), column.values()) {
            (ColumnType::Integer, Values::Narrow(cells)) => {
                let (low, high) =
                    cells.iter().fold((i32::MAX, 0), |(low, high), &n| (low.min(n), high.max(n)));
                (0..=1).contains(&low) && high as usize <= cells.len() + cells.len() / 10
            }
            (kind, _) => matches!(kind, ColumnType::Category | ColumnType::Blob),
        }
}
