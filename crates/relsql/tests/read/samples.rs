//! Public sample databases, in the folder that `PROPSTAR_DATA` names.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use relsql::Database;
use serde_json::Value as Json;

use crate::{links, read};

fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PROPSTAR_DATA").expect("PROPSTAR_DATA is not set")).join(path)
}

fn dumps() -> Vec<PathBuf> {
    let paths = fs::read_dir(data("dumps")).unwrap().map(|entry| entry.unwrap().path());
    let dumps: BTreeSet<_> =
        paths.filter(|path| path.extension().is_some_and(|end| end == "sql")).collect();
    assert!(!dumps.is_empty());
    dumps.into_iter().collect()
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn dumps_match_what_their_engines_reported() {
    for path in dumps() {
        let db = Database::open(&path).unwrap();
        let report: Json =
            serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
        let tables = report["tables"].as_object().unwrap();
        let wholes: Vec<_> =
            tables.iter().filter(|(_, facts)| facts["partition_of"].is_null()).collect();
        for (name, facts) in &wholes {
            let table = db.table(name).unwrap();
            let by_trigger = report["notes"]
                .as_str()
                .is_some_and(|notes| notes.starts_with(&format!("{name} has no INSERT")));
            let nulls = table.columns().iter().map(|column| column.null_count()).sum();
            for (fact, found) in
                [("rows", table.rows()), ("columns", table.columns().len()), ("nulls", nulls)]
            {
                let expected =
                    if by_trigger && fact != "columns" { Some(0) } else { facts[fact].as_u64() };
                assert!(
                    expected.is_none_or(|expected| expected == found as u64),
                    "{path:?}: {name} has {found} {fact}"
                );
            }
        }
        let Some(keys) = report["foreign_keys"].as_array() else { continue };
        assert_eq!(db.tables().len(), wholes.len(), "{path:?}");
        let link = |key: &Json| {
            let (table, columns, parent, parent_columns): (String, _, _, _) =
                serde_json::from_value(key.clone()).unwrap();
            let table = tables[&table]["partition_of"].as_str().unwrap_or(&table).into();
            relsql::Link { table, columns, parent, parent_columns }.to_string()
        };
        assert_eq!(BTreeSet::from_iter(links(&db)), keys.iter().map(link).collect(), "{path:?}");
    }
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn keys_are_found_in_files_that_declare_none() {
    let found = |path| links(&Database::open(data(path)).unwrap()).join(", ");
    assert_eq!(
        found("tasks/imdb/imdb.sql"),
        "directors_genres.director_id -> directors.id, movies_directors.director_id -> directors.id, \
         movies_directors.movie_id -> movies.id, movies_genres.movie_id -> movies.id, \
         roles.actor_id -> actors.id, roles.movie_id -> movies.id"
    );
    assert_eq!(
        found("csv/f1"),
        "races.circuitId -> circuits.circuitId, results.constructorId -> constructors.constructorId, \
         results.driverId -> drivers.driverId, results.raceId -> races.raceId, results.statusId -> status.statusId"
    );
    assert_eq!(
        found("csv/berka"),
        "account.district_id -> district.A1, card.disp_id -> disp.disp_id, client.district_id -> district.A1, \
         disp.account_id -> account.account_id, disp.client_id -> client.client_id, \
         loan.account_id -> account.account_id, order.account_id -> account.account_id"
    );
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn nearly_all_keys_found_in_stripped_dumps_were_declared() {
    let (mut declared, mut found, mut right) = (0, 0, 0);
    for path in dumps() {
        let db = Database::open(&path).unwrap();
        let mut script = Vec::new();
        Database::new(db.tables().to_vec()).unwrap().write_sql(&mut script).unwrap();
        let (truth, guesses) = (links(&db), links(&read("a.sql", script).unwrap()));
        let wrong: Vec<_> = guesses.iter().filter(|link| !truth.contains(link)).collect();
        let missed: Vec<_> = truth.iter().filter(|link| !guesses.contains(link)).collect();
        println!("{:?}: wrong {wrong:?}, missed {missed:?}", path.file_stem().unwrap());
        (declared, found, right) =
            (declared + truth.len(), found + guesses.len(), right + guesses.len() - wrong.len());
    }
    println!("{right} of {found} found keys are among the {declared} declared");
    assert!(100 * right >= 95 * found && 2 * right > declared);
}
