//! How names and values are spelt in Prolog.

use std::fmt::Write;

use relsql::{Attribute, Direction, Step, Timestamp, Value};

/// The atom with this text, quoted unless it is a plain word.
pub(super) fn atom(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word {
        return text.into();
    }
    let mut quoted = String::from("'");
    for c in text.chars() {
        match c {
            '\'' | '\\' => quoted.extend(['\\', c]),
            _ if c.is_control() => drop(write!(quoted, "\\x{:x}\\", c as u32)),
            _ => quoted.push(c),
        }
    }
    quoted + "'"
}

/// A whole number is an integer, so that equal numbers unify. A float needs its point.
pub(super) fn number(x: f64) -> String {
    match format!("{x:?}") {
        _ if x.fract() == 0.0 && x.abs() < i64::MAX as f64 => (x as i64).to_string(),
        text if text.contains('.') => text,
        text => text.replace('e', ".0e"),
    }
}

/// One cell, or a list of several. A date counts days since 1970.
pub(super) fn value<'a>(cells: impl IntoIterator<Item = Value<'a>>) -> String {
    let cell = |cell| match cell {
        Value::Text(text) => atom(text),
        Value::Number(x) => number(x),
        Value::Date(moment) => number(moment.0 as f64 / Timestamp::DAY as f64),
        Value::Null => "[]".into(),
        Value::Integer(_) | Value::Boolean(_) => cell.to_string(),
    };
    match &cells.into_iter().map(cell).collect::<Vec<_>>()[..] {
        [cell] => cell.clone(),
        cells => format!("[{}]", cells.join(", ")),
    }
}

/// The predicate that relates a row to those that a step reaches.
pub(super) fn relation(step: &Step) -> String {
    let verb = if step.direction == Direction::Siblings { "other" } else { "has" };
    atom(&format!("{verb}_{step}"))
}

/// The predicate that relates a row to its value, or to each word of it. The dot keeps it apart
/// from Prolog's own predicates.
pub(super) fn property(table: &str, attribute: &Attribute, words: bool) -> String {
    atom(&match attribute {
        _ if words => format!("word({table}.{attribute})"),
        Attribute::Age(column, _) => format!("age({table}.{column})"),
        _ => format!("{table}.{attribute}"),
    })
}
