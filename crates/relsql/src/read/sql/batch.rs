//! The cells found in one window of a script, and their conversion into columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use rayon::prelude::*;

use super::catalog::ColumnDef;
use super::escape::{Escapes, bytea, unescape};
use super::literal::Literal;
use crate::read::ReadErrorKind;
use crate::read::builder::Builder;
use crate::read::source::decode;
use crate::{ColumnType, Dialect};

/// Fewer cells than this are not worth a second thread.
const PARALLEL: usize = 1 << 14;

/// How many texts are looked up together.
const AHEAD: usize = 32;

/// How a cell is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// A string with no escapes.
    Plain,
    /// A number or a truth value.
    Bare,
    Null,
    /// The length is an index into [`Batch::computed`].
    Computed,
    Escaped(Escapes),
}

const FORMS: [Form; 8] = [
    Form::Plain,
    Form::Bare,
    Form::Null,
    Form::Computed,
    Form::Escaped(Escapes::Doubled),
    Form::Escaped(Escapes::MySql),
    Form::Escaped(Escapes::Postgres),
    Form::Escaped(Escapes::Copy),
];

/// A cell's offset in the window (32 bits), its length (29 bits) and its form (3 bits).
#[derive(Clone, Copy)]
pub(super) struct Cell(u64);

impl Cell {
    #[inline(always)]
    pub fn new(form: Form, start: usize, len: usize) -> Self {
        let form = match form {
            Form::Plain => 0,
            Form::Bare => 1,
            Form::Null => 2,
            Form::Computed => 3,
            Form::Escaped(escapes) => 4 + escapes as u64,
        };
        Self(start as u64 | (len as u64) << 32 | form << 61)
    }

    #[inline(always)]
    fn parts(self) -> (Form, usize, usize) {
        (FORMS[(self.0 >> 61) as usize], self.0 as u32 as usize, (self.0 << 3 >> 35) as usize)
    }
}

/// Where the rows of an `INSERT` or a `COPY` go.
pub(super) struct Target {
    pub table: usize,
    /// The columns that a row gives, in its order, and then the others.
    pub columns: Vec<Arc<ColumnDef>>,
    pub listed: usize,
    pub dialect: Option<Dialect>,
    pub encoding: &'static Encoding,
}

/// Consecutive rows with one target.
struct Run {
    target: Arc<Target>,
    first_cell: usize,
    rows: usize,
}

#[derive(Default)]
pub(super) struct Batch {
    pub bytes: Vec<u8>,
    /// The line that `bytes` starts in.
    pub line: u64,
    /// Row after row.
    pub cells: Vec<Cell>,
    pub computed: Vec<Literal>,
    runs: Vec<Run>,
}

impl Batch {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.cells.clear();
        self.computed.clear();
        self.runs.clear();
    }

    pub fn line_at(&self, offset: usize) -> u64 {
        self.line
            + memchr::memchr_iter(b'\n', &self.bytes[..offset.min(self.bytes.len())]).count() as u64
    }

    /// Assigns the last `rows` rows of cells to `target`.
    pub fn commit(&mut self, target: &Arc<Target>, rows: usize) {
        match self.runs.last_mut() {
            Some(run) if Arc::ptr_eq(&run.target, target) => run.rows += rows,
            _ => {
                let first_cell = self.cells.len() - rows * target.listed;
                self.runs.push(Run { target: target.clone(), first_cell, rows });
            }
        }
    }
}

/// One column's cells so far.
pub(super) struct Slot {
    pub builder: Builder,
    /// The last automatic id, and how many rows it accounts for.
    counted: (Option<i64>, usize),
    scratch: Vec<u8>,
}

impl Slot {
    pub fn new(column: &ColumnDef) -> Self {
        let builder = Builder::new(column.given.or(column.declared.kind));
        let mut slot = Self { builder, counted: (None, 0), scratch: Vec::new() };
        (0..column.rows_before).for_each(|_| slot.push_default(column, None));
        slot
    }

