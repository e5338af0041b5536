//! `propstar explain`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use propstar::Model;

use crate::run::{print, print_json};

#[derive(Args)]
pub struct Explain {
    /// A model file, fitted with --learner tree or --learner rules
    model: PathBuf,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub fn run(&self) -> Result<()> {
        let theory = Model::load(&self.model)?.rules()?;
        if self.json { print_json(&theory) } else { print(theory) }
    }
}
