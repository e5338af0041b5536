//! A foreign key resolved to row numbers.

use std::sync::OnceLock;

use super::matching::match_rows;
use crate::{Column, Error, Link, Result, Table};

/// The row number that stands for no row.
pub const NO_ROW: u32 = u32::MAX;

/// A link resolved in both directions, so that nothing joins by value again.
#[derive(Debug)]
pub struct KeyIndex {
    parents: Vec<u32>,
    parent_rows: usize,
    /// The child's key columns.
    key: Vec<Column>,
    /// Offsets by parent row, and the child rows. Built on first use.
    children: OnceLock<(Vec<u32>, Vec<u32>)>,
    second_child: OnceLock<Option<u32>>,
}

impl KeyIndex {
    pub(crate) fn resolve(link: &Link, child: &Table, parent: &Table) -> Result<Self> {
        if link.columns.is_empty() || link.columns.len() != link.parent_columns.len() {
            return Err(Error::LinkSyntax(link.to_string()));
        }
        let pick = |table: &Table, names: &[String]| -> Result<Vec<Column>> {
            names.iter().map(|name| table.column(name).cloned()).collect()
        };
        let (from, to) = (pick(child, &link.columns)?, pick(parent, &link.parent_columns)?);
        let parents = match_rows(&from, &to).map_err(|repeated| {
            let value: Vec<String> = to.iter().map(|c| c.value(repeated).to_string()).collect();
            let (table, value) = (parent.name().into(), value.join(", "));
            Error::NotUnique { link: Box::new(link.clone()), table, value }
        })?;
        Ok(Self {
            parents,
            parent_rows: parent.rows(),
            key: from,
            children: OnceLock::new(),
            second_child: OnceLock::new(),
        })
    }

    /// Each child row's parent, or [`NO_ROW`] where its key is NULL or matches nothing.
    #[inline]
    pub fn parents(&self) -> &[u32] {
        &self.parents
    }

    /// The number of rows in the parent table.
    pub fn parent_rows(&self) -> usize {
        self.parent_rows
    }

    /// The children of a parent row, in row order.
    #[inline]
    pub fn children(&self, parent: u32) -> &[u32] {
        let (offsets, rows) = self.grouped();
        &rows[offsets[parent as usize] as usize..offsets[parent as usize + 1] as usize]
    }

    /// All children grouped by parent: one offset per parent row and a last one, and the rows.
    #[inline]
    pub fn grouped(&self) -> (&[u32], &[u32]) {
        let (offsets, rows) = self.children.get_or_init(|| self.group());
        (offsets, rows)
    }

    /// The number of child rows whose key is not NULL and matches no parent.
    pub fn orphans(&self) -> usize {
        let is_orphan = |&(row, &parent): &(u32, &u32)| {
            parent == NO_ROW && !self.key.iter().any(|column| column.is_null(row))
        };
        (0..).zip(&self.parents).filter(is_orphan).count()
    }

    /// A child row that shares its parent with an earlier one, if there is any.
    pub(crate) fn second_child(&self) -> Option<u32> {
        *self.second_child.get_or_init(|| {
            (0..self.parent_rows as u32).find_map(|parent| self.children(parent).get(1).copied())
        })
    }

    /// A counting sort of the child rows by parent.
    fn group(&self) -> (Vec<u32>, Vec<u32>) {
        let linked = || (0..).zip(&self.parents).filter(|(_, parent)| **parent != NO_ROW);
        // Counts sit two places up, so that filling turns the starts one place up into the ends.
        let mut offsets = vec![0u32; self.parent_rows + 2];
        linked().for_each(|(_, &parent)| offsets[parent as usize + 2] += 1);
        for i in 2..offsets.len() {
            offsets[i] += offsets[i - 1];
        }
        let mut rows = vec![0; offsets.pop().unwrap_or(0) as usize];
        for (row, &parent) in linked() {
            let next = &mut offsets[parent as usize + 1];
            rows[*next as usize] = row;
            *next += 1;
        }
        (offsets, rows)
    }
}
