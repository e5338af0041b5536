//! The groups of arguments that several commands share.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use clap::builder::PossibleValuesParser;
use propstar::eval::{Metric, Search};
use propstar::relsql::{ColumnType, Cutoff, DateOrder, Dialect};
use propstar::{
    Database, Dataset, Delay, Instances, Kind, Learner, Method, Model, Rows, Selection, Settings,
    SplitRule, Task,
};
use serde::de::DeserializeOwned;

use crate::run::{Run, note};

/// Reads a value by the name that it has in a task file.
pub fn by_name<T: DeserializeOwned>(name: &str) -> Result<T> {
    Ok(serde_json::from_value(name.to_lowercase().into())?)
}

pub fn is_task(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"))
}

pub fn assignment(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').ok_or_else(|| anyhow!("write it as NAME=VALUE"))?;
    Ok((name.trim().into(), value.trim().into()))
}

fn typed_column(text: &str) -> Result<(String, ColumnType)> {
    let (column, kind) = assignment(text)?;
    Ok((column, by_name(&kind)?))
}

/// How to read a database.
#[derive(Args, Clone)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Reads a column as category, number, date, text, integer or boolean
    #[arg(long = "type", value_name = "TABLE.COLUMN=TYPE", value_parser = typed_column)]
    types: Vec<(String, ColumnType)>,
    /// The dump's dialect: mysql, postgres, sqlite, sqlserver or oracle [default: recognised]
    #[arg(long)]
    dialect: Option<Dialect>,
    /// The encoding of files that declare none, such as windows-1252 [default: UTF-8]
    #[arg(long)]
    encoding: Option<String>,
    /// Skips statements such as UPDATE, which change data and are not applied
    #[arg(long)]
    skip_unsupported: bool,
    /// How to read 01/02/2024 where the values do not show it: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Whether 1,234 is a fraction where the values do not show it
    #[arg(long, value_name = "BOOL")]
    decimal_comma: Option<bool>,
    /// The separator of delimited files [default: recognised]
    #[arg(long, value_name = "CHAR")]
    separator: Option<char>,
}

impl Reading {
    /// The task file or database that `paths` name, with these flags on top.
    pub fn task(&self, paths: &[PathBuf]) -> Result<Task> {
        let mut task = match paths {
            [file] if is_task(file) => Task::from_file(file)?,
            _ if paths.iter().any(|path| is_task(path)) => {
                bail!("give one task file, or the files of one database")
            }
            _ => {
                let mut task = Task::default();
                task.database = paths.to_vec();
                task
            }
        };
        task.types.extend(self.types.iter().cloned());
        task.dialect = self.dialect.or(task.dialect);
        task.encoding = self.encoding.clone().or(task.encoding);
        task.skip_unsupported |= self.skip_unsupported;
        task.date_order = self.date_order.or(task.date_order);
        task.decimal_comma = self.decimal_comma.or(task.decimal_comma);
        task.separator = self.separator.or(task.separator);
        Ok(task)
    }

    /// Reads the database that a model is to be used on.
    pub fn open_for(&self, model: &Model, paths: &[PathBuf], run: &Run) -> Result<Database> {
        let task = self.task(paths)?;
        let db = model.open(&task.database, &task.open_options(), &run.context)?;
        note(db.notices());
        Ok(db)
    }
}

/// Which keys a database has.
#[derive(Args, Clone)]
#[command(next_help_heading = "Keys")]
pub struct Keys {
    /// Adds a key: 'child.column -> parent.column' or 'child.(a,b) -> parent.(a,b)'
    #[arg(long)]
    link: Vec<String>,
    /// Leaves out a declared or discovered key, written in the same way
    #[arg(long, value_name = "LINK")]
    unlink: Vec<String>,
    /// Does not look for keys in a database that declares none
    #[arg(long)]
    no_discover_keys: bool,
}

