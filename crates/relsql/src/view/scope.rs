//! What instances may see, by name.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{ColumnType, Database, Error, Link, Result};

/// A column and its table. It displays as `table.column`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ColumnName {
    /// The table.
    pub table: String,
    /// The column.
    pub column: String,
}

impl ColumnName {
    /// The column `column` of `table`.
    pub fn new(table: &str, column: &str) -> Self {
        Self { table: table.into(), column: column.into() }
    }

    /// Finds `table.column` in `db`, and spells it as `db` does.
    pub fn find(db: &Database, name: &str) -> Result<Self> {
        db.column(name).map(|(table, column)| Self::new(table.name(), column.name()))
    }
}

impl fmt::Display for ColumnName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.table, self.column)
    }
}

/// Whether a row at exactly an instance's cutoff is visible to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cutoff {
    /// Only earlier rows are visible.
    #[default]
    Strict,
    /// Rows at the cutoff are visible too.
    Inclusive,
}

/// Which table's rows are the instances, and what they may see. It holds only names, so it
/// applies to any database with the same schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scope {
    /// The table whose rows are the instances.
    pub table: String,
    /// The columns that name an instance; none if instances go by row number.
    pub key: Vec<String>,
    /// The column to predict, which is invisible on every path.
    pub target: Option<String>,
    /// Columns that give no features. Ignoring a key column keeps its link.
    pub ignored_columns: Vec<ColumnName>,
    /// Tables that no path enters.
    pub ignored_tables: Vec<String>,
    /// The time column of each timed table. The instance table's is each instance's cutoff.
    pub time: Vec<ColumnName>,
    /// Whether the times are dates, rather than numbers.
    pub dated: bool,
    /// Whether rows at the cutoff are visible.
    pub cutoff: Cutoff,
    /// How long after its time a row's target is known to later instances, in microseconds for
    /// dates. With `None` no target is ever visible.
    pub label_delay: Option<f64>,
    /// Whether paths may go up a key and straight back down it.
    pub siblings: bool,
}

impl Scope {
    /// The rows of `table`, with everything visible.
    pub fn of_table(db: &Database, table: &str) -> Result<Self> {
        let table = db.table(table)?;
        Ok(Self {
            table: table.name().into(),
            key: table.primary_key().to_vec(),
            target: None,
            ignored_columns: Vec::new(),
            ignored_tables: Vec::new(),
            time: Vec::new(),
            dated: false,
            cutoff: Cutoff::Strict,
            label_delay: None,
            siblings: false,
        })
    }

    /// The rows of the table that holds `target`, written as `table.column`.
    pub fn of_target(db: &Database, target: &str) -> Result<Self> {
        let ColumnName { table, column } = ColumnName::find(db, target)?;
        let mut scope = Self::of_table(db, &table)?;
        // A key that holds the answer could not name a row whose answer is unknown.
        if scope.key.contains(&column) {
            scope.key.clear();
        }
        Ok(Self { target: Some(column), ..scope })
    }

    /// Hides a whole table, or the column written as `table.column`.
    pub fn ignore(mut self, db: &Database, name: &str) -> Result<Self> {
        match db.table(name) {
            Ok(table) => self.ignored_tables.push(table.name().into()),
            Err(error) if !name.contains('.') && suggests(&error) => {
                return Err(error);
            }
            Err(_) => self.ignored_columns.push(ColumnName::find(db, name)?),
        }
        Ok(self)
    }

    /// Sets the time columns, one `table.column` per timed table, and turns siblings on.
    pub fn with_time(mut self, db: &Database, columns: &[impl AsRef<str>]) -> Result<Self> {
        self.time.clear();
        for name in columns {
            let (table, column) = db.column(name.as_ref())?;
            let name = ColumnName::new(table.name(), column.name());
            let dated = column.kind() == ColumnType::Date;
            let fault = if !column.kind().is_ordered() {
                Some("it must be a date or a number; set its type if it was read wrongly")
            } else if self.time_of(table.name()).is_some() {
                Some("its table already has a time column")
            } else if !self.time.is_empty() && dated != self.dated {
                Some("all time columns must be dates, or all numbers")
            } else if self.is_target(table.name(), column.name()) {
                Some("it is the target")
            } else {
                None
            };
            if let Some(reason) = fault {
                return Err(Error::TimeColumn { column: name, reason });
            }
            self.dated = dated;
            self.time.push(name);
        }
        if !self.time.is_empty() && self.time_of(&self.table).is_none() {
            return Err(Error::NoCutoffColumn(self.table));
        }
        self.siblings = !self.time.is_empty();
        Ok(self)
    }

    /// The time column of `table`, if it is timed.
    pub fn time_of(&self, table: &str) -> Option<&str> {
        self.time.iter().find(|name| name.table == table).map(|name| name.column.as_str())
    }

    /// The type of the time columns.
    pub fn time_type(&self) -> ColumnType {
        if self.dated { ColumnType::Date } else { ColumnType::Number }
    }

    /// Whether this is the column to predict.
    pub fn is_target(&self, table: &str, column: &str) -> bool {
        self.table == table && self.target.as_deref() == Some(column)
    }

    /// Whether the column, or its whole table, is ignored.
    pub fn is_ignored(&self, table: &str, column: &str) -> bool {
        self.ignored_tables.iter().any(|ignored| ignored == table)
            || self.ignored_columns.iter().any(|name| name.table == table && name.column == column)
    }

    /// Whether paths may use `link`. One that holds the target would give it away.
    pub(crate) fn admits(&self, link: &Link) -> bool {
        let open = |table: &String, columns: &[String]| {
            (*table == self.table || !self.ignored_tables.contains(table))
                && !columns.iter().any(|column| self.is_target(table, column))
        };
        open(&link.table, &link.columns) && open(&link.parent, &link.parent_columns)
    }
}

fn suggests(error: &Error) -> bool {
    matches!(error, Error::NoTable { suggestion, .. } if suggestion.0.is_some())
}
