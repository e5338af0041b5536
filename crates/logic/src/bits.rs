//! Sets of rows as plain words, which lifting needs for its arithmetic.

/// One bit for each row. The bits past the last row are 0.
pub(crate) type Bits = Vec<u64>;

/// The set of all `len` rows.
pub(crate) fn all(len: usize) -> Bits {
    let mut bits = vec![u64::MAX; len / 64];
    bits.extend((!len.is_multiple_of(64)).then(|| (1 << (len % 64)) - 1));
    bits
}

/// The positions of the values that pass `test`.
#[inline]
pub(crate) fn pack<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> Bits {
    pack_pairs(values, values, |value, _| test(value))
}

/// The positions at which two lists' values pass `test`.
#[inline]
pub(crate) fn pack_pairs<T: Copy>(a: &[T], b: &[T], test: impl Fn(T, T) -> bool) -> Bits {
    let word = |(a, b): (&[T], &[T])| {
        // Bytes first, so that the tests vectorise; a product then gathers eight at a time.
        let mut bytes = [0u8; 64];
        bytes.iter_mut().zip(a).zip(b).for_each(|((byte, &a), &b)| *byte = test(a, b).into());
        let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(GATHER) >> 56;
        u64::from_le_bytes(std::array::from_fn(|i| gather(&bytes.as_chunks().0[i]) as u8))
    };
    a.chunks(64).zip(b.chunks(64)).map(word).collect()
}

/// Moves the low bit of byte `i` to bit `56 + i`.
const GATHER: u64 = 0x0102_0408_1020_4080;

#[inline]
pub(crate) fn insert(bits: &mut [u64], row: usize) {
    bits[row / 64] |= 1 << (row % 64);
}

#[inline]
pub(crate) fn intersect(bits: &mut [u64], other: &[u64]) {
    bits.iter_mut().zip(other).for_each(|(word, other)| *word &= other);
}

/// The other rows, of `len`.
pub(crate) fn complement(bits: &[u64], len: usize) -> Bits {
    all(len).iter().zip(bits).map(|(all, word)| all & !word).collect()
}

pub(crate) fn count(bits: &[u64]) -> usize {
    bits.iter().map(|word| word.count_ones() as usize).sum()
}

/// The positions of a word's ones, rising.
#[inline]
pub(crate) fn ones_of(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        position
    })
}

/// The rows of a set, rising.
pub(crate) fn ones(bits: &[u64]) -> impl Iterator<Item = usize> {
    bits.iter().enumerate().flat_map(|(i, &word)| ones_of(word).map(move |bit| 64 * i + bit))
}
