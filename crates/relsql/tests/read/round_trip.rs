//! A generated database survives being written and read as SQL.

use proptest::collection::vec;
use proptest::option::of;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use relsql::{Column, Database, Table, Timestamp};

use crate::{contents, read};

fn table(name: &'static str) -> impl Strategy<Value = Table> {
    let text = || of("(['\"\\\\;,()\\n\\r\\x00 a-cé表]|--|/\\*|NULL|2024-01-01){0,9}");
    let integer = prop_oneof![any::<i64>(), -9..99_999_999_999i64, 0..999i64];
    let moment =
        prop_oneof![-(1i64 << 55)..1 << 57, (0..30_000i64).prop_map(|day| day * Timestamp::DAY)];
    let row = (of(integer), of(any::<f64>()), of(any::<bool>()), of(moment), text(), text());
    vec(row, 0..30).prop_map(move |rows| {
        let columns = [
            Column::integers("id", 0..rows.len() as i64),
            Column::integers("select", rows.iter().map(|row| row.0)),
            Column::numbers("a \"b\"", rows.iter().map(|row| row.1)),
            Column::booleans("é", rows.iter().map(|row| row.2)),
            Column::dates("date", rows.iter().map(|row| row.3.map(Timestamp))),
            Column::categories("key", rows.iter().map(|row| row.4.as_deref())),
            Column::texts("t;", rows.iter().map(|row| row.5.as_deref())),
        ];
        Table::new(name, columns).unwrap().with_primary_key(["id"]).unwrap()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_database_survives_sql(parent in table("order"), child in table("it's")) {
        let db = Database::new([parent, child]).unwrap().link("it's.select -> order.id").unwrap();
        let mut script = Vec::new();
        db.write_sql(&mut script).unwrap();
        prop_assert_eq!(contents(&read("a.sql", script).unwrap()), contents(&db));
    }
}

#[test]
fn a_dump_of_many_windows_and_many_texts_survives() {
    let texts: Vec<_> = (0..200_000)
        .map(|i| propstar_core::random::mix(0, i) % 30_000)
        .map(|n| (n % 9 > 0).then(|| format!("{n}{}", ["", "'", "é"][n as usize % 3])))
        .collect();
    let columns = [
        Column::integers("id", 0..200_000),
        Column::categories("s", texts.iter().map(Option::as_deref)),
    ];
    let db = Database::new([Table::new("t", columns).unwrap().with_primary_key(["id"]).unwrap()])
        .unwrap();
    let mut script = Vec::new();
    db.write_sql(&mut script).unwrap();
    assert!(contents(&read("a.sql", script).unwrap()) == contents(&db));
}
