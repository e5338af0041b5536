//! Which features the language holds.

use std::collections::BTreeSet;

use propstar_core::{Context, Fit};
use propstar_examples::{king_rook_king, trains};
use propstar_features::{Describe, Feature, Test};
use propstar_logic::Logic;
use propstar_tests::RandomDatabase;

use crate::{columns, fit, names, task};

#[test]
fn the_search_finds_every_coverage_that_plain_enumeration_does() {
    let db = trains(60, 2).unwrap();
    let (instances, _) = task(&db, "trains.direction");
    let tested = ["shape", "length", "roof", "load"];
    let mut params = Logic::rsd();
    (params.only, params.min_coverage) = (tested.map(|c| format!("cars.{c}")).into(), 1);
    let (clauses, matrix) = fit(&params, &instances);
    assert!(clauses.notices().is_empty());

    let cars = db.table("cars").unwrap();
    let cell = |name: &str, car: u32| cars.column(name).unwrap().value(car).to_string();
    let mut expected = BTreeSet::new();
    for model in 0..cars.rows() as u32 {
        for subset in (1..16u32).filter(|subset| subset.count_ones() <= 3) {
            let mut holds = vec![false; 60];
            for car in 0..cars.rows() as u32 {
                let agrees = |i: usize| cell(tested[i], car) == cell(tested[i], model);
                holds[cell("train_id", car).parse::<usize>().unwrap() - 1] |=
                    (0..4).all(|i| subset >> i & 1 == 0 || agrees(i));
            }
            expected.extend(holds.contains(&false).then_some(holds));
        }
    }
    assert_eq!(columns(&matrix).into_iter().collect::<BTreeSet<_>>(), expected);
}

#[test]
fn comparisons_relate_keys_through_a_table() {
    let (instances, _) = task(&king_rook_king(300, 1).unwrap(), "boards.illegal");
    let names = names(&fit(&Logic::default(), &instances).0);
    assert!(names.contains(&"exists(boards.wr_file = boards.bk_file)".into()));
    assert!(names.iter().all(|name| !name.contains("boards[by")));
    let is_adjacency =
        |name: &&String| ["adjacent", "wk_file", "bk_file"].iter().all(|part| name.contains(part));
    assert!(!names.iter().find(is_adjacency).unwrap().contains(" and "));
}

#[test]
fn every_limit_of_the_bias_holds() {
    let mut params = Logic::rsd();
    (params.literals, params.variables, params.recall, params.reuse) = (3, 2, 1, 2);
    params.ignore = vec!["lines".into(), "orders.amount".into()];
    let mut longest = 0;
    for seed in 0..8 {
        let (clauses, _) = fit(&params, &RandomDatabase::new(seed).instances(None));
        for feature in (0..clauses.width()).filter_map(|column| clauses.describe(column)) {
            let Feature { variables, tests, .. } = &feature;
            let many: Vec<_> = variables.iter().filter(|v| !v.step.is_lookup()).collect();
            assert!(many.len() <= 2 && (many.len() < 2 || many[0] != many[1]), "{feature}");
            assert!(tests.iter().all(|test| matches!(test, Test::Value(..))), "{feature}");
            assert!(!["lines", "amount"].iter().any(|name| feature.to_string().contains(name)));
            longest = longest.max(many.len() + tests.len());
        }
    }
    assert_eq!(longest, 3);
}

#[test]
fn a_budget_that_runs_out_names_its_setting() {
    let (instances, _) = task(&trains(200, 1).unwrap(), "trains.direction");
    let with = |change: fn(&mut Logic)| {
        let mut params = Logic::rsd();
        change(&mut params);
        let (clauses, matrix) = fit(&params, &instances);
        (clauses.notices()[0].message.clone(), matrix)
    };
    let (notice, matrix) = with(|params| params.max_features = 50);
    assert!(notice.contains("`max_features`") && matrix.cols() == 50);
    let (notice, matrix) = with(|params| params.work = 100_000);
    assert!(notice.contains("`work`") && matrix.cols() > 0);
    let (notice, matrix) = with(|p| (p.entries_per_instance, p.spare_entries) = (10, 0));
    assert!(notice.contains("`spare_entries`") && matrix.nnz() <= 2000);
}

#[test]
fn bad_settings_and_cancellation_are_errors() {
    let (instances, targets) = task(&trains(20, 1).unwrap(), "trains.direction");
    let mut params = Logic::rsd();
    params.only = vec!["cars.rof".into()];
    assert!(params.fit(&instances, &targets).unwrap_err().to_string().contains("cars.roof"));
    let context = Context::default();
    assert!(Logic::sinus().learn(&instances, &context).unwrap_err().to_string().contains("filter"));
    context.cancel();
    assert_eq!(Logic::rsd().learn(&instances, &context).unwrap_err().to_string(), "cancelled");
}
