//! SQLite database files, opened read-only.

use std::path::Path;

use propstar_core::{Notice, NoticeKind, Stage};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};

use super::assemble::{Draft, DraftColumn, DraftTable};
use super::builder::Builder;
use super::declared::Declared;
use super::options::GivenTypes;
use super::{OpenOptions, ReadErrorKind, quoted, source};
use crate::{ColumnType, Dialect, Link, Result};

const ROWS_BETWEEN_CHECKS: usize = 1 << 14;

struct File<'a> {
    connection: Connection,
    name: &'a str,
    options: &'a OpenOptions,
}

fn damaged(error: rusqlite::Error, file: &str) -> crate::Error {
    ReadErrorKind::Malformed(format!("cannot read the SQLite file: {error}")).at(file, None)
}

impl File<'_> {
    fn query<T>(
        &self,
        sql: &str,
        about: &str,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self
            .connection
            .prepare(sql)
            .and_then(|mut query| query.query_map([about], read)?.collect());
        rows.map_err(|error| damaged(error, self.name))
    }

    fn primary_key(&self, table: &str) -> Result<Vec<String>> {
        self.query("SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk", table, |row| {
            row.get(0)
        })
    }

    fn links(&self, table: &str) -> Result<Vec<Link>> {
        let sql = r#"SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq"#;
        let parts: Vec<(i64, String, String, Option<String>)> =
            self.query(sql, table, |row| row.try_into())?;
        let link = |parts: &[(i64, String, String, Option<String>)]| {
            let named: Option<Vec<String>> = parts.iter().map(|part| part.3.clone()).collect();
            Ok(Link {
                table: table.into(),
                columns: parts.iter().map(|part| part.2.clone()).collect(),
                parent: parts[0].1.clone(),
                parent_columns: named.map_or_else(|| self.primary_key(&parts[0].1), Ok)?,
            })
        };
        parts.chunk_by(|a, b| a.0 == b.0).map(link).collect()
    }

    fn table(&self, name: &str, types: &GivenTypes<'_>, stage: &Stage<'_>) -> Result<DraftTable> {
        let columns =
            self.query("SELECT name, type FROM pragma_table_xinfo(?) ORDER BY cid", name, |row| {
                let (column, kind): (String, String) = row.try_into()?;
                let (given, declared) =
                    (types.get(name, &column), Declared::parse(&kind, Some(Dialect::Sqlite)));
                Ok(DraftColumn {
                    name: column,
                    builder: Builder::new(given.or(declared.kind)),
                    declared,
                    given,
                })
            })?;
        let mut table = DraftTable::new(name, self.name, columns);
        table.primary_key = self.primary_key(name)?;
        let indexes = r#"SELECT name FROM pragma_index_list(?) WHERE "unique" AND NOT partial AND origin <> 'pk' ORDER BY seq DESC"#;
        for index in self.query(indexes, name, |row| row.get::<_, String>(0))? {
            let set: Vec<Option<String>> = self.query(
                "SELECT name FROM pragma_index_info(?) ORDER BY seqno",
                &index,
                |row| row.get(0),
            )?;
            table.unique.extend(set.into_iter().collect::<Option<Vec<_>>>());
        }

        let encoding = source::encoding(self.options.encoding.as_deref().unwrap_or("utf-8"))
            .map_err(|kind| kind.at(self.name, None))?;
        let failed = |error| damaged(error, self.name);
        // With no index, rows come in the order in which `.dump` writes them.
        let mut query = self
            .connection
            .prepare(&format!("SELECT * FROM {} NOT INDEXED", quoted(name)))
            .map_err(failed)?;
        let (mut rows, mut count) = (query.raw_query(), 0usize);
        while let Some(row) = rows.next().map_err(failed)? {
            for (position, column) in table.columns.iter_mut().enumerate() {
                let builder = &mut column.builder;
                match row.get_ref(position).map_err(failed)? {
                    ValueRef::Null => builder.push_null(),
                    ValueRef::Integer(n) => builder.push_integer(n),
                    ValueRef::Real(x) => builder.push_number(x),
                    ValueRef::Text(bytes) if column.declared.kind != Some(ColumnType::Blob) => {
                        let place = |kind: ReadErrorKind| {
                            kind.at(
                                &format!(
                                    "{}, `{name}.{}`, row {}",
                                    self.name,
                                    column.name,
                                    count + 1
                                ),
                                None,
                            )
                        };
                        builder.push_text(&source::decode(bytes, encoding).map_err(place)?);
                    }
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => builder.push_blob(bytes),
                }
            }
            count += 1;
            if count.is_multiple_of(ROWS_BETWEEN_CHECKS) {
                stage.advance(0)?;
            }
        }
        Ok(table)
    }
}

pub(super) fn read(
    path: &Path,
    name: &str,
    options: &OpenOptions,
    stage: &Stage<'_>,
    draft: &mut Draft,
) -> Result<()> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection =
        Connection::open_with_flags(path, flags).map_err(|error| damaged(error, name))?;
    // One transaction gives one state of a file that is in use.
    connection
        .execute_batch("PRAGMA trusted_schema = OFF; BEGIN")
        .map_err(|error| damaged(error, name))?;
    let (file, types) = (File { connection, name, options }, GivenTypes::new(options));
    let tables = "SELECT s.name, l.type FROM sqlite_schema s JOIN pragma_table_list l ON l.name = s.name \
                  WHERE s.type = 'table' AND s.name NOT GLOB ? ORDER BY s.rowid";
    for (table, kind) in file.query(tables, "sqlite_*", |row| <(String, String)>::try_from(row))? {
        if kind == "table" {
            draft.tables.push(file.table(&table, &types, stage)?);
            draft.links.extend(file.links(&table)?);
        } else if kind == "virtual" {
            draft.notices.push(Notice::new(
                NoticeKind::Skipped,
                format!("{name}: left out the virtual table `{table}`"),
            ));
        }
    }
    Ok(())
}
