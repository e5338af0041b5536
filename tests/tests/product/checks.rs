//! The safe defaults.

use propstar::prelude::*;
use propstar::relsql::{Column, Timestamp};
use propstar::{Error, Hazard, SplitRule};

use crate::{database, failure, noise};

const N: i64 = 120;

fn giveaways(task: &Task, db: &Database) -> Vec<String> {
    let column = |hazard| match hazard {
        Hazard::Giveaway { column, .. } => column.to_string(),
        other => panic!("{other}"),
    };
    match task.bind(db) {
        Ok(_) => Vec::new(),
        Err(Error::Unsafe(hazards)) => hazards.into_iter().map(column).collect(),
        Err(other) => panic!("{other}"),
    }
}

fn label(row: i64) -> i64 {
    i64::from(noise(0, row, 100) < 35)
}

fn days(name: &str, days: impl Iterator<Item = i64>) -> Column {
    Column::dates(name, days.map(|day| Timestamp(day * Timestamp::DAY)))
}

#[test]
fn every_column_that_gives_the_answer_away_is_named() {
    let rows = || 0..N;
    let cases = vec![
        Column::integers("id", rows()),
        Column::integers("y", rows().map(label)),
        Column::numbers("score", rows().map(|row| noise(0, row, 100) as f64 + row as f64 / 200.0)),
        Column::categories(
            "status",
            rows().map(|row| ["A", "B", "C", "D"][(2 * label(row) + noise(1, row, 2)) as usize]),
        ),
        Column::numbers("filled_later", rows().map(|row| (label(row) == 1).then_some(row as f64))),
        Column::numbers("innocent", rows().map(|row| (40 * label(row) + noise(2, row, 70)) as f64)),
    ];
    // Each case has three events, one of which tells.
    let events = vec![
        Column::integers("case", (0..3 * N).map(|row| row / 3)),
        Column::categories(
            "kind",
            (0..3 * N).map(|row| {
                if row % 3 == 0 && label(row / 3) == 1 {
                    "cancel"
                } else {
                    ["view", "buy"][noise(3, row, 2) as usize]
                }
            }),
        ),
    ];
    let db = database([("cases", cases), ("events", events)], &["events.case -> cases.id"]);
    let task = Task::predict("cases.y");
    assert_eq!(
        giveaways(&task, &db),
        ["cases.score", "cases.status", "cases.filled_later", "events.kind"]
    );
    assert!(failure(task.bind(&db)).contains("--ignore cases.score"));
    let settled = task
        .ignore("cases.score")
        .allow("cases.status")
        .ignore("cases.filled_later")
        .allow("events");
    assert!(giveaways(&settled, &db).is_empty());
}

#[test]
fn a_shared_parent_gives_the_answer_away_unless_the_split_keeps_it_whole() {
    let cases = vec![
        Column::integers("parent", (0..N).map(|row| row % 15)),
        Column::integers("y", (0..N).map(|row| label(row % 15))),
    ];
    let db = database(
        [("cases", cases), ("parents", vec![Column::integers("id", 0..15)])],
        &["cases.parent -> parents.id"],
    );
    assert_eq!(giveaways(&Task::predict("cases.y"), &db), ["cases.parent"]);
    assert!(
        giveaways(&Task::predict("cases.y").split(SplitRule::Group("parents.id".into())), &db)
            .is_empty()
    );
}

#[test]
fn a_copy_of_a_number_gives_a_regression_away() {
    let amount = |row| noise(0, row, 10_000) as f64;
    let columns = vec![
        Column::numbers("y", (0..N).map(amount)),
        Column::numbers("with_tax", (0..N).map(|row| 1.2 * amount(row))),
        Column::numbers("estimate", (0..N).map(|row| amount(row) + noise(1, row, 3000) as f64)),
    ];
    assert_eq!(giveaways(&Task::predict("t.y"), &database([("t", columns)], &[])), ["t.with_tax"]);
}

#[test]
fn a_rare_class_makes_no_innocent_column_look_perfect() {
    for rare in [1, 3, 10] {
        let mut columns = vec![Column::integers("y", (0..1000).map(|row| i64::from(row < rare)))];
        columns.extend((1..60).map(|c| {
            Column::integers(&format!("c{c}"), (0..1000).map(|row| noise(c, row, c * c)))
        }));
        assert!(giveaways(&Task::predict("t.y"), &database([("t", columns)], &[])).is_empty());
    }
}

