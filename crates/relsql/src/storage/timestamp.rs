//! Dates and times of day.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time, date};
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
        let pieces = Pieces::parse(text.trim()).ok()?;
        let local = Self::from_civil(pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN)));
        let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
        Some(Self(local.0 - i64::from(offset) * 1_000_000))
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
