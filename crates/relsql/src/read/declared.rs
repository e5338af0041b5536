//! What a SQL type's name says about its values.

use crate::{ColumnType, Dialect};

/// The name under which [`Database::write_sql`](crate::Database::write_sql) keeps categories that
/// look like sentences or dates.
pub(super) const CATEGORY: &str = "CATEGORY TEXT";
/// The name under which it keeps free text that does not look like sentences.
pub(super) const FREE_TEXT: &str = "FREE TEXT";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Declared {
    /// `None` leaves the type to the values.
    pub kind: Option<ColumnType>,
    /// Whether the type is final, so that categories are not looked at for sentences or dates.
    pub fixed: bool,
    /// Whether the text may be dates, since its source has no type for them.
    pub dated: bool,
    /// `CHAR(n)`, whose trailing spaces mean nothing.
    pub padded: bool,
    /// MySQL's `BIT(n)`, whose values are dumped as bytes.
    pub bits: bool,
}

impl Declared {
    pub fn of(kind: ColumnType) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }

    /// Reads a type such as `bigint(20) unsigned`.
    pub fn parse(name: &str, dialect: Option<Dialect>) -> Self {
        use ColumnType::{Blob, Boolean, Category, Date, Integer, Number, Text};
        let name = name.trim().to_ascii_uppercase();
        let mut words = name
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty());
        let first = words.next().unwrap_or_default();
        let sizes: Vec<u32> = words.filter_map(|word| word.parse().ok()).collect();
        let sqlite = dialect.is_none_or(|dialect| dialect == Dialect::Sqlite);
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let kind = match first {
            "" | "ANY" => return Self::default(),
            _ if name == CATEGORY || name == FREE_TEXT => {
                return Self {
                    fixed: true,
                    ..Self::of(if name == CATEGORY { Category } else { Text })
                };
            }
            _ if has(&["[", " ARRAY"]) => Category,
            "INT" | "INTEGER" | "TINYINT" | "SMALLINT" | "MEDIUMINT" | "BIGINT" | "INT2"
            | "INT4" | "INT8" | "SERIAL" | "SMALLSERIAL" | "BIGSERIAL" | "SERIAL4" | "SERIAL8"
            | "YEAR" | "OID" => Integer,
            // With no scale they start as integers, which keeps keys exact, and widen at a fraction.
            "DECIMAL" | "NUMERIC" | "NUMBER" | "DEC"
                if sizes.get(1).is_none_or(|&scale| scale == 0) =>
            {
                Integer
            }
            "DECIMAL" | "NUMERIC" | "NUMBER" | "DEC" | "REAL" | "FLOAT" | "FLOAT4" | "FLOAT8"
            | "DOUBLE" | "MONEY" | "SMALLMONEY" | "BINARY_FLOAT" | "BINARY_DOUBLE" => Number,
            "BOOL" | "BOOLEAN" => Boolean,
            "BIT" if sizes.first().is_none_or(|&bits| bits == 1) && !has(&["VARYING"]) => Boolean,
            "BIT" if dialect != Some(Dialect::Postgres) => Integer,
            "TIMESTAMP" | "ROWVERSION" if dialect == Some(Dialect::SqlServer) => Blob,
            "DATE" | "DATETIME" | "DATETIME2" | "SMALLDATETIME" | "DATETIMEOFFSET"
            | "TIMESTAMP" | "TIMESTAMPTZ" => Date,
            "BLOB" | "TINYBLOB" | "MEDIUMBLOB" | "LONGBLOB" | "BYTEA" | "BINARY" | "VARBINARY"
            | "IMAGE" | "RAW" | "GEOMETRY" | "GEOGRAPHY" | "HIERARCHYID" | "TSVECTOR"
            | "VECTOR" => Blob,
            "LONG" if has(&["RAW", "VARBINARY"]) => Blob,
            "POINT" | "LINESTRING" | "POLYGON" | "MULTIPOINT" | "MULTILINESTRING"
            | "MULTIPOLYGON" | "GEOMETRYCOLLECTION" | "GEOMCOLLECTION"
                if dialect == Some(Dialect::MySql) =>
            {
                Blob
            }
            "ENUM" | "SET" => return Self { fixed: true, ..Self::of(Category) },
            // SQLite takes any words as a type, and goes by these parts of them.
            _ if !sqlite
                || has(&["CHAR", "CLOB", "TEXT", "STRING", "UUID", "INTERVAL", "POINT"]) =>
            {
                Category
            }
            _ if has(&["INT"]) => Integer,
            _ if has(&["REAL", "FLOA", "DOUB"]) => Number,
            _ => return Self::default(),
        };
        let padded = !sqlite
            && matches!(first, "CHAR" | "NCHAR" | "CHARACTER" | "BPCHAR")
            && !has(&["VARYING"]);
        let bits = first == "BIT" && dialect == Some(Dialect::MySql);
        Self { padded, bits, dated: sqlite && kind == Category, ..Self::of(kind) }
    }
}
