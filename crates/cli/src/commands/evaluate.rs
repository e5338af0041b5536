//! `propstar evaluate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use propstar::{Folds, cross_validate_with};

use crate::arguments::{ModelFlags, SearchFlags, TaskFlags};
use crate::run::{Run, note, print, print_json};

#[derive(Args)]
pub struct Evaluate {
    /// A task file (.toml), or a database with --target
    #[arg(required = true, value_name = "TASK")]
    paths: Vec<PathBuf>,
    /// The number of folds
    #[arg(long, default_value_t = 10)]
    folds: usize,
    /// How often shuffled folds are drawn again
    #[arg(long, default_value_t = 1)]
    repeats: usize,
    /// Prints JSON, with every fold
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    task: TaskFlags,
}

impl Evaluate {
    pub fn run(&self, run: &Run) -> Result<()> {
        let method = self.model.method(run)?;
        let search = self.search.search(&method, run)?;
        let data = self.task.bind(&self.paths, run)?;
        let folds = Folds::new(self.folds).repeats(self.repeats).seed(run.seed);
        let evaluation = match search {
            Some(search) => cross_validate_with(&search, &data, folds, &run.context)?,
            None => cross_validate_with(&method, &data, folds, &run.context)?,
        };
        // The folds' notices differ only in their counts.
        note(evaluation.folds.last().map_or(&[], |fold| &fold.notices));
        if self.json {
            return print_json(&evaluation);
        }
        print(format_args!(
            "{} instances, {} fold(s)\n{evaluation}",
            data.targets.len(),
            evaluation.folds.len()
        ))
    }
}
