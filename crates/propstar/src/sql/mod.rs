//! A model as one query, for an engine that holds the data.

mod extract;
mod features;
mod members;
mod scores;

use std::collections::BTreeSet;

pub use extract::Extract;
use propstar_features::sql::Query;
pub use propstar_features::sql::{Dialect, SqlError, Warehouse};

use crate::{Error, Features, Learner, Method, Model, Result};

/// First-order features that fit beside the default aggregates in a row of any dialect.
const PORTABLE_CLAUSES: usize = 600;

/// What a model's query returns after the key columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Returns {
    /// One column for each feature, under its name; [`Long`](Self::Long) if the model has words.
    #[default]
    Features,
    /// One column for each feature, as `feature_1`, `feature_2` and so on.
    Numbered,
    /// `feature` and `value`, in one row for each feature that is not 0. Missing is NULL.
    Long,
    /// `prediction`, then `probability_<class>` for each class.
    Scores,
}

impl Model {
    /// One query that computes the model's features or predictions in `warehouse`.
    ///
    /// It fails with [`Error::Sql`] for what the dialect cannot compute exactly.
    pub fn sql(&self, warehouse: &Warehouse, returns: Returns) -> Result<String> {
        let tables = self.columns().iter().map(|(name, _)| name.table.as_str());
        check_mapped_tables(warehouse, tables.collect())?;
        let mut query = Query::new(self.scope(), self.columns(), warehouse)?;
        let select = match returns {
            Returns::Scores => scores::select(&mut query, self)?,
            _ => features::select(&mut query, self.families(), returns)?,
        };
        Ok(query.finish(&select)?)
    }
}

/// Refuses a mapping that looks like a slip. One for a table that the query does not read is
/// harmless, and lets one set of mappings serve many models.
fn check_mapped_tables(warehouse: &Warehouse, read: BTreeSet<&str>) -> Result<()> {
    let unmapped = || read.iter().filter(|table| !warehouse.tables.contains_key(**table));
    let is_slip = |name: &&String| {
        !read.contains(name.as_str())
            && unmapped().any(|table| table.to_lowercase() == name.to_lowercase())
    };
    match warehouse.tables.keys().find(is_slip) {
        Some(name) => Err(Error::unknown("table", name, unmapped())),
        None => Ok(()),
    }
}

/// `expression AS name`, for the final `SELECT`.
fn named(query: &mut Query, expression: &str, name: &str, advice: &str) -> String {
    if query.dialect() == Dialect::Postgres && name.len() > 63 {
        query.refuse(format!("PostgreSQL would cut the name {name:?} to 63 bytes; {advice}"));
    }
    format!("{expression} AS {}", query.name(name))
}

/// A `FROM` clause with one row for each instance. The first relation must have them all.
fn joined(query: &Query, relations: &[String]) -> String {
    let rest =
        relations[1..].iter().map(|name| format!("\nLEFT JOIN {name} USING ({})", query.keys()));
    format!("{}{}", relations[0], rest.collect::<String>())
}

impl Method {
    /// The same method, held to what [`Model::sql`] can compute: words from whole neighbourhoods
    /// and, in `auto`, fewer first-order features and no network or forest.
    pub fn portable(mut self) -> Result<Self> {
        let words = match &mut self {
            Self::Auto(auto) => {
                auto.portable = true;
                auto.logic.max_features = auto.logic.max_features.min(PORTABLE_CLAUSES);
                Some(&mut auto.words)
            }
            Self::Pipeline(pipeline) if matches!(pipeline.learner, Learner::Drm(_)) => {
                return Err(members::no_network().into());
            }
            Self::Pipeline(pipeline) => match &mut pipeline.features {
                Features::Words(words) => Some(words),
                _ => None,
            },
        };
        if let Some(words) = words {
            (words.sample, words.hashed_width) = (0, 0);
        }
        Ok(self)
    }
}
