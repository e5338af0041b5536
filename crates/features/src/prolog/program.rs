//! A whole Prolog file: clauses, then facts.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use propstar_core::{Error, Result};
use relsql::{Attribute, Instance, Instances, Path, Value, Walker};

use super::Clause;
use super::terms::{atom, property, relation, value};
use crate::{Condition, Describe, Feature, Summary, Test, for_each_word};

/// The attributes read at the end of each path, each whole or as words.
type Reads = BTreeMap<Path, BTreeSet<(Attribute, bool)>>;

fn add_reads(feature: &Feature, reads: &mut Reads) {
    let mut paths = vec![Path::default()];
    for variable in &feature.variables {
        paths.push(paths[variable.from].then(variable.step.clone()));
    }
    for path in &paths {
        reads.entry(path.clone()).or_default();
    }
    for test in &feature.tests {
        let words = matches!(test, Test::Value(_, Condition::HasWord(_)));
        for term in test.terms() {
            let path = paths[term.variable].clone();
            reads.entry(path).or_default().insert((term.attribute.clone(), words));
        }
    }
}

/// Writes first-order features as the clauses `f1/1`, `f2/1` and so on, followed by the facts
/// that they read. `example(Row, Key)` lists the instances, and `f1(Row)` holds where the first
/// column is 1.
///
/// The facts are what each instance may see. Where that depends on the instance, as with time
/// cutoffs, each has its own copy of a row.
pub fn write_prolog(
    families: &[&dyn Describe],
    instances: &Instances,
    out: &mut dyn Write,
) -> Result<()> {
    let mut line = |text: &str| writeln!(out, "{text}").map_err(Error::stage);
    line(":- encoding(utf8).")?;
    let mut reads = Reads::new();
    let features =
        families.iter().flat_map(|family| (0..family.width()).map(|i| family.describe(i)));
    for (column, feature) in features.enumerate() {
        let feature = feature.filter(|f| matches!(f.summary, Summary::Exists | Summary::Absent));
        let requirement = "must be `logic` for features to be Prolog clauses";
        let feature = feature
            .ok_or_else(|| Error::Parameter { name: "method", requirement: requirement.into() })?;
        let mut clause = Clause::default();
        clause.require(&feature, true);
        add_reads(&feature, &mut reads);
        line(&format!("\n{}", clause.text(&format!("f{}", column + 1), None)))?;
    }
    for (predicate, facts) in facts(&reads, instances)? {
        // A predicate with no facts must fail, not be unknown.
        line(&format!("\n:- dynamic({predicate}/2)."))?;
        for (row, value) in facts {
            line(&format!("{predicate}({row}, {value})."))?;
        }
    }
    Ok(())
}

type Facts = BTreeMap<String, BTreeSet<(String, String)>>;

fn facts(reads: &Reads, instances: &Instances) -> Result<Facts> {
    let scope = instances.scope();
    let is_shared = scope.time.is_empty() && !scope.siblings;
    let name = |table: &str, row: u32, at: Instance| match is_shared {
        true => format!("row({}, {})", atom(table), row + 1),
        false => format!("row({}, {}, {})", atom(table), row + 1, at.row + 1),
    };
    // Each row at the end of a path once, or once for each instance that reaches it.
    let reached = |path: &Path| -> Result<Vec<(u32, Instance)>> {
        let (route, mut walker, mut rows) =
            (instances.route(path)?, Walker::default(), BTreeMap::new());
        for &at in instances.list() {
            let viewer = if is_shared { 0 } else { at.row };
            rows.extend(walker.reach(&route, at).iter().map(|&row| ((row, viewer), (row, at))));
        }
        Ok(rows.into_values().collect())
    };
    let example = |&at: &Instance| {
        let key = instances.key(at.row);
        (name(&scope.table, at.row, at), value(key.iter().map(|cell| Value::Text(cell))))
    };
    let mut facts =
        Facts::from([("example".into(), instances.list().iter().map(example).collect())]);
    for (path, attributes) in reads {
        let table = path.end(&scope.table);
        if let Some((step, before)) = path.0.split_last() {
            let (hop, known) = (instances.hop(step)?, facts.entry(relation(step)).or_default());
            for (row, at) in reached(&Path(before.to_vec()))? {
                let pair = |&next: &u32| (name(step.from(), row, at), name(table, next, at));
                known.extend(hop.rows(row, at).into_iter().flatten().map(pair));
            }
        }
        let rows = reached(path)?;
        for (attribute, words) in attributes {
            let reader = instances.reader(table, attribute)?;
            let known = facts.entry(property(table, attribute, *words)).or_default();
            for &(row, at) in rows.iter().filter(|&&(row, at)| !reader.is_null(row, at)) {
                let mut add = |value| _ = known.insert((name(table, row, at), value));
                match reader.cells(row, at)[..] {
                    [Value::Text(text)] if *words => {
                        for_each_word(text, &mut String::new(), |word| add(atom(word)));
                    }
                    ref cells => add(value(cells.iter().copied())),
                }
            }
        }
    }
    Ok(facts)
}
