//! Splits keep classes balanced, groups whole and time running forward.

use propstar_core::{Error, Folds, Rows, Targets};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn every_row_is_tested_once_and_classes_are_balanced(labels in prop::collection::vec(0..4u8, 5..80)) {
        let splits = Folds::stratified(5).split(&Targets::from_labels(&labels)).unwrap();
        let mut tested: Vec<usize> = splits.iter().flat_map(|s| s.test.clone()).collect();
        tested.sort_unstable();
        prop_assert_eq!(tested, (0..labels.len()).collect::<Vec<_>>());
        for class in 0..4 {
            let counts = || splits.iter().map(|s| s.test.iter().filter(|&&i| labels[i] == class).count());
            prop_assert!(counts().max().unwrap() - counts().min().unwrap() <= 1);
        }
    }

    #[test]
    fn groups_stay_whole(groups in prop::collection::vec(0..12u32, 40..80)) {
        let targets = Targets::from_labels(&groups).with_groups(groups.clone()).unwrap();
        for split in Folds::new(3).split(&targets).unwrap() {
            prop_assert!(split.test.iter().all(|&t| split.train.iter().all(|&i| groups[i] != groups[t])));
        }
    }

    #[test]
    fn forward_folds_train_only_on_known_targets(times in prop::collection::vec(0..20u8, 60..90), delay in 0..3u8) {
        let stamps = times.iter().map(|&t| t.into()).collect();
        let targets = Targets::from_labels(&times).with_times(stamps, delay.into()).unwrap();
        let splits = Folds::new(4).split(&targets).unwrap();
        prop_assert_eq!(splits.len(), 4);
        for split in splits {
            let last = split.train.iter().map(|&i| times[i]).max().unwrap();
            prop_assert!(last + delay < split.test.iter().map(|&i| times[i]).min().unwrap());
        }
    }
}

#[test]
fn time_is_never_shuffled() {
    let targets = Targets::from_labels([0, 1, 0, 1]).with_times(vec![1., 2., 3., 4.], 0.).unwrap();
    assert!(matches!(Folds::stratified(2).split(&targets), Err(Error::ShuffledTime)));
    assert_eq!(Folds::holdout(&targets, 10, 0).unwrap().test, [3]);
}

#[test]
fn fewer_rows_than_folds_is_an_error() {
    let error = Folds::new(10).split(&Targets::from_labels([0, 1, 0])).unwrap_err();
    assert_eq!(
        error.to_string(),
        "validation in 10 folds needs at least 10 labelled rows, but there are 3"
    );
}

#[test]
fn absent_classes_leave_no_trace() {
    let kept =
        Targets::from_labels([10, 2, 7, 10]).select_rows(&[0, 1, 3]).without_absent_classes();
    assert_eq!(kept, Targets::from_labels([10, 2, 10]));
    assert_eq!(kept.classes().unwrap().names()[..], ["2", "10"]);
}

#[test]
fn few_distinct_times_make_fewer_folds() {
    let timed =
        |times: [f64; 4]| Targets::from_labels([0, 1, 0, 1]).with_times(times.into(), 0.).unwrap();
    assert_eq!(Folds::new(10).split(&timed([1., 1., 2., 2.])).unwrap()[0].test, [2, 3]);
    assert!(matches!(Folds::new(10).split(&timed([1.; 4])), Err(Error::NoPast)));
    assert_eq!(Folds::inner(&timed([1.; 4]), 2, 0).len(), 2);
}
