//! `propstar schema`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use propstar::SchemaReport;

use crate::arguments::{Keys, Reading};
use crate::run::{Run, note, print, print_json};

#[derive(Args)]
pub struct Schema {
    /// A dump, a database file, a folder of tables, a task file, or - for standard input
    #[arg(required = true, value_name = "DB")]
    database: Vec<PathBuf>,
    /// Prints JSON
    #[arg(long, conflicts_with = "dot")]
    json: bool,
    /// Prints the key graph for Graphviz
    #[arg(long)]
    dot: bool,
    #[command(flatten)]
    keys: Keys,
    #[command(flatten)]
    reading: Reading,
}

impl Schema {
    pub fn run(&self, run: &Run) -> Result<()> {
        let mut task = self.reading.task(&self.database)?;
        self.keys.apply(&mut task);
        let db = task.apply(&task.open(&run.context)?)?;
        note(db.notices());
        let report = SchemaReport::new(&db);
        match (self.json, self.dot) {
            (true, _) => print_json(&report),
            (_, true) => print(report.to_dot()),
            _ => print(report),
        }
    }
}
