//! Damaged and unsupported input.

use propstar_core::random::mix;
use relsql::Database;

use crate::dialects::{MYSQL, ORACLE, POSTGRES, SQL_SERVER, SQLITE};
use crate::{assert_fails, cells, contents, notes, read, read_with, sql};

#[test]
fn a_dump_cut_at_any_byte_is_an_error_or_has_lost_nothing() {
    for script in [MYSQL, POSTGRES, SQLITE] {
        let whole = contents(&sql(script));
        for end in script.find("CREATE").unwrap()..script.len() {
            match Database::from_sql(&script[..end]) {
                Ok(db) => assert_eq!(contents(&db), whole, "cut at {end}"),
                Err(error) => {
                    assert!(error.to_string().contains("cut short"), "cut at {end}: {error}")
                }
            }
        }
    }
    assert_fails(
        read("a.sql", "CREATE TABLE t (a INT);\nINSERT INTO t VALUES (1),\n(2)"),
        &["a.sql, line 2", "`t`"],
    );
}

#[test]
fn statements_that_are_not_applied_are_errors_unless_skipped() {
    let statements = [
        "UPDATE t SET a = 2;",
        "INSERT INTO t SELECT * FROM t;",
        "DELETE FROM t WHERE a = 1;",
        "CREATE TABLE u AS SELECT * FROM t;",
        "DO $$ BEGIN UPDATE t SET a = 2; END $$;",
        "COPY t FROM 'rows.txt';",
        "\\i more.sql\n",
    ];
    for statement in statements {
        let script = format!("CREATE TABLE t (a INT);\nINSERT INTO t VALUES (1);\n{statement}");
        assert_fails(read("a.sql", &script), &["line 3", "--skip-unsupported"]);
        let db = read_with("a.sql", &script, |options| options.skip_unsupported = true).unwrap();
        assert_eq!(cells(&db, "t.a"), ["1"]);
        assert!(notes(&db, "left out"));
    }
    let merging = |key| {
        read(
            "a.sql",
            format!("CREATE TABLE t (a INT PRIMARY KEY);\nREPLACE INTO t VALUES (1), ({key});"),
        )
    };
    assert_fails(merging(1), &["line 2", "REPLACE"]);
    assert_eq!(cells(&merging(2).unwrap(), "t.a"), ["1", "2"]);
}

#[test]
fn text_must_fit_the_encoding_and_blobs_need_not() {
    let script =
        b"CREATE TABLE `t` (b BLOB, s TEXT);\nINSERT INTO t VALUES ('\xff', 'a'),\n('', '\xe9');";
    assert_fails(read("a.sql", script), &["line 3", "--encoding"]);
    let named = read_with("a.sql", script, |options| options.encoding = Some("latin1".into()));
    for db in [named, read("a.sql", [b"SET NAMES latin1;", &script[..]].concat())] {
        let db = db.unwrap();
        assert_eq!([cells(&db, "t.b"), cells(&db, "t.s")], [["ff", ""], ["a", "é"]]);
    }
    let shift_jis =
        b"SET NAMES sjis; CREATE TABLE `t` (s TEXT); INSERT INTO t VALUES ('\x95\\'), ('a');";
    assert_eq!(cells(&read("a.sql", shift_jis).unwrap(), "t.s"), ["表", "a"]);
}

#[test]
fn wrong_shapes_and_limits_are_named() {
    let insert =
        |rest: &str| read("a.sql", format!("CREATE TABLE t (a INT, b INT);\nINSERT INTO {rest};"));
    assert_fails(insert("t VALUES (1, 2),\n(3)"), &["line 3", "1 values for 2 columns"]);
    assert_fails(insert("t (c) VALUES (1)"), &["line 2", "no column `c`"]);
    assert_fails(insert("u VALUES (1)"), &["line 2", "defines `u`"]);
    assert_fails(
        insert(&format!("t VALUES (1, {}1{})", "(".repeat(50_000), ")".repeat(50_000))),
        &["64 deep"],
    );
    let endless = std::io::Read::chain(
        &b"CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('"[..],
        std::io::repeat(b'a'),
    );
    assert_fails(
        relsql::OpenOptions::default().read(endless, "a.sql", &Default::default()),
        &["256 MiB"],
    );
}

/// Cuts, copies and changes bytes of valid files. `PROPSTAR_FUZZ_ROUNDS` asks for a longer run.
#[test]
fn mutated_files_never_panic() {
    let rounds =
        std::env::var("PROPSTAR_FUZZ_ROUNDS").map_or(10_000, |rounds| rounds.parse().unwrap());
    let altering = "CREATE TABLE t (a SERIAL, b CHAR(2) UNIQUE); INSERT INTO t SET b = 'x';
        ALTER TABLE t ADD c INT AFTER a, CHANGE b d DATE FIRST, DROP COLUMN a, RENAME TO u; CREATE TABLE v (LIKE u);
        CREATE TABLE w () INHERITS (u); TRUNCATE u; INSERT INTO w DEFAULT VALUES; DROP TABLE v;";
    let table = "Title\nid;t_id;\"a\"\"b\";day;x\n1;2;é;31/01/2024 1:02 PM;(1.234,5 €)\n2;1;NA;1 Feb 24;5%\n";
    let rdm = "id,p\ninteger,varchar\nprimary key,foreign key [a.id]\n1,2\n";
    let seeds =
        [MYSQL, POSTGRES, SQLITE, SQL_SERVER, ORACLE, altering, table, rdm].map(str::as_bytes);
    let mut accepted = 0;
    for round in 0..rounds {
        let mut draws = 0..;
        let mut below = |bound: usize| mix(round, draws.next().unwrap()) as usize % bound.max(1);
        let seed = below(seeds.len());
        let mut bytes = seeds[seed].to_vec();
        for _ in 0..=below(4) {
            let at = below(bytes.len());
            let end = (at + below(12)).min(bytes.len());
            let donor = seeds[below(seeds.len())];
            let patch = match below(4) {
                0 => vec![],
                1 => vec![below(256) as u8],
                2 => vec![b"'\"\\(),;\n\t$[-0"[below(13)]],
                _ => donor[below(donor.len())..].iter().take(below(40)).copied().collect(),
            };
            bytes.splice(at..end, patch);
        }
        let outcome = std::panic::catch_unwind(|| {
            let name = if seed < 6 { "a.sql" } else { "a.csv" };
            read_with(name, &bytes, |options| options.skip_unsupported = round % 2 == 0)
                .map(|db| contents(&db))
                .is_ok()
        });
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("{}", bytes.escape_ascii())));
    }
    assert!(accepted > rounds / 20, "the mutations leave too few files readable");
}
