//! The rows of PostgreSQL's `COPY … FROM stdin`.

use std::sync::Arc;

use super::batch::{Batch, Cell, Form, Target};
use super::cursor::Cursor;
use super::escape::Escapes;
use super::lexer::Kind;
use super::rows::{first_equal, seek};
use super::{Script, State, Stop};

/// The options of the text format.
#[derive(Clone)]
pub(super) struct Format {
    separator: u8,
    null: Vec<u8>,
}

impl Default for Format {
    fn default() -> Self {
        Self { separator: b'\t', null: b"\\N".to_vec() }
    }
}

impl Format {
    /// Reads what follows `FROM stdin`. `None` is a format other than text.
    pub fn parse(options: Cursor<'_>) -> Option<Self> {
        let mut format = Self::default();
        let mut options = options;
        while !options.is_empty() {
            let word = options.next().keyword();
            options.eat("AS");
            let value = matches!(options.peek().kind, Kind::Text(_))
                .then(|| super::literal::plain(options.peek()));
            match (word.as_str(), value.as_ref().map(String::as_bytes)) {
                ("DELIMITER", Some(b"\\t"))
                | ("" | "WITH" | "FORMAT" | "TEXT" | "FREEZE" | "ON", _) => {}
                ("DELIMITER", Some(&[separator])) => format.separator = separator,
                ("NULL", Some(null)) => format.null = null.to_vec(),
                _ => return None,
            }
        }
        Some(format)
    }
}

impl Script<'_> {
    /// Reads rows up to `\.`. With no target they are passed over.
    pub(super) fn copy_rows(
        &mut self,
        bytes: &[u8],
        batch: &mut Batch,
        target: Option<&Arc<Target>>,
        format: &Format,
    ) -> Result<(), Stop> {
        let mut rows = 0;
        let outcome = loop {
            let rest = &bytes[self.at..];
            if let [b'\\', b'.', b'\n' | b'\r', ..] = rest {
            } else if !(self.last && rest == b"\\.") {
                let first_cell = batch.cells.len();
                let end = self.copy_row(bytes, &mut batch.cells, format);
                let found = batch.cells.len() - first_cell;
                if let (Some(end), Some(target)) = (end, target)
                    && found == target.listed
                {
                    (self.at, rows) = (end, rows + 1);
                    continue;
                }
                batch.cells.truncate(first_cell);
                match (end, target) {
                    (None, _) => break Err(Stop::More),
                    (_, Some(target)) if target.listed > 0 => {
                        break Err(self.wrong_width(self.at, found, target));
                    }
                    (Some(end), _) => self.at = end,
                }
                continue;
            }
            (self.at, self.state) = (self.at + 2, State::Statements);
            break Ok(());
        };
        if let Some(target) = target {
            self.commit(batch, target, rows);
        }
        outcome
    }

    /// Finds the cells of one line, and returns the start of the next.
    #[inline(always)]
    fn copy_row(&self, bytes: &[u8], cells: &mut Vec<Cell>, format: &Format) -> Option<usize> {
        let separator = format.separator;
        let marks = |word| {
            first_equal(word, separator) | first_equal(word, b'\n') | first_equal(word, b'\\')
        };
        let (mut start, mut at, mut form) = (self.at, self.at, Form::Plain);
        loop {
            at = match seek(bytes, at, marks) {
                Some(at) => at,
                None => at + memchr::memchr3(separator, b'\n', b'\\', bytes.get(at..)?)?,
            };
            if bytes[at] == b'\\' {
                // In some encodings this byte may instead be the end of a character.
                let ends_character = matches!(bytes.get(at + 1), Some(b'\t' | b'\n'))
                    && self.syntax.hides_backslashes();
                (at, form) =
                    (at + if ends_character { 1 } else { 2 }, Form::Escaped(Escapes::Copy));
                continue;
            }
            let last = bytes[at] == b'\n';
            let end = at - usize::from(last && at > start && bytes[at - 1] == b'\r');
            let may_be_null = form != Form::Plain || format.null.first() != Some(&b'\\');
            if may_be_null && bytes[start..end] == format.null {
                form = Form::Null;
            }
            cells.push(Cell::new(form, start, end - start));
            (start, at, form) = (at + 1, at + 1, Form::Plain);
            if last {
                return Some(at);
            }
        }
    }
}
