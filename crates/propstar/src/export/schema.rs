//! What was understood of a database.

use std::fmt::{self, Write};

use relsql::{Column, ColumnType, Database, ForeignKey, KeyOrigin, Link, Table};
use serde::Serialize;

/// A database's tables, types and keys. It displays as text, and serialises as JSON.
#[derive(Clone, Debug, Serialize)]
pub struct SchemaReport {
    tables: Vec<TableReport>,
    foreign_keys: Vec<KeyReport>,
}

#[derive(Clone, Debug, Serialize)]
struct TableReport {
    name: String,
    rows: usize,
    primary_key: Vec<String>,
    columns: Vec<ColumnReport>,
}

#[derive(Clone, Debug, Serialize)]
struct ColumnReport {
    name: String,
    r#type: ColumnType,
    nulls: usize,
}

#[derive(Clone, Debug, Serialize)]
struct KeyReport {
    #[serde(flatten)]
    link: Link,
    declared: bool,
    origin: &'static str,
    /// None if the key cannot be followed.
    orphans: Option<usize>,
}

impl SchemaReport {
    /// Describes `db`. It resolves every key, to count the orphans.
    pub fn new(db: &Database) -> Self {
        let column = |column: &Column| ColumnReport {
            name: column.name().into(),
            r#type: column.kind(),
            nulls: column.null_count(),
        };
        let table = |table: &Table| TableReport {
            name: table.name().into(),
            rows: table.rows(),
            primary_key: table.primary_key().to_vec(),
            columns: table.columns().iter().map(column).collect(),
        };
        let key = |key: &ForeignKey| KeyReport {
            link: key.link.clone(),
            declared: key.origin == KeyOrigin::Declared,
            origin: match key.origin {
                KeyOrigin::Declared => "declared",
                KeyOrigin::Discovered => "discovered",
                KeyOrigin::Given => "given",
            },
            orphans: db.index(&key.link).ok().map(|index| index.orphans()),
        };
        Self {
            tables: db.tables().iter().map(table).collect(),
            foreign_keys: db.foreign_keys().iter().map(key).collect(),
        }
    }

    /// The key graph in Graphviz's language. A key that was not declared is dashed.
    pub fn to_dot(&self) -> String {
        // Graphviz reads backslash escapes and HTML entities inside quoted labels.
        let escape = |text: &str| {
            text.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;")
                .replace(['\n', '\r'], " ")
        };
        let node = |name: &str| {
            self.tables.iter().position(|table| table.name == name).unwrap_or_default()
        };
        let mut dot = String::from(
            "digraph schema {\n  rankdir=RL;\n  node [shape=box, fontname=Helvetica];\n",
        );
        dot += "  edge [fontname=Helvetica, fontsize=11];\n";
        for (position, table) in self.tables.iter().enumerate() {
            let columns: String = table
                .columns
                .iter()
                .map(|c| format!("{}: {}\\l", escape(&c.name), c.r#type))
                .collect();
            let _ = writeln!(
                dot,
                "  t{position} [label=\"{} ({} rows)\\n\\n{columns}\"];",
                escape(&table.name),
                table.rows
            );
        }
        for KeyReport { link, declared, .. } in &self.foreign_keys {
            let (label, style) =
                (escape(&link.column_list()), if *declared { "solid" } else { "dashed" });
            let _ = writeln!(
                dot,
                "  t{} -> t{} [label=\"{label}\", style={style}];",
                node(&link.table),
                node(&link.parent)
            );
        }
        dot + "}"
    }
}

impl fmt::Display for SchemaReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for table in &self.tables {
            writeln!(f, "{} ({} rows)", table.name, table.rows)?;
            let width = table
                .columns
                .iter()
                .map(|column| column.name.chars().count())
                .max()
                .unwrap_or(0)
                .min(64);
            for ColumnReport { name, r#type: kind, nulls } in &table.columns {
                let key = if table.primary_key.contains(name) { "  primary key" } else { "" };
                let nulls = if *nulls > 0 { format!("  {nulls} NULL") } else { String::new() };
                writeln!(f, "{}", format!("  {name:width$}  {kind:8}{key}{nulls}").trim_end())?;
            }
            writeln!(f)?;
        }
        f.write_str(if self.foreign_keys.is_empty() { "no foreign keys" } else { "foreign keys" })?;
        for KeyReport { link, origin, orphans, .. } in &self.foreign_keys {
            match orphans {
                Some(0) => write!(f, "\n  {link}  ({origin})")?,
                Some(orphans) => write!(f, "\n  {link}  ({origin}, {orphans} orphans)")?,
                None => write!(
                    f,
                    "\n  {link}  ({origin}; not followed, as the parent's values repeat)"
                )?,
            }
        }
        Ok(())
    }
}
