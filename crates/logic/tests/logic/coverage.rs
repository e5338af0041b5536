//! The bitset engine against the naive evaluator, and what must not change a column.

use std::collections::BTreeSet;

use propstar_core::{Context, Fit, Rows, Transform, Validate};
use propstar_features::{Describe, Needs};
use propstar_logic::{Clauses, Logic};
use propstar_tests::{RandomDatabase, cases};
use proptest::prelude::*;
use relsql::{Cutoff, Instances, Timestamp};

use crate::{columns, fit, names, task};

fn any_time() -> impl Strategy<Value = Option<Cutoff>> {
    prop::sample::select(vec![None, Some(Cutoff::Strict), Some(Cutoff::Inclusive)])
}

fn any_system() -> impl Strategy<Value = Logic> {
    let presets = [Logic::default(), Logic::rsd(), Logic::sinus(), Logic::relf(), Logic::hifi()];
    (prop::sample::select(presets.to_vec()), any::<[bool; 2]>()).prop_map(|(mut params, flags)| {
        [params.negation, params.decomposable] = flags;
        (params.max_features, params.work, params.min_coverage) = (400, 2_000_000, 1);
        params
    })
}

fn assert_matches_the_definition(clauses: &Clauses, instances: &Instances) {
    let matrix = clauses.transform(instances).unwrap();
    for (column, holds) in columns(&matrix).into_iter().enumerate() {
        let feature = clauses.describe(column).unwrap();
        let values: Vec<f64> = holds.into_iter().map(f64::from).collect();
        assert_eq!(values, feature.evaluate(instances).unwrap(), "{feature}");
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn coverage_equals_the_naive_evaluators(seed: u64, time in any_time(), params in any_system()) {
        let instances = RandomDatabase::new(seed).instances(time);
        let (clauses, matrix) = fit(&params, &instances);
        clauses.validate().unwrap();
        prop_assert!(clauses.width() > 0);
        prop_assert_eq!(&clauses.transform(&instances).unwrap(), &matrix);
        assert_matches_the_definition(&clauses, &instances);
        assert_matches_the_definition(&clauses, &RandomDatabase::new(seed ^ 1).instances(time));
        let names = names(&clauses);
        prop_assert_eq!(names.iter().collect::<BTreeSet<_>>().len(), names.len());
        prop_assert!(time.is_some() || names.iter().all(|name| !name.contains("label")));
    }

    #[test]
    fn nothing_after_the_cutoff_changes_a_feature(seed: u64, inclusive: bool, day in 0..11i64, params in any_system()) {
        let time = Some(if inclusive { Cutoff::Inclusive } else { Cutoff::Strict });
        let data = RandomDatabase::new(seed);
        let early = |data: &RandomDatabase| {
            let all = data.instances(time);
            let is_early = |&row: &usize| all.list()[row].cutoff <= (day * Timestamp::DAY) as f64;
            all.select_rows(&(0..all.len()).filter(is_early).collect::<Vec<_>>())
        };
        let (before, after) = (early(&data), early(&data.rewritten_after(day)));
        let (clauses, _) = fit(&params, &data.instances(time));
        prop_assert_eq!(clauses.transform(&before).unwrap(), clauses.transform(&after).unwrap());
        prop_assert_eq!(fit(&params, &before), fit(&params, &after));
    }

    #[test]
    fn a_selection_computes_the_same_columns_for_one_row(seed: u64, time in any_time(), step in 2..9usize) {
        let instances = RandomDatabase::new(seed).instances(time);
        let (clauses, matrix) = fit(&Logic::default(), &instances);
        let chosen: Vec<usize> = (0..clauses.width()).step_by(step).rev().collect();
        let (fewer, whole) = (clauses.select(&chosen).unwrap(), columns(&matrix));
        fewer.validate().unwrap();
        let row = seed as usize % instances.len();
        let alone = columns(&fewer.transform(&instances.select_rows(&[row])).unwrap());
        for (position, &column) in chosen.iter().enumerate() {
            prop_assert_eq!(fewer.describe(position), clauses.describe(column));
            prop_assert_eq!(alone[position][0], whole[column][row]);
        }
    }

    #[test]
    fn a_damaged_model_is_refused_or_harmless(seed: u64, edits: [(prop::sample::Index, u8); 2]) {
        let instances = RandomDatabase::new(seed).instances(None);
        let (clauses, _) = fit(&Logic::default(), &instances);
        let last: Vec<usize> = (0..clauses.width()).rev().take(12).collect();
        let bytes = serde_json::to_vec(&clauses.select(&last).unwrap()).unwrap();
        let digits: Vec<usize> = (0..bytes.len()).filter(|&i| bytes[i].is_ascii_digit()).collect();
        for (place, digit) in edits {
            let mut bytes = bytes.clone();
            bytes[*place.get(&digits)] = b'0' + digit % 10;
            let loaded = serde_json::from_slice::<Clauses>(&bytes).ok();
            if let Some(model) = loaded.filter(|m| m.validate().is_ok() && m.bind(&instances).is_ok()) {
                assert_matches_the_definition(&model, &instances);
            }
        }
    }
}

#[test]
fn many_instances_give_one_model_at_any_thread_count() {
    let (instances, targets) =
        task(&propstar_examples::trains(700, 1).unwrap(), "trains.direction");
    let mut params = Logic::default();
    (params.search_rows, params.negation) = (1000, true);
    let [one, three] = [1, 3].map(|threads| {
        let context = Context::default().with_threads(threads).unwrap();
        params.fit_transform(&instances, &targets, &context).unwrap()
    });
    assert_eq!(one, three);
    assert!(one.0.notices()[0].message.contains("of 700 instances"));
    let some: Vec<usize> = (0..one.0.width()).step_by(37).collect();
    assert_matches_the_definition(&one.0.select(&some).unwrap(), &instances);
}

#[test]
fn a_selection_needs_only_its_own_columns() {
    let (instances, _) = task(&propstar_examples::trains(50, 1).unwrap(), "trains.direction");
    let (clauses, _) = fit(&Logic::rsd(), &instances);
    let closed = names(&clauses).iter().position(|name| name == "exists(cars.roof = 'closed')");
    let mut needs = Needs::default();
    clauses.select(&[closed.unwrap()]).unwrap().add_needs(&mut needs);
    let needed: Vec<String> =
        needs.columns(instances.scope()).iter().map(|c| c.to_string()).collect();
    assert_eq!(needed, ["cars.roof", "cars.train_id", "trains.id"]);
    assert!(clauses.select(&[clauses.width()]).is_err());
}
