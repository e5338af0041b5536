//! The stored columns that a model reads.

use std::collections::BTreeSet;

use relsql::{Attribute, ColumnName, Link, Scope, Step};

use crate::Feature;

/// Gathers the stored columns that features read, keys and times included.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    columns: BTreeSet<ColumnName>,
    tables: BTreeSet<String>,
    links: BTreeSet<Link>,
}

impl Needs {
    /// Adds the key columns of a step.
    pub fn add_step(&mut self, step: &Step) {
        let link = &step.link;
        for (table, columns) in [(&link.table, &link.columns), (&link.parent, &link.parent_columns)]
        {
            self.columns.extend(columns.iter().map(|column| ColumnName::new(table, column)));
        }
        self.tables.insert(step.to().clone());
        self.links.insert(link.clone());
    }

    /// The links followed.
    pub fn links(&self) -> &BTreeSet<Link> {
        &self.links
    }

    /// Adds the columns behind an attribute of `table`.
    pub fn add_attribute(&mut self, table: &str, attribute: &Attribute) {
        self.columns
            .extend(attribute.columns().iter().map(|(column, _)| ColumnName::new(table, column)));
    }

    /// Adds everything that a feature reads.
    pub fn add_feature(&mut self, feature: &Feature) {
        feature.variables.iter().for_each(|variable| self.add_step(&variable.step));
        for term in feature.terms() {
            self.add_attribute(feature.table_of(term.variable), &term.attribute);
        }
        if let Some((_, inner)) = feature.summary.nested() {
            self.add_feature(inner);
        }
    }

    /// The columns, with the instances' key and the time column of every table visited.
    pub fn columns(mut self, scope: &Scope) -> BTreeSet<ColumnName> {
        let visited =
            |name: &&ColumnName| name.table == scope.table || self.tables.contains(&name.table);
        self.columns.extend(scope.time.iter().filter(visited).cloned());
        self.columns.extend(scope.key.iter().map(|column| ColumnName::new(&scope.table, column)));
        self.columns
    }
}
