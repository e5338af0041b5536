//! Numbers as people and spreadsheets write them.

/// Whether `text` is digits alone, perhaps with a sign.
pub(crate) fn is_digits(text: &str) -> bool {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// The integer in `bytes[..len]`, if it is written exactly as Rust would write it.
#[inline(always)]
pub(crate) fn plain_integer(bytes: &[u8], len: usize) -> Option<i64> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    if let (1..=8, Some(word)) = (len, bytes.first_chunk::<8>()) {
        // The digits move to the top of the word, and neighbours merge: 8 of 1, 4 of 2, 2 of 4.
        let digits = (u64::from_le_bytes(*word) ^ (ONES * 0x30)) << (64 - 8 * len);
        if (digits | digits.wrapping_add(ONES * 6)) & (ONES * 0xf0) == 0 {
            let pairs = (digits.wrapping_mul(2561) >> 8) & 0x00ff_00ff_00ff_00ff;
            let fours = (pairs.wrapping_mul(6_553_601) >> 16) & 0x0000_ffff_0000_ffff;
            return ((word[0] != b'0') | (len == 1))
                .then_some((fours.wrapping_mul(42_949_672_960_001) >> 32) as i64);
        }
    }
    match &bytes[..len] {
        b"0" => Some(0),
        text @ ([b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]) => {
            str::from_utf8(text).ok()?.parse().ok()
        }
        _ => None,
    }
}

/// One cell read as a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Whole(i64),
    Real(f64),
}

impl Number {
    pub fn real(self) -> f64 {
        match self {
            Self::Whole(n) => n as f64,
            Self::Real(x) => x,
        }
    }
}

/// Whether `text` is a code that only looks like a number: one with leading zeros, or with more
/// digits than 64 bits hold.
#[inline]
pub(super) fn is_code(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..])
        || (text.len() > 18 && is_digits(text) && text.parse::<i64>().is_err())
}

/// Reads a number with this decimal mark. It may have groups of thousands, a currency sign or a
/// per cent sign (`5%` is 0.05), and its minus may be brackets or come last.
#[inline]
pub(super) fn parse(text: &str, comma: bool) -> Option<Number> {
    if let Ok(n) = text.parse() {
        return Some(Number::Whole(n));
    }
    let plain = fast_float2::parse(text).ok().filter(|_| !comma || !text.contains('.'));
    plain.map(Number::Real).or_else(|| parse_decorated(text, comma))
}

fn parse_decorated(text: &str, comma: bool) -> Option<Number> {
    let is_ornament = |c: char| c.is_whitespace() || "$€£¥₹₩₽".contains(c);
    let mut body = text.trim_matches(is_ornament);
    let inner = body.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negated = inner.or(body.strip_prefix(['-', '−'])).or(body.strip_suffix('-'));
    body = negated.or(body.strip_prefix('+')).unwrap_or(body).trim_matches(is_ornament);
    let percent = body.strip_suffix('%').map(str::trim_end);
    body = percent.unwrap_or(body);

    let (mark, other) = if comma { (',', '.') } else { ('.', ',') };
    let (whole, fraction) =
        body.split_once(mark).map_or((body, None), |(whole, rest)| (whole, Some(rest)));
    let groups: Vec<&str> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let grouped = match groups[..] {
        // India writes 12,34,567.
        [first, ref middle @ .., last] => {
            let sized = middle.iter().all(|group| group.len() == 3)
                || (first.len() <= 2
                    && whole.contains(',')
                    && middle.iter().all(|group| group.len() == 2));
            (1..=3).contains(&first.len()) && !first.starts_with('0') && sized && last.len() == 3
        }
        _ => true,
    };
    let digits = groups.concat();
    if !grouped
        || !digits.bytes().all(|byte| byte.is_ascii_digit())
        || (digits.is_empty() && fraction.is_none())
    {
        return None;
    }
    let sign = if negated.is_some() { "-" } else { "" };
    if let (None, None, Ok(n)) = (fraction, percent, format!("{sign}{digits}").parse()) {
        return Some(Number::Whole(n));
    }
    let scale = if percent.is_some() { "e-2" } else { "" };
    fast_float2::parse(format!("{sign}{digits}.{}{scale}", fraction.unwrap_or("0")))
        .ok()
        .map(Number::Real)
}
