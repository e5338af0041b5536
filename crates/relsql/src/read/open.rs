//! From paths and streams to the reader that suits each.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use propstar_core::Context;

use super::OpenOptions;
use super::assemble::Draft;
use super::source::{Source, failure};
use super::sql::{SqlReader, WINDOW};
use crate::{Database, Result};

impl Database {
    /// Reads a file, a folder of files, or standard input if `path` is `-`.
    ///
    /// The format is recognised from the contents. [`OpenOptions`] has the choices.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::default().open(&[path], &Context::default())
    }

    /// Reads a SQL script.
    pub fn from_sql(script: &str) -> Result<Self> {
        let options = OpenOptions { encoding: Some("utf-8".into()), ..OpenOptions::default() };
        options.read(script.as_bytes(), "script.sql", &Context::default())
    }
}

impl OpenOptions {
    /// Reads files and folders into one database. `-` is standard input.
    pub fn open(&self, paths: &[impl AsRef<Path>], context: &Context) -> Result<Database> {
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
        if let Some(result) = super::prolog::open(&paths, self, context) {
            return result;
        }
        context.install(|| {
            let (mut sql, mut draft, mut name) =
                (SqlReader::new(self), Draft::default(), String::new());
            for path in paths {
                name = path.display().to_string();
                let input: Box<dyn Read + Send> = if name == "-" {
                    Box::new(io::stdin())
                } else {
                    Box::new(File::open(path).map_err(|e| failure(e, &name))?)
                };
                sql.read(
                    Source::new(input, &name, self.encoding.as_deref())?,
                    WINDOW,
                    &context.stage("reading", 0),
                )?;
            }
            sql.finish(&mut draft);
            draft.assemble(&name, self, context)
        })
    }

    /// Reads a stream. `name` stands for it in messages, and names the table of a delimited file.
    pub fn read(&self, input: impl Read + Send, name: &str, context: &Context) -> Result<Database> {
        context.install(|| {
            let (mut sql, mut draft) = (SqlReader::new(self), Draft::default());
            sql.read(
                Source::new(input, name, self.encoding.as_deref())?,
                WINDOW,
                &context.stage("reading", 0),
            )?;
            sql.finish(&mut draft);
            draft.assemble(name, self, context)
        })
    }
}
