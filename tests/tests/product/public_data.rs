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
    let predictions = model.predict(&task("mutagenesis_42").1).unwrap();
    let scores = propstar::eval::score(&predictions, &bound("mutagenesis_42").targets).unwrap();
    assert!(scores[&Metric::Auc] > 0.6, "{scores:?}");
}

#[test]
#[ignore = "needs PROPSTAR_DATA"]
fn the_models_keep_their_accuracy() {
    let floors = [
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
