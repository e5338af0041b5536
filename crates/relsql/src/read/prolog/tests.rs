//! Aleph's files.

use std::fs;

use crate::{ColumnType, Database, Result};
use propstar_core::random::mix;

const BACKGROUND: &str = r"% Modes first.
:- modeh(1, active(+drug)).
:- modeb(*, atm(+drug, -atom, #element, -charge)), modeb(1, weight(+drug, -grams)).
:- modeb(*, linked(+atom, -atom)).
:- modeb(1, gteq((+charge), (#real))).
:- set(noise, 5), use_module(library(lists)).
:- [facts].
drug(d1). drug(d2). drug(d3). drug(d4).
/* Two rules,
   neither evaluated. */
linked(A, B) :- bond(A, B, _).
linked(A, B):-bond(B, A, _), \+ A = B, !.
gteq(X, X).
active(d4).
";
const FACTS: &str = r#":- consult(facts).
atm(d1, a1, c, -0.5).
atm(d1, a2, 'O''Neil\x41\', 1).
atm(d2, a3, "c. d", 2.5e-1).
bond(a1, a2, ring([a1, a2], 6)).
weight(d1, 0x10). weight(d2, 0'a).% the end"#;

fn files() -> Vec<(&'static str, Vec<u8>)> {
    let texts = [BACKGROUND, FACTS, "active(d1).\r\nactive(d3).\r\n", "\u{feff}active(d2)."];
    ["t.b", "facts.pl", "t.f", "t.n"].into_iter().zip(texts.map(Vec::from)).collect()
}

fn open(files: &[(&str, impl AsRef<[u8]>)]) -> Result<Database> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    Database::open(folder.path())
}

fn cells(db: &Database, column: &str) -> Vec<String> {
    db.column(column).unwrap().1.iter().map(|cell| cell.to_string()).collect()
}

fn links(db: &Database) -> Vec<String> {
    db.foreign_keys().iter().map(|key| key.link.to_string()).collect()
}

#[test]
fn modes_give_tables_types_and_keys() {
    let db = open(&files()).unwrap();
    assert_eq!(db.target().unwrap().to_string(), "active.label");
    assert_eq!(cells(&db, "active.drug"), ["d1", "d3", "d2", "d4"]);
    assert_eq!(cells(&db, "active.label"), ["positive", "positive", "negative", ""]);
    assert_eq!(cells(&db, "atm.element"), ["c", "O'NeilA", "c. d"]);
    assert_eq!(cells(&db, "atm.charge"), ["-0.5", "1", "0.25"]);
    assert_eq!(cells(&db, "weight.grams"), ["16", "97"]);
    assert_eq!(cells(&db, "bond.arg3"), ["ring([a1,a2],6)"]);
    assert_eq!(db.column("atm.charge").unwrap().1.kind(), ColumnType::Number);
    assert!(db.table("weight").unwrap().is_unique(&["drug".into()]));
    let expected = [
        "bond.atom -> atm.atom",
        "bond.atom_2 -> atm.atom",
        "atm.drug -> active.drug",
        "weight.drug -> active.drug",
    ];
    assert_eq!(links(&db), expected);
}

#[test]
fn whatever_is_not_read_is_listed() {
    let db = open(&files()).unwrap();
    let notices: Vec<&str> = db.notices().iter().map(|notice| notice.message.as_str()).collect();
    assert_eq!(notices.len(), 4);
    assert!(notices[0].contains("`gteq/2`") && notices[0].contains("t.b, line 13"));
    assert!(notices[1].contains("`linked/2`") && notices[1].contains("line 11, 12"));
    assert!(notices[2].contains("`set`") && notices[2].contains("use_module(library(lists))"));
    assert!(notices[3].contains("1 background fact(s) of `active/1`"));
}

#[test]
fn examples_with_two_inputs_point_at_a_table_of_their_type() {
    let background =
        ":- modeh(1, beats(+team, +team)). :- modeb(1, team(+team, -goals)). team(a, 3).";
    let db =
        open(&[("m.b", background), ("m.f", "beats(a, b)."), ("m.n", "beats(b, a).")]).unwrap();
    assert_eq!(cells(&db, "team_2.team"), ["a", "b"]);
    assert_eq!(
        links(&db),
        ["beats.team", "beats.team_2", "team.team"].map(|c| format!("{c} -> team_2.team"))
    );
}

#[test]
fn a_fault_names_its_file_line_and_cause() {
    for (file, text, message) in [
        (1, "a(1).\na(2)\na(3).", "facts.pl, line 2: expected `name(arguments).`"),
        (1, "a(1).\na(2)\nb(X) :- a(X).", "line 2: expected `name(arguments).`"),
        (1, "a(1,).", "line 1: expected `name(arguments).`"),
        (1, "\n\na([1, 2).", "line 3: the brackets"),
        (1, "a('open).", "a quote is left open"),
        (1, "a(1).\n/* open", "line 2: the file is cut short: a comment"),
        (1, "a(1)", "no full stop"),
        (1, "a(4x4).", "`4x4` is not a number"),
        (1, "a(1e999).", "`1e999` is not a number"),
        (1, ":- [gone].", "cannot find `gone.pl`"),
        (3, "active(d2).\npassive(d5).", "t.n, line 2: examples must be ground facts"),
        (0, "drug(d1).", "no `modeh` declares the types of `active/1`"),
    ] {
        let mut files = files();
        files[file].1 = text.into();
        let error = open(&files).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert!(open(&[("a.b", ""), ("b.b", "")]).unwrap_err().to_string().contains("several `.b`"));
    assert!(open(&files()[..2]).unwrap_err().to_string().contains("t.f"));
}

#[test]
fn deep_nesting_is_plain_text() {
    let mut files = files();
    files[1].1 = format!("deep({}x{}).", "f(".repeat(100_000), ")".repeat(100_000)).into();
    assert_eq!(cells(&open(&files).unwrap(), "deep.arg1")[0].len(), 300_001);
}

#[test]
fn mutated_files_give_a_sound_database_or_an_error() {
    let pieces = [
        "(", ")", "[", ",", ". ", "'", "\\", "+", "-", "#", "0'", "é", "X", ":-", "d1", "drug",
        "atom", "1", "/*", "label",
    ];
    let mut loaded = 0;
    for seed in 0..1000 {
        let mut files = files();
        for edit in 0..1 + seed % 3 {
            let draw = |stream: u64, bound: usize| mix(mix(seed, edit), stream) as usize % bound;
            let text = &mut files[draw(0, 7) % 4 / (1 + draw(1, 2))].1;
            let start = draw(2, text.len() + 1);
            let end = (start + draw(3, 5)).min(text.len());
            text.splice(start..end, pieces.get(draw(4, 25)).unwrap_or(&"").bytes());
        }
        match open(&files) {
            Ok(db) => {
                db.foreign_keys().iter().for_each(|key| drop(db.index(&key.link).unwrap()));
                db.column(&db.target().unwrap().to_string()).unwrap();
                loaded += 1;
            }
            Err(error) => assert!(matches!(error, crate::Error::Read(_)), "seed {seed}: {error}"),
        }
    }
    assert!((100..900).contains(&loaded), "{loaded}");
}
