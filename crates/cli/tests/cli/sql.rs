//! `sql`, and the flags of `fit` that lead to it.

use std::fs;

use crate::Sandbox;

#[test]
fn a_sample_is_drawn_by_the_seed() {
    let sandbox = Sandbox::new();
    let scores = sandbox.output("evaluate task.toml --model sinus --folds 2 --sample 80");
    assert!(scores.starts_with("80 instances"), "{scores}");
    let model = |seed: u64| {
        sandbox.output(&format!("fit task.toml --model sinus --sample 80 --seed {seed} -o m"));
        sandbox.output("explain m")
    };
    assert_eq!(model(1), model(1));
    assert_ne!(model(1), model(2));
}

#[test]
fn a_model_that_samples_is_refused_unless_it_is_portable() {
    let sandbox = Sandbox::new();
    let fit = "fit task.toml --model propstar --set words.sample=1 -o m";
    sandbox.output(fit);
    assert!(sandbox.error("sql m --dialect spark").contains("--portable"));
    sandbox.output(&format!("{fit} --portable"));
    let query = sandbox.output("sql m --dialect spark --scores --table cars=rail.wagons");
    assert!(query.contains("`rail`.`wagons`") && query.contains("`probability_east`"));
    assert!(sandbox.error("sql m --dialect spark --table Cars=wagons").contains("`cars`"));
    assert!(sandbox.error("sql m --dialect oracle").contains("duckdb"));
}

#[test]
fn an_extract_needs_only_the_schema() {
    let sandbox = Sandbox::new();
    let schema = "CREATE TABLE trains (id INT PRIMARY KEY, direction TEXT);
        CREATE TABLE cars (train INT REFERENCES trains (id)); CREATE TABLE other (id INT);";
    fs::write(sandbox.path("trains.sql"), schema).unwrap();
    let queries = sandbox.json("sql task.toml --extract 9 --dialect duckdb");
    assert_eq!(queries.as_object().unwrap().keys().collect::<Vec<_>>(), ["cars", "trains"]);
    assert!(sandbox.error("sql task.toml --extract 9 --dialect sqlite").contains("--sample"));
}
