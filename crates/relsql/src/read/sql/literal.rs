//! Constants, and the few calls that dump tools wrap them in. Nothing else is evaluated.

use std::borrow::Cow;

use super::Stop;
use super::cursor::Cursor;
use super::escape::{Escapes, from_digits, unescape, unistr};
use super::lexer::{Kind, Token};
use super::moments;
use crate::read::ReadErrorKind;
use crate::read::source::decode;
use crate::{Dialect, Timestamp};

const MAX_DEPTH: usize = 64;
const TOO_DEEP: ReadErrorKind =
    ReadErrorKind::Limit("a value is nested more than 64 deep, which is the limit");

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Literal {
    Null,
    Default,
    /// A number or a truth value, as it is written.
    Bare(String),
    Text(String),
    /// A string that is not text in the script's encoding: only a blob can take it.
    Undecoded(Vec<u8>),
    Bytes(Vec<u8>),
    Date(Timestamp),
    /// A value that depends on when the script is run, such as `NOW()`.
    Unknown(String),
}

impl Literal {
    fn from_utf8(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes)
            .map_or_else(|error| Self::Undecoded(error.into_bytes()), Self::Text)
    }

    fn text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Bare(text) | Self::Text(text) => Some(text.into()),
            Self::Bytes(bytes) => str::from_utf8(bytes).ok().map(Into::into),
            Self::Date(moment) => Some(moment.to_string().into()),
            _ => None,
        }
    }
}

/// The value of all of `tokens`.
pub(super) fn evaluate(tokens: Cursor<'_>) -> Result<Literal, Stop> {
    whole(tokens, 0)
}

/// The value at the front of `tokens`, which are moved past it.
pub(super) fn evaluate_front(tokens: &mut Cursor<'_>) -> Result<Literal, Stop> {
    joined(tokens, 0)
}

fn whole(start: Cursor<'_>, depth: usize) -> Result<Literal, Stop> {
    let mut tokens = start;
    let value = joined(&mut tokens, depth)?;
    match tokens.peek().kind {
        Kind::End => Ok(value),
        Kind::Symbol => Err(start.unsupported()),
        _ if tokens.peek().is_any(&["AT", "COLLATE"]) => Err(start.unsupported()),
        _ => Err(tokens.expected("`,` or `)`")),
    }
}

/// Terms joined by `||`, or by SQL Server's `+`.
fn joined(tokens: &mut Cursor<'_>, depth: usize) -> Result<Literal, Stop> {
    let start = *tokens;
    let mut value = term(tokens, depth)?;
    loop {
        if tokens.peek().is_symbol(b'|') && tokens.nth(1).is_symbol(b'|') {
            tokens.next();
        } else if !(tokens.peek().is_symbol(b'+') && matches!(value, Literal::Text(_))) {
            return Ok(value);
        }
        tokens.next();
        value =
            concatenate(value, &term(tokens, depth)?, tokens).ok_or_else(|| start.unsupported())?;
    }
}

fn concatenate(left: Literal, right: &Literal, tokens: &Cursor<'_>) -> Option<Literal> {
    Some(match (left, right) {
        (other, Literal::Null) if tokens.syntax.is(Dialect::Oracle) => other,
        (Literal::Null, other) if tokens.syntax.is(Dialect::Oracle) => other.clone(),
        (Literal::Null, _) | (_, Literal::Null) => Literal::Null,
        (Literal::Text(text), right) => Literal::Text(text + &right.text()?),
        (left, right) => Literal::Text(left.text()?.into_owned() + &right.text()?),
    })
}

fn string(token: Token<'_>, tokens: &Cursor<'_>) -> Literal {
    let decoded = decode(token.text, tokens.syntax.encoding);
    let inside = decoded.as_ref().map_or(token.text, |text| text.as_bytes());
    let mut bytes = Vec::with_capacity(inside.len());
    match token.kind {
        Kind::Text(escapes) => unescape(inside, escapes, b'\'', &mut bytes),
        Kind::Quoted(quote) => unescape(inside, tokens.syntax.escapes(), quote, &mut bytes),
        _ => bytes.extend_from_slice(inside),
    }
    match decoded {
        Err(_) => Literal::Undecoded(bytes),
        _ if bytes.is_empty() && tokens.syntax.is(Dialect::Oracle) => Literal::Null,
        _ => Literal::from_utf8(bytes),
    }
}

