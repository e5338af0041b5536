//! Reading a column as another type.

use super::value::whole;
use super::{Column, ColumnType, Timestamp, Value};
use crate::{Error, Result};

impl Column {
    /// This column of `table` as another type. It fails at the first cell that does not fit.
    ///
    /// A column with fractions that is asked for as integers stays a column of numbers: the
    /// values are kept either way.
    pub(crate) fn cast(&self, table: &str, wanted: ColumnType) -> Result<Self> {
        let name = self.name();
        if wanted == self.kind() || (wanted.is_coded() && self.kind().is_coded()) {
            return Ok(self.relabelled(wanted));
        }
        Ok(match wanted {
            ColumnType::Integer | ColumnType::Number if self.kind().is_number() => self.clone(),
            ColumnType::Integer => match self.convert(table, wanted, integer) {
                Ok(cells) => Self::integers(name, cells),
                Err(_) => Self::numbers(name, self.convert(table, wanted, number)?),
            },
            ColumnType::Number => Self::numbers(name, self.convert(table, wanted, number)?),
            ColumnType::Boolean => Self::booleans(name, self.convert(table, wanted, boolean)?),
            ColumnType::Date => Self::dates(name, self.convert(table, wanted, date)?),
            ColumnType::Category | ColumnType::Text | ColumnType::Blob => {
                let texts = self.convert(table, wanted, |value| Some(value.to_string()))?;
                Self::categories(name, texts.iter().map(Option::as_deref)).relabelled(wanted)
            }
        })
    }

    fn convert<T>(
        &self,
        table: &str,
        wanted: ColumnType,
        read: impl Fn(Value<'_>) -> Option<T>,
    ) -> Result<Vec<Option<T>>> {
        let cell = |(row, value): (usize, Value<'_>)| match value {
            Value::Null => Ok(None),
            Value::Text(text) if text.trim().is_empty() => Ok(None),
            _ => read(value).map(Some).ok_or_else(|| Error::Cast {
                column: format!("{table}.{}", self.name()),
                wanted,
                row: row + 1,
                value: value.to_string(),
            }),
        };
        self.iter().enumerate().map(cell).collect()
    }
}

fn integer(value: Value<'_>) -> Option<i64> {
    match value {
        Value::Integer(n) => Some(n),
        Value::Number(x) => whole(x),
        Value::Boolean(b) => Some(b.into()),
        Value::Text(text) => text.trim().parse().ok(),
        Value::Null | Value::Date(_) => None,
    }
}

fn number(value: Value<'_>) -> Option<f64> {
    match value {
        Value::Text(text) => text.trim().parse().ok(),
        _ => integer(value).map(|n| n as f64),
    }
}

fn boolean(value: Value<'_>) -> Option<bool> {
    match value.to_string().trim().to_ascii_lowercase().as_str() {
        "1" | "t" | "true" | "y" | "yes" => Some(true),
        "0" | "f" | "false" | "n" | "no" => Some(false),
        _ => None,
    }
}

fn date(value: Value<'_>) -> Option<Timestamp> {
    Timestamp::parse(&value.to_string())
}
