//! From paths and streams to the reader that suits each.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use propstar_core::{Context, Notice, NoticeKind, Stage};

use super::assemble::Draft;
use super::source::{Source, failure};
use super::sql::{self, SqlReader, WINDOW};
use super::{OpenOptions, ReadErrorKind, delimited};
use crate::{Database, Result};

const SCRIPTS: [&str; 6] = ["sql", "ddl", "dump", "mysql", "pgsql", "psql"];
const TABLES: [&str; 5] = ["csv", "tsv", "tab", "psv", "asc"];
const BINARY: [&str; 5] = ["parquet", "pq", "sqlite", "sqlite3", "db"];
/// Tables only in a folder that has no others, since they are as often notes.
const MAYBE_TABLES: [&str; 3] = ["txt", "dat", "data"];
/// The first bytes of files that people may bring and that need a step first.
const FOREIGN: [(&[u8], &str); 5] = [
    (b"PGDMP", "this is a pg_dump archive; turn it into a script with `pg_restore -f -`"),
    (b"PK\x03\x04", "this is a zip archive or a spreadsheet; unpack it, or save each sheet as CSV"),
    (b"\xd0\xcf\x11\xe0", "this is a spreadsheet; save each sheet as CSV"),
    (b"BZh91AY", "this is compressed with bzip2; unpack it first"),
    (b"\xfd7zXZ\0", "this is compressed with xz; unpack it first"),
];

impl Database {
    /// Reads a file, a folder of files, or standard input if `path` is `-`.
    ///
    /// The format is recognised from the name and the contents. [`OpenOptions`] has the choices.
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
    ///
    /// Scripts that define tables are read before the others, so schema and data may come in
    /// either order.
    pub fn open(&self, paths: &[impl AsRef<Path>], context: &Context) -> Result<Database> {
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
        if let Some(result) = super::prolog::open(&paths, self, context) {
            return result;
        }
        let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
        context.install(|| {
            let (mut files, mut notices) = (Vec::new(), Vec::new());
            for (path, name) in paths.iter().zip(&names) {
                match path.is_dir() {
                    true => files
                        .extend(list(path, &mut notices).map_err(|error| failure(error, name))?),
                    false => files.push(path.to_path_buf()),
                }
            }
            if files.len() > 1 {
                // A pipe can only be read once, so it keeps its place.
                let defines = |path: &Path| {
                    self.source(path).is_ok_and(|source| sql::defines_tables(source.head()))
                };
                files.sort_by_cached_key(|path| path.is_file() && !defines(path));
            }
            let size = |path: &PathBuf| {
                let known = path.is_file()
                    && path.extension().is_none_or(|end| end != "gz" && end != "zst");
                Some(path.metadata().ok().filter(|_| known)?.len())
            };
            let mut readers = Readers::new(
                self,
                context.stage("reading", files.iter().map(size).sum::<Option<u64>>().unwrap_or(0)),
            );
            readers.draft.notices = notices;
            for path in &files {
                readers
                    .add(self.source(path)?, Some(path.as_path()).filter(|path| path.is_file()))?;
            }
            readers.finish(&names.join(", "), context)
        })
    }

    /// Reads a stream. `name` stands for it in messages, and names the table of a delimited file.
    pub fn read(&self, input: impl Read + Send, name: &str, context: &Context) -> Result<Database> {
        context.install(|| {
            let mut readers = Readers::new(self, context.stage("reading", 0));
            readers.add(Source::new(input, name, self.encoding.as_deref())?, None)?;
            readers.finish(name, context)
        })
    }

    fn source(&self, path: &Path) -> Result<Source<'static>> {
        let (name, encoding) = (path.display().to_string(), self.encoding.as_deref());
        match name.as_str() {
            "-" => Source::new(io::stdin(), "stdin", encoding),
            _ => Source::new(
                File::open(path).map_err(|error| failure(error, &name))?,
                &name,
                encoding,
            ),
        }
    }
}