    fn push_default(&mut self, column: &ColumnDef, dialect: Option<Dialect>) {
        let Some((first, step)) = column.counter else {
            if self.push_literal(&column.default, column, dialect).is_err() {
                self.builder.push_void("a default that is not text");
            }
            return;
        };
        let last = self.counted.0.max(self.builder.highest(self.counted.1));
        let next = last.map_or(first, |last| last.saturating_add(step));
        let next = if step > 0 { next.max(first) } else { next };
        self.builder.push_integer(next);
        self.counted = (Some(next), self.builder.len());
    }

    fn push_null(&mut self, column: &ColumnDef, dialect: Option<Dialect>) {
        match (column.counter, dialect) {
            (Some(_), None | Some(Dialect::MySql | Dialect::Sqlite)) => {
                self.push_default(column, dialect)
            }
            _ => self.builder.push_null(),
        }
    }

    fn push_literal(
        &mut self,
        value: &Literal,
        column: &ColumnDef,
        dialect: Option<Dialect>,
    ) -> Result<(), ()> {
        let kind = column.declared.kind;
        match value {
            Literal::Null => self.push_null(column, dialect),
            Literal::Default => self.push_default(column, dialect),
            Literal::Bare(text) => self.builder.push_text(text),
            Literal::Text(text) if takes_bytes(column) => {
                self.push_bytes(text.as_bytes(), column, dialect)
            }
            Literal::Text(text) => self.push_text(text, column),
            Literal::Undecoded(bytes) if takes_bytes(column) => {
                self.push_bytes(bytes, column, dialect)
            }
            Literal::Undecoded(_) => return Err(()),
            Literal::Bytes(bytes) => match str::from_utf8(bytes) {
                Ok(text) if matches!(kind, Some(ColumnType::Category | ColumnType::Text)) => {
                    self.push_text(text, column)
                }
                _ if bytes.len() <= 8 && kind.is_some_and(|kind| !kind.is_coded()) => {
                    self.push_bits(bytes)
                }
                _ => self.builder.push_blob(bytes),
            },
            Literal::Date(moment) => self.builder.push_date(*moment),
            Literal::Unknown(spelling) => self.builder.push_void(spelling),
        }
        Ok(())
    }

    fn push_text(&mut self, text: &str, column: &ColumnDef) {
        self.builder.push_text(if column.declared.padded {
            text.trim_end_matches(' ')
        } else {
            text
        });
    }

    fn push_bits(&mut self, bytes: &[u8]) {
        self.builder
            .push_text(&bytes.iter().fold(0, |n, &byte| n << 8 | u64::from(byte)).to_string());
    }

    /// Adds a string to a column of bytes.
    fn push_bytes(&mut self, bytes: &[u8], column: &ColumnDef, dialect: Option<Dialect>) {
        match bytes {
            // No tool dumps `BIT(1)` in this way, but people write it.
            b"0" | b"1" if column.declared.kind == Some(ColumnType::Boolean) => {
                self.push_bits(&[bytes[0] - b'0'])
            }
            _ if column.declared.bits => self.push_bits(bytes),
            _ if dialect == Some(Dialect::Postgres) => self.builder.push_blob(&bytea(bytes)),
            _ => self.builder.push_blob(bytes),
        }
    }

    fn push_cell(
        &mut self,
        cell: Cell,
        batch: &Batch,
        column: &ColumnDef,
        target: &Target,
    ) -> Result<(), ()> {
        let (form, start, len) = cell.parts();
        let written = match form {
            Form::Null => {
                self.push_null(column, target.dialect);
                return Ok(());
            }
            Form::Computed => {
                return self.push_literal(&batch.computed[len], column, target.dialect);
            }
            _ => &batch.bytes[start..start + len],
        };
        let binary = takes_bytes(column) && form != Form::Bare;
        let decoded = match binary || target.encoding == UTF_8 {
            true => None,
            false => Some(decode(written, target.encoding).map_err(drop)?),
        };
        let mut bytes = decoded.as_ref().map_or(written, |text| text.as_bytes());
        let mut scratch = std::mem::take(&mut self.scratch);
        if let Form::Escaped(escapes) = form {
            scratch.clear();
            unescape(bytes, escapes, b'\'', &mut scratch);
            bytes = &scratch;
        }
        if binary {
            self.push_bytes(bytes, column, target.dialect);
        } else {
            self.push_text(str::from_utf8(bytes).map_err(drop)?, column);
        }
        self.scratch = scratch;
        Ok(())
    }

