//! Writing a database as a SQL script.

use std::io::{self, BufWriter, Write};

use super::declared::{CATEGORY, FREE_TEXT};
use super::{infer, quoted};
use crate::{Column, ColumnType, Database, Table, Value};

/// Few enough for any version of SQLite.
const ROWS_PER_INSERT: u32 = 500;

fn list(names: &[String]) -> String {
    names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}

/// The type under which a column is read back as it is. SQLite takes all three text types as `TEXT`.
fn type_name(column: &Column) -> &'static str {
    match column.kind() {
        // `INTEGER` would make SQLite fill in a NULL primary key.
        ColumnType::Integer => "BIGINT",
        ColumnType::Number => "REAL",
        ColumnType::Boolean => "BOOLEAN",
        ColumnType::Date => "TIMESTAMP",
        ColumnType::Blob => "BLOB",
        ColumnType::Text => FREE_TEXT,
        ColumnType::Category
            if infer::is_prose(column)
                || infer::dates_in_text(column.clone()).kind() == ColumnType::Date =>
        {
            CATEGORY
        }
        ColumnType::Category => "TEXT",
    }
}

fn write_value(out: &mut impl Write, value: Value<'_>, kind: ColumnType) -> io::Result<()> {
    let is_hex = |text: &str| {
        text.len().is_multiple_of(2) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    match value {
        Value::Null => write!(out, "NULL"),
        Value::Integer(n) => write!(out, "{n}"),
        Value::Number(x) => write!(out, "{x:?}"),
        Value::Boolean(truth) => write!(out, "{}", u8::from(truth)),
        Value::Date(moment) => write!(out, "'{moment}'"),
        Value::Text(text) if kind == ColumnType::Blob && is_hex(text) => write!(out, "X'{text}'"),
        // The `sqlite3` shell stops at a NUL and drops a carriage return at the end of a line.
        Value::Text(text) if text.contains(['\0', '\r']) => {
            write!(out, "CAST(X'")?;
            text.bytes().try_for_each(|byte| write!(out, "{byte:02x}"))?;
            write!(out, "' AS TEXT)")
        }
        Value::Text(text) => write!(out, "'{}'", text.replace('\'', "''")),
    }
}

impl Database {
    /// Writes the tables, keys and rows as a script in SQLite's dialect, which
    /// [`open`](Self::open) reads back as they are. Every foreign key is written as declared.
    pub fn write_sql(&self, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        writeln!(out, "PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;")?;
        for table in self.tables() {
            self.write_definition(&mut out, table)?;
            let (name, rows) = (quoted(table.name()), table.rows() as u32);
            for row in 0..rows {
                if row % ROWS_PER_INSERT == 0 {
                    writeln!(out, "INSERT INTO {name} VALUES")?;
                }
                for (position, column) in table.columns().iter().enumerate() {
                    out.write_all(if position == 0 { b"(" } else { b"," })?;
                    write_value(&mut out, column.value(row), column.kind())?;
                }
                let last = row + 1 == rows || (row + 1) % ROWS_PER_INSERT == 0;
                out.write_all(if last { b");\n" } else { b"),\n" })?;
            }
        }
        writeln!(out, "COMMIT;")?;
        out.flush()
    }

    fn write_definition(&self, out: &mut impl Write, table: &Table) -> io::Result<()> {
        let columns = table
            .columns()
            .iter()
            .map(|column| format!("{} {}", quoted(column.name()), type_name(column)));
        let unique = table.unique_sets().enumerate().map(|(position, set)| {
            let primary = position == 0 && !table.primary_key().is_empty();
            format!("{} ({})", if primary { "PRIMARY KEY" } else { "UNIQUE" }, list(set))
        });
        let links = self
            .foreign_keys()
            .iter()
            .map(|key| &key.link)
            .filter(|link| link.table == table.name());
        let foreign = links.map(|link| {
            format!(
                "FOREIGN KEY ({}) REFERENCES {} ({})",
                list(&link.columns),
                quoted(&link.parent),
                list(&link.parent_columns)
            )
        });
        let clauses: Vec<String> = columns.chain(unique).chain(foreign).collect();
        writeln!(out, "CREATE TABLE {} (\n  {}\n);", quoted(table.name()), clauses.join(",\n  "))
    }
}
