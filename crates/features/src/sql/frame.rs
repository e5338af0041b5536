//! Joins and groupings.
//!
//! A frame is one `FROM` clause. The root frame has a row for each instance. Every other frame
//! starts with a to-many step from a row of its parent, is grouped by that step's key, and is
//! joined back by it. If it also reads columns of its parent, such as the cutoff, it starts from
//! their distinct values and is grouped by those too. So rows that look the same to all instances
//! are summarised once.

use std::collections::BTreeSet;

use relsql::{ColumnName, ColumnType, Cutoff, Direction, Link, Step};

use super::dialect::all;
use super::query::SQLITE_JOINS;
use super::source::Form;
use super::{Dialect, Query};

/// One table in a frame.
#[derive(Debug)]
pub(super) struct Row {
    pub frame: usize,
    pub table: String,
    pub source: usize,
    alias: String,
    /// Each column of the source that is read, with its name here.
    columns: Vec<(String, String)>,
    on: Vec<String>,
    /// For a lookup that may find nothing: where it starts, and a column that is NULL then.
    lookup: Option<(usize, Step, String)>,
}

/// Where a step of a frame's spine starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Start {
    /// At a row of an enclosing frame.
    Outer(usize),
    /// At the end of an earlier step of the spine.
    Inner(usize),
}

/// A column of the parent frame that a frame reads.
#[derive(Clone, Debug)]
struct Import {
    outer: String,
    inner: String,
    nullable: bool,
}

#[derive(Debug, Default)]
pub(super) struct Frame {
    name: String,
    parent: Option<usize>,
    /// The steps that every row of the frame has taken. Their rows come first in `rows`.
    spine: Vec<(Start, Step)>,
    pub rows: Vec<usize>,
    /// The key of the first step: each column of the parent, and the one here that equals it.
    anchors: Vec<(String, String)>,
    imports: Vec<Import>,
    children: Vec<usize>,
    /// Window functions and aggregates, with their names.
    windows: Vec<(String, String)>,
    outputs: Vec<(String, String)>,
}

/// Stands for the grouping columns in a window, until they are all known. No text can hold it.
pub(super) const GROUP: &str = "\0";

