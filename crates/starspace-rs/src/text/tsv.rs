//! The original program's TSV models: a token and its numbers on each line.

use std::io::{self, Read, Write};

use propstar_core::Context;
use propstar_core::vectors::Matrix;
use rayon::prelude::*;

use super::dictionary::Dictionary;
use super::error::quoted;
use super::input::{self, Block};
use super::{Embeddings, Error, Result, Settings};

/// About the numbers that one thread spells at a time.
const CHUNK: usize = 1 << 14;
/// The chunks that are spelt before any is written.
const ROUND: usize = 16;

/// Each number gets the fewest digits that read back as the same number.
pub(super) fn write(model: &Embeddings, out: &mut (dyn Write + Send)) -> io::Result<()> {
    let tokens: Vec<(u32, &str)> = model.dictionary.tokens().collect();
    let spell = |tokens: &[(u32, &str)]| {
        let (mut text, mut digits) = (Vec::with_capacity(16 * CHUNK), zmij::Buffer::new());
        for &(row, token) in tokens {
            text.extend_from_slice(token.as_bytes());
            for &value in model.left.values(row as usize) {
                text.push(b'\t');
                text.extend_from_slice(digits.format(value).as_bytes());
            }
            text.push(b'\n');
        }
        text
    };
    let rows = CHUNK.div_ceil(model.dimension());
    let mut put = |texts: &[Vec<u8>]| texts.iter().try_for_each(|text| out.write_all(text));
    let mut ready = Vec::new();
    for round in tokens.chunks(ROUND * rows) {
        let (written, next) =
            rayon::join(|| put(&ready), || round.par_chunks(rows).map(spell).collect());
        written?;
        ready = next;
    }
    put(&ready)
}

pub(super) fn read(bytes: impl Read, file: &str, context: &Context) -> Result<Embeddings> {
    let (mut dictionary, mut values, mut dimension) = (Dictionary::default(), Vec::new(), None);
    input::read(bytes, file, context, |blocks| {
        for (block, rows) in blocks.iter().zip(blocks.par_iter().map(parse).collect::<Vec<_>>()) {
            for (index, token, numbers) in rows? {
                let (found, expected) = (numbers.len(), *dimension.get_or_insert(numbers.len()));
                if found != expected {
                    let cause =
                        format!("it has {found} numbers, and the first line has {expected}");
                    return Err(block.error(index, cause));
                }
                // The original takes the gap between two spaces for a token, which no text holds.
                if token.is_empty() {
                    continue;
                }
                if dictionary.len() != dictionary.insert(token.as_bytes()) as usize {
                    return Err(block.error(index, format!("{} comes twice", quoted(token))));
                }
                values.extend(numbers);
            }
        }
        Ok(())
    })?;
    let Some(dimension) = dimension.filter(|_| dictionary.len() > 0) else {
        return Err(Error::unusable(file, "it holds no embedding"));
    };
    let left = Matrix::from_fn(dictionary.len(), dimension, |row, i| values[row * dimension + i]);
    Ok(Embeddings { settings: Settings::default(), dictionary, left, right: None })
}

/// The index, the token and the numbers of each line that is not blank.
fn parse<'a>(block: &'a Block<'_>) -> Result<Vec<(usize, &'a str, Vec<f32>)>> {
    let row = |(index, line): (usize, &'a str)| {
        let (token, rest) = line.split_once(['\t', ' ']).unwrap_or((line, ""));
        let number = |text: &str| {
            let value = text.parse().ok().filter(|value: &f32| value.is_finite());
            value.ok_or_else(|| {
                block.error(index, format!("{} is not a finite number", quoted(text)))
            })
        };
        let numbers: Vec<f32> = rest.split_ascii_whitespace().map(number).collect::<Result<_>>()?;
        if !(1..=4096).contains(&numbers.len()) {
            return Err(block.error(index, "a model's line is a token and 1 to 4096 numbers"));
        }
        Ok((index, token, numbers))
    };
    block
        .text
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.trim_ascii().is_empty())
        .map(row)
        .collect()
}
