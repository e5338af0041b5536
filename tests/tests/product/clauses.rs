//! Models read back as clauses.

use propstar::learners::{Rules, Tree};
use propstar::logic::Logic;
use propstar::prelude::*;
use propstar::{Learner, Targets};
use propstar_examples::{king_rook_king, trains};

#[test]
fn a_planted_concept_is_the_printed_rule() {
    let concept = [("length", "short"), ("roof", "closed"), ("load", "triangle")];
    for seed in 0..5 {
        let db = trains(300, seed).unwrap();
        let cars = db.table("cars").unwrap();
        let cell = |column, car| cars.column(column).unwrap().value(car).to_string();
        let mut labels = vec!["west"; 300];
        for car in
            (0..cars.rows() as u32).filter(|&car| concept.iter().all(|c| cell(c.0, car) == c.1))
        {
            labels[cell("train_id", car).parse::<usize>().unwrap() - 1] = "east";
        }
        let east = labels.iter().filter(|&&label| label == "east").count();
        let instances = Task::predict("trains.direction").bind(&db).unwrap().instances;
        let targets = Targets::from_labels(labels);
        let learners: [Learner; 2] = [Rules::default().into(), Tree::default().into()];
        for (logic, learner) in [Logic::rsd(), Logic::sinus(), Logic::relf()]
            .into_iter()
            .zip(learners.into_iter().cycle())
        {
            let model = Pipeline::new(logic, learner).fit(&instances, &targets).unwrap();
            let mut clauses = model.rules().unwrap().clauses;
            clauses.retain(|clause| clause.prediction == "east");
            let [found] = &clauses[..] else { panic!("{clauses:?}") };
            let mut body: Vec<&str> = found
                .clause
                .lines()
                .skip(1)
                .map(|line| line.trim_matches([' ', ',', '.']))
                .collect();
            body.sort_unstable();
            let expected = [
                "'cars.length'(B, short)",
                "'cars.load'(B, triangle)",
                "'cars.roof'(B, closed)",
                "has_cars(A, B)",
            ];
            assert_eq!(body, expected);
            assert_eq!((found.coverage, found.precision), (east, Some(1.0)));
        }
    }
}

#[test]
fn sinus_learns_illegal_positions() {
    let data = Task::predict("boards.illegal").bind(&king_rook_king(1000, 1).unwrap()).unwrap();
    let model = Method::named("sinus").unwrap().fit(&data.instances, &data.targets).unwrap();
    let db = king_rook_king(1000, 2).unwrap();
    let (predictions, truth) =
        (model.predict(&db).unwrap(), db.column("boards.illegal").unwrap().1);
    let is_right = |&row: &u32| predictions.label(row as usize) == truth.value(row).to_string();
    assert!((0..1000).filter(is_right).count() >= 970);
    let leaves = model.rules().unwrap().clauses;
    assert_eq!(leaves.iter().map(|leaf| leaf.coverage).sum::<usize>(), 1000);
}