fn term(tokens: &mut Cursor<'_>, depth: usize) -> Result<Literal, Stop> {
    if depth > MAX_DEPTH {
        return Err(Stop::at(tokens.at, TOO_DEEP));
    }
    let start = *tokens;
    let value = match tokens.group() {
        Some(inside) if inside.peek().is("SELECT") => return Err(inside.unsupported()),
        Some(inside) => whole(inside, depth + 1)?,
        None => atom(tokens, depth)?.ok_or_else(|| start.unsupported())?,
    };
    // The column's own type decides how a value is read, so a cast adds nothing.
    while tokens.peek().is_symbol(b':') && tokens.nth(1).is_symbol(b':') {
        tokens.next();
        tokens.next();
        tokens.name()?;
        tokens.skip(&["VARYING", "PRECISION"]);
        tokens.group();
        tokens.skip(&["WITH TIME ZONE", "WITHOUT TIME ZONE"]);
        while tokens.eat_symbol(b'[') || tokens.eat_symbol(b']') {}
    }
    Ok(value)
}

/// `None` is something that only a server can evaluate.
fn atom(tokens: &mut Cursor<'_>, depth: usize) -> Result<Option<Literal>, Stop> {
    let start = *tokens;
    let token = tokens.next();
    let spelt = || String::from_utf8_lossy(token.text).into_owned();
    let digits =
        |bits| from_digits(token.text, bits).ok_or_else(|| start.expected("binary or hex digits"));
    Ok(Some(match token.kind {
        Kind::Number => Literal::Bare(spelt()),
        Kind::Text(_) | Kind::Dollar | Kind::Quoted(b'"') => string(token, tokens),
        Kind::Hex => Literal::Bytes(digits(4)?),
        Kind::Bits if tokens.syntax.is(Dialect::Postgres) => Literal::Text(spelt()),
        Kind::Bits => Literal::Bytes(digits(1)?),
        Kind::Symbol if token.is_symbol(b'+') => term(tokens, depth + 1)?,
        Kind::Symbol if token.is_symbol(b'-') => match term(tokens, depth + 1)? {
            Literal::Bare(number) => {
                Literal::Bare(number.strip_prefix('-').map_or(format!("-{number}"), Into::into))
            }
            _ => return Ok(None),
        },
        Kind::Word => return word(&token.keyword(), tokens, depth),
        Kind::End => return Err(start.expected("a value")),
        _ => return Ok(None),
    }))
}

fn word(word: &str, tokens: &mut Cursor<'_>, depth: usize) -> Result<Option<Literal>, Stop> {
    let next = tokens.peek();
    Ok(Some(match word {
        "NULL" => Literal::Null,
        "DEFAULT" => Literal::Default,
        "TRUE" | "FALSE" | "INF" | "INFINITY" | "NAN" => Literal::Bare(word.to_lowercase()),
        "NOW" | "CURRENT_TIMESTAMP" | "CURRENT_DATE" | "CURRENT_TIME" | "SYSDATE"
        | "SYSTIMESTAMP" | "GETDATE" | "GETUTCDATE" | "SYSDATETIME" | "CURDATE"
        | "LOCALTIMESTAMP" => {
            tokens.group();
            Literal::Unknown(word.into())
        }
        "_BINARY" if let Kind::Text(escapes) = next.kind => {
            let mut bytes = Vec::new();
            unescape(tokens.next().text, escapes, b'\'', &mut bytes);
            Literal::Bytes(bytes)
        }
        "ARRAY" if tokens.eat_symbol(b'[') => {
            let len = tokens.tokens.iter().position(|token| token.is_symbol(b']')).unwrap_or(0);
            let items = Cursor { tokens: &tokens.tokens[..len], ..*tokens }.split();
            let items = items.map(|item| {
                Ok(whole(item, depth + 1)?.text().unwrap_or("NULL".into()).into_owned())
            });
            let text = items.collect::<Result<Vec<_>, Stop>>()?.join(",");
            tokens.tokens = tokens.tokens.get(len + 1..).unwrap_or_default();
            Literal::Text(format!("{{{text}}}"))
        }
        // A typed literal, as in `DATE '2024-01-31'`, or a character set, as in `_utf8mb4'…'`.
        _ if matches!(next.kind, Kind::Text(_) | Kind::Hex) => term(tokens, depth + 1)?,
        _ => return tokens.group().map_or(Ok(None), |inside| call(word, inside, depth + 1)),
    }))
}

