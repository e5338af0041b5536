//! Exported clauses, as text and as SWI-Prolog runs them.

use std::process::Command;

use propstar_features::{Clause, Describe, write_prolog};
use propstar_logic::Logic;
use propstar_tests::{RandomDatabase, data};
use relsql::{Cutoff, Database, Instances, Scope, Value};

use crate::{columns, fit, names, task};

#[test]
fn a_feature_reads_as_a_clause() {
    let (instances, _) = task(&propstar_examples::trains(100, 1).unwrap(), "trains.direction");
    let (clauses, _) = fit(&Logic::sinus(), &instances);
    let is_planted = |name: &String| name.contains("'short'") && name.contains("'closed'");
    let feature = clauses.describe(names(&clauses).iter().position(is_planted).unwrap()).unwrap();
    let mut clause = Clause::default();
    clause.require(&feature, false);
    clause.require_range("it's", Some(1e-7), Some(2.0), true);
    let expected = "'trains.direction'(A, 'Go west') :-
    \\+ (has_cars(A, B), 'cars.length'(B, short), 'cars.roof'(B, closed)),
    'it\\'s'(A, C),
    C > 1.0e-7,
    C =< 2.";
    assert_eq!(clause.text("trains.direction", Some(Value::Text("Go west"))), expected);
}

fn assert_swi_prolog_agrees(params: &Logic, instances: &Instances) {
    let (clauses, matrix) = fit(params, instances);
    let mut file = tempfile::Builder::new().suffix(".pl").tempfile().unwrap();
    let mut program = Vec::new();
    write_prolog(&[&clauses], instances, &mut program).unwrap();
    std::io::Write::write_all(&mut file, &program).unwrap();
    let goal = format!(
        "findall(R, example(R, _), Found), msort(Found, Rows), forall(between(1, {}, N), \
         (atom_concat(f, N, F), forall(member(R, Rows), (call(F, R) -> write(1) ; write(0))), nl))",
        clauses.width()
    );
    let output =
        Command::new("swipl").args(["-q", "-g", &goal, "-t", "halt"]).arg(file.path()).output();
    let output = output.expect("swipl must be installed");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let answers = String::from_utf8(output.stdout).unwrap();
    assert!(clauses.width() > 0 && answers.lines().count() == clauses.width());
    for (column, (line, holds)) in answers.lines().zip(columns(&matrix)).enumerate() {
        let found: Vec<bool> = line.chars().map(|c| c == '1').collect();
        assert_eq!(found, holds, "{}", clauses.name(column));
    }
}

#[test]
#[ignore = "needs swipl"]
fn swi_prolog_agrees_on_generated_databases() {
    let mut params = Logic::default();
    (params.negation, params.min_coverage) = (true, 1);
    for seed in 0..12 {
        let time = [None, Some(Cutoff::Strict), Some(Cutoff::Inclusive)][seed as usize % 3];
        assert_swi_prolog_agrees(&params, &RandomDatabase::new(seed).instances(time));
    }
    let boards = propstar_examples::king_rook_king(100, 1).unwrap();
    assert_swi_prolog_agrees(&params, &task(&boards, "boards.illegal").0);
}

#[test]
#[ignore = "needs swipl and PROPSTAR_DATA"]
fn swi_prolog_agrees_on_trains_and_mutagenesis() {
    let trains = Database::open(data("tasks/trains/trains.sql")).unwrap();
    let db = Database::open(data("tasks/mutagenesis_42/mutagenesis_42.sql")).unwrap();
    let scope = Scope::of_target(&db, "drugs.active").unwrap().ignore(&db, "drugs.act").unwrap();
    for instances in [task(&trains, "trains.direction").0, Instances::new(&db, scope).unwrap()] {
        for params in [Logic::default(), Logic::rsd(), Logic::sinus(), Logic::relf()] {
            assert_swi_prolog_agrees(&params, &instances);
        }
    }
}
