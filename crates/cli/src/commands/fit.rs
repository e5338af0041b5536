//! `propstar fit`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use propstar::Fit;

use crate::arguments::{ModelFlags, SearchFlags, TaskFlags, check_output};
use crate::run::{Run, note, print};

#[derive(Args)]
pub struct FitCommand {
    /// A task file (.toml), or a database with --target
    #[arg(required = true, value_name = "TASK")]
    paths: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    task: TaskFlags,
}

impl FitCommand {
    pub fn run(&self, run: &Run) -> Result<()> {
        check_output(&self.output, &self.paths)?;
        let method = self.model.method(run)?;
        let search = self.search.search(&method, run)?;
        let data = self.task.bind(&self.paths, run)?;
        let model = match search {
            Some(search) => {
                let tuned = search.fit_with(&data.instances, &data.targets, &run.context)?;
                print(&tuned)?;
                tuned.model
            }
            None => method.fit_with(&data.instances, &data.targets, &run.context)?,
        };
        note(&model.notices());
        model.save(&self.output)?;
        print(model)
    }
}
