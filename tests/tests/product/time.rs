//! Cutoffs, delayed labels and scoring as of a moment.

use propstar::prelude::*;
use propstar::relsql::{Column, Cutoff, Timestamp};
use propstar::{Delay, FeatureTable, Features, Matrix, SplitRule};

use crate::{database, failure, fit, noise};

fn days(name: &str, days: impl IntoIterator<Item = i64>) -> Column {
    Column::dates(name, days.into_iter().map(|day| Timestamp(day * Timestamp::DAY)))
}

/// Customers 0 to 9 are asked about on days 10, 20 and 30. Customer 10 never is, and 11 joins late.
fn shop() -> Database {
    let customers = vec![
        Column::integers("id", 0..12),
        days("joined", (0..12).map(|id| if id == 11 { 50 } else { 0 })),
    ];
    let asked = || (0..27).map(|row| (row % 9, 10 + row / 9 * 10));
    let questions = vec![
        Column::integers("id", 100..127),
        Column::integers("customer", asked().map(|q| q.0)),
        days("at", asked().map(|q| q.1)),
        Column::integers("left", (0..27).map(|row| noise(1, row, 2))),
    ];
    let orders = vec![
        Column::integers("customer", (0..200).map(|row| noise(2, row, 11))),
        days("at", (0..200).map(|row| noise(3, row, 40))),
        Column::integers("amount", (0..200).map(|row| noise(4, row, 90))),
    ];
    let links = ["questions.customer -> customers.id", "orders.customer -> customers.id"];
    database([("customers", customers), ("questions", questions), ("orders", orders)], &links)
}

fn task() -> Task {
    Task::predict("questions.left").time(["questions.at", "orders.at", "customers.joined"])
}

#[test]
fn at_scores_each_entity_once_and_agrees_with_a_row_at_that_moment() {
    let db = shop();
    for cutoff in [Cutoff::Strict, Cutoff::Inclusive] {
        let mut task = task().label_delay(Delay::Days(5.0));
        task.cutoff = cutoff;
        let model = fit("propstar", &task.bind(&db).unwrap());
        let at = |moment: &str| {
            let mut selection = Selection::default();
            selection.at = Some(moment.into());
            model.instances(&db, &selection)
        };
        let on_day_20 = at("1970-01-21").unwrap();
        let keys: Vec<String> =
            on_day_20.list().iter().map(|at| on_day_20.key(at.row).join(",")).collect();
        assert_eq!(keys, (0..11).map(|id| id.to_string()).collect::<Vec<_>>());
        let (as_of, by_row) = (model.predict(&on_day_20).unwrap(), model.predict(&db).unwrap());
        for customer in 0..9 {
            assert_eq!(as_of.outputs().row(customer), by_row.outputs().row(9 + customer));
        }
        assert_eq!(model.predict(&at("1970-03-01").unwrap()).unwrap().len(), 12);
        assert!(failure(at("soon")).contains("must be a date"));
    }
}

#[test]
fn an_earlier_label_is_a_feature_only_after_its_delay() {
    let known = |delay| {
        let data = task().label_delay(Delay::Days(delay)).bind(&shop()).unwrap();
        let words = Features::named("words")
            .unwrap()
            .set("weighting", "count")
            .and_then(|words| words.set("scaling", "none"))
            .unwrap();
        let table = FeatureTable::fit(&words, &data, &Context::default()).unwrap();
        let Matrix::Sparse(matrix) = &table.matrices()[0] else { panic!("words are sparse") };
        let is_label = |column: usize| {
            ["0", "1"]
                .iter()
                .any(|label| table.names()[column] == format!("customers.questions.left = {label}"))
        };
        [0, 9, 18].map(|row| {
            matrix
                .outer_view(row)
                .unwrap()
                .iter()
                .filter(|(column, _)| is_label(*column))
                .map(|(_, count)| count)
                .sum::<f32>()
        })
    };
    assert_eq!((known(9.0), known(10.0)), ([0.0, 1.0, 2.0], [0.0, 0.0, 1.0]));
}

#[test]
fn delayed_labels_need_time_and_a_forward_split() {
    let delay = Delay::Number(0.0);
    assert!(
        failure(Task::predict("questions.left").label_delay(delay).bind(&shop()))
            .contains("needs `time`")
    );
    assert!(
        failure(task().label_delay(delay).split(SplitRule::Stratified).bind(&shop()))
            .contains("runs forward")
    );
}

#[test]
fn folds_run_forward_by_default() {
    let data = task().bind(&shop()).unwrap();
    let folds = cross_validate(&PropStar::default(), &data, Folds::new(2)).unwrap().folds;
    assert_eq!(
        folds.iter().map(|fold| (fold.train_rows, fold.test[0])).collect::<Vec<_>>(),
        [(9, 9), (18, 18)]
    );
}

#[test]
fn a_timed_model_refuses_instances_that_see_their_future() {
    let model = fit("propstar", &task().bind(&shop()).unwrap());
    let untimed = Task::predict("questions.left").time([]).bind(&shop()).unwrap();
    assert!(failure(model.predict(&untimed.instances)).contains("rules of time"));
}

#[test]
fn untimed_children_of_later_rows_are_not_reached() {
    let questions = vec![
        Column::integers("product", 0..6),
        days("at", [10; 6]),
        Column::integers("y", (0..6).map(|row| row % 2)),
    ];
    let orders = vec![Column::integers("id", 0..20), days("at", 0..20)];
    let items = vec![
        Column::integers("order", (0..60).map(|row| row % 20)),
        Column::integers("product", (0..60).map(|row| noise(1, row, 6))),
    ];
    let tables = [
        ("questions", questions),
        ("products", vec![Column::integers("id", 0..6)]),
        ("orders", orders),
        ("items", items),
    ];
    let db = database(
        tables,
        &[
            "questions.product -> products.id",
            "items.product -> products.id",
            "items.order -> orders.id",
        ],
    );
    let data = Task::predict("questions.y").time(["questions.at", "orders.at"]).bind(&db).unwrap();
    for name in Features::NAMES {
        let table =
            FeatureTable::fit(&Features::named(name).unwrap(), &data, &Context::default()).unwrap();
        assert!(table.names().iter().all(|name| !name.contains("items")), "{:?}", table.names());
        assert!(
            table
                .notices()
                .iter()
                .any(|notice| notice.message.starts_with("`products.items` is not used")),
            "{name}"
        );
    }
}
