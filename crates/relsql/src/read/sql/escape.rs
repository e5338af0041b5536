//! The escapes of strings and of binary literals.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Escapes {
    /// Only a doubled quote.
    Doubled,
    MySql,
    /// Those of `E'…'`.
    Postgres,
    /// Those of `COPY`'s text format.
    Copy,
}

/// Reads up to `most` digits from the front of `rest`.
fn digits(rest: &mut &[u8], radix: u32, most: usize) -> u32 {
    let found = rest.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    let (count, value) =
        found.fold((0, 0), |(count, value), digit| (count + 1, value * radix + digit));
    *rest = &rest[count..];
    value
}

/// Appends the bytes that the inside of a string stands for.
pub(super) fn unescape(mut rest: &[u8], escapes: Escapes, quote: u8, out: &mut Vec<u8>) {
    let (first, second) = match escapes {
        Escapes::Doubled => (quote, quote),
        Escapes::Copy => (b'\\', b'\\'),
        Escapes::MySql | Escapes::Postgres => (quote, b'\\'),
    };
    while let Some(at) = memchr::memchr2(first, second, rest).filter(|at| at + 1 < rest.len()) {
        out.extend_from_slice(&rest[..at]);
        let (mark, next, from_next) = (rest[at], rest[at + 1], &rest[at + 1..]);
        rest = &rest[at + 2..];
        let byte = match (escapes, next) {
            _ if mark != b'\\' => next,
            (_, b'n') => b'\n',
            (_, b'r') => b'\r',
            (_, b't') => b'\t',
            (_, b'b') => 8,
            (Escapes::MySql, b'0') => 0,
            (Escapes::MySql, b'Z') => 0x1a,
            (Escapes::MySql, b'%' | b'_') => {
                out.push(b'\\');
                next
            }
            (Escapes::MySql, _) => next,
            (_, b'f') => 12,
            (Escapes::Copy, b'v') => 11,
            (_, b'0'..=b'7') => {
                rest = from_next;
                digits(&mut rest, 8, 3) as u8
            }
            (_, b'x') if rest.first().is_some_and(u8::is_ascii_hexdigit) => {
                digits(&mut rest, 16, 2) as u8
            }
            (Escapes::Postgres, b'u' | b'U') => {
                let point = digits(&mut rest, 16, if next == b'u' { 4 } else { 8 });
                push_code_point(point, &mut rest, out);
                continue;
            }
            _ => next,
        };
        out.push(byte);
    }
    out.extend_from_slice(rest);
}

/// Appends a character as UTF-8, taking the second half of a surrogate pair from `rest`.
fn push_code_point(mut point: u32, rest: &mut &[u8], out: &mut Vec<u8>) {
    if (0xd800..0xdc00).contains(&point)
        && let Some(low) = rest.strip_prefix(b"\\u").or(rest.strip_prefix(b"\\"))
    {
        *rest = low;
        point = 0x10000 + ((point & 0x3ff) << 10) + (digits(rest, 16, 4) & 0x3ff);
    }
    match char::from_u32(point) {
        Some(letter) => out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        // No UTF-8 text holds this byte, so the cell is reported as badly encoded.
        None => out.push(0xff),
    }
}

/// The value of SQLite's and Oracle's `unistr`.
pub(super) fn unistr(mut rest: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(rest.len());
    while let Some(at) = memchr::memchr(b'\\', rest) {
        out.extend_from_slice(&rest[..at]);
        let (skip, width) = match rest.get(at + 1) {
            Some(b'\\') => (2, 0),
            Some(b'u') => (2, 4),
            Some(b'+') => (2, 6),
            Some(b'U') => (2, 8),
            _ => (1, 4),
        };
        rest = &rest[at + skip..];
        let point = if width == 0 { b'\\'.into() } else { digits(&mut rest, 16, width) };
        push_code_point(point, &mut rest, &mut out);
    }
    out.extend_from_slice(rest);
    out
}

/// The bytes that digits of `bits` bits each spell, padded on the left.
pub(super) fn from_digits(text: &[u8], bits: usize) -> Option<Vec<u8>> {
    let byte = |digits: &[u8]| {
        let add = |byte: u8, &digit: &u8| {
            Some(byte << bits | char::from(digit).to_digit(1 << bits)? as u8)
        };
        digits.iter().try_fold(0, add)
    };
    text.rchunks(8 / bits).rev().map(byte).collect()
}

/// The bytes of a PostgreSQL `bytea` text, in its hex or its escape format.
pub(super) fn bytea(text: &[u8]) -> Vec<u8> {
    text.strip_prefix(b"\\x").and_then(|hex| from_digits(hex, 4)).unwrap_or_else(|| {
        let mut bytes = Vec::new();
        unescape(text, Escapes::Copy, 0, &mut bytes);
        bytes
    })
}
