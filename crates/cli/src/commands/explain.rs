//! `propstar explain`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use propstar::{Model, Selection};

use crate::arguments::{Reading, SelectionFlags};
use crate::run::{Run, note, print, print_json};

/// The most instances that a summary is made of, unless `--sample` says otherwise.
const SUMMARY_SAMPLE: usize = 1000;

#[derive(Args)]
pub struct Explain {
    /// A file that `fit` wrote
    model: PathBuf,
    /// The database whose predictions to explain; without it, a tree or rules print as clauses
    #[arg(value_name = "DB")]
    database: Vec<PathBuf>,
    /// Prints JSON
    #[arg(long)]
    json: bool,
    /// Summarises by feature, column and table [default: with no --key and no --json]
    #[arg(long, requires = "database", conflicts_with = "each")]
    overall: bool,
    /// Explains each prediction [default: with --key or --json]
    #[arg(long, requires = "database")]
    each: bool,
    /// The most features to list
    #[arg(long, default_value_t = 10, requires = "database")]
    top: usize,
    /// The most keys to list from each table behind a feature
    #[arg(long, default_value_t = 10, value_name = "ROWS", requires = "database")]
    evidence: usize,
    /// Explains this class's probability [default: the predicted class's]
    #[arg(long, requires = "database", allow_negative_numbers = true)]
    class: Option<String>,
    /// Explains only this many random instances [default: all, or 1000 for a summary]
    #[arg(long, value_name = "COUNT", requires = "database")]
    sample: Option<usize>,
    /// The database whose instances are typical [default: DB]
    #[arg(long, value_name = "DB", requires = "database")]
    background: Vec<PathBuf>,
    /// Uses Kernel SHAP even where there is a faster form
    #[arg(long, requires = "database")]
    kernel: bool,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    reading: Reading,
}

impl Explain {
    pub fn run(&self, run: &Run) -> Result<()> {
        let model = Model::load(&self.model)?;
        if self.database.is_empty() {
            anyhow::ensure!(self.selection.is_all(), "name the database that holds the instances");
            let hint =
                |error| anyhow::anyhow!("{error}, or name a database to explain predictions");
            let theory = model.rules().map_err(hint)?;
            return if self.json { print_json(&theory) } else { print(theory) };
        }
        let db = self.reading.open_for(&model, &self.database, run)?;
        let typical = match &self.background[..] {
            [] => db.clone(),
            paths => self.reading.open_for(&model, paths, run)?,
        };
        let instances = self.selection.instances(&model, &db)?;
        let background = model.instances(&typical, &Selection::default())?;

        let overall = self.overall || !(self.each || self.json || self.selection.has_keys());
        let mut explain = propstar::Explain::default();
        (explain.top, explain.class) = (self.top, self.class.clone());
        (explain.kernel, explain.seed) = (self.kernel, run.seed);
        explain.evidence = if overall { 0 } else { self.evidence };
        explain.sample = self.sample.or(overall.then_some(SUMMARY_SAMPLE));
        let found = explain.run(&model, &instances, &background, &run.context)?;
        note(&found.notices);
        match (overall, self.json) {
            (true, true) => print_json(&found.overall),
            (true, false) => print(found.overall),
            (false, true) => print_json(&found.predictions),
            (false, false) => {
                found.predictions.iter().try_for_each(|one| print(format_args!("{one}\n")))
            }
        }
    }
}
