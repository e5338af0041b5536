//! Recognising a script's dialect from its first bytes.

use memchr::memmem;

use super::lexer::{Kind, Lexer, Syntax};
use crate::Dialect::{self, MySql, Oracle, Postgres, SqlServer, Sqlite};

const BANNERS: [(&str, Dialect); 9] = [
    ("MySQL dump", MySql),
    ("MariaDB dump", MySql),
    ("phpMyAdmin", MySql),
    ("MySQL Workbench", MySql),
    ("PostgreSQL database", Postgres),
    ("SQLiteStudio", Sqlite),
    ("Script Date:", SqlServer),
    ("DDL for Table", Oracle),
    ("/*!", MySql),
];

/// The dialect of the first mark that only one dialect has, or else of the first that mostly one
/// has. Text inside strings is never a mark.
pub(super) fn recognise(head: &[u8]) -> Option<Dialect> {
    let mut lexer = Lexer::new(head, 0, Syntax::default());
    let mut likely = None;
    for position in 0.. {
        let gap = lexer.at;
        let token = lexer.next();
        let comments = &head[gap..token.start];
        let has = |banner: &str| memmem::find(comments, banner.as_bytes()).is_some();
        if let Some((_, dialect)) =
            BANNERS.iter().find(|(banner, _)| comments.len() > 3 && has(banner))
        {
            return Some(*dialect);
        }
        let starts_line = position == 0 || comments.contains(&b'\n');
        let mut ahead = lexer.clone();
        let next = ahead.next();
        let ends_line = next.kind == Kind::End || head[lexer.at..next.start].contains(&b'\n');
        match token.kind {
            Kind::End => break,
            Kind::Dollar => return Some(Postgres),
            // Read by the standard, `\'` has closed a string in the middle of a value.
            Kind::Text(_)
                if token.text.ends_with(b"\\") && !b",):".iter().any(|&b| next.is_symbol(b)) =>
            {
                return Some(MySql);
            }
            Kind::Quoted(b'`') => likely = likely.or(Some(MySql)),
            Kind::Quoted(b'[') if token.text == b"dbo" => return Some(SqlServer),
            Kind::Symbol if token.is_symbol(b':') && next.is_symbol(b':') => return Some(Postgres),
            Kind::Symbol if token.is_symbol(b'#') && starts_line => return Some(MySql),
            Kind::Word => match token.keyword().as_str() {
                "AUTO_INCREMENT" | "FOREIGN_KEY_CHECKS" | "SQL_MODE" => return Some(MySql),
                "ENGINE" | "CHARSET" if next.is_symbol(b'=') => return Some(MySql),
                "LOCK" if next.is("TABLES") => return Some(MySql),
                "DELIMITER" if starts_line && (!next.is_name() || next.text.starts_with(b"$")) => {
                    return Some(MySql);
                }
                "AUTOINCREMENT" | "SQLITE_SEQUENCE" => return Some(Sqlite),
                "PRAGMA" if starts_line => return Some(Sqlite),
                "BEGIN" if position == 0 && next.is("TRANSACTION") => likely = Some(Sqlite),
                "GO" if starts_line && ends_line => return Some(SqlServer),
                "IDENTITY_INSERT" | "ANSI_NULLS" | "NOCOUNT" => return Some(SqlServer),
                "DBO" if next.is_symbol(b'.') => return Some(SqlServer),
                "IDENTITY" if next.is_symbol(b'(') && ahead.next().kind == Kind::Number => {
                    return Some(SqlServer);
                }
                "VARCHAR2" | "NVARCHAR2" => return Some(Oracle),
                "REM" | "PROMPT" if position == 0 => return Some(Oracle),
                "SET" if next.is("DEFINE") || next.is("FEEDBACK") || next.is("ECHO") => {
                    return Some(Oracle);
                }
                "CLIENT_ENCODING"
                | "SEARCH_PATH"
                | "STDIN"
                | "BYTEA"
                | "BIGSERIAL"
                | "JSONB"
                | "STANDARD_CONFORMING_STRINGS"
                | "TIMESTAMPTZ" => return Some(Postgres),
                "SERIAL" if next.is("PRIMARY") || next.is("NOT") => {
                    likely = likely.or(Some(Postgres))
                }
                "UNSIGNED" | "TINYTEXT" | "MEDIUMTEXT" | "LONGTEXT" => {
                    likely = likely.or(Some(MySql))
                }
                _ => {}
            },
            _ => {}
        }
    }
    likely
}

/// Whether the first statement is one that scripts start with, and not a table's header.
pub(in crate::read) fn looks_like_sql(head: &[u8]) -> bool {
    let mut lexer = Lexer::new(head, 0, Syntax::new(Some(MySql)));
    let (first, second) = (lexer.next(), lexer.next());
    let start = head.trim_ascii_start();
    let opener = [
        "CREATE",
        "DROP",
        "INSERT",
        "SET",
        "BEGIN",
        "START",
        "USE",
        "PRAGMA",
        "ALTER",
        "COPY",
        "IF",
        "LOCK",
        "REM",
        "PROMPT",
        "DELIMITER",
        "SELECT",
        "UPDATE",
        "DELETE",
        "TRUNCATE",
        "REPLACE",
    ];
    [&b"--"[..], b"/*", b"\\"].iter().any(|mark| start.starts_with(mark))
        || (first.is("BEGIN") && second.is_symbol(b';'))
        || (first.is_any(&opener)
            && (second.is_name() || second.is_symbol(b'@'))
            && !head[first.start..second.start].contains(&b'\t')
            && (head.contains(&b';') || recognise(head).is_some()))
}

/// Whether the script defines a table near its start.
pub(in crate::read) fn defines_tables(head: &[u8]) -> bool {
    memmem::find(&head.to_ascii_uppercase(), b"CREATE TABLE").is_some()
}
