//! Wordification against a naive join, and what must not change a bag.

use std::collections::BTreeMap;

use propstar_core::{Context, Rows, Sparse, Transform, Validate};
use propstar_features::Describe;
use propstar_tests::{RandomDatabase, cases};
use proptest::prelude::*;
use relsql::{Column, Cutoff, Database, Instances, Scope, Table, Timestamp};
use wordification::{Scaling, Weighting, Wordification, Words};

fn counting() -> Wordification {
    let mut params = Wordification::default();
    (params.weighting, params.scaling, params.min_frequency) = (Weighting::Count, Scaling::None, 1);
    params
}

fn learn(params: &Wordification, instances: &Instances) -> (Words, Sparse) {
    params.learn(instances, &Context::default()).unwrap()
}

fn bag(words: &Words, matrix: &Sparse, row: usize) -> BTreeMap<String, f32> {
    matrix
        .outer_view(row)
        .unwrap()
        .iter()
        .map(|(column, &value)| (words.name(column), value))
        .collect()
}

fn any_time() -> impl Strategy<Value = Option<Cutoff>> {
    prop::sample::select(vec![None, Some(Cutoff::Strict), Some(Cutoff::Inclusive)])
}

/// Trains whose cars have these (train, shape, roof).
fn trains(count: i64, cars: &[(i64, &str, Option<&str>)]) -> Instances {
    let trains = Table::new("trains", [Column::integers("id", 1..=count)]).unwrap();
    let columns = [
        Column::integers("train", cars.iter().map(|car| car.0)),
        Column::categories("shape", cars.iter().map(|car| car.1)),
        Column::categories("roof", cars.iter().map(|car| car.2)),
    ];
    let db = Database::new([trains, Table::new("cars", columns).unwrap()]).unwrap();
    let db = db.link("cars.train -> trains.id").unwrap();
    Instances::new(&db, Scope::of_table(&db, "trains").unwrap()).unwrap()
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn counts_equal_a_naive_join(seed: u64, time in any_time(), cumulative: bool) {
        let instances = RandomDatabase::new(seed).instances(time);
        let mut params = counting();
        params.cumulative = cumulative;
        let (words, matrix) = learn(&params, &instances);
        words.validate().unwrap();
        prop_assert_eq!(&words.transform(&instances).unwrap(), &matrix);
        let dense = matrix.to_dense();
        let mut names = std::collections::BTreeSet::new();
        for column in 0..words.width() {
            let feature = words.describe(column).unwrap();
            let counts: Vec<f64> = dense.column(column).iter().map(|&count| count.into()).collect();
            prop_assert_eq!(counts, feature.evaluate(&instances).unwrap(), "{}", feature);
            prop_assert!(time.is_some() || !feature.to_string().contains("label"));
            prop_assert!(names.insert(feature.to_string()), "{} is there twice", feature);
        }
    }

    #[test]
    fn row_order_and_key_names_do_not_change_a_bag(seed: u64, time in any_time()) {
        let data = RandomDatabase::new(seed);
        let by_key = |data: &RandomDatabase| {
            let instances = data.instances(time);
            let mut rows: Vec<usize> = (0..instances.len()).collect();
            rows.sort_by_key(|&row| instances.key(row as u32)[0].parse::<i64>().unwrap());
            learn(&Wordification::default(), &instances.select_rows(&rows)).1
        };
        prop_assert_eq!(by_key(&data), by_key(&data.shuffled(seed).renamed()));
    }

    #[test]
    fn nothing_after_the_cutoff_changes_a_bag(seed: u64, inclusive: bool, day in 0..11i64, sample in 0..3usize) {
        let time = Some(if inclusive { Cutoff::Inclusive } else { Cutoff::Strict });
        let data = RandomDatabase::new(seed);
        let mut params = counting();
        params.sample = sample;
        let (words, _) = learn(&params, &data.instances(time));
        let early = |data: &RandomDatabase| {
            let all = data.instances(time);
            let is_early = |&row: &usize| all.list()[row].cutoff <= (day * Timestamp::DAY) as f64;
            words.transform(&all.select_rows(&(0..all.len()).filter(is_early).collect::<Vec<_>>())).unwrap()
        };
        prop_assert_eq!(early(&data), early(&data.rewritten_after(day)));
    }

    #[test]
    fn a_sampled_row_is_the_same_alone_and_in_batches(seed: u64, hashed_width in 0..40usize) {
        let instances = RandomDatabase::new(seed).instances(None);
        let mut params = Wordification::default();
        (params.sample, params.hashed_width) = (2, hashed_width / 2 * (hashed_width % 2));
        let (words, whole) = learn(&params, &instances);
        let context = Context::default();
        for (row, alone) in words.batches(&instances, 1, &context).unwrap().enumerate() {
            prop_assert_eq!(alone.unwrap(), whole.select_rows(&[row]));
        }
    }
}

