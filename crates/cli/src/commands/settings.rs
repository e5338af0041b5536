//! `propstar settings`.

use anyhow::Result;
use clap::Args;
use propstar::Settings;

use crate::arguments::ModelFlags;
use crate::run::{Run, print};

#[derive(Args)]
pub struct SettingsCommand {
    #[command(flatten)]
    model: ModelFlags,
}

impl SettingsCommand {
    pub fn run(&self, run: &Run) -> Result<()> {
        self.model
            .method(run)?
            .settings()
            .into_iter()
            .try_for_each(|(name, value)| print(format_args!("{name}={value}")))
    }
}
