//! What the filters drop, and what they must keep.

use std::collections::BTreeSet;

use propstar_core::{Context, Fit, Targets};
use propstar_logic::{Filter, Logic};
use propstar_tests::{RandomDatabase, cases};
use proptest::prelude::*;
use relsql::{Column, Database, Table};

use crate::{columns, fit, names, task};

/// The pairs of different classes for which some column holds in the first and not the second.
fn separable(columns: &[Vec<bool>], classes: &[u32]) -> BTreeSet<(usize, usize)> {
    let pairs = (0..classes.len()).flat_map(|a| (0..classes.len()).map(move |b| (a, b)));
    pairs
        .filter(|&(a, b)| classes[a] != classes[b] && columns.iter().any(|c| c[a] && !c[b]))
        .collect()
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn pruning_keeps_every_separable_pair_separable(seed: u64, classes in 2..5u64, negation: bool) {
        let instances = RandomDatabase::new(seed).instances(None);
        let label = |row| propstar_core::random::mix(seed, row as u64) % classes;
        let targets = Targets::from_labels((0..instances.len()).map(label));
        let ids = targets.classes().unwrap().ids();
        let mut params = Logic::sinus();
        (params.literals, params.negation, params.min_coverage) = (3, negation, 1);
        let [all, reduced, relevant] = [Filter::None, Filter::Reduce, Filter::Relevance].map(|filter| {
            params.filter = filter;
            columns(&params.fit_transform(&instances, &targets, &Context::default()).unwrap().1)
        });
        prop_assert_eq!(separable(&all, ids), separable(&reduced, ids));
        prop_assert!(reduced.len() <= all.len());
        // RelF prunes blocks as evidence for a class, which their negations are not.
        if !negation {
            prop_assert_eq!(separable(&all, ids), separable(&relevant, ids));
        }
    }

    #[test]
    fn features_are_frequent_not_trivial_and_distinct(seed: u64, least in 1..4usize) {
        let instances = RandomDatabase::new(seed).instances(None);
        let mut params = Logic::default();
        params.min_coverage = least;
        let columns = columns(&fit(&params, &instances).1);
        prop_assert_eq!(columns.iter().collect::<BTreeSet<_>>().len(), columns.len());
        for column in columns {
            prop_assert!((least..column.len()).contains(&column.iter().filter(|&&x| x).count()));
        }
    }

    #[test]
    fn without_a_filter_no_label_changes_the_model(seed: u64) {
        let data = RandomDatabase::new(seed);
        let model = |data: &RandomDatabase| fit(&Logic::default(), &data.instances(None)).0;
        prop_assert_eq!(model(&data), model(&data.relabelled(&[0, 2, 3])));
    }
}

#[test]
fn reduce_drops_a_feature_that_another_beats() {
    let flag = |name, rows: &[i64]| {
        Column::categories(name, (1..=4).map(|row| rows.contains(&row).then_some("yes")))
    };
    let label = Column::integers("label", [1, 1, 0, 0]);
    let table =
        Table::new("t", [flag("f", &[1, 3]), flag("g", &[1, 2, 3]), flag("h", &[2]), label]);
    let (instances, _) = task(&Database::new([table.unwrap()]).unwrap(), "t.label");
    let mut params = Logic::sinus();
    params.min_coverage = 1;
    let mut kept = names(&fit(&params, &instances).0);
    kept.retain(|name| name.contains("yes"));
    assert_eq!(kept, ["exists(t.g = 'yes')", "exists(t.h = 'yes')"]);
}

#[test]
fn a_regression_is_reduced_by_its_quantiles() {
    let (instances, _) = task(&propstar_examples::trains(40, 3).unwrap(), "trains.direction");
    let targets = Targets::from_numbers((0..40).map(|train| f64::from(train % 3))).unwrap();
    let width = |params: Logic| names(&params.fit(&instances, &targets).unwrap()).len();
    assert!((1..width(Logic::rsd())).contains(&width(Logic::sinus())));
}
