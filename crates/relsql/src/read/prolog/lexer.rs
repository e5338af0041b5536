//! Prolog text as clauses of tokens. Operators are not applied: a fact needs only its brackets.

use std::borrow::Cow;

use crate::read::{ReadErrorKind, excerpt};

const SYMBOLS: &str = "+-*/\\^<>=~:.?@#&$";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A name, or quoted text of any kind.
    Atom(Cow<'a, str>),
    /// A run of signs, such as `:-`.
    Symbol(&'a str),
    Variable(&'a str),
    Integer(i64),
    Number(f64),
    /// A bracket, a comma or a bar.
    Mark(char),
}

pub(super) struct Lexer<'a> {
    rest: &'a str,
    line: u64,
    /// The line on which the latest clause starts.
    pub start: u64,
}

type Result<T> = std::result::Result<T, ReadErrorKind>;

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1, start: 1 }
    }

    /// The tokens up to the next full stop, with their brackets matched; none at the end.
    pub fn clause(&mut self) -> Result<Option<Vec<Token<'a>>>> {
        self.skip_layout()?;
        self.start = self.line;
        if self.rest.is_empty() {
            return Ok(None);
        }
        let (mut tokens, mut open) = (Vec::new(), Vec::new());
        let unmatched =
            || ReadErrorKind::Malformed("the brackets of this clause do not match".into());
        while let Some(token) = self.token()? {
            match token {
                Token::Mark('(') => open.push(')'),
                Token::Mark('[') => open.push(']'),
                Token::Mark('{') => open.push('}'),
                Token::Mark(mark @ (')' | ']' | '}')) if open.pop() != Some(mark) => {
                    return Err(unmatched());
                }
                _ => {}
            }
            tokens.push(token);
        }
        if open.is_empty() { Ok(Some(tokens)) } else { Err(unmatched()) }
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        self.line += taken.bytes().filter(|&byte| byte == b'\n').count() as u64;
        taken
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len()))
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.starts_with(prefix) && !self.take(prefix.len()).is_empty()
    }

    fn next_char(&mut self) -> Result<char> {
        let c = self.rest.chars().next();
        let c = c.ok_or_else(|| ReadErrorKind::Truncated("a quote is left open".into()))?;
        self.take(c.len_utf8());
        Ok(c)
    }

    fn skip_layout(&mut self) -> Result<()> {
        loop {
            self.take_while(char::is_whitespace);
            if self.eat("%") {
                self.take_while(|c| c != '\n' && c != '\r');
            } else if self.eat("/*") {
                let Some(end) = self.rest.find("*/") else {
                    self.start = self.line;
                    return Err(ReadErrorKind::Truncated("a comment is left open".into()));
                };
                self.take(end + 2);
            } else {
                return Ok(());
            }
        }
    }

    /// The next token, or none at a full stop.
    fn token(&mut self) -> Result<Option<Token<'a>>> {
        self.skip_layout()?;
        let Some(first) = self.rest.chars().next() else {
            return Err(ReadErrorKind::Truncated("a clause has no full stop".into()));
        };
        Ok(Some(match first {
            '0'..='9' => self.number()?,
            '\'' | '"' | '`' => Token::Atom(self.quoted()?.into()),
            '(' | ')' | '[' | ']' | '{' | '}' | ',' | '|' => Token::Mark(self.next_char()?),
            '!' | ';' => Token::Symbol(self.take(1)),
            _ if first == '_' || first.is_uppercase() => {
                Token::Variable(self.take_while(is_letter))
            }
            _ if is_letter(first) => Token::Atom(self.take_while(is_letter).into()),
            _ => match self.take_while(|c| SYMBOLS.contains(c)) {
                "" => {
                    let message = format!("`{}` must be inside quotes", first.escape_debug());
                    return Err(ReadErrorKind::Malformed(message));
                }
                "." if self.rest.chars().next().is_none_or(|c| c.is_whitespace() || c == '%') => {
                    return Ok(None);
                }
                signs => Token::Symbol(signs),
            },
        }))
    }

    fn number(&mut self) -> Result<Token<'a>> {
        if self.eat("0'") {
            let c = match self.next_char()? {
                '\\' => self.escape()?.unwrap_or('\n'),
                '\'' if self.eat("'") => '\'',
                c => c,
            };
            return Ok(Token::Integer(u32::from(c).into()));
        }
        let all = self.rest;
        let prefixes = [("0x", 16), ("0o", 8), ("0b", 2)];
        let radix =
            prefixes.iter().find(|(prefix, _)| self.eat(prefix)).map_or(10, |found| found.1);
        let digits = self.take_while(|c| c.is_digit(radix));
        let whole = self.rest.len();
        for marks in [&["."][..], &["e", "E", "e+", "e-", "E+", "E-"]] {
            let is_next = |mark: &&&str| {
                let after = self.rest.strip_prefix(**mark);
                radix == 10
                    && after.is_some_and(|after| after.starts_with(|c: char| c.is_ascii_digit()))
            };
            if let Some(mark) = marks.iter().find(is_next) {
                self.take(mark.len());
                self.take_while(|c| c.is_ascii_digit());
            }
        }
        let is_whole = self.rest.len() == whole;
        let is_glued = !self.take_while(is_letter).is_empty();
        let text = &all[..all.len() - self.rest.len()];
        let token = match (is_glued || digits.is_empty(), is_whole) {
            (true, _) => None,
            // An integer beyond 64 bits stays exact as a name.
            (_, true) => Some(
                i64::from_str_radix(digits, radix).map_or(Token::Atom(text.into()), Token::Integer),
            ),
            (_, false) => text.parse().ok().filter(|x: &f64| x.is_finite()).map(Token::Number),
        };
        token.ok_or_else(|| {
            ReadErrorKind::Malformed(format!(
                "`{}` is not a number; quote it if it is a name",
                excerpt(text)
            ))
        })
    }

    fn quoted(&mut self) -> Result<String> {
        let (quote, mut text) = (self.next_char()?, String::new());
        loop {
            match self.next_char()? {
                '\\' => text.extend(self.escape()?),
                c if c != quote => text.push(c),
                _ if self.rest.starts_with(quote) => text.push(self.next_char()?),
                _ => return Ok(text),
            }
        }
    }

    /// What follows a backslash; nothing where it continues a line.
    fn escape(&mut self) -> Result<Option<char>> {
        let bad =
            || ReadErrorKind::Malformed("a backslash starts no known escape; write `\\\\`".into());
        let code = |digits, radix| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
        let radix = if self.eat("x") { 16 } else { 8 };
        let digits = self.take_while(|c| c.is_digit(radix));
        if radix == 16 || !digits.is_empty() {
            self.eat("\\");
            return code(digits, radix).map(Some).ok_or_else(bad);
        }
        self.eat("\r");
        Ok(Some(match self.next_char()? {
            '\n' => return Ok(None),
            c @ ('\\' | '\'' | '"' | '`') => c,
            c @ ('u' | 'U') => {
                let digits = self.rest.get(..if c == 'u' { 4 } else { 8 }).ok_or_else(bad)?;
                code(self.take(digits.len()), 16).ok_or_else(bad)?
            }
            c => {
                let position = "abefnrstv".find(c).ok_or_else(bad)?;
                b"\x07\x08\x1b\x0c\n\r \t\x0b"[position].into()
            }
        }))
    }
}
