//! Explanations as values, JSON and text.

use std::fmt;

use propstar_core::Notice;
use propstar_features::{Feature, Summary};
use serde::Serialize;

/// What [`Explain::run`](crate::Explain::run) found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanations {
    /// One for each instance explained, in their order.
    pub predictions: Vec<Explanation>,
    /// Their summary.
    pub overall: Overall,
    /// What limits them.
    pub notices: Vec<Notice>,
}

/// One prediction: the base, the contributions and the rest add up to the output.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The instance's key, written as for [`Selection::keys`](crate::Selection::keys).
    pub key: String,
    /// The class whose probability is explained; none in a regression.
    pub class: Option<String>,
    /// The output for a typical instance.
    pub base: f64,
    /// The probability or the number that the model predicts.
    pub output: f64,
    /// The largest contributions, largest first.
    pub contributions: Vec<Contribution>,
    /// The sum of the others.
    pub rest: f64,
    /// The largest sums of all contributions by column, as [`Overall::columns`] divides them.
    pub columns: Vec<Importance>,
    /// The largest sums by table.
    pub tables: Vec<Importance>,
}

/// What one feature adds to a prediction.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contribution {
    /// The feature's name.
    pub feature: String,
    /// What it adds.
    pub value: f64,
    /// What the feature is for this instance: `yes`, `no`, `missing` or a number.
    pub state: String,
    /// The rows behind it, table by table.
    pub evidence: Vec<Evidence>,
}

/// The rows of one table that a feature's value rests on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The table.
    pub table: String,
    /// Its primary key; with none, its rows go by their number, from 1.
    pub key_columns: Vec<String>,
    /// The keys of the first rows, with the parts of each joined by commas.
    pub keys: Vec<String>,
    /// The number of rows.
    pub rows: usize,
    /// False if the search stopped at a million matched rows, so that there may be more.
    pub complete: bool,
}

/// What matters most over many predictions, largest first.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Overall {
    /// The number of predictions.
    pub instances: usize,
    /// The top features.
    pub features: Vec<Importance>,
    /// Every column that contributes. A feature's contribution is split equally among the columns
    /// that it reads, and `table.*` stands for counting rows.
    pub columns: Vec<Importance>,
    /// Every table that contributes: the sum of its columns.
    pub tables: Vec<Importance>,
}

/// How much a feature, a column or a table matters.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Importance {
    /// Its name.
    pub name: String,
    /// Its contribution to one prediction; overall, the mean size of that.
    pub value: f64,
}

/// A number to three significant digits, or to the unit. It takes the `+` flag and a width.
pub(crate) struct Short(pub f64);

impl fmt::Display for Short {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.0.abs();
        let decimals = if size < 1e-12 { 0.0 } else { (2.0 - size.log10().floor()).max(0.0) };
        f.pad_integral(self.0 > -1e-12, "", &format!("{size:.*}", decimals as usize))
    }
}

pub(super) fn state(feature: Option<&Feature>, input: f64) -> String {
    match feature.map(|feature| &feature.summary) {
        _ if input.is_nan() => "missing".into(),
        // A word's input is a weight, which means nothing to a reader.
        None | Some(Summary::Item | Summary::Exists | Summary::Absent | Summary::Mode(..)) => {
            if input == 0.0 { "no" } else { "yes" }.into()
        }
        _ => (input as f32).to_string(),
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (columns, keys) = match &self.key_columns[..] {
            [] => ("row".into(), self.keys.join(", ")),
            [column] => (column.clone(), self.keys.join(", ")),
            columns => {
                (format!("({})", columns.join(",")), format!("({})", self.keys.join("), (")))
            }
        };
        write!(f, "{} {columns} {keys}", self.table)?;
        match (self.rows - self.keys.len(), self.complete) {
            (0, true) => Ok(()),
            (more, true) => write!(f, " and {more} more"),
            (more, false) => write!(f, " and at least {more} more"),
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.class {
            Some(class) => writeln!(f, "{}: {class}, probability {:.3}", self.key, self.output)?,
            None => writeln!(f, "{}: {}", self.key, Short(self.output))?,
        }
        writeln!(f, "{:>10}  base", Short(self.base))?;
        for Contribution { feature, value, state, evidence } in &self.contributions {
            writeln!(f, "{:>+10}  {feature}: {state}", Short(*value))?;
            evidence.iter().try_for_each(|rows| writeln!(f, "{:14}{rows}", ""))?;
        }
        write!(f, "{:>+10}  the other features", Short(self.rest))?;
        for (kind, sums) in [("by column", &self.columns), ("by table", &self.tables)] {
            let sums = sums.iter().map(|sum| format!("{} {:+}", sum.name, Short(sum.value)));
            write!(f, "\n{kind:>10}  {}", Vec::from_iter(sums).join(", "))?;
        }
        Ok(())
    }
}

impl fmt::Display for Overall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mean size of the contribution to {} prediction(s)", self.instances)?;
        let lists =
            [("feature", &self.features), ("column", &self.columns), ("table", &self.tables)];
        for (kind, list) in lists {
            write!(f, "\n\nBy {kind}")?;
            list.iter()
                .try_for_each(|row| write!(f, "\n{:>10}  {}", Short(row.value), row.name))?;
        }
        Ok(())
    }
}