#[test]
fn later_dates_need_a_word_on_time() {
    let loans = vec![
        Column::integers("id", 0..10),
        days("at", 10..20),
        Column::integers("y", (0..10).map(|row| row % 2)),
    ];
    let payments = vec![Column::integers("loan", 0..10), days("at", 15..25)];
    let cards = vec![
        Column::integers("loan", [3, 4]),
        days("issued", [0, 15].into_iter()),
        days("designed", 0..2),
    ];
    let db = database(
        [("loans", loans), ("payments", payments), ("cards", cards)],
        &["payments.loan -> loans.id", "cards.loan -> loans.id"],
    );
    let task = Task::predict("loans.y");
    let silent = failure(task.bind(&db));
    assert!(
        silent.contains("(`loans.at`)")
            && silent.contains("`cards.issued`, `payments.at`")
            && silent.contains("--no-time"),
        "{silent}"
    );
    task.clone().time([]).bind(&db).unwrap();

    let timed = task.time(["loans.at", "payments.at"]);
    let forgotten = failure(timed.bind(&db));
    assert!(
        forgotten.contains("`cards.issued` has a time after the cutoff of the instance with key 4")
            && !forgotten.contains("designed")
    );
    timed.clone().ignore("cards.issued").bind(&db).unwrap();
    timed.clone().allow("cards.issued").bind(&db).unwrap();
    timed.time(["loans.at", "payments.at", "cards.issued"]).bind(&db).unwrap();
}

#[test]
fn nulls_words_a_rare_row_and_mere_presence_give_the_answer_away() {
    let positive = || (0..N).filter(|&row| label(row) == 1);
    let references: Vec<Option<String>> =
        (0..N).map(|row| (label(row) == 1).then(|| format!("R{row}"))).collect();
    let notes: Vec<String> = (0..N)
        .map(|row| format!("call {row} was {}", ["renewed", "cancelled"][label(row) as usize]))
        .collect();
    let cases = vec![
        Column::integers("id", 0..N),
        Column::integers("y", (0..N).map(label)),
        Column::categories("refund", references.iter().map(Option::as_deref)),
        Column::texts("note", notes.iter().map(String::as_str)),
    ];
    let kind = |row| if row % 200 == 77 && label(row / 200) == 1 { "cancel" } else { "view" };
    let events = vec![
        Column::integers("case", (0..200 * N).map(|row| row / 200)),
        Column::categories("kind", (0..200 * N).map(kind)),
    ];
    let exits = vec![Column::integers("case", positive())];
    let db = database(
        [("cases", cases), ("events", events), ("exits", exits)],
        &["events.case -> cases.id", "exits.case -> cases.id"],
    );
    let task = Task::predict("cases.y");
    assert!(failure(task.bind(&db)).contains("having a row along `exits`"));
    assert_eq!(
        giveaways(&task.ignore("exits"), &db),
        ["cases.refund", "cases.note", "events.kind"]
    );
}

#[test]
fn times_that_cannot_hide_the_future_stop_the_task() {
    let with = |cutoffs: Column, events: Column| {
        let cases = vec![Column::integers("id", 0..2), cutoffs, Column::integers("y", 0..2)];
        database(
            [("cases", cases), ("events", vec![Column::integers("case", 0..2), events])],
            &["events.case -> cases.id"],
        )
    };
    let years = with(Column::integers("at", [2000, 2001]), Column::integers("at", [1999, 2002]));
    assert!(
        failure(Task::predict("cases.y").time(["cases.at"]).bind(&years))
            .contains("`events.at` has a time after")
    );
    let mornings =
        Column::dates("at", [5, 6].map(|day| Timestamp(day * Timestamp::DAY + Timestamp::DAY / 3)));
    let task = Task::predict("cases.y").time(["cases.at", "events.at"]);
    assert!(
        failure(task.bind(&with(mornings.clone(), days("at", [4, 6].into_iter()))))
            .contains("with key 1 sees all of its own day")
    );
    task.bind(&with(mornings, days("at", [4, 7].into_iter()))).unwrap();
}

#[test]
fn the_absence_of_a_value_tells_when_its_class_is_the_majority() {
    let y = |row| 1 - label(row);
    let kind = |row| if row % 5 == 0 && y(row / 5) == 1 { "renew" } else { "view" };
    let events = vec![
        Column::integers("case", (0..5 * N).map(|row| row / 5)),
        Column::categories("kind", (0..5 * N).map(kind)),
    ];
    let cases = vec![Column::integers("id", 0..N), Column::integers("y", (0..N).map(y))];
    let db = database([("cases", cases), ("events", events)], &["events.case -> cases.id"]);
    assert_eq!(giveaways(&Task::predict("cases.y"), &db), ["events.kind"]);
}
