//! The source rows behind a feature's value.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use propstar_features::Feature;
use relsql::{Instance, Instances, Table};

use crate::{Evidence, Result};

/// The search stops after this many rows, counted once for each match that they are in.
const MAX_VISITS: usize = 1_000_000;

/// The rows of each table behind the value for `at`, with the keys of the first `listed`.
pub(super) fn gather(
    feature: &Feature,
    instances: &Instances,
    at: Instance,
    listed: usize,
) -> Result<Vec<Evidence>> {
    let (mut tables, mut visits) = (Vec::<(String, BTreeSet<u32>)>::new(), 0);
    feature.bind(instances)?.for_each_source(at, |table, row| {
        match tables.iter_mut().find(|(name, _)| name == table) {
            Some((_, rows)) => drop(rows.insert(row)),
            None => tables.push((table.into(), [row].into())),
        }
        visits += 1;
        if visits < MAX_VISITS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let describe = |(table, rows): (String, BTreeSet<u32>)| {
        let source = instances.database().table(&table)?;
        let keys = rows.iter().take(listed).map(|&row| key(source, row)).collect::<Result<_>>()?;
        let key_columns = source.primary_key().to_vec();
        Ok(Evidence { table, key_columns, keys, rows: rows.len(), complete: visits < MAX_VISITS })
    };
    tables.into_iter().map(describe).collect()
}

fn key(table: &Table, row: u32) -> Result<String> {
    let cell = |name: &String| Ok(table.column(name)?.value(row).to_string());
    let cells = table.primary_key().iter().map(cell).collect::<Result<Vec<_>>>()?;
    Ok(if cells.is_empty() { (row + 1).to_string() } else { cells.join(",") })
}
