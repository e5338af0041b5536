//! Spellings of missing and of truth values, and telling sentences from categories.

use crate::{Column, ColumnType, Values};

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether `text` stands for no value in any column. `NA` and `none` do not, since they are also
/// Namibia and a kind of roof.
pub(crate) fn is_missing_text(text: &str) -> bool {
    matches!(
        text,
        "" | "\\N"
            | "NULL"
            | "null"
            | "Null"
            | "#N/A"
            | "N/A"
            | "n/a"
            | "<NA>"
            | "NaN"
            | "nan"
            | "?"
    )
}

/// Whether `text` stands for no value among numbers, dates or truth values.
#[inline]
pub(crate) fn is_missing(text: &str) -> bool {
    const WORDS: [&str; 24] = [
        "na", "n/a", "n.a.", "null", "(null)", "nan", "nat", "none", "nil", "missing", "-", "--",
        "–", "—", ".", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#null!", "#name?", "#nv",
        "(blank)",
    ];
    !text.starts_with(|c: char| c.is_ascii_digit())
        && (is_missing_text(text) || is_among(text, &WORDS))
}

/// Whether `text` is something that a column of `kind` can hold and that we read as NULL.
pub(crate) fn is_void(text: &str, kind: ColumnType) -> bool {
    let zero_date = matches!(
        text.as_bytes(),
        [b'0', b'0', b'0', b'0', b'-', ..]
            | [_, _, _, _, b'-', b'0', b'0', ..]
            | [_, _, _, _, b'-', _, _, b'-', b'0', b'0', ..]
    );
    is_missing(text)
        || is_among(text.trim_start_matches(['-', '+']), &["inf", "infinity"])
        || (kind == ColumnType::Date && zero_date)
}

pub(crate) fn boolean(text: &str) -> Option<bool> {
    let truth = is_among(text, &["1", "t", "true", "y", "yes"]);
    (truth || is_among(text, &["0", "f", "false", "n", "no"])).then_some(truth)
}

/// Whether a column of categories holds sentences: several words a cell, and cells that seldom
/// repeat. A long label that many rows share is still a category.
pub(crate) fn is_prose(column: &Column) -> bool {
    const SAMPLE: usize = 256;
    let (ColumnType::Category, Values::Coded { dictionary, .. }) = (column.kind(), column.values())
    else {
        return false;
    };
    let sample = (0..dictionary.len())
        .step_by(dictionary.len() / SAMPLE + 1)
        .map(|code| dictionary.text(code as u32));
    let words = |text: &str| {
        text.split_whitespace()
            .filter(|word| word.chars().any(char::is_alphabetic))
            .take(30)
            .count()
    };
    let (cells, words) = sample
        .filter(|text| !text.is_empty())
        .fold((0, 0), |(cells, sum), text| (cells + 1, sum + words(text)));
    let varied =
        2 * dictionary.len() >= column.len() - column.null_count() || dictionary.len() > 1000;
    cells > 0 && words >= cells * if varied { 4 } else { 12 }
}
