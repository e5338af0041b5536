//! Key clauses, read by sqlparser.
//!
//! It gets one clause at a time, without the storage options that follow the column lists: those
//! differ in every system, and say nothing about the key.

use sqlparser::ast::{Expr, Ident, IndexColumn, ObjectName, TableConstraint};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token as Sql;

use super::Stop;
use super::catalog::Key;
use super::cursor::{Cursor, Name};

fn keywords(phrase: &str) -> impl Iterator<Item = Sql> {
    phrase.split(' ').map(Sql::make_keyword)
}

/// Names are quoted, so that a column called `date` or `user` is not taken for a keyword.
fn quoted(name: &str) -> Sql {
    Sql::make_word(name, Some('"'))
}

/// Appends the next column list, without orders, collations and prefix lengths. It is false if
/// there is no list, or if the list holds an expression.
fn push_list(clause: &mut Cursor<'_>, out: &mut Vec<Sql>) -> Result<bool, Stop> {
    let Some(list) = clause.group() else { return Ok(false) };
    let mut opener = Sql::LParen;
    for mut part in list.split() {
        if part.peek().is_symbol(b'(') {
            return Ok(false);
        }
        out.extend([std::mem::replace(&mut opener, Sql::Comma), quoted(&part.identifier()?)]);
        if part.group().is_some_and(|mut length| length.integer().is_none())
            || !(part.is_empty() || part.peek().is_name())
        {
            return Ok(false);
        }
    }
    out.push(Sql::RParen);
    Ok(true)
}

/// Appends `REFERENCES parent (columns)`, from just after its first word.
fn push_reference(clause: &mut Cursor<'_>, out: &mut Vec<Sql>) -> Result<(), Stop> {
    let parent = clause.name()?;
    out.extend(keywords("REFERENCES"));
    out.extend(parent.schema.iter().flat_map(|schema| [quoted(schema), Sql::Period]));
    out.push(quoted(&parent.table));
    push_list(clause, out).map(drop)
}

fn parse(tokens: Vec<Sql>, clause: Cursor<'_>) -> Result<Key, Stop> {
    let names = |names: Vec<Ident>| names.into_iter().map(|name| name.value).collect();
    let indexed = |columns: Vec<IndexColumn>| {
        let name = |column: IndexColumn| match column.column.expr {
            Expr::Identifier(name) => name.value,
            other => other.to_string(),
        };
        columns.into_iter().map(name).collect()
    };
    let table = |name: ObjectName| {
        Name::from_parts(
            name.0.iter().filter_map(|part| Some(part.as_ident()?.value.clone())).collect(),
        )
    };
    match Parser::new(&GenericDialect).with_tokens(tokens).parse_optional_table_constraint() {
        Ok(Some(TableConstraint::PrimaryKey(key))) => Ok(Key::Primary(indexed(key.columns))),
        Ok(Some(TableConstraint::Unique(key))) => Ok(Key::Unique(indexed(key.columns))),
        Ok(Some(TableConstraint::ForeignKey(key))) => Ok(Key::Foreign {
            columns: names(key.columns),
            parent: table(key.foreign_table),
            parent_columns: names(key.referred_columns),
        }),
        _ => Err(Stop::malformed(
            clause.peek().start,
            format!("cannot read the key `{}`", clause.excerpt()),
        )),
    }
}

/// The key of a clause that starts with `PRIMARY KEY`, `UNIQUE` or `FOREIGN KEY`, and moves past
/// its lists. A unique index over expressions is no key.
pub(super) fn table_key(clause: &mut Cursor<'_>) -> Result<Option<Key>, Stop> {
    let start = *clause;
    let phrase = ["PRIMARY KEY", "FOREIGN KEY"]
        .into_iter()
        .find(|phrase| clause.eat(phrase))
        .unwrap_or("UNIQUE");
    let mut tokens: Vec<Sql> = keywords(phrase).collect();
    while !clause.is_empty() && !clause.peek().is_symbol(b'(') {
        clause.next();
    }
    if !push_list(clause, &mut tokens)? && phrase == "UNIQUE" {
        return Ok(None);
    }
    if phrase == "FOREIGN KEY" && clause.eat("REFERENCES") {
        push_reference(clause, &mut tokens)?;
    }
    parse(tokens, start).map(Some)
}

/// The key of `column`, from just after its `REFERENCES`.
pub(super) fn column_reference(column: &str, clause: &mut Cursor<'_>) -> Result<Key, Stop> {
    let start = *clause;
    let mut tokens: Vec<Sql> =
        keywords("FOREIGN KEY").chain([Sql::LParen, quoted(column), Sql::RParen]).collect();
    push_reference(clause, &mut tokens)?;
    parse(tokens, start)
}
