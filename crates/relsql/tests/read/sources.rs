//! Folders, compression and binary formats.

use std::fs;
use std::io::Write;

use relsql::Database;

use crate::dialects::MYSQL;
use crate::{assert_fails, cells, contents, links, read, sql};

fn folder(files: &[(&str, &str)]) -> Database {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    Database::open(folder.path()).unwrap()
}

#[test]
fn schema_and_data_may_be_apart() {
    let db = folder(&[
        ("data.sql", r"INSERT INTO t VALUES ('a\tb');"),
        ("schema.sql", "CREATE TABLE `t` (s TEXT);"),
    ]);
    assert_eq!(cells(&db, "t.s"), ["a\tb"]);
}

#[test]
fn python_rdm_files_declare_types_and_keys() {
    let db = folder(&[
        (
            "cars.csv",
            "n,of,code\ninteger,integer,varchar\nprimary key,foreign key [trains.n],\n1,1,5\n",
        ),
        ("trains.csv", "n,way\ninteger,varchar\nprimary key,\n1,east\n"),
        ("README.txt", "Trains."),
    ]);
    assert_eq!(links(&db), ["cars.of -> trains.n"]);
    assert_eq!(db.column("cars.code").unwrap().1.kind(), relsql::ColumnType::Category);
}

#[test]
fn compressed_streams_are_read_to_their_last_member() {
    let gzip = |part: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(part).unwrap();
        encoder.finish().unwrap()
    };
    let zstd = |part: &[u8]| {
        ruzstd::encoding::compress_to_vec(part, ruzstd::encoding::CompressionLevel::Fastest)
    };
    for compress in [gzip as fn(&[u8]) -> Vec<u8>, zstd] {
        let bytes: Vec<u8> = MYSQL.as_bytes().chunks(300).flat_map(compress).collect();
        assert_eq!(contents(&read("stdin", &bytes).unwrap()), contents(&sql(MYSQL)));
        assert_fails(read("stdin", &bytes[..bytes.len() - 9]), &["cut short"]);
    }
}

#[cfg(feature = "sqlite")]
#[test]
fn a_sqlite_file_equals_its_script() {
    let script = "CREATE TABLE p (a INT, b TEXT, day DATE UNIQUE, x BLOB, PRIMARY KEY (a, b));
        CREATE TABLE c (a INT, b TEXT, n REAL, FOREIGN KEY (a, b) REFERENCES p); CREATE VIEW v AS SELECT 1;
        INSERT INTO p VALUES (1, '007', '2024-01-02', X'00ff'); INSERT INTO c VALUES (1, '007', 0.1), (NULL, '', 2);";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shop.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(script).unwrap();
    assert_eq!(contents(&Database::open(&path).unwrap()), contents(&sql(script)));
    assert_eq!(contents(&read("stdin", fs::read(&path).unwrap()).unwrap()), contents(&sql(script)));
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_columns_keep_their_meaning() {
    use parquet::data_type::Int64Type;
    let schema = "message m { optional int64 price (DECIMAL(9,2)); optional int64 at (TIMESTAMP(MILLIS,true)); optional int64 n (INTEGER(64,false)); }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let mut writer = parquet::file::writer::SerializedFileWriter::new(
        Vec::new(),
        schema.into(),
        Default::default(),
    )
    .unwrap();
    let mut group = writer.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        column.typed::<Int64Type>().write_batch(&[-5], Some(&[0, 1]), None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    let bytes = writer.into_inner().unwrap();
    let db = read("t.parquet", &bytes).unwrap();
    let expected =
        [["∅", "-0.05"], ["∅", "1969-12-31 23:59:59.995"], ["∅", "18446744073709551611"]];
    assert_eq!(["t.price", "t.at", "t.n"].map(|name| cells(&db, name)), expected);
    assert_fails(read("t.parquet", &bytes[..bytes.len() - 9]), &["Parquet"]);
}
