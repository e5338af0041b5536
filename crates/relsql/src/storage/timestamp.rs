//! Dates and times of day.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, date};
use jiff::fmt::temporal::Pieces;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

/// A moment, in microseconds since the start of 1970. A value with an offset is moved to UTC,
/// and one without is taken as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// The microseconds in a day.
    pub const DAY: i64 = 86_400_000_000;

    /// Reads an ISO 8601 date, with or without a time and an offset.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        // PostgreSQL's era, and the space that SQL Server puts before an offset.
        let text = match (text.strip_suffix(" BC"), text.split_once('-')) {
            (Some(_), Some((year, rest))) => {
                let year = 1 - i32::from(year.parse::<u16>().ok()?);
                &format!("{year:+07}-{}", rest.trim_end_matches(" BC")).replace("+000000", "0000")
            }
            _ if text.contains(" +") || text.contains(" -") => {
                &text.replace(" +", "+").replace(" -", "-")
            }
            _ => text,
        };
        let pieces = Pieces::parse(text).ok()?;
        let local = Self::from_civil(pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN)));
        let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
        Some(Self(local.0 - i64::from(offset) * 1_000_000))
    }

    /// Reads the forms that dumps use, `2024-01-31[ 12:30:00[.123456][+01]]`, several times faster
    /// than [`parse`](Self::parse).
    #[inline]
    pub(crate) fn parse_plain(text: &[u8]) -> Option<Self> {
        let two = |tens: u8, ones: u8| {
            let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
            ((tens < 10) & (ones < 10)).then(|| i64::from(tens * 10 + ones))
        };
        let &[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1, ref rest @ ..] = text else {
            return None;
        };
        let year = two(y0, y1)? * 100 + two(y2, y3)?;
        let day = Date::new(year as i16, two(m0, m1)? as i8, two(d0, d1)? as i8).ok()?;
        let midnight = day.duration_since(EPOCH.date()).as_secs();
        let &[b' ' | b'T', h0, h1, b':', m0, m1, b':', s0, s1, ref rest @ ..] = rest else {
            return rest.is_empty().then_some(Self(midnight * 1_000_000));
        };
        let (hour, minute, second) = (two(h0, h1)?, two(m0, m1)?, two(s0, s1)?);
        let (fraction, offset) = match *rest {
            [ref fraction @ .., b'+', h0, h1] => (fraction, two(h0, h1)?),
            [ref fraction @ .., b'-', h0, h1] => (fraction, -two(h0, h1)?),
            _ => (rest, 0),
        };
        let micros = match fraction {
            [] => 0,
            [b'.', digits @ ..] if (1..=6).contains(&digits.len()) => {
                let value =
                    digits.iter().try_fold(0, |n, &digit| Some(n * 10 + two(b'0', digit)?))?;
                value * 10i64.pow(6 - digits.len() as u32)
            }
            _ => return None,
        };
        let seconds = midnight + (hour - offset) * 3600 + minute * 60 + second;
        (hour < 24 && minute < 60 && second < 60 && offset.abs() < 24)
            .then_some(Self(seconds * 1_000_000 + micros))
    }

    pub(crate) fn from_civil(moment: DateTime) -> Self {
        Self(moment.duration_since(EPOCH).as_micros() as i64)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let moment = EPOCH.saturating_add(SignedDuration::from_micros(self.0));
        match moment.time() {
            Time::MIN => write!(f, "{}", moment.date()),
            time => write!(f, "{} {time}", moment.date()),
        }
    }
}
