//! Reading a column as another type.

use super::{Column, ColumnType, Value};
use crate::read::infer::{self, Spelling, Texts};
use crate::{Error, Result};

impl Column {
    /// This column of `table` as another type, by the rules for the text of files. It fails at the
    /// first cell that does not fit.
    ///
    /// Integers and other numbers count as one type: the values are kept either way.
    pub(crate) fn cast(&self, table: &str, wanted: ColumnType) -> Result<Self> {
        if wanted == self.kind() || (wanted.is_coded() && self.kind().is_coded()) {
            return Ok(self.relabelled(wanted));
        }
        if wanted.is_number() && self.kind().is_number() {
            return Ok(self.clone());
        }
        let mut texts = Texts::default();
        for value in self.iter() {
            texts.push((value != Value::Null).then(|| value.to_string()).as_deref());
        }
        let spelling = Spelling { likely_comma: Some(false), ..Spelling::default() };
        match infer::column(self.name(), &texts, Some(wanted), spelling) {
            Ok(inferred) => Ok(inferred.column),
            Err(doubt) => Err(Error::Cast {
                column: format!("{table}.{}", self.name()),
                wanted,
                row: doubt.row + 1,
                value: texts.get(doubt.row).unwrap_or_default().into(),
            }),
        }
    }
}