impl Keys {
    pub fn apply(&self, task: &mut Task) {
        task.links.extend_from_slice(&self.link);
        task.unlink.extend_from_slice(&self.unlink);
        if self.no_discover_keys {
            task.discover_keys = Some(false);
        }
    }
}

/// The settings of a task file, as flags.
#[derive(Args, Clone)]
#[command(next_help_heading = "Task")]
pub struct TaskFlags {
    /// The column to predict
    #[arg(long, value_name = "TABLE.COLUMN")]
    target: Option<String>,
    /// classification or regression [default: regression for a number with many values]
    #[arg(long, value_parser = by_name::<Kind>)]
    kind: Option<Kind>,
    /// Hides a column or a whole table
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Lets a column or a table pass the safety checks
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow: Vec<String>,
    /// The time column of a table; the target table's is each instance's cutoff
    #[arg(long, value_name = "TABLE.COLUMN", value_delimiter = ',', conflicts_with = "no_time")]
    time: Vec<String>,
    /// Says that time does not matter
    #[arg(long)]
    no_time: bool,
    /// Whether rows at the cutoff are visible: strict or inclusive [default: strict]
    #[arg(long, value_parser = by_name::<Cutoff>)]
    cutoff: Option<Cutoff>,
    /// Makes an earlier row's target a feature after this long, such as 30d
    #[arg(long, value_name = "DELAY")]
    label_delay: Option<Delay>,
    /// Follows paths that go up a key and straight back down it [default: with --time]
    #[arg(long, conflicts_with = "no_siblings")]
    siblings: bool,
    /// Does not follow those paths
    #[arg(long)]
    no_siblings: bool,
    /// stratified, time, group:TABLE.COLUMN or column:TABLE.COLUMN
    #[arg(long)]
    split: Option<SplitRule>,
    /// Uses only N instances, drawn by the seed, and up to 20 of each rarer class
    #[arg(long, value_name = "N")]
    sample: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    keys: Keys,
    #[command(flatten)]
    pub reading: Reading,
}

impl TaskFlags {
    /// Reads the task and its database, and binds them.
    pub fn bind(&self, paths: &[PathBuf], run: &Run) -> Result<Dataset<Instances>> {
        let mut task = self.reading.task(paths)?;
        self.keys.apply(&mut task);
        task.target = self.target.clone().unwrap_or(task.target);
        task.kind = self.kind.or(task.kind);
        task.ignore.extend_from_slice(&self.ignore);
        task.allow.extend_from_slice(&self.allow);
        if self.no_time || !self.time.is_empty() {
            task.time = Some(self.time.clone());
        }
        task.cutoff = self.cutoff.unwrap_or(task.cutoff);
        task.label_delay = self.label_delay.or(task.label_delay);
        if self.siblings || self.no_siblings {
            task.siblings = Some(self.siblings);
        }
        task.split = self.split.clone().or(task.split);
        let db = task.open(&run.context)?;
        note(db.notices());
        let data = task.bind_with(&db, &run.context)?;
        note(data.instances.notices());
        Ok(match self.sample {
            Some(count) => data.select_rows(&data.targets.sample(count.get(), run.seed)),
            None => data,
        })
    }
}

/// Parameters by name.
#[derive(Args, Clone)]
pub struct Set {
    /// Sets a parameter; `propstar settings` lists them
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
}

impl Set {
    pub fn apply<P: Settings>(&self, params: &P, run: &Run) -> Result<P> {
        Ok(self
            .set
            .iter()
            .try_fold(params.seeded(run.seed)?, |params, (name, value)| params.set(name, value))?)
    }
}

/// Which model to fit.
#[derive(Args, Clone)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// The model [default: auto]
    #[arg(long, value_parser = PossibleValuesParser::new(Method::NAMES))]
    model: Option<String>,
    /// Replaces the model's learner
    #[arg(long, value_parser = PossibleValuesParser::new(Learner::NAMES))]
    learner: Option<String>,
    /// Trades auto's time for accuracy: low, normal, high, or a factor such as 2
    #[arg(long)]
    effort: Option<String>,
    /// Keeps to what `propstar sql` can compute
    #[arg(long)]
    portable: bool,
    #[command(flatten)]
    set: Set,
}

