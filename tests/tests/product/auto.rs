//! The default model, and searching for parameters.

use propstar::prelude::*;
use propstar::relsql::Column;
use propstar::{Effort, FeatureModel, Predictions};

use crate::{database, failure, noise, trains};

/// Customers with ten orders each. `label` makes the target from a customer and their total.
fn shop(customers: i64, label: impl Fn(i64, i64) -> i64) -> Database {
    let amount = |order| noise(1, order, 100);
    let total = |id: i64| (10 * id..10 * id + 10).map(amount).sum::<i64>();
    let labels = (0..customers).map(|id| label(id, total(id)));
    let orders = vec![
        Column::integers("customer", (0..10 * customers).map(|order| order / 10)),
        Column::integers("amount", (0..10 * customers).map(amount)),
    ];
    let customers = vec![Column::integers("id", 0..customers), Column::integers("y", labels)];
    database([("customers", customers), ("orders", orders)], &["orders.customer -> customers.id"])
}

fn fit(auto: &Auto, db: &Database) -> Model {
    let data = Task::predict("customers.y").allow("orders").bind(db).unwrap();
    auto.fit(&data.instances, &data.targets).unwrap()
}

#[test]
fn the_family_that_holds_the_signal_wins_and_the_rest_is_not_computed() {
    let model = fit(&Auto::default(), &shop(800, |_, total| i64::from(total > 500)));
    assert!(matches!(model.families(), [FeatureModel::Aggregates(_)]), "{model}");
    assert!(model.to_string().contains("boost on aggregates"), "{model}");
}

#[test]
fn probabilities_are_calibrated() {
    let chance = |total: i64| (total - 300).clamp(0, 400) as f64 / 400.0;
    let label = |id, total| i64::from((noise(2, id, 1000) as f64) < 1000.0 * chance(total));
    let model = fit(&Auto::default(), &shop(1000, label));
    let all = shop(5000, label);
    let (predicted, truth) =
        (model.probabilities(&all).unwrap(), all.column("customers.y").unwrap().1);
    for band in [0.0..0.35, 0.35..0.65, 0.65..1.0] {
        let rows: Vec<usize> =
            (1000..5000).filter(|&row| band.contains(&predicted.values()[[row, 1]])).collect();
        let gap: f64 =
            rows.iter().map(|&row| predicted.values()[[row, 1]] - truth.number(row as u32)).sum();
        assert!(
            rows.len() > 500 && gap.abs() < 0.06 * rows.len() as f64,
            "{band:?}: {gap} in {}",
            rows.len()
        );
    }
}

#[test]
fn it_fits_two_rows_rare_classes_and_numbers() {
    assert_eq!(fit(&Auto::default(), &shop(2, |id, _| id)).classes().unwrap().len(), 2);
    let rare = shop(90, |id, total| if id < 2 { 10 + id } else { total / 150 });
    assert!(fit(&Auto::default(), &rare).classes().unwrap().contains(&"11".to_owned()));
    let Predictions::Numbers(totals) =
        fit(&Auto::default(), &shop(300, |_, total| total)).predict(&shop(400, |_, _| 0)).unwrap()
    else {
        panic!("a regression predicts numbers")
    };
    let truth = shop(400, |_, total| total);
    let error: f64 = (300..400)
        .map(|row| (totals[row] - truth.column("customers.y").unwrap().1.number(row as u32)).abs())
        .sum();
    assert!(error / 100.0 < 5.0, "{error}");
}

#[test]
fn members_are_judged_on_a_sample_and_fitted_on_everything() {
    let mut auto = Auto::default();
    auto.effort = Effort::new(0.1).unwrap();
    let db = shop(4000, |id, total| if id == 3999 { 2 } else { i64::from(total > 500) });
    let model = fit(&auto, &db);
    let data = Task::predict("customers.y").allow("orders").bind(&db).unwrap();
    assert!(
        propstar::eval::score(&model.predict(&db).unwrap(), &data.targets).unwrap()
            [&Metric::Accuracy]
            > 0.98
    );
    assert!(model.notices().iter().all(|notice| !notice.message.contains("were fitted on")));
}

#[test]
fn members_can_be_named() {
    let data = trains(60).1;
    let only = |members| {
        Auto::default().set("members", members).unwrap().fit(&data.instances, &data.targets)
    };
    let model = only("starspace on words,drm on words").unwrap();
    assert_eq!(
        model.members().iter().map(|member| member.name()).collect::<Vec<_>>(),
        ["starspace on words", "drm on words"]
    );
    assert!(failure(only("boost on logik")).ends_with("did you mean `boost on logic`?"));
}

#[test]
fn a_search_finds_the_setting_that_matters_and_nests_in_cross_validation() {
    let data = trains(150).1;
    let grid =
        [("order".to_owned(), "0,1".to_owned()), ("hidden".to_owned(), "[4],[8,4]".to_owned())];
    let method = Method::named("propdrm").unwrap();
    let tuned = method.search(&grid, None, 0).unwrap().fit(&data.instances, &data.targets).unwrap();
    assert_eq!((tuned.trials.len(), tuned.trials[tuned.best].choices[0].1.as_str()), (4, "1"));
    let random = method.search(&grid, Some(3), 0).unwrap();
    assert_eq!(random.candidates.len(), 3);
    assert!(
        cross_validate(&random, &data, Folds::new(3)).unwrap().metrics[&Metric::Auc].mean > 0.9
    );
}

#[test]
fn very_many_classes_go_to_the_embeddings() {
    let rows = || 0..600;
    let names: Vec<String> = rows().map(|row| format!("k{}", row % 120)).collect();
    let texts = || names.iter().map(String::as_str);
    let customers = vec![Column::integers("id", rows()), Column::categories("y", texts())];
    let orders = vec![Column::integers("customer", rows()), Column::categories("item", texts())];
    let db = database(
        [("customers", customers), ("orders", orders)],
        &["orders.customer -> customers.id"],
    );
    let model = fit(&Auto::default(), &db);
    assert_eq!(
        model.members().iter().map(|member| member.name()).collect::<Vec<_>>(),
        ["starspace on words"]
    );
    assert_eq!(model.predict(&db).unwrap().label(7), "k7");
}
