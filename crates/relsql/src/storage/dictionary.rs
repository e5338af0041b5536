//! The distinct texts of a column.

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

/// Distinct texts, each with a code that counts up from 0 in order of first appearance.
#[derive(Clone, Debug, Default)]
pub struct Dictionary {
    text: String,
    ends: Vec<usize>,
    hashes: Vec<u64>,
    codes: HashTable<u32>,
}

impl Dictionary {
    /// The number of distinct texts.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no texts.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The text with this code.
    #[inline]
    pub fn text(&self, code: u32) -> &str {
        &self.text[self.span(code)]
    }

    /// All the texts, in code order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|code| self.text(code))
    }

    /// The [`fingerprint`](crate::Value::fingerprint) of the text with this code.
    #[inline]
    pub fn fingerprint(&self, code: u32) -> u64 {
        self.hashes[code as usize]
    }

    /// The code of `text`, if it is here.
    pub fn code(&self, text: &str) -> Option<u32> {
        self.find(xxh3_64(text.as_bytes()), text.as_bytes())
    }

    /// The code of `text`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, text: &str) -> u32 {
        let hash = xxh3_64(text.as_bytes());
        self.find(hash, text.as_bytes()).unwrap_or_else(|| self.add(hash, text))
    }

    /// [`intern`](Self::intern) for bytes, which are checked to be UTF-8 only if they are new.
    #[inline]
    pub(crate) fn intern_utf8(&mut self, bytes: &[u8]) -> Option<u32> {
        let hash = xxh3_64(bytes);
        self.find(hash, bytes).or_else(|| Some(self.add(hash, str::from_utf8(bytes).ok()?)))
    }

    /// The codes of those of `texts` that are here. It may miss one, but is never wrong.
    ///
    /// In a large dictionary each of a look-up's three steps misses the cache. Taking one step for
    /// all the texts before the next lets the misses overlap.
    #[inline]
    pub(crate) fn guess<const N: usize>(&self, texts: [Option<&[u8]>; N]) -> [Option<u32>; N] {
        let hashes = texts.map(|text| text.map(xxh3_64));
        let codes = hashes.map(|hash| self.codes.find(hash?, |_| true).copied());
        let known = codes.map(|code| Some(&self.text.as_bytes()[self.span(code?)]));
        let firsts = std::hint::black_box(known.map(|text| text?.first().copied()));
        std::array::from_fn(|i| codes[i].filter(|_| firsts[i].is_some() && known[i] == texts[i]))
    }

    fn add(&mut self, hash: u64, text: &str) -> u32 {
        let code = self.len() as u32;
        self.text.push_str(text);
        self.ends.push(self.text.len());
        self.hashes.push(hash);
        self.codes.insert_unique(hash, code, |&other| self.hashes[other as usize]);
        code
    }

    #[inline]
    fn find(&self, hash: u64, bytes: &[u8]) -> Option<u32> {
        self.codes.find(hash, |&code| &self.text.as_bytes()[self.span(code)] == bytes).copied()
    }

    #[inline]
    fn span(&self, code: u32) -> std::ops::Range<usize> {
        let code = code as usize;
        code.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[code]
    }
}
