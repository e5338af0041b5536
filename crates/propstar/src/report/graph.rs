//! The schema as a graph, and the paths that a model's features follow in it.

use std::collections::{BTreeMap, BTreeSet};

use propstar_features::Feature;
use relsql::{Instances, KeyOrigin, Path, Table};

use super::chart::{COLOURS, INK, label, svg};
use super::{Plot, count, text};
use crate::Model;

const MAX_TABLES: usize = 60;
const BOX: (f64, f64) = (150.0, 42.0);
/// From one box to the next.
const PITCH: (f64, f64) = (224.0, 54.0);

/// For each path, the number of the model's features that read or count its last table.
pub(super) fn paths(model: &Model) -> BTreeMap<Path, usize> {
    fn ends(feature: &Feature, start: Path, found: &mut BTreeSet<Path>) {
        let mut paths = vec![start];
        for variable in &feature.variables {
            paths.push(paths[variable.from].then(variable.step.clone()));
        }
        found.extend(feature.terms().map(|term| paths[term.variable].clone()));
        found.extend(paths.last().cloned());
        if let Some((variable, inner)) = feature.summary.nested() {
            ends(inner, paths[variable].clone(), found);
        }
    }
    let mut counts = BTreeMap::new();
    for columns in model.families().iter().map(|family| family.columns()) {
        for feature in (0..columns.width()).filter_map(|column| columns.describe(column)) {
            let mut found = BTreeSet::new();
            ends(&feature, Path::default(), &mut found);
            found.into_iter().for_each(|path| *counts.entry(path).or_default() += 1);
        }
    }
    counts
}

/// The tables by their distance from the instances' table; those out of reach come last.
fn layers(instances: &Instances) -> Vec<Vec<&Table>> {
    let db = instances.database();
    let joined = |a: &Table, b: &Table| {
        let mut ends = db.foreign_keys().iter().map(|key| [&*key.link.table, &*key.link.parent]);
        ends.any(|ends| ends == [a.name(), b.name()] || ends == [b.name(), a.name()])
    };
    let (mut layer, mut left): (Vec<_>, Vec<_>) =
        db.tables().iter().partition(|table| table.name() == instances.scope().table);
    let (mut layers, mut room) = (Vec::new(), MAX_TABLES);
    while !layer.is_empty() {
        room -= layer.len();
        let mut next = Vec::new();
        for table in &layer {
            next.extend(left.extract_if(.., |other| joined(table, other)));
        }
        if next.is_empty() {
            next = std::mem::take(&mut left);
        }
        next.truncate(room);
        layers.push(std::mem::replace(&mut layer, next));
    }
    layers
}

pub(super) fn schema(instances: &Instances, model: &Model) -> Plot {
    let (db, paths, layers) = (instances.database(), paths(model), layers(instances));
    let steps = || paths.keys().flat_map(|path| &path.0);
    let tallest = layers.iter().map(Vec::len).max().unwrap_or(1) as f64;
    let (mut corners, mut boxes) = (BTreeMap::new(), String::new());
    for (depth, layer) in layers.iter().enumerate() {
        for (place, table) in layer.iter().enumerate() {
            let row = place as f64 + (tallest - layer.len() as f64) / 2.0;
            let (x, y) = (2.0 + PITCH.0 * depth as f64, 2.0 + PITCH.1 * row);
            corners.insert(table.name(), (x, y));
            let (fill, stroke, ink) = match depth {
                0 => (COLOURS[0], COLOURS[0], "#fff"),
                _ if model.columns().iter().any(|(name, _)| name.table == table.name()) => {
                    ("#edf3fd", COLOURS[0], INK)
                }
                _ => ("#f6f7f9", "#c3cad4", "#6b7482"),
            };
            boxes += &format!(
                "<rect x=\"{x}\" y=\"{y}\" width=\"{}\" height=\"{}\" rx=\"6\" fill=\"{fill}\" stroke=\"{stroke}\"/>",
                BOX.0, BOX.1
            );
            let style = |extra: &str| format!("fill=\"{ink}\" {extra}");
            boxes += &label((x + 9.0, y + 18.0), &style("font-weight=\"600\""), table.name(), 18);
            let size = format!("{} × {}", count(table.rows()), table.columns().len());
            boxes += &label((x + 9.0, y + 33.0), &style("font-size=\"11\""), &size, 22);
        }
    }
    let mut lines = String::new();
    for (number, key) in db.foreign_keys().iter().enumerate() {
        let link = &key.link;
        let ends = corners.get(&*link.table).zip(corners.get(&*link.parent));
        let Some((&(x0, y0), &(x1, y1))) = ends else { continue };
        // Keys between the same two tables fan out, so that each can be seen.
        let earlier = db.foreign_keys()[..number].iter().map(|key| &key.link);
        let twins =
            earlier.filter(|other| (&other.table, &other.parent) == (&link.table, &link.parent));
        let shift = BOX.1 / 2.0 + [0.0, 8.0, -8.0, 16.0, -16.0][twins.count() % 5];
        let open = if link.table == link.parent { 9.0 } else { 0.0 };
        let (y0, y1) = (y0 + shift - open, y1 + shift + open);
        let side =
            |own: f64, other: f64| if own <= other { (own + BOX.0, 1.0) } else { (own, -1.0) };
        let ((x0, out), (x1, back)) = (side(x0, x1), side(x1, x0));
        let colour = if steps().any(|step| step.link == *link) { COLOURS[0] } else { "#b4bcc7" };
        let dashes = if key.origin == KeyOrigin::Declared { "none" } else { "5 3" };
        let (bend0, bend1, tip) = (x0 + 38.0 * out, x1 + 44.0 * back, x1 + 7.0 * back);
        lines += &format!(
            "<g><title>{}</title><path d=\"M{x0} {y0}C{bend0} {y0} {bend1} {y1} {tip} {y1}\" fill=\"none\" \
             stroke=\"{colour}\" stroke-width=\"1.4\" stroke-dasharray=\"{dashes}\"/>\
             <path d=\"M{x1} {y1}L{tip} {}v8Z\" fill=\"{colour}\"/></g>",
            text(link),
            y1 - 4.0
        );
    }
    let mut caption =
        "Each table with its rows × columns. An arrow is a key, from child to parent; it is \
        dashed if the database does not declare it. The model reads what is blue."
            .to_owned();
    if corners.len() < db.tables().len() {
        caption += &format!(" The {MAX_TABLES} nearest of {} tables are shown.", db.tables().len());
    }
    let size = (PITCH.0 * layers.len() as f64 - 34.0, PITCH.1 * tallest - 8.0);
    Plot {
        name: "schema".into(),
        title: "Schema".into(),
        caption,
        svg: svg("Schema", size, &(lines + &boxes)),
    }
}