impl Query<'_> {
    /// A new root frame, and the instance's row in it.
    pub(super) fn root(&mut self) -> (usize, usize) {
        self.frames.push(Frame::default());
        let frame = self.frames.len() - 1;
        let row = self.add_row(frame, &self.scope.table);
        if self.scope.time_of(&self.scope.table).is_some() {
            let cutoff = self.cutoff(frame);
            self.rows[row].on.push(format!("{cutoff} IS NOT NULL"));
        }
        if let Some(table) = &self.warehouse.instances {
            let keys = self.key_of(row, frame).into_iter().zip(&self.scope.key);
            let same: Vec<_> =
                keys.map(|(key, name)| format!("listed.{} = {key}", self.name(name))).collect();
            let (table, same) = (self.dotted(table), all(&same));
            self.rows[row]
                .on
                .push(format!("EXISTS (SELECT 1 FROM {table} AS listed WHERE {same})"));
        }
        (frame, row)
    }

    fn add_row(&mut self, frame: usize, table: &str) -> usize {
        let (source, alias) = (self.source(table), self.fresh(table));
        let (columns, on) = Default::default();
        self.rows.push(Row {
            frame,
            table: table.into(),
            source,
            alias,
            columns,
            on,
            lookup: None,
        });
        self.frames[frame].rows.push(self.rows.len() - 1);
        self.rows.len() - 1
    }

    /// The name in `frame` of a stored column of `row`.
    pub(super) fn read(&mut self, row: usize, column: &str, form: Form, frame: usize) -> String {
        let stored = self.source_column(self.rows[row].source, column, form);
        let known = self.rows[row].columns.iter().find(|known| known.0 == stored);
        let name = known.map(|known| known.1.clone()).unwrap_or_else(|| {
            let name = self.fresh(column);
            self.rows[row].columns.push((stored, name.clone()));
            name
        });
        let is_given = self.scope.key.iter().any(|key| key == column)
            || self.scope.time_of(&self.scope.table) == Some(column);
        let nullable = !(is_given && row == self.instance(frame));
        self.import(name, self.rows[row].frame, frame, nullable)
    }

    fn import(&mut self, column: String, home: usize, frame: usize, nullable: bool) -> String {
        let Some(parent) = self.frames[frame].parent.filter(|_| home != frame) else {
            return column;
        };
        let outer = self.import(column, home, parent, nullable);
        if let Some(known) = self.frames[frame].imports.iter().find(|known| known.outer == outer) {
            return known.inner.clone();
        }
        let inner = self.fresh(outer.trim_end_matches(|c: char| c.is_ascii_digit()));
        self.frames[frame].imports.push(Import { outer, inner: inner.clone(), nullable });
        inner
    }

    fn instance(&self, frame: usize) -> usize {
        let frame = &self.frames[frame];
        frame.parent.map_or_else(|| frame.rows[0], |parent| self.instance(parent))
    }

    /// The time of a row, if its table is timed.
    pub(super) fn time(&mut self, row: usize, frame: usize) -> Option<String> {
        let scope = self.scope;
        let column = scope.time_of(&self.rows[row].table)?;
        Some(self.read(row, column, scope.time_type().into(), frame))
    }

    pub(super) fn cutoff(&mut self, frame: usize) -> String {
        self.time(self.instance(frame), frame).unwrap_or_else(|| {
            self.refuse("a feature reads the cutoff, and the instances have no time");
            String::new()
        })
    }

    fn key_of(&mut self, row: usize, frame: usize) -> Vec<String> {
        self.scope.key.iter().map(|column| self.read(row, column, Form::Stored, frame)).collect()
    }

    /// The instance's key columns under the names that relations share.
    pub(super) fn selected_keys(&mut self, instance: usize) -> Vec<String> {
        let own = self.key_of(instance, self.rows[instance].frame);
        own.iter().zip(self.key_columns()).map(|(own, key)| format!("{own} AS {key}")).collect()
    }

    /// The columns that a step matches, each in the form that it is compared in: the one where
    /// the step starts, and the one where it ends. Different types meet as text.
    fn matched<'s>(&self, step: &'s Step) -> Vec<[(&'s str, Form); 2]> {
        let Link { table, columns, parent, parent_columns } = &step.link;
        let kind = |table: &str, column: &str| {
            let name = ColumnName::new(table, column);
            self.types.iter().find(|known| known.0 == name).map_or(ColumnType::Blob, |k| k.1)
        };
        let pair = |(child, key): (&'s String, &'s String)| {
            let (a, b) = (kind(table, child), kind(parent, key));
            let alike = a == b || (a.is_number() && b.is_number());
            let (a, b) = if alike { (a.into(), b.into()) } else { (Form::Text, Form::Text) };
            let (child, key) = ((child.as_str(), a), (key.as_str(), b));
            if step.direction == Direction::Parent { [child, key] } else { [key, child] }
        };
        columns.iter().zip(parent_columns).map(pair).collect()
    }

    /// For each column that `step` matches: its value in the stored row `from`, and in `to`.
    pub fn stored_keys(&mut self, step: &Step, from: &str, to: &str) -> Vec<[String; 2]> {
        let pairs = self.matched(step).into_iter();
        pairs.map(|[a, b]| [self.stored(from, a.0, a.1), self.stored(to, b.0, b.1)]).collect()
    }

    /// The time of the stored row `row` of `table` as a number, if the table is timed.
    pub fn stored_time(&mut self, table: &str, row: &str) -> Option<String> {
        let scope = self.scope;
        Some(self.stored(row, scope.time_of(table)?, scope.time_type().into()))
    }

    fn stored(&mut self, row: &str, column: &str, form: Form) -> String {
        let column = format!("{row}.{}", self.name(column));
        self.convert(&column, form, &BTreeSet::new())
    }

    /// Adds the row that `step` reaches, with the rules of [`relsql::Hop`] on what is visible.
    /// Returns it with the key's columns: those of `from` as named in `outer`, and its own.
    fn reach(
        &mut self,
        (from, outer): (usize, usize),
        step: &Step,
        frame: usize,
    ) -> (usize, Vec<(String, String)>) {
        let (row, matched) = (self.add_row(frame, step.to()), self.matched(step));
        let pair = |[a, b]: [(&str, Form); 2]| {
            (self.read(from, a.0, a.1, outer), self.read(row, b.0, b.1, frame))
        };
        let keys = matched.into_iter().map(pair).collect();
        let (strict, time) = (self.scope.cutoff == Cutoff::Strict, self.time(row, frame));
        let (returns, siblings) =
            (*step.to() == self.scope.table, step.direction == Direction::Siblings);
        // The instance's own row is no sibling, and is visible on any other step. Its time is the
        // cutoff, so time alone settles one of the two.
        let hidden_by_time = strict && time.is_some();
        let own = (returns && siblings != hidden_by_time).then(|| {
            let (theirs, ours) =
                (self.key_of(row, frame), self.key_of(self.instance(frame), frame));
            all(&theirs.iter().zip(ours).map(|(a, b)| format!("{a} = {b}")).collect::<Vec<_>>())
        });
        let sign = if strict { "<" } else { "<=" };
        let past = time.map(|time| format!("{time} {sign} {}", self.cutoff(frame)));
        self.rows[row].on = match (past, own) {
            (Some(past), Some(own)) if !siblings => vec![format!("({past} OR {own})")],
            (past, own) => past.into_iter().chain(own.map(|own| format!("NOT ({own})"))).collect(),
        };
        (row, keys)
    }

    /// Joins the rows that `step` reaches from `from`. Rows of the frame that reach none are lost.
    pub(super) fn join(&mut self, frame: usize, from: usize, step: &Step) -> usize {
        let (row, keys) = self.reach((from, frame), step, frame);
        self.rows[row].on.splice(..0, keys.iter().map(|(from, to)| format!("{to} = {from}")));
        row
    }

    /// The row that a lookup reaches from `from`, which is all NULL if there is none.
    pub(super) fn lookup(&mut self, frame: usize, from: usize, step: &Step) -> usize {
        let is_same = |&&row: &&usize| {
            self.rows[row].lookup.as_ref().is_some_and(|known| known.0 == from && known.1 == *step)
        };
        if let Some(&row) = self.frames[frame].rows.iter().find(is_same) {
            return row;
        }
        let row = self.join(frame, from, step);
        let key = self.matched(step).first().map(|[_, to]| self.read(row, to.0, to.1, frame));
        self.rows[row].lookup = Some((from, step.clone(), key.unwrap_or_default()));
        row
    }

    /// The condition, in `frame`, that `row` was found; none if it always is.
    pub(super) fn presence(&mut self, row: usize, frame: usize) -> Option<String> {
        let key = self.rows[row].lookup.as_ref()?.2.clone();
        Some(format!("{} IS NOT NULL", self.import(key, self.rows[row].frame, frame, true)))
    }

    /// The grouping under `parent` with this spine, whose first step is to-many.
    pub(super) fn group(&mut self, parent: usize, spine: Vec<(Start, Step)>) -> usize {
        let mut known = self.frames[parent].children.iter();
        if let Some(&known) = known.find(|&&child| self.frames[child].spine == spine) {
            return known;
        }
        let tables: Vec<&str> = spine.iter().map(|(_, step)| step.to().as_str()).collect();
        let (name, frame) =
            (self.fresh(&format!("{}_summary", tables.join("_"))), self.frames.len());
        self.frames.push(Frame { name, parent: Some(parent), ..Frame::default() });
        self.frames[parent].children.push(frame);
        for (position, (start, step)) in spine.iter().enumerate() {
            let from = match *start {
                Start::Outer(row) => row,
                Start::Inner(earlier) => self.frames[frame].rows[earlier],
            };
            match position {
                0 => self.frames[frame].anchors = self.reach((from, parent), step, frame).1,
                _ => drop(self.join(frame, from, step)),
            }
        }
        self.frames[frame].spine = spine;
        frame
    }

    /// The name of a window function over the rows of `frame`, which partitions by [`GROUP`].
    pub(super) fn window(&mut self, frame: usize, hint: &str, function: String) -> String {
        self.intern(frame, hint, function, |frame| &mut frame.windows)
    }

    /// The name in its parent of an aggregate of `frame`, which is NULL for an empty group.
    pub(super) fn output(&mut self, frame: usize, hint: &str, aggregate: String) -> String {
        self.intern(frame, hint, aggregate, |frame| &mut frame.outputs)
    }

    fn intern(
        &mut self,
        frame: usize,
        hint: &str,
        expression: String,
        list: fn(&mut Frame) -> &mut Vec<(String, String)>,
    ) -> String {
        if let Some(known) = list(&mut self.frames[frame]).iter().find(|k| k.0 == expression) {
            return known.1.clone();
        }
        let name = self.fresh(hint);
        list(&mut self.frames[frame]).push((expression, name.clone()));
        name
    }

    pub(super) fn joins(&self, frame: usize) -> usize {
        1 + self.frames[frame].rows.len() + self.frames[frame].children.len()
    }

    /// Defines the groupings under `frame`, and returns its `FROM` clause.
    pub(super) fn close(&mut self, frame: usize) -> String {
        if self.dialect() == Dialect::Sqlite && self.joins(frame) > SQLITE_JOINS.0 {
            self.refuse("it joins more than the 64 tables that SQLite allows; lower `max_paths`");
        }
        let mut from = self.tables(frame);
        let rows = from.clone();
        for child in self.frames[frame].children.clone() {
            self.define_group(child, &rows);
            let Frame { name, anchors, imports, .. } = &self.frames[child];
            let equal = |Import { outer, inner, nullable }: &Import| match nullable {
                true => format!("({inner} = {outer} OR {inner} IS NULL AND {outer} IS NULL)"),
                false => format!("{inner} = {outer}"),
            };
            let keys = anchors.iter().map(|(outer, inner)| format!("{inner} = {outer}"));
            let on: Vec<String> = keys.chain(imports.iter().map(equal)).collect();
            from += &format!("\n  LEFT JOIN {name} ON {}", all(&on));
        }
        from
    }

    /// The joins of a frame's own rows.
    fn tables(&self, frame: usize) -> String {
        let Frame { name, rows, imports, anchors, .. } = &self.frames[frame];
        let mut from = String::new();
        for (position, row) in rows.iter().map(|&row| &self.rows[row]).enumerate() {
            let columns: Vec<_> = row.columns.iter().map(|(a, b)| format!("{a} AS {b}")).collect();
            let (source, alias) = (&self.sources[row.source].name, &row.alias);
            let table = format!("(SELECT {} FROM {source}) AS {alias}", columns.join(", "));
            let (mut on, side) = (row.on.clone(), if row.lookup.is_some() { "LEFT " } else { "" });
            from += &match position {
                0 if imports.is_empty() && on.is_empty() => table,
                0 if imports.is_empty() => {
                    format!("(SELECT * FROM {table} WHERE {}) AS {alias}", all(&on))
                }
                0 => {
                    on.splice(..0, anchors.iter().map(|(_, key)| format!("{key} = {key}_start")));
                    format!("{name}_start\n  JOIN {table} ON {}", all(&on))
                }
                _ => format!("\n  {side}JOIN {table} ON {}", all(&on)),
            };
        }
        from
    }

    /// `outside` is the joins of the parent's own rows.
    fn define_group(&mut self, frame: usize, outside: &str) {
        let Frame { name, anchors, imports, .. } = &self.frames[frame];
        let (name, imported) = (name.clone(), imports.iter().map(|import| import.inner.clone()));
        let keys: Vec<String> = anchors.iter().map(|key| key.1.clone()).chain(imported).collect();
        if !imports.is_empty() {
            let anchors = anchors.iter().map(|(outer, key)| format!("{outer} AS {key}_start"));
            let imports = imports.iter().map(|it| format!("{} AS {}", it.outer, it.inner));
            let columns = anchors.chain(imports).collect::<Vec<_>>().join(", ");
            let select = format!("SELECT DISTINCT {columns}\n  FROM {outside}");
            self.define_as(&format!("{name}_start"), &select);
        }
        let (mut from, group) = (self.close(frame), keys.join(", "));
        let Frame { windows, outputs, rows, children, .. } = &self.frames[frame];
        let list = |columns: &[(String, String)]| -> String {
            columns.iter().map(|(value, name)| format!(",\n    {value} AS {name}")).collect()
        };
        let mut width = outputs.len();
        if !windows.is_empty() {
            let stored = rows.iter().map(|&row| self.rows[row].columns.len());
            let nested = children.iter().map(|&child| self.frames[child].outputs.len());
            width = width.max(windows.len() + stored.chain(nested).sum::<usize>());
            let windows = list(windows).replace(GROUP, &group);
            from = format!("(SELECT *{windows}\n  FROM {from}) AS {name}_rows");
        }
        let select = format!("SELECT {group}{}\n  FROM {from}\n  GROUP BY {group}", list(outputs));
        self.check_width(keys.len() + width, "lower `max_features`");
        self.define_as(&name, &select);
    }
}
