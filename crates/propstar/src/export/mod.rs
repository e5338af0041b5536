//! Writing results: feature matrices, predictions and the schema.

mod arff;
mod csv;
mod features;
mod libsvm;
#[cfg(feature = "parquet")]
mod parquet;
mod predictions;
mod schema;
mod vectors;

pub use features::{FeatureTable, Format};
pub use predictions::PredictionTable;
pub use schema::SchemaReport;
