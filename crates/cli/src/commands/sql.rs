//! `propstar sql`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use propstar::sql::{Dialect, Extract, Returns, Warehouse};
use propstar::{Model, Task};

use crate::arguments::assignment;
use crate::run::{Run, note, print, print_json};

#[derive(Args)]
pub struct SqlCommand {
    /// A file that `fit` wrote; with --extract, a task file whose database may be only a schema
    #[arg(value_name = "MODEL")]
    path: PathBuf,
    /// The engine: sqlite, postgres, duckdb or spark
    #[arg(long)]
    dialect: Dialect,
    /// Returns the predictions, and not the features
    #[arg(long, group = "returns")]
    scores: bool,
    /// Returns a row of key, feature and value for each feature that is not 0 [default: with words]
    #[arg(long, group = "returns")]
    long: bool,
    /// Names the columns feature_1, feature_2 and so on
    #[arg(long, group = "returns")]
    numbered: bool,
    /// Prints, as JSON, a query for each table that cuts out N instances and the rows they reach
    #[arg(long, group = "returns", value_name = "N", conflicts_with = "instances")]
    extract: Option<usize>,
    /// The most to-many steps to the rows of an extract [default: 2]
    #[arg(long, requires = "extract")]
    order: Option<usize>,
    /// The most steps of any kind to them [default: 3]
    #[arg(long, requires = "extract")]
    length: Option<usize>,
    /// Says what the warehouse calls a table, as in orders=sales.orders_2024
    #[arg(long = "table", value_name = "TABLE=NAME", value_parser = assignment)]
    tables: Vec<(String, String)>,
    /// Returns only the instances whose keys are in this table or view of the warehouse
    #[arg(long, value_name = "NAME")]
    instances: Option<String>,
}

impl SqlCommand {
    pub fn run(&self, run: &Run) -> Result<()> {
        let mut warehouse = Warehouse::from(self.dialect);
        warehouse.tables.extend(self.tables.iter().cloned());
        warehouse.instances.clone_from(&self.instances);
        if let Some(instances) = self.extract {
            if !crate::arguments::is_task(&self.path) {
                bail!("--extract comes before fitting, and takes a task file (.toml)");
            }
            let (task, mut extract) = (Task::from_file(&self.path)?, Extract::new(instances));
            extract.seed = run.seed;
            extract.paths.order = self.order.unwrap_or(extract.paths.order);
            extract.paths.length = self.length.unwrap_or(extract.paths.length);
            let db = task.open(&run.context)?;
            note(db.notices());
            return print_json(&extract.queries(&task, &db, &warehouse)?);
        }
        let returns = match (self.scores, self.long, self.numbered) {
            (true, ..) => Returns::Scores,
            (_, true, _) => Returns::Long,
            (.., true) => Returns::Numbered,
            _ => Returns::Features,
        };
        print(Model::load(&self.path)?.sql(&warehouse, returns)?)
    }
}
