//! Computing aggregates.
//!
//! Features that summarise the same rows share a [`Source`]. A source walks from a block of
//! instances at a time and reads each column once for all its summaries and windows. Where most
//! of a table is asked for, a source of simple summaries sweeps the child table in row order
//! instead. Both add the same numbers in the same order, so they agree to the last bit.

mod matches;
mod moments;
mod slot;
mod source;
mod summarise;
mod sweep;
mod tally;

use propstar_core::ndarray::ShapeBuilder;
use propstar_core::{Context, Dense, Error, Result, Stage, Transform};
use propstar_features::Feature;
use rayon::prelude::*;
use relsql::{Instance, Instances};

use self::source::Source;

/// The rows that a block should reach, so that its buffers stay in the cache.
const BLOCK_ROWS: usize = 8192;
/// The instances in one piece of parallel work.
const PIECE: std::ops::RangeInclusive<usize> = 64..=4096;

/// [`Aggregates`](crate::Aggregates) bound to one database, for transforming its instances many
/// times.
#[derive(Clone, Debug)]
pub struct BoundAggregates {
    sources: Vec<Source>,
    /// The source of each column. A source numbers its outputs in the order of their columns.
    columns: Vec<usize>,
}

impl BoundAggregates {
    pub(crate) fn new(features: &[Feature], instances: &Instances) -> Result<Self> {
        let (mut sources, mut columns) = (Vec::new(), Vec::with_capacity(features.len()));
        for feature in features {
            Error::check_model(
                feature.is_well_formed() && feature.table == instances.scope().table,
                "a feature does not join up with the instances' table",
            )?;
            let (source, output) = Source::compile(&mut sources, feature, instances)?;
            sources[source].outputs.push(output);
            columns.push(source);
        }
        sources.iter_mut().for_each(Source::finish);
        Ok(Self { sources, columns })
    }

    /// Writes the columns of `instances`, one after the other, into `cells`.
    pub(crate) fn fill(
        &self,
        instances: &Instances,
        cells: &mut [f64],
        context: &Context,
    ) -> Result<()> {
        let list = instances.list();
        let mut work: Vec<_> = self.sources.iter().map(|source| (source, Vec::new())).collect();
        for (&source, column) in self.columns.iter().zip(cells.chunks_mut(list.len().max(1))) {
            work[source].1.push(column);
        }
        let walked = self.sources.iter().filter(|source| !source.is_worth_sweeping(list.len()));
        walked.for_each(Source::group_children);
        let stage = context.stage("Aggregating", (list.len() * work.len()) as u64);
        let fill = |(source, columns): (&Source, Vec<&mut [f64]>)| {
            if source.is_worth_sweeping(list.len()) {
                source.sweep(list, columns, context)?;
                stage.advance(list.len() as u64)
            } else {
                walk(source, list, columns, &stage)
            }
        };
        match list.len() {
            0 => Ok(()),
            1 => work.into_iter().try_for_each(fill),
            _ => work.into_par_iter().with_max_len(1).try_for_each(fill),
        }
    }
}

/// Divides the instances among the threads, and walks from each.
fn walk(
    source: &Source,
    list: &[Instance],
    mut columns: Vec<&mut [f64]>,
    stage: &Stage,
) -> Result<()> {
    let piece = list.len() / (2 * rayon::current_num_threads());
    let piece = piece.clamp(*PIECE.start(), *PIECE.end());
    if list.len() <= piece {
        return walk_piece(source, list, &mut columns, stage);
    }
    let mut split = |length| -> Vec<_> {
        columns.iter_mut().filter_map(|column| column.split_off_mut(..length)).collect()
    };
    let pieces: Vec<_> = list.chunks(piece).map(|list| (list, split(list.len()))).collect();
    let pieces = pieces.into_par_iter().with_max_len(1);
    pieces.try_for_each(|(list, mut columns)| walk_piece(source, list, &mut columns, stage))
}

/// Walks block by block, sizing each from the rows that the one before it reached.
fn walk_piece(
    source: &Source,
    list: &[Instance],
    columns: &mut [&mut [f64]],
    stage: &Stage,
) -> Result<()> {
    let (mut start, mut size) = (0, 8);
    while start < list.len() {
        let block = &list[start..list.len().min(start + size)];
        let rows: Vec<u32> = block.iter().map(|at| at.row).collect();
        let reached = source.summarise(&rows, block, &mut |target, values| {
            columns[target][start..][..values.len()].copy_from_slice(values);
        });
        start += block.len();
        size = (size * BLOCK_ROWS / reached.max(1)).clamp(1, 8 * size);
        stage.advance(block.len() as u64)?;
    }
    Ok(())
}

pub(crate) fn column_major(cells: Vec<f64>, rows: usize, width: usize) -> Dense {
    Dense::from_shape_vec((rows, width).f(), cells)
        .expect("there is a cell for each row and column")
}

impl Transform<Instances> for BoundAggregates {
    type Output = Dense;

    /// `instances` must be of the database that this was bound to.
    fn transform_with(&self, instances: &Instances, context: &Context) -> Result<Dense> {
        let mut cells = vec![0.0; instances.len() * self.columns.len()];
        context.install(|| self.fill(instances, &mut cells, context))?;
        Ok(column_major(cells, instances.len(), self.columns.len()))
    }
}