    /// Adds one column of a run. The error is the offset of text that is badly encoded.
    fn extend(&mut self, batch: &Batch, run: &Run, position: usize) -> Result<(), usize> {
        let (target, column) = (&*run.target, &*run.target.columns[position]);
        if position >= target.listed {
            (0..run.rows).for_each(|_| self.push_default(column, target.dialect));
            return Ok(());
        }
        let (textual, utf8) = (!takes_bytes(column), target.encoding == UTF_8);
        let cells = &batch.cells[run.first_cell..][..run.rows * target.listed];
        let guesses = textual
            && utf8
            && !column.declared.padded
            && run.rows >= AHEAD
            && self.builder.large_dictionary().is_some();
        let mut codes = [None; AHEAD];
        for (row, cell) in cells[position..].iter().step_by(target.listed).enumerate() {
            if guesses {
                if row % AHEAD == 0
                    && let Some(dictionary) = self.builder.large_dictionary()
                {
                    codes = dictionary.guess(std::array::from_fn(|ahead| {
                        let (form, start, len) =
                            cells.get((row + ahead) * target.listed + position)?.parts();
                        (form == Form::Plain).then(|| &batch.bytes[start..start + len])
                    }));
                }
                if let Some(code) = codes[row % AHEAD] {
                    self.builder.push_code(code);
                    continue;
                }
            }
            let (form, start, len) = cell.parts();
            if textual && matches!(form, Form::Plain | Form::Bare) {
                let bytes = &batch.bytes[start..];
                let ready = (utf8 || bytes[..len].is_ascii())
                    && !(column.declared.padded && bytes[..len].ends_with(b" "));
                if ready && self.builder.push_usual(bytes, len) {
                    continue;
                }
            }
            if form == Form::Null && column.counter.is_none() {
                self.builder.push_null();
                continue;
            }
            self.push_cell(*cell, batch, column, target).map_err(|()| start)?;
        }
        Ok(())
    }
}

fn takes_bytes(column: &ColumnDef) -> bool {
    column.declared.bits || column.declared.kind == Some(ColumnType::Blob)
}

/// A column, and the runs that add to it with its place in each.
type Job<'a> = (Slot, Vec<(&'a Run, usize)>);

/// The cells of every column, by slot number.
#[derive(Default)]
pub(super) struct Store(BTreeMap<usize, Slot>);

impl Store {
    pub fn take(&mut self, column: &ColumnDef) -> Slot {
        self.0.remove(&column.slot).unwrap_or_else(|| Slot::new(column))
    }

    /// Adds a batch, column by column in parallel. The error has its line.
    pub fn absorb(&mut self, batch: &Batch) -> Result<(), (u64, ReadErrorKind)> {
        let mut jobs = BTreeMap::<usize, Job<'_>>::new();
        for run in batch.runs.iter().filter(|run| run.rows > 0) {
            for (position, column) in run.target.columns.iter().enumerate() {
                jobs.entry(column.slot)
                    .or_insert_with(|| (self.take(column), Vec::new()))
                    .1
                    .push((run, position));
            }
        }
        let mut jobs: Vec<_> = jobs.into_iter().collect();
        let work = |(_, (slot, parts)): &mut (usize, Job<'_>)| {
            parts.iter().find_map(|&(run, position)| {
                Some((slot.extend(batch, run, position).err()?, run.target.encoding.name()))
            })
        };
        let failure = match batch.cells.len() < PARALLEL {
            true => jobs.iter_mut().filter_map(work).min(),
            false => jobs.par_iter_mut().with_max_len(1).filter_map(work).min(),
        };
        self.0.extend(jobs.into_iter().map(|(number, (slot, _))| (number, slot)));
        failure.map_or(Ok(()), |(offset, encoding)| {
            Err((batch.line_at(offset), ReadErrorKind::Encoding(encoding)))
        })
    }
}
