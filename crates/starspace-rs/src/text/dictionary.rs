//! The row of each token and of each bucket of n-grams.

use hashbrown::HashTable;
use propstar_core::random::mix;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

/// Both tables' rows must stay below `Entry::NO_ROW`.
pub(super) const MAX_ROWS: usize = 1 << 30;
/// Starts the key of a bucket. No UTF-8 holds this byte, so no token is taken for a bucket.
const BUCKET: u8 = 0xff;
/// A key of up to this many bytes is its own summary.
const SHORT: usize = 7;

/// Keys, numbered in the order of their insertion.
#[derive(Clone, Debug, Default)]
pub(super) struct Dictionary {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// The summary and the row of each key.
    rows: HashTable<(u64, u32)>,
}

pub(super) fn bucket_key(bucket: u32) -> [u8; 5] {
    let [a, b, c, d] = bucket.to_le_bytes();
    [BUCKET, a, b, c, d]
}

pub(super) fn is_bucket(key: &[u8]) -> bool {
    key.first() == Some(&BUCKET)
}

/// The bytes and the length of a short key, which is then found without reading its text; the
/// hash of a long one.
#[inline(always)]
fn summary(key: &[u8]) -> u64 {
    let length = key.len();
    if length > SHORT {
        return xxh3_64(key) | 0xff << 56;
    }
    let byte = |place: usize| u64::from(key[place]) << (8 * place);
    let word = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
    let bytes = match (key.first_chunk(), key.last_chunk()) {
        (Some(first), Some(last)) => word(first) | word(last) << (8 * (length - 4)),
        _ if length == 0 => 0,
        _ => byte(0) | byte(length / 2) | byte(length - 1),
    };
    bytes | (length as u64) << 56
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn key(&self, row: u32) -> &[u8] {
        let row = row as usize;
        &self.bytes[if row == 0 { 0 } else { self.ends[row - 1] }..self.ends[row]]
    }

    pub fn keys(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len() as u32).map(|row| self.key(row))
    }

    /// The text of a row, unless it is a bucket.
    pub fn token(&self, row: u32) -> Option<&str> {
        str::from_utf8(self.key(row)).ok()
    }

    /// The rows that are not buckets, with their text.
    pub fn tokens(&self) -> impl Iterator<Item = (u32, &str)> {
        (0..self.len() as u32).filter_map(|row| Some((row, self.token(row)?)))
    }

    #[inline(always)]
    pub fn row(&self, key: &[u8]) -> Option<u32> {
        let wanted = summary(key);
        let same = |&(found, row): &(u64, u32)| {
            found == wanted && (key.len() <= SHORT || self.key(row) == key)
        };
        self.rows.find(mix(0, wanted), same).map(|&(_, row)| row)
    }

    /// The row of `key`, which is the next one if the key is new.
    pub fn insert(&mut self, key: &[u8]) -> u32 {
        self.row(key).unwrap_or_else(|| {
            let entry = (summary(key), self.len() as u32);
            self.bytes.extend_from_slice(key);
            self.ends.push(self.bytes.len());
            self.rows.insert_unique(mix(0, entry.0), entry, |entry| mix(0, entry.0));
            entry.1
        })
    }
}

impl PartialEq for Dictionary {
    fn eq(&self, other: &Self) -> bool {
        self.keys().eq(other.keys())
    }
}

/// The saved form: the buckets' rows follow the tokens'.
#[derive(Serialize, Deserialize)]
struct Saved<T> {
    tokens: Vec<T>,
    buckets: Vec<u32>,
}

impl Serialize for Dictionary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let buckets = self.keys().filter_map(|key| match *key {
            [BUCKET, a, b, c, d] => Some(u32::from_le_bytes([a, b, c, d])),
            _ => None,
        });
        let tokens = self.tokens().map(|(_, token)| token).collect();
        Saved { tokens, buckets: buckets.collect() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Dictionary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Saved::<String> { tokens, buckets } = Saved::deserialize(deserializer)?;
        let mut dictionary = Self::default();
        tokens.iter().for_each(|token| _ = dictionary.insert(token.as_bytes()));
        buckets.iter().for_each(|&bucket| _ = dictionary.insert(&bucket_key(bucket)));
        Ok(dictionary)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_in_one_byte_or_in_length_get_their_own_rows() {
        let keys: Vec<Vec<u8>> = (0..=10)
            .flat_map(|length| {
                (0..1u32 << length)
                    .map(move |bits| (0..length).map(|i| (bits >> i & 1) as u8).collect())
            })
            .collect();
        let mut dictionary = Dictionary::default();
        for _ in 0..2 {
            assert!((0..).zip(&keys).all(|(row, key)| dictionary.insert(key) == row));
        }
        assert!(dictionary.keys().eq(keys.iter().map(Vec::as_slice)));
    }
}
