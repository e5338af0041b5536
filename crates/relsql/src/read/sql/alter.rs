//! Statements that change or remove tables.

use std::sync::Arc;

use super::catalog::Key;
use super::create::{is_constraint, set_default};
use super::cursor::Cursor;
use super::literal::Literal;
use super::{Script, Stop};

impl Script<'_> {
    /// Reads what follows `ALTER TABLE`.
    pub(super) fn alter(
        &mut self,
        statement: Cursor<'_>,
        mut rest: Cursor<'_>,
    ) -> Result<(), Stop> {
        rest.skip(&["IF EXISTS", "ONLY"]);
        let name = rest.name()?;
        rest.skip(&["WITH CHECK", "WITH NOCHECK"]);
        // Owners are set on views and sequences in this way, and old keys are dropped before
        // their tables are defined.
        if self.catalog.find(&name).is_none() && !rest.peek().is("ADD") {
            return Ok(());
        }
        let id = self.catalog.require(&name, rest.at)?;
        let mut verb = String::new();
        for mut action in rest.split() {
            // SQL Server gives its verb once for a whole list.
            if !self.syntax.is(crate::Dialect::SqlServer) || verb.is_empty() {
                verb = action.next().keyword();
            }
            match verb.as_str() {
                "ADD" if action.peek().is("PARTITION") => {}
                "ADD" => {
                    action.eat("COLUMN");
                    let optional = action.eat("IF NOT EXISTS");
                    for clause in action.group().unwrap_or(action).split() {
                        let known = self.catalog.tables[id].columns.len();
                        self.add_clause(id, clause, if optional { known } else { 0 })?;
                        self.place_column(id, known, clause)?;
                    }
                }
                "MODIFY" | "CHANGE" => {
                    action.eat("COLUMN");
                    for clause in action.group().unwrap_or(action).split() {
                        self.redefine(id, clause, verb == "CHANGE")?;
                    }
                }
                "ALTER" if !action.peek().is_any(&["INDEX", "CONSTRAINT", "CHECK"]) => {
                    action.eat("COLUMN");
                    self.alter_column(id, statement, action)?;
                }
                "DROP" => self.drop_part(id, statement, action)?,
                "RENAME" if action.peek().is_any(&["INDEX", "KEY", "CONSTRAINT"]) => {}
                "RENAME" if action.eat("COLUMN") || action.nth(1).is("TO") => {
                    let position =
                        self.catalog.tables[id].require(&action.identifier()?, action.at)?;
                    action.eat("TO");
                    self.catalog.rename_column(id, position, &action.identifier()?);
                }
                "RENAME" => {
                    action.skip(&["TO", "AS"]);
                    self.catalog.rename(id, action.name()?.table);
                }
                "ATTACH" if action.eat("PARTITION") => {
                    let Some(part) = self.catalog.find(&action.name()?) else { continue };
                    if self.catalog.tables[part].rows > 0
                        || self.catalog.holder(id) == part
                        || self.catalog.tables[part].whole.is_some()
                    {
                        return Err(statement.unsupported());
                    }
                    self.catalog.tables[part].whole = Some(id);
                }
                "DETACH" | "TRUNCATE" | "EXCHANGE" | "SWITCH" => {
                    return Err(statement.unsupported());
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Obeys MySQL's `FIRST` and `AFTER`, which decide the order of later rows' values.
    fn place_column(&mut self, id: usize, position: usize, clause: Cursor<'_>) -> Result<(), Stop> {
        let table = &mut self.catalog.tables[id];
        let before = match clause.tokens {
            _ if position >= table.columns.len() => return Ok(()),
            [_, _, .., last] if last.is("FIRST") => 0,
            [_, _, .., word, _] if word.is("AFTER") => {
                let mut last =
                    Cursor::new(&clause.tokens[clause.tokens.len() - 1..], clause.syntax);
                table.require(&last.identifier()?, last.at)? + 1
            }
            _ => return Ok(()),
        };
        let column = table.columns.remove(position);
        table.columns.insert(before - usize::from(before > position), column);
        table.reindex();
        Ok(())
    }

    /// Gives a column a new definition, which for `CHANGE` starts with a new name.
    fn redefine(&mut self, id: usize, mut clause: Cursor<'_>, renames: bool) -> Result<(), Stop> {
        if is_constraint(clause) {
            return Ok(());
        }
        let mut rest = clause;
        let position = self.catalog.tables[id].require(&rest.identifier()?, rest.at)?;
        if renames {
            clause = rest;
            self.catalog.rename_column(id, position, &rest.identifier()?);
        }
        let new = self.column(id, clause)?;
        let column = Arc::make_mut(&mut self.catalog.tables[id].columns[position]);
        if new.declared.kind.is_some() {
            column.declared = new.declared;
        }
        if new.default != Literal::Null {
            column.default = new.default;
        }
        column.counter = new.counter.or(column.counter);
        self.place_column(id, position, clause)
    }

    fn alter_column(
        &mut self,
        id: usize,
        statement: Cursor<'_>,
        mut action: Cursor<'_>,
    ) -> Result<(), Stop> {
        let position = self.catalog.tables[id].require(&action.identifier()?, action.at)?;
        let mut column = Arc::unwrap_or_clone(self.catalog.tables[id].columns[position].clone());
        if action.eat("SET DEFAULT") {
            set_default(&mut column, &mut action);
        } else if action.eat("DROP DEFAULT") {
            column.default = Literal::Null;
        } else if action.eat("ADD") {
            self.column_options(id, &mut column, action)?;
        } else if action.after("USING").is_some() && self.catalog.tables[id].rows > 0 {
            return Err(statement.unsupported());
        } else if action.eat("SET DATA TYPE")
            || action.eat("TYPE")
            || !action.peek().is_any(&["SET", "DROP", "RESET", "RESTART"])
        {
            column.declared = self.column_type(&mut action).0;
        }
        self.catalog.tables[id].columns[position] = Arc::new(column);
        Ok(())
    }

    fn drop_part(
        &mut self,
        id: usize,
        statement: Cursor<'_>,
        mut action: Cursor<'_>,
    ) -> Result<(), Stop> {
        let table = &mut self.catalog.tables[id];
        if action.eat("PRIMARY KEY") {
            table.keys.retain(|(_, key)| !matches!(key, Key::Primary(_)));
        } else if action.eat("CONSTRAINT") || action.eat("FOREIGN KEY") {
            action.eat("IF EXISTS");
            let name = action.identifier()?;
            table.keys.retain(|(known, _)| {
                !known.as_ref().is_some_and(|known| known.eq_ignore_ascii_case(&name))
            });
        } else if action.peek().is("PARTITION") {
            return Err(statement.unsupported());
        } else if !action.peek().is_any(&["INDEX", "KEY", "CHECK"]) {
            action.skip(&["COLUMN", "IF EXISTS"]);
            for mut name in action.group().unwrap_or(action).split() {
                let Some(position) = table.position(&name.identifier()?) else { continue };
                let gone = table.columns.remove(position);
                table.reindex();
                table.keys.retain(
                    |(
                        _,
                        Key::Primary(names)
                        | Key::Unique(names)
                        | Key::Foreign { columns: names, .. },
                    )| {
                        !names.iter().any(|name| name.eq_ignore_ascii_case(&gone.name))
                    },
                );
            }
        }
        Ok(())
    }

    /// Reads what follows `DROP TABLE`.
    pub(super) fn drop_tables(&mut self, mut rest: Cursor<'_>) -> Result<(), Stop> {
        rest.eat("IF EXISTS");
        for mut name in rest.split() {
            name.eat_symbol(b'#');
            if let Some(id) = self.catalog.find_here(&name.name()?, self.ignores_case()) {
                self.catalog.drop_table(id);
            }
        }
        Ok(())
    }

    /// Applies `TRUNCATE` and `DELETE` where they take every row, or where there is none.
    pub(super) fn delete(
        &mut self,
        statement: Cursor<'_>,
        mut rest: Cursor<'_>,
    ) -> Result<(), Stop> {
        rest.skip(&["TABLE", "FROM", "ONLY"]);
        for mut part in rest.split() {
            let name = part.name()?;
            part.skip(&["CASCADE", "RESTART IDENTITY"]);
            match self.catalog.find(&name) {
                None if part.is_empty() || name.table.starts_with("sqlite_") => {}
                Some(id)
                    if self.catalog.tables[self.catalog.holder(id)].rows == 0
                        && !part.is_empty() =>
                {
                    break;
                }
                Some(id) if self.catalog.tables[self.catalog.holder(id)].rows == 0 => {}
                Some(id) if part.is_empty() && self.catalog.holder(id) == id => {
                    self.catalog.clear(id)
                }
                _ => return Err(statement.unsupported()),
            }
        }
        Ok(())
    }
}
