//! Finding the cells of `INSERT` rows, which is where the time goes.
//!
//! Numbers, ordinary strings and NULL are found eight bytes at a time and are not copied. Anything
//! else goes through the lexer.

use std::sync::Arc;

use super::batch::{Batch, Cell, Form, Target};
use super::cursor::{Cursor, expected};
use super::lexer::{Kind, Lexer, Syntax, closing_quote};
use super::literal::{self, Literal};
use super::statement::STARTERS;
use super::{Script, State, Stop};
use crate::Dialect;

const ONES: u64 = u64::from_ne_bytes([1; 8]);
const HIGHS: u64 = ONES * 0x80;

/// Sets the high bit of the first byte of `word` that equals `byte`, and perhaps of later ones.
#[inline(always)]
pub(super) fn first_equal(word: u64, byte: u8) -> u64 {
    let other = word ^ (ONES * u64::from(byte));
    other.wrapping_sub(ONES) & !other & HIGHS
}

/// The offset of the first byte from `at` on that `marks` marks, unless it is among the last few.
#[inline(always)]
pub(super) fn seek(bytes: &[u8], mut at: usize, marks: impl Fn(u64) -> u64) -> Option<usize> {
    loop {
        let marked = marks(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        if marked != 0 {
            return Some(at + marked.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
}

/// Marks the bytes outside `-./0123456789`.
#[inline(always)]
fn outside_number(word: u64) -> u64 {
    (word.wrapping_sub(ONES * u64::from(b'-'))
        | word.wrapping_add(ONES * (0x7f - u64::from(b'9')))
        | word)
        & HIGHS
}

/// The cell at `at` and the offset after it, if it has a usual form.
#[inline(always)]
fn usual_cell(bytes: &[u8], mut at: usize, syntax: &Syntax) -> Option<(Cell, usize)> {
    loop {
        match *bytes.get(at)? {
            b'0'..=b'9' | b'-' => {
                let end = seek(bytes, at + 1, outside_number)?;
                return Some((Cell::new(Form::Bare, at, end - at), end));
            }
            b'\'' => {
                let start = at + 1;
                let end =
                    seek(bytes, start, |word| first_equal(word, b'\'') | first_equal(word, b'\\'))?;
                if bytes[end] == b'\'' && *bytes.get(end + 1)? != b'\'' {
                    let form = if end == start && syntax.is(Dialect::Oracle) {
                        Form::Null
                    } else {
                        Form::Plain
                    };
                    return Some((Cell::new(form, start, end - start), end + 1));
                }
                if syntax.hides_backslashes() || syntax.dialect.is_none() {
                    return None;
                }
                let end = end + closing_quote(&bytes[end..], b'\'', syntax.backslashes)?;
                return Some((
                    Cell::new(Form::Escaped(syntax.escapes()), start, end - start),
                    end + 1,
                ));
            }
            b'N' if bytes.get(at + 1) == Some(&b'\'') => at += 1,
            b' ' | b'\n' | b'\r' | b'\t' => at += 1,
            _ => {
                let (form, len) = match &bytes[at..] {
                    [b'N', b'U', b'L', b'L', ..] | [b'n', b'u', b'l', b'l', ..] => (Form::Null, 4),
                    [b't', b'r', b'u', b'e', ..] => (Form::Bare, 4),
                    [b'f', b'a', b'l', b's', b'e', ..] => (Form::Bare, 5),
                    _ => return None,
                };
                return Some((Cell::new(form, at, len), at + len));
            }
        }
    }
}

impl Script<'_> {
    /// Reads rows until their statement ends. `self.at` only ever moves past whole rows.
    pub(super) fn insert_rows(
        &mut self,
        bytes: &[u8],
        batch: &mut Batch,
        target: &Arc<Target>,
    ) -> Result<(), Stop> {
        let mut rows = 0;
        let outcome = loop {
            let first_cell = batch.cells.len();
            match self.row(bytes, batch, target) {
                Ok(more) => {
                    rows += 1;
                    if !more {
                        self.state = State::Statements;
                        break Ok(());
                    }
                }
                Err(stop) => {
                    batch.cells.truncate(first_cell);
                    break Err(stop);
                }
            }
        };
        self.commit(batch, target, rows);
        outcome
    }

    pub(super) fn commit(&mut self, batch: &mut Batch, target: &Arc<Target>, rows: usize) {
        batch.commit(target, rows);
        self.catalog.tables[target.table].rows += rows;
    }

    /// Reads a row and what follows it, and says whether another row does.
    #[inline(always)]
    fn row(&mut self, bytes: &[u8], batch: &mut Batch, target: &Target) -> Result<bool, Stop> {
        let syntax = self.syntax;
        let start = match bytes[self.at..] {
            [b'(', ..] => self.at + 1,
            [b' ' | b'\n', b'(', ..] => self.at + 2,
            _ => self.open_row(bytes)?,
        };
        let (first_cell, mut at) = (batch.cells.len(), start);
        loop {
            let (cell, end) = match usual_cell(bytes, at, &syntax) {
                Some((cell, end)) if matches!(bytes.get(end), Some(b',' | b')')) => (cell, end),
                _ => self.unusual_cell(bytes, at, &mut batch.computed)?,
            };
            batch.cells.push(cell);
            at = end + 1;
            if bytes[end] == b')' {
                break;
            }
        }
        let found = batch.cells.len() - first_cell;
        if found != target.listed {
            return Err(self.wrong_width(start, found, target));
        }
        let (more, end) = match bytes.get(at) {
            Some(b',') => (true, at + 1),
            Some(b';') if self.delimiter.len() == 1 => (false, at + 1),
            _ => self.close_row(bytes, at, target)?,
        };
        self.at = end;
        Ok(more)
    }

    #[cold]
    pub(super) fn wrong_width(&self, at: usize, found: usize, target: &Target) -> Stop {
        let table = &self.catalog.tables[target.table].name.table;
        Stop::malformed(
            at,
            format!("a row of `{table}` has {found} values for {} columns", target.listed),
        )
    }

    fn open_row(&self, bytes: &[u8]) -> Result<usize, Stop> {
        let mut lexer = Lexer::new(bytes, self.at, self.syntax);
        let mut token = lexer.next();
        if token.is("ROW") {
            token = lexer.next();
        }
        match token.is_symbol(b'(') {
            true => Ok(lexer.at),
            false if lexer.near_end() => Err(Stop::More),
            false => Err(expected("a row in brackets", token, self.syntax)),
        }
    }

    /// Any cell, and the offset of the `,` or `)` after it.
    #[inline(never)]
    fn unusual_cell(
        &mut self,
        bytes: &[u8],
        at: usize,
        computed: &mut Vec<Literal>,
    ) -> Result<(Cell, usize), Stop> {
        let mut lexer = Lexer::new(bytes, at, self.syntax);
        let (mut tokens, mut depth) = (Vec::new(), 0usize);
        let end = loop {
            let token = lexer.next();
            match (token.kind, token.text) {
                (Kind::End, _) => return Err(Stop::More),
                (Kind::Symbol, b"," | b")") if depth == 0 => break token.start,
                (Kind::Symbol, b"(" | b"[") => depth += 1,
                (Kind::Symbol, b")" | b"]") => depth = depth.saturating_sub(1),
                (Kind::Symbol, b";") => return Err(expected("`,` or `)`", token, self.syntax)),
                (Kind::Text(_), text) if self.syntax.dialect.is_none() => {
                    self.doubtful |= text.contains(&b'\\')
                }
                _ => {}
            }
            super::statement::push(&mut tokens, token)?;
        };
        let start = tokens.first().map_or(end, |token| token.start);
        computed.push(
            match literal::evaluate(Cursor { at: start, ..Cursor::new(&tokens, self.syntax) }) {
                Err(stop) => Literal::Unknown(self.excuse(stop)?),
                Ok(value) => value,
            },
        );
        Ok((Cell::new(Form::Computed, start, computed.len() - 1), end))
    }

    /// Whether another row follows the one that ends at `at`, and where reading goes on.
    fn close_row(
        &mut self,
        bytes: &[u8],
        at: usize,
        target: &Target,
    ) -> Result<(bool, usize), Stop> {
        let mut lexer = Lexer::new(bytes, at, self.syntax);
        let token = lexer.next();
        if lexer.near_end() && !self.last {
            return Err(Stop::More);
        }
        let sql_server = self.syntax.is(Dialect::SqlServer);
        match token.kind {
            _ if token.is_symbol(b',') => Ok((true, lexer.at)),
            _ if token.is_symbol(b';') => Ok((false, lexer.at)),
            Kind::End if sql_server && lexer.unclosed.is_none() => Ok((false, lexer.at)),
            Kind::End => Err(Stop::More),
            _ if bytes[token.start..].starts_with(&self.delimiter) => {
                Ok((false, token.start + self.delimiter.len()))
            }
            _ if sql_server && (token.is_any(&STARTERS) || token.is_any(&["GO", "SELECT"])) => {
                Ok((false, token.start))
            }
            _ if self.syntax.is(Dialect::Oracle) && token.is_symbol(b'/') => Ok((false, lexer.at)),
            _ if token.is_any(&["ON", "AS", "RETURNING"]) => {
                lexer.at = token.start;
                let (tokens, _) = self.statement(&mut lexer)?;
                if !token.is("RETURNING") {
                    self.note_merge(target.table, bytes, Cursor::new(&tokens, self.syntax));
                }
                Ok((false, lexer.at))
            }
            _ => Err(expected("`,` or `;` after a row", token, self.syntax)),
        }
    }
}
