//! From a script's catalog and cells to tables that await their types.

use foldhash::HashMap;
use propstar_core::{Notice, NoticeKind};

use super::SqlReader;
use super::catalog::{Catalog, Key, TableDef};
use crate::Link;
use crate::read::ReadErrorKind;
use crate::read::assemble::{Draft, DraftColumn, DraftTable};

fn is_kept(table: &TableDef) -> bool {
    !table.dropped && table.whole.is_none()
}

/// Each table's name, with its schema only where another table has the same name.
fn names(catalog: &Catalog) -> Vec<String> {
    let mut uses = HashMap::<&str, usize>::default();
    catalog
        .tables
        .iter()
        .filter(|table| is_kept(table))
        .for_each(|table| *uses.entry(&table.name.table).or_default() += 1);
    let name = |table: &TableDef| match &table.name.schema {
        Some(schema) if uses.get(table.name.table.as_str()) > Some(&1) => {
            format!("{schema}.{}", table.name.table)
        }
        _ => table.name.table.clone(),
    };
    catalog.tables.iter().map(name).collect()
}

impl SqlReader<'_> {
    pub fn finish(mut self, draft: &mut Draft) {
        let catalog = &self.script.catalog;
        let names = names(catalog);
        draft.notices.append(&mut self.notices);
        for (id, table) in catalog.tables.iter().enumerate() {
            let holder = catalog.holder(id);
            if table.dropped || catalog.tables[holder].dropped {
                continue;
            }
            for (_, key) in &table.keys {
                let Key::Foreign { columns, parent, parent_columns } = key else { continue };
                // A parent named without its schema is looked for beside the child first.
                let mut beside = parent.clone();
                beside.schema = beside.schema.or(table.name.schema.clone());
                let found = catalog
                    .find(&beside)
                    .or_else(|| catalog.find(parent))
                    .map(|id| catalog.holder(id));
                let implied = found
                    .and_then(|id| catalog.tables[id].primary_key())
                    .filter(|_| parent_columns.is_empty());
                let qualified = || {
                    parent
                        .schema
                        .iter()
                        .chain([&parent.table])
                        .cloned()
                        .collect::<Vec<_>>()
                        .join(".")
                };
                draft.links.push(Link {
                    table: names[holder].clone(),
                    columns: columns.clone(),
                    parent: found.map_or_else(qualified, |id| names[id].clone()),
                    parent_columns: implied.unwrap_or(parent_columns).clone(),
                });
            }
            if holder != id {
                continue;
            }
            if table.implied {
                let message = format!(
                    "no `CREATE TABLE` defines `{}`, so its types come from its values",
                    names[id]
                );
                draft.notices.push(Notice::new(NoticeKind::Reading, message));
            }
            let columns = table.columns.iter().map(|column| DraftColumn {
                name: column.name.clone(),
                builder: self.store.take(column).builder,
                declared: column.declared,
                given: column.given,
            });
            let unique = table.keys.iter().filter_map(|(_, key)| {
                if let Key::Unique(set) = key { Some(set.clone()) } else { None }
            });
            draft.tables.push(DraftTable {
                primary_key: table.primary_key().cloned().unwrap_or_default(),
                unique: unique.collect(),
                if_keys_repeat: table
                    .merges
                    .clone()
                    .map(|(file, line, words)| ReadErrorKind::Unsupported(words).at(&file, line)),
                ..DraftTable::new(&names[id], &self.script.file, columns.collect())
            });
        }
    }
}
