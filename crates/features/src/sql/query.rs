//! A query under construction.

use std::collections::{BTreeMap, HashSet};

use relsql::{ColumnName, ColumnType, Scope};

use super::frame::{Frame, Row};
use super::source::Source;
use super::{Dialect, SqlError};
use crate::Feature;

/// The most features in one [`Block`], which keeps its groupings below the column limits.
const BLOCK_FEATURES: usize = 1000;
/// The most tables that SQLite joins at once, and the number at which a block is closed.
pub(super) const SQLITE_JOINS: (usize, usize) = (64, 48);

/// Where a query will run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Warehouse {
    /// The engine.
    pub dialect: Dialect,
    /// Its name for each table that it calls otherwise. Dots separate catalogue, schema and table.
    pub tables: BTreeMap<String, String>,
    /// A table or view that has the key columns. Only the instances that it lists are returned.
    pub instances: Option<String>,
}

impl From<Dialect> for Warehouse {
    fn from(dialect: Dialect) -> Self {
        Self { dialect, ..Self::default() }
    }
}

/// A relation with one row for each instance: its [keys](Query::keys), and some features.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// The relation's name.
    pub name: String,
    /// The column of each feature. Missing is NULL.
    pub columns: Vec<String>,
}

/// Common table expressions that compute features, and the first fault met in writing them.
///
/// ```
/// use propstar_features::sql::{Dialect, Query};
/// use propstar_features::{Feature, Summary};
/// use relsql::{Column, Database, Instances, Path, Scope, Table};
///
/// let trains = Table::new("trains", [Column::integers("id", [1])])?.with_primary_key(["id"])?;
/// let cars = Table::new("cars", [Column::integers("train_id", [1, 1])])?;
/// let db = Database::new([trains, cars])?.link("cars.train_id -> trains.id")?;
/// let instances = Instances::new(&db, Scope::of_table(&db, "trains")?)?;
/// let count = Feature::along("trains", &Path(instances.steps(None)), Summary::Count);
///
/// let warehouse = Dialect::DuckDb.into();
/// let mut query = Query::new(instances.scope(), &[], &warehouse)?;
/// let block = query.blocks(&[count]).remove(0);
/// assert!(query.finish(&format!("SELECT * FROM {}", block.name))?.contains("GROUP BY"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Query<'a> {
    pub(super) scope: &'a Scope,
    pub(super) types: &'a [(ColumnName, ColumnType)],
    pub(super) warehouse: &'a Warehouse,
    pub(super) sources: Vec<Source>,
    pub(super) frames: Vec<Frame>,
    pub(super) rows: Vec<Row>,
    keys: Vec<String>,
    definitions: Vec<String>,
    taken: HashSet<String>,
    /// The next number to try after each stem.
    counters: BTreeMap<String, usize>,
    fault: Option<SqlError>,
}

impl<'a> Query<'a> {
    /// An empty query about the instances of `scope`. `types` has the types of the key columns.
    pub fn new(
        scope: &'a Scope,
        types: &'a [(ColumnName, ColumnType)],
        warehouse: &'a Warehouse,
    ) -> Result<Self, SqlError> {
        if scope.key.is_empty() {
            return Err(SqlError(format!(
                "`{}` has no primary key, and rows in SQL have no numbers; give it one",
                scope.table
            )));
        }
        // A common table expression would hide a table of the same name.
        let tables = types.iter().map(|(name, _)| &name.table).chain(warehouse.tables.values());
        let mut query = Self {
            scope,
            types,
            warehouse,
            sources: Vec::new(),
            frames: Vec::new(),
            rows: Vec::new(),
            keys: Vec::new(),
            definitions: Vec::new(),
            taken: tables.chain(&warehouse.instances).map(|name| name.to_lowercase()).collect(),
            counters: BTreeMap::new(),
            fault: None,
        };
        query.keys = scope.key.iter().map(|_| query.fresh("key")).collect();
        Ok(query)
    }

    /// The engine.
    pub fn dialect(&self) -> Dialect {
        self.warehouse.dialect
    }

    /// The columns that name the instance in blocks and bags, joined by commas.
    pub fn keys(&self) -> String {
        self.keys.join(", ")
    }

    pub(super) fn key_columns(&self) -> &[String] {
        &self.keys
    }

    /// The [keys](Self::keys) under their own names, for the final `SELECT`.
    pub fn named_keys(&mut self) -> Vec<String> {
        let keys = self.keys.clone().into_iter().zip(&self.scope.key);
        keys.map(|(key, name)| format!("{key} AS {}", self.name(name))).collect()
    }