fn call(name: &str, mut inside: Cursor<'_>, depth: usize) -> Result<Option<Literal>, Stop> {
    if name == "CAST" || (name == "CONVERT" && !inside.syntax.is(Dialect::SqlServer)) {
        let value = joined(&mut inside, depth)?;
        return Ok(match (value, inside.nth(1).keyword()) {
            (Literal::Bytes(bytes), kind)
                if inside.syntax.is(Dialect::SqlServer) && kind.contains("DATE") =>
            {
                moments::from_sql_server(&bytes, &kind).map(Literal::Date)
            }
            (value, _) => Some(value).filter(|_| {
                inside.peek().is_any(&["AS", "USING"]) || inside.peek().is_symbol(b',')
            }),
        });
    }
    let parts = inside.split().skip(usize::from(name == "CONVERT"));
    let values = parts.map(|part| whole(part, depth)).collect::<Result<Vec<_>, _>>()?;
    if values.first() == Some(&Literal::Null) && name != "COALESCE" && name != "CONCAT" {
        return Ok(Some(Literal::Null));
    }
    let texts: Option<Vec<_>> = values.iter().map(Literal::text).collect();
    let texts: Vec<&str> = texts.iter().flatten().map(|text| &**text).collect();
    Ok(match (name, &texts[..]) {
        ("EMPTY_BLOB", []) => Some(Literal::Bytes(Vec::new())),
        ("EMPTY_CLOB", []) => Some(Literal::Text(String::new())),
        ("TO_DATE" | "TO_TIMESTAMP" | "TO_TIMESTAMP_TZ", [text, format, ..]) => {
            moments::from_picture(text, format).map(Literal::Date)
        }
        ("STR_TO_DATE", [text, format]) => moments::from_mysql(text, format).map(Literal::Date),
        ("CONVERT", [text, style]) => moments::from_style(text, style).map(Literal::Date),
        (
            "CONVERT" | "TO_DATE" | "TO_TIMESTAMP" | "TO_CLOB" | "TO_NCLOB" | "TO_CHAR"
            | "TO_NUMBER" | "ST_GEOMFROMTEXT" | "GEOMFROMTEXT",
            [_],
        ) => values.first().cloned(),
        ("DATE" | "DATETIME" | "TIMESTAMP", [text]) => Timestamp::parse(text).map(|moment| {
            Literal::Date(Timestamp(
                moment.0 - if name == "DATE" { moment.0.rem_euclid(Timestamp::DAY) } else { 0 },
            ))
        }),
        ("HEXTORAW" | "UNHEX", [hex]) | ("DECODE", [hex, "hex"]) => {
            from_digits(hex.as_bytes(), 4).map(Literal::Bytes)
        }
        ("UUID_TO_BIN", [uuid]) => {
            from_digits(uuid.replace('-', "").as_bytes(), 4).map(Literal::Bytes)
        }
        ("UNISTR", [text]) => Some(Literal::from_utf8(unistr(text.as_bytes()))),
        ("CHAR" | "CHR" | "NCHAR", [_, ..]) => {
            let letters = texts.iter().map(|code| char::from_u32(code.parse().ok()?));
            letters.collect::<Option<_>>().map(Literal::Text)
        }
        // A replacement that grows could fill the memory; dumps only put line ends back.
        ("REPLACE", [text, from, to]) if to.len() <= from.len() => {
            Some(Literal::Text(text.replace(from, to)))
        }
        ("CONCAT", [_, ..]) => Some(Literal::Text(texts.concat())),
        _ => None,
    })
}

/// The text of a string token with standard escapes, for settings.
pub(super) fn plain(token: Token<'_>) -> String {
    let mut bytes = Vec::new();
    unescape(token.text, Escapes::Doubled, b'\'', &mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}
