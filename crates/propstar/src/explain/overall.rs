//! Contributions summed over instances: by feature, by column and by table.

use std::collections::{BTreeMap, BTreeSet};

use propstar_features::Feature;

use super::{Columns, largest};
use crate::{Importance, Overall};

/// The running sums of the sizes of contributions.
pub(super) struct Tally<'a> {
    columns: &'a Columns<'a>,
    instances: usize,
    features: Vec<f64>,
    /// By column, then by table.
    groups: [Groups; 2],
}

#[derive(Default)]
struct Groups {
    names: Vec<String>,
    positions: BTreeMap<String, usize>,
    /// The groups that share each feature's contribution equally.
    of_feature: Vec<Vec<usize>>,
    sums: Vec<f64>,
}

/// The `top` largest values, times `factor`, with their names.
fn ranked(names: &[String], values: &[f64], factor: f64, top: usize) -> Vec<Importance> {
    let entry = |j: usize| Importance { name: names[j].clone(), value: factor * values[j] };
    largest(values, top).into_iter().map(entry).collect()
}

/// The (table, column) pairs that a feature reads. One that reads none counts the rows of its last
/// table, which is written `*`.
fn reads(feature: &Feature) -> BTreeSet<(String, String)> {
    let mut all = feature.summary.nested().map(|(_, inner)| reads(inner)).unwrap_or_default();
    for term in feature.terms() {
        let table = feature.table_of(term.variable);
        all.extend(term.attribute.columns().iter().map(|column| (table.into(), column.0.into())));
    }
    if all.is_empty() {
        all.insert((feature.table_of(feature.variables.len()).into(), "*".into()));
    }
    all
}

impl Groups {
    fn push_feature(&mut self, names: impl Iterator<Item = String>) {
        let position = |name| {
            *self.positions.entry(name).or_insert_with_key(|name| {
                self.names.push(name.clone());
                self.names.len() - 1
            })
        };
        self.of_feature.push(names.map(position).collect());
        self.sums.resize(self.positions.len(), 0.0);
    }

    /// Within one prediction contributions add with their signs, so opposite ones cancel.
    fn add(&mut self, values: &[f64], top: usize) -> Vec<Importance> {
        let mut net = vec![0.0; self.sums.len()];
        for (groups, value) in self.of_feature.iter().zip(values) {
            groups.iter().for_each(|&group| net[group] += value / groups.len() as f64);
        }
        self.sums.iter_mut().zip(&net).for_each(|(sum, net)| *sum += net.abs());
        ranked(&self.names, &net, 1.0, top)
    }
}

impl<'a> Tally<'a> {
    pub fn new(columns: &'a Columns<'a>) -> Self {
        let mut groups = [Groups::default(), Groups::default()];
        for column in 0..columns.names.len() {
            let hashed = || [("(hashed)".into(), "*".into())].into();
            let reads = columns.describe(column).as_ref().map_or_else(hashed, reads);
            groups[0].push_feature(reads.iter().map(|(table, column)| format!("{table}.{column}")));
            groups[1].push_feature(reads.into_iter().map(|(table, _)| table));
        }
        Self { columns, instances: 0, features: vec![0.0; columns.names.len()], groups }
    }

    /// Counts one prediction's contributions, and returns their `top` sums by column and by table.
    pub fn add(&mut self, values: &[f64], top: usize) -> [Vec<Importance>; 2] {
        self.instances += 1;
        self.features.iter_mut().zip(values).for_each(|(sum, value)| *sum += value.abs());
        self.groups.each_mut().map(|groups| groups.add(values, top))
    }

    pub fn finish(self, top: usize) -> Overall {
        let factor = 1.0 / self.instances as f64;
        let [columns, tables] = self.groups.map(|g| ranked(&g.names, &g.sums, factor, usize::MAX));
        let features = ranked(&self.columns.names, &self.features, factor, top);
        Overall { instances: self.instances, features, columns, tables }
    }
}
