//! Real tasks, from the folder that `PROPSTAR_DATA` names.

use propstar::prelude::*;
use propstar::{Dataset, Instances};

use crate::{failure, fit};

fn task(name: &str) -> (Task, Database) {
    let task = Task::from_file(propstar_tests::data(&format!("tasks/{name}/task.toml"))).unwrap();
    let db = task.open(&Context::default()).unwrap();
    (task, db)
}

fn bound(name: &str) -> Dataset<Instances> {
    let (task, db) = task(name);
    task.bind(&db).unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn every_task_passes_the_checks_as_written() {
    for entry in std::fs::read_dir(propstar_tests::data("tasks")).unwrap() {
        assert!(bound(entry.unwrap().file_name().to_str().unwrap()).targets.len() >= 20);
    }
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn the_real_leaks_are_named() {
    let leaks = [
        ("mutagenesis_188", "`drugs.act`"),
        ("mutagenesis_42", "`drugs.act`"),
        ("financial", "`loan.status`"),
        ("genes", "`genes.Localization`"),
    ];
    for (name, column) in leaks {
        let (task, db) = task(name);
        let message = failure(Task::predict(&task.target).bind(&db));
        assert!(message.contains(column), "{name}: {message}");
    }
    let message =
        failure(Task::predict("loan.bad").ignore("loan.status").bind(&task("financial").1));
    assert!(message.contains("--no-time") && !message.contains("loan.status"), "{message}");
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn a_model_of_one_database_predicts_another() {
    let model = fit("propstar", &bound("mutagenesis_188"));
    let other = task("mutagenesis_42").1;
    let predictions = model.predict(&other).unwrap();
    assert_eq!(predictions, model.predict(&bound("mutagenesis_42").instances).unwrap());
    let active = (0..42).filter(|&row| predictions.label(row) == "1").count();
    assert!(predictions.len() == 42 && (5..37).contains(&active), "{active}");
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn the_models_keep_their_accuracy() {
    let floors = [
        ("auto", "mutagenesis_188", 0.89),
        ("auto", "imdb", 0.88),
        ("propstar", "mutagenesis_188", 0.86),
        ("propdrm", "mutagenesis_188", 0.86),
        ("propstar", "imdb", 0.82),
        ("propdrm", "imdb", 0.82),
        ("relaggs", "mutagenesis_188", 0.88),
        ("relaggs", "financial", 0.93),
        ("relaggs", "alzheimer_amine", 0.93),
    ];
    for (model, name, floor) in floors {
        let scores =
            cross_validate(&Method::named(model).unwrap(), &bound(name), Folds::new(10)).unwrap();
        assert!(scores.metrics[&Metric::Accuracy].mean >= floor, "{model} on {name}:\n{scores}");
    }
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn aggregates_carry_over_to_later_times() {
    let relaggs = Method::named("relaggs").unwrap();
    let races = cross_validate(&relaggs, &bound("f1_dnf"), Folds::new(10)).unwrap();
    assert!(races.metrics[&Metric::Auc].mean >= 0.81, "{races}");
    // Repeating each player's last salary has an error of about 0.8 million.
    let salaries = cross_validate(&relaggs, &bound("lahman"), Folds::new(3)).unwrap();
    assert!(salaries.metrics[&Metric::Mae].mean < 0.8e6, "{salaries}");
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn auto_scores_at_chance_on_shuffled_labels() {
    for name in ["mutagenesis_188", "imdb", "mondial"] {
        let mut data = bound(name);
        let mut order: Vec<usize> = (0..data.targets.len()).collect();
        order.sort_by_key(|&row| crate::noise(1, row as i64, 1 << 40));
        data.targets = data.targets.select_rows(&order);
        let scores = cross_validate(&Auto::default(), &data, Folds::new(5)).unwrap();
        println!("{name}\n{scores}");
        assert!((scores.metrics[&Metric::Auc].mean - 0.5).abs() < 0.12, "{name}:\n{scores}");
    }
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn trains_give_the_same_features_from_every_source() {
    for features in propstar::Features::NAMES {
        let matrix = |source: &str| {
            let db = Database::open(propstar_tests::data(source)).unwrap();
            let data = Task::predict("trains.direction").bind(&db).unwrap();
            let features = propstar::Features::named(features).unwrap();
            features
                .fit_transform(&data.instances, &data.targets, &Context::default())
                .map(|fit| format!("{:?}", fit.1))
                .unwrap()
        };
        let dump = matrix("tasks/trains/trains.sql");
        assert!(
            dump == matrix("csv/trains") && dump == matrix("sqlite/trains.sqlite3"),
            "{features}"
        );
    }
}
