//! The subcommands, one to a file.

mod evaluate;
mod explain;
mod features;
mod fit;
mod predict;
mod schema;
mod settings;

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
    /// Print a saved tree or rules as clauses, with their coverage and precision
    Explain(explain::Explain),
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
            Self::Explain(command) => command.run(),
            Self::Settings(command) => command.run(run),
        }
    }
}
