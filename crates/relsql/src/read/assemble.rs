//! The last step of every reader: types, then keys.

use propstar_core::{Context, Notice, NoticeKind};
use rayon::prelude::*;

use super::builder::{Builder, Built};
use super::declared::Declared;
use super::infer::{self, Spelling};
use super::{OpenOptions, ReadErrorKind};
use crate::{Column, ColumnType, Database, Error, KeyOrigin, Link, Result, Table, discover};

/// Fewer cells than this are not worth a second thread.
const PARALLEL: usize = 1 << 18;

pub(super) struct DraftColumn {
    pub name: String,
    pub builder: Builder,
    pub declared: Declared,
    /// The type that the user gave.
    pub given: Option<ColumnType>,
}

pub(super) struct DraftTable {
    pub name: String,
    pub file: String,
    pub columns: Vec<DraftColumn>,
    pub primary_key: Vec<String>,
    pub unique: Vec<Vec<String>>,
    /// Whether the source could have declared a primary key.
    pub has_schema: bool,
    /// Whether the source has no NULL of its own, so that words stand for it.
    pub spells_nulls: bool,
    /// What the file as a whole shows about its numbers, if anything.
    pub decimal_comma: Option<bool>,
    /// The line of each row where it is not the one after the row before, as (row, line).
    pub lines: Vec<(usize, u64)>,
    /// The error to give if two rows have one key, which a statement would have merged.
    pub if_keys_repeat: Option<Error>,
}

/// All that the sources gave.
#[derive(Default)]
pub(super) struct Draft {
    pub tables: Vec<DraftTable>,
    pub links: Vec<Link>,
    pub notices: Vec<Notice>,
}

impl DraftTable {
    pub fn new(name: &str, file: &str, columns: Vec<DraftColumn>) -> Self {
        Self {
            name: name.into(),
            file: file.into(),
            columns,
            primary_key: Vec::new(),
            unique: Vec::new(),
            has_schema: true,
            spells_nulls: false,
            decimal_comma: Some(false),
            lines: Vec::new(),
            if_keys_repeat: None,
        }
    }

    fn line(&self, row: usize) -> Option<u64> {
        let (start, line) =
            self.lines[..self.lines.partition_point(|&(start, _)| start <= row)].last()?;
        Some(line + (row - start) as u64)
    }

    fn column(&self, draft: DraftColumn, options: &OpenOptions) -> Result<(Column, Vec<Notice>)> {
        let DraftColumn { name, builder, declared, given } = draft;
        let place = format!("{}.{name}", self.name);
        let mut notices = Vec::new();
        let mut note = |message| notices.push(Notice::new(NoticeKind::Reading, message));
        if let Some((count, first)) = builder.voids() {
            note(format!(
                "`{place}`: cells that hold no usable value, such as `{first}`, are read as NULL ({count})"
            ));
        }
        let spelling = Spelling {
            date_order: options.date_order,
            decimal_comma: options.decimal_comma,
            likely_comma: self.decimal_comma,
            is_label: options
                .labels
                .as_ref()
                .is_some_and(|labels| labels.eq_ignore_ascii_case(&place)),
        };
        let column = match builder.finish(&name) {
            Built::Typed(column) if declared.dated && given.is_none() => {
                infer::dates_in_text(column)
            }
            Built::Typed(column) => column,
            Built::Raw(texts) => {
                let inferred = infer::column(&name, &texts, given, spelling).map_err(|doubt| {
                    let value = super::excerpt(texts.get(doubt.row).unwrap_or_default());
                    let (column, row) = (place.clone(), doubt.row + 1);
                    match (doubt.question, given) {
                        (Some(question), _) => ReadErrorKind::Ambiguous { column, value, question }
                            .at(&self.file, self.line(doubt.row)),
                        (None, wanted) => Error::Cast {
                            column,
                            wanted: wanted.unwrap_or(ColumnType::Number),
                            row,
                            value,
                        },
                    }
                })?;
                let found = inferred.column.kind();
                if let Some(remark) = inferred.remark {
                    note(format!("`{place}`: {remark}"));
                } else if let Some(kind) = declared
                    .kind
                    .filter(|&kind| given.is_none() && kind.is_number() != found.is_number())
                {
                    note(format!(
                        "`{place}` is declared as {kind}, but its values make it {found}"
                    ));
                }
                inferred.column
            }
        };
        let na_is_missing = match options.verbatim_in(&self.name, &name) {
            Some(values) => values.iter().all(|value| value != "NA"),
            None => given.is_none() && !infer::is_codes(&column),
        };
        let cleared =
            (self.spells_nulls && na_is_missing).then(|| infer::without_na(&column)).flatten();
        if cleared.is_some() && given.is_none() {
            note(format!(
                "`{place}`: `NA` is read as NULL; if it is a value, set the column's type to `category`"
            ));
        }
        let column = cleared.unwrap_or(column);
        let column = match given {
            Some(kind) => column.cast(&self.name, kind)?,
            None if !declared.fixed && infer::is_prose(&column) => {
                column.relabelled(ColumnType::Text)
            }
            None => column,
        };
        Ok((column, notices))
    }

