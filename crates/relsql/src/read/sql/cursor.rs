//! Walking the tokens of one statement.

use super::Stop;
use super::escape::{Escapes, unescape};
use super::lexer::{Kind, Syntax, Token};
use crate::read::source::decode;
use crate::read::{ReadErrorKind, excerpt};

/// A table's name, with its schema or database if the script gives one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Name {
    pub schema: Option<String>,
    pub table: String,
}

impl Name {
    pub fn from_parts(mut parts: Vec<String>) -> Self {
        Self { table: parts.pop().unwrap_or_default(), schema: parts.pop() }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub tokens: &'a [Token<'a>],
    pub syntax: Syntax,
    /// The offset of the last token passed, for errors.
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token<'a>], syntax: Syntax) -> Self {
        Self { tokens, syntax, at: tokens.first().map_or(0, |token| token.start) }
    }

    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn nth(&self, n: usize) -> Token<'a> {
        self.tokens.get(n).copied().unwrap_or(Token { kind: Kind::End, text: &[], start: self.at })
    }

    pub fn peek(&self) -> Token<'a> {
        self.nth(0)
    }

    pub fn next(&mut self) -> Token<'a> {
        let token = self.peek();
        (self.tokens, self.at) = (self.tokens.get(1..).unwrap_or_default(), token.start);
        token
    }

    /// Passes the space-separated `phrase` if it comes next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let found = phrase.split(' ').all(|word| ahead.next().is(word));
        if found {
            *self = ahead;
        }
        found
    }

    /// Passes any run of these phrases.
    pub fn skip(&mut self, phrases: &[&str]) {
        while phrases.iter().any(|phrase| self.eat(phrase)) {}
    }

    pub fn eat_symbol(&mut self, symbol: u8) -> bool {
        self.peek().is_symbol(symbol) && self.next().kind == Kind::Symbol
    }

    /// Passes a group in brackets if one comes next, and returns its inside.
    pub fn group(&mut self) -> Option<Self> {
        if !self.peek().is_symbol(b'(') {
            return None;
        }
        let mut depth = 0;
        let close = self.tokens.iter().position(|token| {
            depth += i64::from(token.is_symbol(b'(')) - i64::from(token.is_symbol(b')'));
            depth == 0
        })?;
        let inside = Self { tokens: &self.tokens[1..close], at: self.peek().start, ..*self };
        (self.tokens, self.at) = (&self.tokens[close + 1..], self.tokens[close].start);
        Some(inside)
    }

    /// Passes one token, or one whole group.
    pub fn step(&mut self) {
        if self.group().is_none() && self.next().is_symbol(b'(') {
            self.tokens = &[];
        }
    }

    /// What follows `phrase`, if it stands anywhere outside brackets.
    pub fn after(mut self, phrase: &str) -> Option<Self> {
        while !self.is_empty() {
            if self.eat(phrase) {
                return Some(self);
            }
            self.step();
        }
        None
    }

    /// The tokens passed between `self` and `later`.
    pub fn up_to(self, later: Self) -> Self {
        Self { tokens: &self.tokens[..self.tokens.len() - later.tokens.len()], ..self }
    }

    /// The parts between the commas that are outside brackets.
    pub fn split(mut self) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let start = Some(self).filter(|rest| !rest.is_empty())?;
            let mut square = 0;
            while !self.is_empty() && (square > 0 || !self.peek().is_symbol(b',')) {
                square +=
                    i64::from(self.peek().is_symbol(b'[')) - i64::from(self.peek().is_symbol(b']'));
                self.step();
            }
            let part = start.up_to(self);
            self.next();
            Some(part)
        })
    }

    pub fn integer(&mut self) -> Option<i64> {
        let sign = if self.eat_symbol(b'-') { -1 } else { 1 };
        Some(sign * str::from_utf8(self.next().text).ok()?.parse::<u32>().map(i64::from).ok()?)
    }

    /// One name. SQLite also takes a string for one.
    pub fn identifier(&mut self) -> Result<String, Stop> {
        let quote = match self.peek().kind {
            Kind::Word => 0,
            Kind::Quoted(b'[') => b']',
            Kind::Quoted(quote) => quote,
            Kind::Text(_) => b'\'',
            _ => return Err(self.expected("a name")),
        };
        let token = self.next();
        let text =
            decode(token.text, self.syntax.encoding).map_err(|kind| Stop::at(self.at, kind))?;
        let mut name = Vec::new();
        unescape(text.as_bytes(), Escapes::Doubled, quote, &mut name);
        Ok(String::from_utf8_lossy(&name).into_owned())
    }

    pub fn name(&mut self) -> Result<Name, Stop> {
        let mut parts = vec![self.identifier()?];
        while self.eat_symbol(b'.') {
            // SQL Server's `db..table` leaves out the schema.
            if self.eat_symbol(b'.') {
                parts.clear();
            }
            parts.push(self.identifier()?);
        }
        Ok(Name::from_parts(parts))
    }

    /// A list of names in brackets, if one comes next.
    pub fn identifiers(&mut self) -> Result<Option<Vec<String>>, Stop> {
        let names = |list: Self| list.split().map(|mut part| Ok(part.name()?.table)).collect();
        self.group().map(names).transpose()
    }

    pub fn expected(&self, what: &str) -> Stop {
        expected(what, self.peek(), self.syntax)
    }

    /// The tokens as text, for a message.
    pub fn excerpt(&self) -> String {
        let words = self.tokens.iter().take(30).map(|token| String::from_utf8_lossy(token.text));
        excerpt(&words.collect::<Vec<_>>().join(" ").replace(" . ", "."))
    }

    pub fn unsupported(&self) -> Stop {
        Stop::at(self.peek().start, ReadErrorKind::Unsupported(self.excerpt()))
    }
}

pub(super) fn expected(what: &str, found: Token<'_>, syntax: Syntax) -> Stop {
    let text = match found.kind {
        Kind::End => "nothing".into(),
        _ => format!("`{}`", excerpt(&String::from_utf8_lossy(found.text))),
    };
    let dialect = syntax.dialect.map_or("standard".into(), |dialect| dialect.to_string());
    let message =
        format!("expected {what}, found {text} (read as {dialect} SQL; --dialect names another)");
    Stop::malformed(found.start, message)
}