/// A file's name without its folder and extension, and that extension in lower case, both after
/// taking off `.gz` or `.zst`.
fn stem_and_extension(path: &Path) -> (String, String) {
    let text =
        |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let (stem, extension) = (text(path.file_stem()), text(path.extension()).to_lowercase());
    match extension.as_str() {
        "gz" | "zst" | "snappy" | "zstd" => stem_and_extension(Path::new(&stem)),
        "parquet" => (stem_and_extension(Path::new(&stem)).0, extension),
        _ => (stem, extension),
    }
}

/// The files of a folder that hold data, by name.
fn list(folder: &Path, notices: &mut Vec<Notice>) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.retain(|path| {
        let (stem, extension) = stem_and_extension(path);
        let about = ["readme", "license", "licence"].contains(&stem.to_lowercase().as_str())
            && !TABLES.contains(&extension.as_str());
        !about && !stem.starts_with(['.', '~']) && !["toml", "md"].contains(&extension.as_str())
    });
    let has = |path: &PathBuf, extensions: &[&str]| {
        !path.is_dir() && extensions.contains(&stem_and_extension(path).1.as_str())
    };
    let sure = [&SCRIPTS[..], &TABLES, &BINARY].concat();
    let wanted = if paths.iter().any(|path| has(path, &sure)) { &sure[..] } else { &MAYBE_TABLES };
    let (files, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| has(path, wanted));
    if let Some(first) = others.first() {
        let message = format!(
            "left out files that are not named as data ({}, the first being {})",
            others.len(),
            first.display()
        );
        notices.push(Notice::new(NoticeKind::Skipped, message));
    }
    Ok(files)
}

/// The readers of one database.
struct Readers<'a> {
    options: &'a OpenOptions,
    sql: SqlReader<'a>,
    draft: Draft,
    stage: Stage<'a>,
}

impl<'a> Readers<'a> {
    fn new(options: &'a OpenOptions, stage: Stage<'a>) -> Self {
        Self { options, sql: SqlReader::new(options), draft: Draft::default(), stage }
    }

    /// Reads `source`, which comes from the regular file `path` if there is one.
    fn add(&mut self, source: Source<'_>, path: Option<&Path>) -> Result<()> {
        let (table, extension) = stem_and_extension(Path::new(&source.name));
        let (head, extension) = (source.head(), extension.as_str());
        if let Some((_, advice)) = FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)) {
            return Err(ReadErrorKind::Malformed((*advice).into()).at(&source.name, None));
        }
        if head.starts_with(b"SQLite format 3\0") {
            return self.add_binary("sqlite", source, path, &table);
        }
        if head.starts_with(b"PAR1\x15")
            || (head.starts_with(b"PAR1") && BINARY.contains(&extension))
        {
            return self.add_binary("parquet", source, path, &table);
        }
        if SCRIPTS.contains(&extension)
            || (!TABLES.contains(&extension)
                && (self.options.dialect.is_some() || sql::looks_like_sql(head)))
        {
            return self.sql.read(source, WINDOW, &self.stage);
        }
        delimited::read(source, &table, self.options, &self.stage, &mut self.draft)
    }

    #[allow(unused_variables, reason = "each reader is behind a feature")]
    fn add_binary(
        &mut self,
        format: &'static str,
        source: Source<'_>,
        path: Option<&Path>,
        table: &str,
    ) -> Result<()> {
        let (name, options, stage) = (source.name.clone(), self.options, &self.stage);
        match format {
            #[cfg(feature = "sqlite")]
            "sqlite" => source.on_disk(path, |path| {
                super::sqlite::read(path, &name, options, stage, &mut self.draft)
            }),
            #[cfg(feature = "parquet")]
            "parquet" => source.on_disk(path, |path| {
                super::parquet::read(path, &name, table, options, stage, &mut self.draft)
            }),
            _ => Err(ReadErrorKind::Feature(format).at(&name, None)),
        }
    }

    fn finish(mut self, name: &str, context: &Context) -> Result<Database> {
        self.sql.finish(&mut self.draft);
        self.draft.assemble(name, self.options, context)
    }
}