    /// Records a fault, which [`finish`](Self::finish) returns.
    pub fn refuse(&mut self, fault: impl Into<String>) {
        self.fault.get_or_insert(SqlError(fault.into()));
    }

    /// Refuses a row of `count` columns if the engine would.
    pub fn check_width(&mut self, count: usize, advice: &str) {
        let dialect = self.dialect();
        if let Some(limit) = dialect.max_columns().filter(|&limit| count > limit) {
            self.refuse(format!(
                "it needs {count} columns, and {dialect} allows {limit}; {advice}"
            ));
        }
    }

    fn or_refuse(&mut self, quoted: Result<String, SqlError>) -> String {
        quoted.unwrap_or_else(|fault| {
            self.refuse(fault.0);
            String::new()
        })
    }

    /// A user's name for a column or a table, quoted.
    pub fn name(&mut self, name: &str) -> String {
        self.or_refuse(self.dialect().name(name))
    }

    /// A user's text, quoted.
    pub fn text(&mut self, text: &str) -> String {
        self.or_refuse(self.dialect().text(text))
    }

    /// The warehouse's name for a table, quoted.
    pub fn table(&mut self, table: &str) -> String {
        match self.warehouse.tables.get(table) {
            Some(theirs) => self.dotted(theirs),
            None => self.name(table),
        }
    }

    pub(super) fn dotted(&mut self, name: &str) -> String {
        name.split('.').map(|part| self.name(part)).collect::<Vec<_>>().join(".")
    }

    /// A new name that recalls `hint` and needs no quotes.
    pub fn fresh(&mut self, hint: &str) -> String {
        let words = hint.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("_").to_lowercase();
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'x');
        }
        stem.truncate(50);
        let counter = self.counters.entry(stem.clone()).or_default();
        loop {
            *counter += 1;
            let name = format!("{stem}_{counter}");
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    /// Adds a common table expression, and returns its name.
    pub fn define(&mut self, hint: &str, select: &str) -> String {
        let name = self.fresh(hint);
        self.define_as(&name, select);
        name
    }

    /// Adds a common table expression under a [`fresh`](Self::fresh) name.
    pub fn define_as(&mut self, name: &str, select: &str) {
        // These two would otherwise compute an expression again wherever its column is read.
        let once = matches!(self.dialect(), Dialect::Sqlite | Dialect::Postgres);
        let hint = if once { "MATERIALIZED " } else { "" };
        self.definitions.push(format!("{name} AS {hint}(\n  {select}\n)"));
    }

    /// Adds a table of constants, and returns its name. It needs at least one row.
    pub fn values(&mut self, hint: &str, columns: &[String], rows: &[Vec<String>]) -> String {
        self.check_width(columns.len(), "fit a smaller model");
        let name = self.fresh(hint);
        let rows: Vec<String> = rows.iter().map(|row| format!("({})", row.join(", "))).collect();
        let (columns, rows) = (columns.join(", "), rows.join(",\n  "));
        self.definitions.push(format!("{name} ({columns}) AS (VALUES\n  {rows}\n)"));
        name
    }

    /// Adds relations that hold `features`, in order. There is always at least one.
    pub fn blocks(&mut self, mut features: &[Feature]) -> Vec<Block> {
        let mut blocks = Vec::new();
        while blocks.is_empty() || !features.is_empty() {
            let (frame, instance) = self.root();
            let (mut select, mut columns) = (self.selected_keys(instance), Vec::new());
            while columns.len() < BLOCK_FEATURES
                && (self.dialect() != Dialect::Sqlite || self.joins(frame) < SQLITE_JOINS.1)
                && let Some(feature) = features.split_off_first()
            {
                let column = self.fresh("feature");
                if self.admits(feature) {
                    select.push(format!("{} AS {column}", self.value(frame, instance, feature)));
                }
                columns.push(column);
            }
            let from = self.close(frame);
            let select = format!("SELECT\n    {}\n  FROM {from}", select.join(",\n    "));
            blocks.push(Block { name: self.define("features", &select), columns });
        }
        blocks
    }

    pub(super) fn admits(&mut self, feature: &Feature) -> bool {
        let sound = feature.is_well_formed() && feature.table == self.scope.table;
        if !sound {
            self.refuse("a feature does not join up with the instances' table");
        }
        sound
    }

    /// The whole query, which ends in `select`.
    pub fn finish(mut self, select: &str) -> Result<String, SqlError> {
        let mut definitions = self.source_definitions();
        definitions.append(&mut self.definitions);
        match self.fault {
            Some(fault) => Err(fault),
            None => Ok(format!("WITH\n{}\n{select}", definitions.join(",\n"))),
        }
    }
}
