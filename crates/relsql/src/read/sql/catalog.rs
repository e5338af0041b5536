//! The tables that a script has defined so far.

use std::sync::Arc;

use foldhash::HashMap;

use super::Stop;
use super::cursor::Name;
use super::literal::Literal;
use crate::ColumnType;
use crate::read::declared::Declared;
use crate::read::{MAX_COLUMNS, ReadErrorKind};

#[derive(Clone, Debug)]
pub(super) struct ColumnDef {
    pub name: String,
    /// Where the store keeps its cells.
    pub slot: usize,
    pub declared: Declared,
    /// The type that the user gave.
    pub given: Option<ColumnType>,
    pub default: Literal,
    /// The first value and the step of an automatic id.
    pub counter: Option<(i64, i64)>,
    /// Whether an `INSERT` with no column list passes over it.
    pub hidden: bool,
    /// How many rows the table had when the column was added. They take its default.
    pub rows_before: usize,
}

impl ColumnDef {
    pub fn new(name: String, declared: Declared) -> Self {
        Self {
            name,
            slot: 0,
            declared,
            given: None,
            default: Literal::Null,
            counter: None,
            hidden: false,
            rows_before: 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Key {
    Primary(Vec<String>),
    Unique(Vec<String>),
    /// With no parent columns it points at the parent's primary key.
    Foreign {
        columns: Vec<String>,
        parent: Name,
        parent_columns: Vec<String>,
    },
}

pub(super) struct TableDef {
    pub name: Name,
    pub columns: Vec<Arc<ColumnDef>>,
    /// Each with its constraint's name, if it has one.
    pub keys: Vec<(Option<String>, Key)>,
    pub rows: usize,
    /// The table that takes this partition's rows.
    pub whole: Option<usize>,
    pub dropped: bool,
    /// Whether a `CREATE TABLE` was missing, so that the columns are those of an `INSERT`.
    pub implied: bool,
    /// The file, line and words of the first statement that may merge rows with equal keys.
    pub merges: Option<(String, u64, String)>,
    positions: HashMap<String, usize>,
}

impl TableDef {
    pub fn position(&self, name: &str) -> Option<usize> {
        let found = self.positions.get(name).copied();
        found.or_else(|| {
            crate::storage::position_by_name(self.columns.iter().map(|c| c.name.as_str()), name)
        })
    }

    pub fn require(&self, name: &str, at: usize) -> Result<usize, Stop> {
        self.position(name).ok_or_else(|| {
            Stop::malformed(at, format!("`{}` has no column `{name}`", self.name.table))
        })
    }

    /// To be called after columns are renamed or removed.
    pub fn reindex(&mut self) {
        self.positions =
            self.columns.iter().enumerate().map(|(i, column)| (column.name.clone(), i)).collect();
    }

    pub fn primary_key(&self) -> Option<&Vec<String>> {
        self.keys
            .iter()
            .find_map(|(_, key)| if let Key::Primary(columns) = key { Some(columns) } else { None })
    }
}

#[derive(Default)]
pub(super) struct Catalog {
    pub tables: Vec<TableDef>,
    /// Live tables by their names in lower case.
    by_name: HashMap<String, Vec<usize>>,
    /// The schema or database of names that give none.
    pub schema: Option<String>,
    /// Domains, enums and other named types.
    pub types: HashMap<String, Declared>,
    slots: usize,
}

impl Catalog {
    pub fn new_slot(&mut self) -> usize {
        self.slots += 1;
        self.slots - 1
    }

    /// The table that `name` means: in its own schema if there is one, and by exact spelling if
    /// letter case tells two apart.
    pub fn find(&self, name: &Name) -> Option<usize> {
        let schema = name.schema.as_ref().or(self.schema.as_ref());
        let rank = |&id: &usize| {
            let known = &self.tables[id].name;
            let place = match (schema, &known.schema) {
                (Some(a), Some(b)) if a.eq_ignore_ascii_case(b) => 0,
                (None, None) => 0,
                (Some(_), Some(_)) if name.schema.is_some() => return None,
                _ => 1,
            };
            Some((place, known.table != name.table, id))
        };
        self.by_name
            .get(&name.table.to_lowercase())?
            .iter()
            .filter_map(rank)
            .min()
            .map(|(.., id)| id)
    }

    /// The table that `CREATE` or `DROP` means by `name`, which is never another schema's.
    pub fn find_here(&self, name: &Name, any_case: bool) -> Option<usize> {
        let schema = name.schema.as_ref().or(self.schema.as_ref());
        self.find(name).filter(|&id| {
            let known = &self.tables[id].name;
            let elsewhere =
                schema.zip(known.schema.as_ref()).is_some_and(|(a, b)| !a.eq_ignore_ascii_case(b));
            !elsewhere && (any_case || known.table == name.table)
        })
    }

    pub fn require(&self, name: &Name, at: usize) -> Result<usize, Stop> {
        self.find(name).ok_or_else(|| {
            let cause = format!("no `CREATE TABLE` defines `{}`; if the schema is in another file, give that file too", name.table);
            Stop::malformed(at, cause)
        })
    }

    /// The table that holds the rows of `id`, which may be a partition of a partition.
    pub fn holder(&self, mut id: usize) -> usize {
        while let Some(whole) = self.tables[id].whole {
            id = whole;
        }
        id
    }

    pub fn create(&mut self, mut name: Name) -> usize {
        name.schema = name.schema.or(self.schema.clone());
        self.by_name.entry(name.table.to_lowercase()).or_default().push(self.tables.len());
        self.tables.push(TableDef {
            name,
            columns: Vec::new(),
            keys: Vec::new(),
            rows: 0,
            whole: None,
            dropped: false,
            implied: false,
            merges: None,
            positions: HashMap::default(),
        });
        self.tables.len() - 1
    }

    pub fn add_column(&mut self, id: usize, mut column: ColumnDef, at: usize) -> Result<(), Stop> {
        column.slot = self.new_slot();
        let table = &mut self.tables[id];
        column.rows_before = table.rows;
        if table.columns.len() == MAX_COLUMNS {
            return Err(Stop::at(at, ReadErrorKind::TOO_WIDE));
        }
        if table.positions.insert(column.name.clone(), table.columns.len()).is_some() {
            return Err(Stop::malformed(
                at,
                format!("`{}.{}` is defined twice", table.name.table, column.name),
            ));
        }
        table.columns.push(Arc::new(column));
        Ok(())
    }

    fn forget(&mut self, id: usize) {
        let ids = self.by_name.entry(self.tables[id].name.table.to_lowercase()).or_default();
        ids.retain(|&other| other != id);
    }

    pub fn drop_table(&mut self, id: usize) {
        self.forget(id);
        self.tables[id].dropped = true;
    }

    /// Renames a table, in the keys that point at it too.
    pub fn rename(&mut self, id: usize, name: String) {
        let old = self.tables[id].name.table.clone();
        self.forget(id);
        for (_, key) in self.tables.iter_mut().flat_map(|table| &mut table.keys) {
            if let Key::Foreign { parent, .. } = key
                && parent.table.eq_ignore_ascii_case(&old)
            {
                parent.table.clone_from(&name);
            }
        }
        self.by_name.entry(name.to_lowercase()).or_default().push(id);
        self.tables[id].name.table = name;
    }

    /// Renames a column, in the keys that name it too.
    pub fn rename_column(&mut self, id: usize, position: usize, name: &str) {
        let (table, old) =
            (self.tables[id].name.table.clone(), self.tables[id].columns[position].name.clone());
        let respell = |names: &mut Vec<String>| {
            names
                .iter_mut()
                .filter(|known| known.eq_ignore_ascii_case(&old))
                .for_each(|known| *known = name.into());
        };
        for (other, definition) in self.tables.iter_mut().enumerate() {
            for (_, key) in &mut definition.keys {
                if let Key::Foreign { parent, parent_columns, .. } = key
                    && parent.table.eq_ignore_ascii_case(&table)
                {
                    respell(parent_columns);
                }
                let (Key::Primary(columns) | Key::Unique(columns) | Key::Foreign { columns, .. }) =
                    key;
                if other == id {
                    respell(columns);
                }
            }
        }
        Arc::make_mut(&mut self.tables[id].columns[position]).name = name.into();
        self.tables[id].reindex();
    }

    /// Empties a table, by giving its columns new slots.
    pub fn clear(&mut self, id: usize) {
        self.tables[id].rows = 0;
        for position in 0..self.tables[id].columns.len() {
            let slot = self.new_slot();
            let column = Arc::make_mut(&mut self.tables[id].columns[position]);
            (column.slot, column.rows_before) = (slot, 0);
        }
    }
}
