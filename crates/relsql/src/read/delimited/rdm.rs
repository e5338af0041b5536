//! python-rdm's form, in which the two rows under the header give the types and the keys.

use crate::Link;
use crate::read::assemble::DraftTable;
use crate::read::declared::Declared;

const TYPES: [&str; 14] = [
    "integer", "int", "bigint", "smallint", "tinyint", "varchar", "char", "text", "float",
    "double", "decimal", "date", "datetime", "enum",
];

/// The columns' types, if these are such rows.
pub(super) fn types(types: &[String], keys: &[String]) -> Option<Vec<Declared>> {
    let is_type = |cell: &String| {
        TYPES.contains(&cell.split('(').next().unwrap_or_default().to_lowercase().as_str())
    };
    let is_key = |cell: &String| {
        cell.is_empty() || cell.starts_with("primary key") || cell.starts_with("foreign key")
    };
    let declared = types.iter().map(|name| Declared::parse(name, None));
    (types.iter().all(is_type) && keys.iter().all(is_key)).then(|| declared.collect())
}

/// Reads cells such as `primary key` and `foreign key [trains.id]`.
pub(super) fn add_keys(keys: &[String], table: &mut DraftTable, links: &mut Vec<Link>) {
    for (cell, column) in keys.iter().zip(&table.columns) {
        if cell.contains("primary key") {
            table.primary_key.push(column.name.clone());
        }
        let parents =
            cell.split('[').skip(1).filter_map(|rest| rest.split_once(']')?.0.rsplit_once('.'));
        links.extend(parents.map(|(parent, key)| Link {
            table: table.name.clone(),
            columns: vec![column.name.clone()],
            parent: parent.into(),
            parent_columns: vec![key.into()],
        }));
    }
}