#[test]
fn a_bag_holds_every_value_and_conjunction_of_its_rows() {
    let cars = [
        (1, "box", Some("flat")),
        (1, "box", None),
        (1, "box", None),
        (2, "tub", None),
        (2, "tub", Some("flat")),
    ];
    let (words, matrix) = learn(&counting(), &trains(3, &cars));
    let expected = [
        ("cars", 3.0),
        ("cars.shape = 'box'", 3.0),
        ("cars.roof = 'flat'", 1.0),
        ("cars.roof is NULL", 2.0),
        ("cars.shape = 'box' and cars.roof = 'flat'", 1.0),
        ("cars.shape = 'box' and cars.roof is NULL", 2.0),
    ];
    assert_eq!(
        bag(&words, &matrix, 0),
        expected.map(|(name, count)| (name.to_owned(), count)).into()
    );
    assert!(bag(&words, &matrix, 2).is_empty());
}

#[test]
fn tf_idf_is_the_count_times_the_log_of_the_rarity() {
    let cars = [
        (1, "box", Some("none")),
        (1, "box", Some("peaked")),
        (2, "box", Some("none")),
        (2, "tub", Some("flat")),
    ];
    let mut params = counting();
    params.weighting = Weighting::TfIdf;
    let (words, matrix) = learn(&params, &trains(2, &cars));
    let first = bag(&words, &matrix, 0);
    assert_eq!(
        (first["cars.shape = 'box'"], first["cars.roof = 'peaked'"]),
        (0.0, std::f32::consts::LN_2)
    );
}

#[test]
fn unknown_null_empty_and_unseen_values_stay_distinct() {
    let roofs = [Some("unknown"), None, Some(""), Some("NULL")];
    let cars: Vec<_> = (1..).zip(roofs).map(|(train, roof)| (train, "box", roof)).collect();
    let (words, trained) = learn(&counting(), &trains(4, &cars));
    let served =
        words.transform(&trains(5, &[cars, vec![(5, "box", Some("new"))]].concat())).unwrap();
    assert_eq!(served.cols(), trained.cols());
    let roof = |row| {
        bag(&words, &served, row)
            .into_keys()
            .filter(|name| name.contains("roof"))
            .collect::<Vec<_>>()
            .join("|")
    };
    let expected =
        ["cars.roof = 'unknown'", "cars.roof is NULL", "cars.roof = ''", "cars.roof = 'NULL'", ""];
    assert_eq!([0, 1, 2, 3, 4].map(roof), expected);
}

#[test]
fn frequency_and_budget_keep_the_commonest_items() {
    let cars = [
        (1, "box", None),
        (2, "box", None),
        (3, "box", None),
        (1, "tub", None),
        (2, "tub", None),
        (3, "rare", None),
    ];
    let mut params = Wordification::paper();
    params.pairs = 0;
    let names =
        |words: &Words| (0..words.width()).map(|column| words.name(column)).collect::<Vec<_>>();
    let (words, _) = learn(&params, &trains(3, &cars));
    assert_eq!(names(&words), ["cars.shape = 'box'", "cars.shape = 'tub'", "cars.roof is NULL"]);
    params.max_features = 2;
    let (words, _) = learn(&params, &trains(3, &cars));
    assert_eq!(names(&words), ["cars.shape = 'box'", "cars.roof is NULL"]);
    assert!(words.notices()[0].message.contains("max_features"));
}

#[test]
fn sampled_counts_estimate_the_whole() {
    let cars: Vec<_> =
        (0..10_000).map(|i| (1, if i % 4 == 0 { "box" } else { "tub" }, None)).collect();
    let (words, matrix) = learn(&counting(), &trains(1, &cars));
    let bag = bag(&words, &matrix, 0);
    assert_eq!((words.sample(), bag["cars"]), (Some(1000), 10_000.0));
    assert!((bag["cars.shape = 'box'"] - 2500.0).abs() < 400.0, "{bag:?}");
}