impl ModelFlags {
    pub fn method(&self, run: &Run) -> Result<Method> {
        let mut method =
            self.model.as_deref().map_or_else(|| Ok(Method::default()), Method::named)?;
        if let Some(learner) = &self.learner {
            method = method.with_learner(Learner::named(learner)?)?;
        }
        if let Some(effort) = &self.effort {
            anyhow::ensure!(
                matches!(method, Method::Auto(_)),
                "--effort applies only to the model `auto`"
            );
            method = method.set("effort", effort)?;
        }
        let method = self.set.apply(&method, run)?;
        Ok(if self.portable { method.portable()? } else { method })
    }
}

/// Which parameters to tune.
#[derive(Args, Clone)]
#[command(next_help_heading = "Tuning")]
pub struct SearchFlags {
    /// Tries these values of a parameter on inner folds; several make a grid
    #[arg(long, value_name = "NAME=A,B,..", value_parser = assignment)]
    search: Vec<(String, String)>,
    /// Tries only this many random points of the grid
    #[arg(long, requires = "search")]
    trials: Option<usize>,
    /// What the search optimises [default: log_loss, or mae for a regression]
    #[arg(long, value_name = "METRIC", requires = "search", value_parser = by_name::<Metric>)]
    optimise: Option<Metric>,
}

impl SearchFlags {
    /// The search around `method`, if one was asked for.
    pub fn search(&self, method: &Method, run: &Run) -> Result<Option<Search<Method>>> {
        if self.search.is_empty() {
            return Ok(None);
        }
        let mut search = method.search(&self.search, self.trials, run.seed)?;
        search.metric = self.optimise;
        Ok(Some(search))
    }
}

/// Which instances a fitted model is used on.
#[derive(Args, Clone)]
#[command(next_help_heading = "Instances")]
pub struct SelectionFlags {
    /// With a saved model, only the row with this key; join the parts of a composite key with commas
    #[arg(long, allow_negative_numbers = true, conflicts_with = "unlabelled")]
    key: Vec<String>,
    /// Only the rows whose target is NULL
    #[arg(long)]
    unlabelled: bool,
    /// Each entity once, as of this date or number
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    at: Option<String>,
}

impl SelectionFlags {
    pub fn has_keys(&self) -> bool {
        !self.key.is_empty()
    }

    pub fn is_all(&self) -> bool {
        !self.has_keys() && !self.unlabelled && self.at.is_none()
    }

    pub fn instances(&self, model: &Model, db: &Database) -> Result<Instances> {
        let mut selection = Selection::default();
        (selection.keys, selection.unlabelled, selection.at) =
            (self.key.clone(), self.unlabelled, self.at.clone());
        let instances = model.instances(db, &selection)?;
        note(instances.notices());
        if instances.is_empty() {
            crate::run::tell("note: no instance is selected");
        }
        Ok(instances)
    }
}

/// Refuses, before any work, an output that has no folder or that would replace an input.
pub fn check_output<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    if output.is_dir()
        || output.parent().is_some_and(|folder| folder != Path::new("") && !folder.is_dir())
    {
        bail!("{}: cannot write there; name a file in a folder that exists", output.display());
    }
    let named =
        |input: &PathBuf| Task::from_file(input).map(|task| task.database).unwrap_or_default();
    let inputs: Vec<&PathBuf> = inputs.into_iter().collect();
    let mut all = inputs
        .iter()
        .copied()
        .filter(|input| is_task(input))
        .flat_map(named)
        .chain(inputs.iter().copied().cloned());
    match output.canonicalize() {
        Ok(output) if all.any(|input| input.canonicalize().is_ok_and(|input| input == output)) => {
            bail!(
                "{}: this is an input, and would be lost; choose another output",
                output.display()
            )
        }
        _ => Ok(()),
    }
}
