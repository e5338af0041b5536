//! `propstar report`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use propstar::Reporter;

use crate::arguments::{ModelFlags, SearchFlags, TaskFlags, check_output};
use crate::run::{Run, tell};

#[derive(Args)]
pub struct ReportCommand {
    /// A task file (.toml), or a database with --target
    #[arg(required = true, value_name = "TASK")]
    paths: Vec<PathBuf>,
    /// The HTML file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The number of folds
    #[arg(long, default_value_t = 10)]
    folds: usize,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    task: TaskFlags,
}

impl ReportCommand {
    pub fn run(&self, run: &Run) -> Result<()> {
        check_output(&self.output, &self.paths)?;
        let method = self.model.method(run)?;
        let search = self.search.search(&method, run)?;
        let data = self.task.bind(&self.paths, run)?;
        let mut reporter = Reporter::default();
        (reporter.folds, reporter.seed) = (self.folds, run.seed);
        let report = match search {
            Some(search) => reporter.run_search(&search, &data, &run.context)?,
            None => reporter.run(&method, &data, &run.context)?,
        };
        report.save(&self.output)?;
        tell(format_args!("wrote {}", self.output.display()));
        Ok(())
    }
}
