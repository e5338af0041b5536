//! First-order models, their clauses, and Prolog in and out.

use std::fs;

use crate::Sandbox;

#[test]
fn each_first_order_model_fits_saves_and_predicts() {
    let sandbox = Sandbox::new();
    for model in ["rsd", "sinus", "relf", "sinus --learner drm", "relaggs --learner rules"] {
        sandbox.output(&format!("fit task.toml --model {model} -o m"));
        assert!(sandbox.output("predict m trains.sql").contains(",east,"), "{model}");
    }
    let explained = sandbox.output("explain m");
    assert!(explained.contains("'trains.direction'(A, east) :-") && explained.contains("(cars"));
    sandbox.output("fit task.toml --model relf -o m");
    assert!(sandbox.error("explain m").contains("`tree` or `rules`"));
}

#[test]
fn only_first_order_features_are_written_as_prolog() {
    let sandbox = Sandbox::new();
    sandbox.output("features task.toml --method logic --set max_features=20 -o f.pl");
    let program = fs::read_to_string(sandbox.path("f.pl")).unwrap();
    assert!(program.contains("f20(A) :-\n    has_cars(A, B)") && !program.contains("f21"));
    assert!(program.contains("has_cars(row(trains, 1), row(cars, 1))."));
    assert!(sandbox.error("features task.toml --method words -o f.pl").contains("`logic`"));
    assert_eq!(fs::read_to_string(sandbox.path("f.pl")).unwrap(), program);
}

#[test]
fn a_prolog_folder_needs_no_target() {
    let sandbox = Sandbox::new();
    let mut background = ":- modeh(1, odd(+n)). :- modeb(*, digit(+n, #place, #bit)).\n".to_owned();
    let mut examples = [String::new(), String::new()];
    for n in 0..26 {
        background.extend((0..3).map(|p| format!("digit(n{n}, p{p}, b{}).\n", n >> p & 1)));
        examples[n % 2].extend((n < 25).then(|| format!("odd(n{n}).\n")));
    }
    fs::create_dir(sandbox.path("odd")).unwrap();
    for (name, text) in [("b", &background), ("n", &examples[0]), ("f", &examples[1])] {
        fs::write(sandbox.path(format!("odd/odd.{name}")), text).unwrap();
    }
    sandbox.output("fit odd --model rsd --learner rules -o m");
    let clauses = &sandbox.json("explain m --json")["clauses"];
    assert_eq!(clauses.as_array().unwrap().len(), 2);
    assert!(clauses[1]["clause"].as_str().unwrap().contains("'digit.place'(B, p0)"));
    assert_eq!((&clauses[1]["coverage"], &clauses[1]["precision"]), (&12.into(), &1.0.into()));
    assert!(sandbox.output("predict m odd/odd.b --unlabelled").contains("\nn25,positive,"));
}