    fn finish(mut self, options: &OpenOptions, guess_key: bool) -> Result<(Table, Vec<Notice>)> {
        let drafts = std::mem::take(&mut self.columns);
        let finish = |draft| self.column(draft, options);
        let columns: Vec<_> =
            match drafts.iter().map(|draft| draft.builder.len()).sum::<usize>() < PARALLEL {
                true => drafts.into_iter().map(finish).collect(),
                false => drafts.into_par_iter().with_max_len(1).map(finish).collect(),
            };
        let (columns, notices): (Vec<_>, Vec<_>) = columns.into_iter().collect::<Result<_>>()?;
        let mut notices = notices.concat();
        let mut table = Table::new(&self.name, columns)?.with_primary_key(&self.primary_key)?;
        for set in &self.unique {
            // An index may name something that is no column, such as a function's result.
            table = table.clone().with_unique(set).unwrap_or(table);
        }
        if let Some(error) = self.if_keys_repeat
            && !table.unique_sets().all(|set| discover::is_unique(&table, set))
        {
            if !options.skip_unsupported {
                return Err(error);
            }
            notices.push(Notice::new(
                NoticeKind::Skipped,
                format!("rows of `{}` that share a key are all kept, not merged", self.name),
            ));
        }
        if self.primary_key.is_empty()
            && (guess_key || !self.has_schema)
            && let Some(key) = discover::primary_key(&table)
        {
            notices.push(Notice::new(
                NoticeKind::Key,
                format!("took `{}.{key}` as the primary key", self.name),
            ));
            table = table.with_primary_key([key])?;
        }
        Ok((table, notices))
    }
}

impl Draft {
    pub fn assemble(
        self,
        name: &str,
        options: &OpenOptions,
        context: &Context,
    ) -> Result<Database> {
        let Self { tables: drafts, links, mut notices } = self;
        if drafts.is_empty() {
            return Err(ReadErrorKind::NoTables.at(name, None));
        }
        let discovers = options.discover_keys && links.is_empty();
        let mut tables = Vec::with_capacity(drafts.len());
        for draft in drafts {
            context.check()?;
            let (table, remarks) = draft.finish(options, discovers)?;
            tables.push(table);
            notices.extend(remarks);
        }
        let mut db = Database::new(tables)?;
        for link in links {
            let spelt = match link.columns.len() == link.parent_columns.len() {
                true => db.spell(&link).map_err(|error| error.to_string()),
                false => db
                    .table(&link.parent)
                    .map_err(|error| error.to_string())
                    .and(Err("its columns do not match the parent's key".into())),
            };
            match spelt {
                Ok(link) => db = db.with_key(&link, KeyOrigin::Declared)?,
                Err(cause) => {
                    let message = format!(
                        "left out the key from `{}.{}` to `{}`: {cause}",
                        link.table,
                        link.column_list(),
                        link.parent
                    );
                    notices.push(Notice::new(NoticeKind::Key, message));
                }
            }
        }
        let db = db.with_notices(notices);
        if discovers { discover::foreign_keys(db, context) } else { Ok(db) }
    }
}
