//! Features as a Parquet file.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, FloatType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::Type;
use propstar_core::ndarray::Axis;
use relsql::{ColumnType, Value};

use super::FeatureTable;
use super::csv::{key_cells, key_names};
use crate::Matrix;

/// The rows of one row group.
const GROUP_ROWS: usize = 1 << 17;

type Group<'a, 'b> = SerializedRowGroupWriter<'a, &'b mut (dyn Write + Send)>;

fn field(name: &str, physical: Physical) -> Result<Arc<Type>> {
    let text = (physical == Physical::BYTE_ARRAY).then_some(LogicalType::String);
    let field = Type::primitive_type_builder(name, physical).with_repetition(Repetition::OPTIONAL);
    field.with_logical_type(text).build().map(Arc::new)
}

fn put<T: DataType>(
    group: &mut Group<'_, '_>,
    cells: impl Iterator<Item = Option<T::T>>,
) -> Result<()> {
    let mut values = Vec::new();
    let defined: Vec<i16> =
        cells.map(|cell| cell.map(|value| values.push(value)).is_some().into()).collect();
    let mut column =
        group.next_column()?.ok_or_else(|| ParquetError::General("too few columns".into()))?;
    column.typed::<T>().write_batch(&values, Some(&defined), None)?;
    column.close()
}

pub(super) fn write(table: &FeatureTable, out: &mut (dyn Write + Send)) -> Result<()> {
    let instances = &table.instances;
    let is_integer = |part: usize| {
        instances.key_columns().get(part).is_none_or(|key| key.kind() == ColumnType::Integer)
    };
    let keys = key_names(instances);
    let key_types = (0..keys.len())
        .map(|part| if is_integer(part) { Physical::INT64 } else { Physical::BYTE_ARRAY });
    let feature_types = table.matrices.iter().flat_map(|matrix| {
        let physical =
            if let Matrix::Sparse(_) = matrix { Physical::FLOAT } else { Physical::DOUBLE };
        std::iter::repeat_n(physical, matrix.width())
    });
    let names = keys.iter().copied().chain(table.names.iter().map(String::as_str));
    let fields =
        names.zip(key_types.chain(feature_types)).map(|(name, physical)| field(name, physical));
    let schema =
        Type::group_type_builder("features").with_fields(fields.collect::<Result<_>>()?).build()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))?;
    for start in (0..instances.len()).step_by(GROUP_ROWS) {
        let (mut group, rows) =
            (writer.next_row_group()?, start..instances.len().min(start + GROUP_ROWS));
        for part in 0..keys.len() {
            let cells = rows
                .clone()
                .map(|row| key_cells(instances, row).nth(part).filter(|cell| *cell != Value::Null));
            if is_integer(part) {
                put::<Int64Type>(
                    &mut group,
                    cells.map(
                        |cell| if let Some(Value::Integer(n)) = cell { Some(n) } else { None },
                    ),
                )?;
            } else {
                put::<ByteArrayType>(
                    &mut group,
                    cells.map(|cell| Some(ByteArray::from(cell?.to_string().into_bytes()))),
                )?;
            }
        }
        table
            .matrices
            .iter()
            .try_for_each(|matrix| put_matrix(&mut group, matrix, rows.clone()))?;
        group.close()?;
    }
    writer.close().map(drop)
}

fn put_matrix(group: &mut Group<'_, '_>, matrix: &Matrix, rows: Range<usize>) -> Result<()> {
    match matrix {
        Matrix::Dense(matrix) => {
            matrix.slice_axis(Axis(0), rows.into()).columns().into_iter().try_for_each(|column| {
                put::<DoubleType>(group, column.iter().map(|&x| Some(x).filter(|x| !x.is_nan())))
            })
        }
        Matrix::Sparse(matrix) => {
            matrix.slice_outer(rows).to_csc().outer_iterator().try_for_each(|column| {
                put::<FloatType>(group, column.to_dense().into_iter().map(Some))
            })
        }
    }
}
