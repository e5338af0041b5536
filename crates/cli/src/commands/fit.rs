//! `propstar fit`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use propstar::Fit;

use crate::arguments::{ModelFlags, TaskFlags, check_output};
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
    task: TaskFlags,
}

impl FitCommand {
    pub fn run(&self, run: &Run) -> Result<()> {
        check_output(&self.output, &self.paths)?;
        let method = self.model.method(run)?;
        let data = self.task.bind(&self.paths, run)?;
        let model = method.fit_with(&data.instances, &data.targets, &run.context)?;
        note(&model.notices());
        model.save(&self.output)?;
        print(model)
    }
}
