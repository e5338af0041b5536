//! From the tokens of a line to rows and weights.

use propstar_core::random::mix;
use xxhash_rust::xxh3::xxh3_64;

use super::corpus::{Corpus, Line};
use super::dictionary::{Dictionary, bucket_key};
use super::error::quoted;
use super::{Format, Mode, Settings};

/// Marks a row of [`Parser::new_keys`].
pub(super) const NEW: u32 = 1 << 31;
/// Starts the token that weighs an example or a document.
const WEIGHT: &str = "__weight__";
/// Sums of squares of weights up to this stay far inside the range of `f32`.
const MAX_WEIGHT: f32 = 1e9;

/// Parses lines into a corpus. Its errors are causes, to which the caller adds the place.
pub(super) struct Parser<'a> {
    settings: &'a Settings,
    dictionary: &'a Dictionary,
    /// The keys that the dictionary lacks. With none, they are left out.
    pub new_keys: Option<Dictionary>,
    pub corpus: Corpus,
    labels: Vec<(Option<u32>, f32)>,
    hashes: Vec<u64>,
}

impl<'a> Parser<'a> {
    pub fn new(settings: &'a Settings, dictionary: &'a Dictionary) -> Self {
        let (corpus, labels, hashes) = Default::default();
        Self { settings, dictionary, new_keys: None, corpus, labels, hashes }
    }

    /// Appends an example: its words, which may be none, and then its items.
    pub fn line(&mut self, text: &str) -> Result<(), String> {
        let mut weight = 1.0;
        match self.settings.format {
            Format::FastText => {
                weight = self.tokens(text, true)?;
                for (row, weight) in self.labels.drain(..) {
                    row.into_iter().for_each(|row| self.corpus.documents.push(row, weight));
                    self.corpus.documents.close();
                }
            }
            Format::LabelDoc => {
                if self.settings.mode != Mode::Classify {
                    self.corpus.documents.close();
                }
                text.split('\t').try_for_each(|document| self.document(document))?;
            }
        }
        let (end, blank) = (self.corpus.documents.len(), text.trim_ascii().is_empty());
        self.corpus.lines.push(Line { end, weight, blank });
        Ok(())
    }

    /// Appends all of `text` as one document.
    pub fn document(&mut self, text: &str) -> Result<(), String> {
        self.tokens(text, false).map(drop)
    }

    /// Appends a document. In an `example`, labels are set aside and the weight is returned;
    /// otherwise the weight multiplies the tokens'.
    fn tokens(&mut self, text: &str, example: bool) -> Result<f32, String> {
        let (settings, mut normal) = (self.settings, String::new());
        let (mut whole, mut factor) = (1.0, 1.0);
        self.hashes.clear();
        for (place, mut token) in text.split_ascii_whitespace().enumerate() {
            if let Some(rest) = token.strip_prefix(WEIGHT) {
                let separator = settings.weight_separator;
                let number = rest.strip_prefix(separator).and_then(weight_of);
                whole = number.filter(|&weight| weight >= 0.0).ok_or_else(|| {
                    let token = quoted(token);
                    format!("{token} is not `{WEIGHT}{separator}` and a number from 0 to 1e9")
                })?;
                match (example, place) {
                    (true, _) => {}
                    (false, 0) => factor = whole,
                    _ => return Err(format!("`{WEIGHT}` must be the first token of its document")),
                }
                continue;
            }
            let mut weight = factor;
            if settings.weighted
                && let Some((name, number)) = token.split_once(settings.weight_separator)
            {
                weight *= weight_of(number).filter(|_| !name.is_empty()).ok_or_else(|| {
                    format!("{} is not a token and a weight from -1e9 to 1e9", quoted(token))
                })?;
                token = name;
            }
            if settings.normalise {
                normalise(settings, token, &mut normal);
                token = &normal;
            }
            let (row, is_label) = (self.row(token.as_bytes()), settings.is_label(token.as_bytes()));
            if example && is_label {
                self.labels.push((row, weight));
            } else if let Some(row) = row {
                self.corpus.documents.push(row, weight);
            }
            if settings.ngrams > 1 && !is_label {
                self.hashes.push(xxh3_64(token.as_bytes()));
            }
        }
        for first in 0..self.hashes.len() {
            for end in first + 2..=self.hashes.len().min(first + settings.ngrams) {
                if let Some(row) = self.row(&ngram_key(settings, &self.hashes[first..end])) {
                    self.corpus.documents.push(row, factor);
                }
            }
        }
        self.corpus.documents.close();
        Ok(whole)
    }

    #[inline(always)]
    fn row(&mut self, key: &[u8]) -> Option<u32> {
        self.dictionary.row(key).or_else(|| Some(NEW | self.new_keys.as_mut()?.insert(key)))
    }
}

/// The key of one token or of a run of words, unless the run is empty or too long to have one.
pub(super) fn phrase_key(settings: &Settings, phrase: &str) -> Option<Vec<u8>> {
    let spell = |token: &str| {
        let mut normal = token.to_owned();
        if settings.normalise {
            normalise(settings, token, &mut normal);
        }
        normal.into_bytes()
    };
    let mut tokens: Vec<Vec<u8>> = phrase.split_ascii_whitespace().map(spell).collect();
    if tokens.len() < 2 {
        return tokens.pop();
    }
    let hashes: Vec<u64> = tokens.iter().map(|token| xxh3_64(token)).collect();
    (hashes.len() <= settings.ngrams).then(|| ngram_key(settings, &hashes).into())
}

fn ngram_key(settings: &Settings, hashes: &[u64]) -> [u8; 5] {
    let hash = hashes.iter().fold(0, |hash, &word| mix(hash, word));
    bucket_key((hash % u64::from(settings.buckets.max(1))) as u32)
}

fn weight_of(text: &str) -> Option<f32> {
    text.parse().ok().filter(|weight: &f32| weight.abs() <= MAX_WEIGHT)
}

/// A label keeps its prefix and its digits, so that `#1` and `#2` stay two labels.
fn normalise(settings: &Settings, token: &str, normal: &mut String) {
    let kept = if settings.is_label(token.as_bytes()) { settings.label_prefix.len() } else { 0 };
    let is_number = kept == 0 && token.bytes().all(|b| b.is_ascii() && !b.is_ascii_alphabetic());
    let flatten =
        |c: char| if is_number && c.is_ascii_digit() { '0' } else { c.to_ascii_lowercase() };
    normal.clear();
    normal.push_str(&token[..kept]);
    normal.extend(token[kept..].chars().map(flatten));
}
