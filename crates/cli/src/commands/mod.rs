//! The subcommands, one to a file.

mod compare;
mod embeddings;
mod evaluate;
mod explain;
mod features;
mod fit;
mod predict;
mod report;
mod schema;
mod settings;
mod sql;

use anyhow::Result;
use clap::Subcommand;

use crate::run::Run;

#[derive(Subcommand)]
pub enum Command {
    /// Show the tables, types and keys that were understood
    Schema(schema::Schema),
    /// Score a model by cross-validation, beside the baseline
    Evaluate(evaluate::Evaluate),
    /// Fit a model and save it
    Fit(fit::FitCommand),
    /// Predict with a saved model, as CSV
    Predict(predict::Predict),
    /// Write a feature matrix
    Features(features::FeaturesCommand),
    /// Explain predictions by their features and source rows, or print a tree or rules as clauses
    Explain(explain::Explain),
    /// Export, search or project the vectors of items, labels and instances
    Embeddings(embeddings::EmbeddingsCommand),
    /// Score models on identical folds, and test their differences
    Compare(compare::Compare),
    /// Write one HTML page of scores, plots and explanations
    Report(report::ReportCommand),
    /// Print a query that computes a saved model's features or predictions
    Sql(sql::SqlCommand),
    /// List a model's parameters and their values
    Settings(settings::SettingsCommand),
}

impl Command {
    pub fn run(&self, run: &Run) -> Result<()> {
        match self {
            Self::Schema(command) => command.run(run),
            Self::Evaluate(command) => command.run(run),
            Self::Fit(command) => command.run(run),
            Self::Predict(command) => command.run(run),
            Self::Features(command) => command.run(run),
            Self::Explain(command) => command.run(run),
            Self::Embeddings(command) => command.run(run),
            Self::Compare(command) => command.run(run),
            Self::Report(command) => command.run(run),
            Self::Sql(command) => command.run(run),
            Self::Settings(command) => command.run(run),
        }
    }
}
