//! A matrix whose rows start on cache lines.

use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::storage::Storage;
use super::{LANES, Line};

/// An `f32` matrix whose rows are padded with zeros to whole, aligned [`Line`]s. It is saved
/// without the padding.
#[derive(Debug, Default)]
pub struct Matrix {
    rows: usize,
    columns: usize,
    storage: Storage,
}

impl Matrix {
    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self { rows, columns, storage: Storage::zeros(rows * columns.div_ceil(LANES)) }
    }

    /// A matrix of `value(row, column)`, called row by row.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut value: impl FnMut(usize, usize) -> f32,
    ) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        for row in 0..if columns == 0 { 0 } else { rows } {
            for (column, cell) in matrix.values_mut(row).iter_mut().enumerate() {
                *cell = value(row, column);
            }
        }
        matrix
    }

    /// Takes this shape, in the same memory if it fits. The rows then hold arbitrary numbers,
    /// unless the shape is the one it had.
    #[inline]
    pub fn reshape(&mut self, rows: usize, columns: usize) {
        if columns != self.columns || rows * self.width() > self.storage.lines().len() {
            *self = Self::zeros(rows + rows / 2, columns);
        }
        self.rows = rows;
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of lines in a row.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.columns.div_ceil(LANES)
    }

    /// All the rows, end to end.
    #[inline(always)]
    pub fn lines(&self) -> &[Line] {
        &self.storage.lines()[..self.rows * self.width()]
    }

    /// All the rows, end to end. The padding must stay zero.
    #[inline(always)]
    pub fn lines_mut(&mut self) -> &mut [Line] {
        let lines = self.rows * self.width();
        &mut self.storage.lines_mut()[..lines]
    }

    /// One row, with its padding.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Line] {
        &self.lines()[row * self.width()..][..self.width()]
    }

    /// One row, with its padding, which must stay zero.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [Line] {
        let width = self.width();
        &mut self.lines_mut()[row * width..][..width]
    }

    /// The numbers of one row.
    #[inline(always)]
    pub fn values(&self, row: usize) -> &[f32] {
        &self.row(row).as_flattened()[..self.columns]
    }

    /// The numbers of one row.
    #[inline(always)]
    pub fn values_mut(&mut self, row: usize) -> &mut [f32] {
        let columns = self.columns;
        &mut self.row_mut(row).as_flattened_mut()[..columns]
    }

    /// The numbers, without the padding.
    pub fn view(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.rows, self.width() * LANES), self.lines().as_flattened())
            .expect("the lines fill the padded shape")
            .split_at(Axis(1), self.columns)
            .0
    }

    /// Whether no number is NaN or infinite.
    pub fn is_finite(&self) -> bool {
        self.lines().as_flattened().iter().fold(true, |finite, value| finite & value.is_finite())
    }
}

impl Clone for Matrix {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.rows, self.columns);
        copy.lines_mut().copy_from_slice(self.lines());
        copy
    }
}

impl PartialEq for Matrix {
    fn eq(&self, other: &Self) -> bool {
        self.view() == other.view()
    }
}

impl Serialize for Matrix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.view().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Matrix {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let array = Array2::<f32>::deserialize(deserializer)?;
        if array.ncols() > u32::MAX as usize {
            return Err(serde::de::Error::custom("a matrix has too many columns"));
        }
        Ok(Self::from_fn(array.nrows(), array.ncols(), |row, column| array[[row, column]]))
    }
}
