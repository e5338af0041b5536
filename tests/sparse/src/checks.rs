//! Data and checks for any learner on sparse rows.

use propstar_core::random::generator;
use propstar_core::{
    Context, Error, Fit, Predict, PredictProbabilities, Rows, Sparse, SparseBuilder, Targets,
    Transform, Validate,
};
use rand::RngExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// What the checks ask of a model.
pub trait Model:
    Predict<Sparse> + Transform<Sparse> + Validate + Serialize + DeserializeOwned
{
}
impl<M: Predict<Sparse> + Transform<Sparse> + Validate + Serialize + DeserializeOwned> Model for M {}

/// Rows that hold a column with chance 0.6 if it belongs to their class, and otherwise 0.2. The
/// last column is never held.
pub fn topics(rows: usize, columns: u32, classes: u32, seed: u64) -> (Sparse, Targets) {
    let mut random = generator(seed, 0);
    let mut x = SparseBuilder::new(columns as usize + 1, 0);
    for row in 0..rows as u32 {
        x.push_row((0..columns).filter_map(|column| {
            let chance = if column % classes == row % classes { 0.6 } else { 0.2 };
            random.random_bool(chance).then(|| (column, random.random_range(0.5..2.0)))
        }));
    }
    (x.finish(), Targets::from_labels((0..rows as u32).map(|row| row % classes)))
}

/// The share of rows whose class is predicted.
pub fn accuracy(model: &impl Model, x: &Sparse, y: &Targets) -> f64 {
    let (predicted, truth) = (model.probabilities(x).unwrap(), y.classes().unwrap().ids());
    let right = (0..x.rows()).filter(|&row| predicted.best(row) == truth[row] as usize);
    right.count() as f64 / x.rows() as f64
}

/// The slope of `loss` in each coordinate of `point`, by central differences.
pub fn finite_differences(point: &[f64], loss: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let moved = |index: usize, step: f64| {
        let mut point = point.to_vec();
        point[index] += step;
        loss(&point)
    };
    (0..point.len()).map(|index| (moved(index, 1e-6) - moved(index, -1e-6)) / 2e-6).collect()
}

/// Panics unless the numbers agree within `tolerance`.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "at {index}: {found} is not {expected}");
    }
}

/// One thread and eight give the same model.
pub fn check_threads(learner: &impl Fit<Sparse, Model: Model>, x: &Sparse, y: &Targets) {
    let [one, eight] = [1, 8].map(|threads| {
        let context = Context::default().with_threads(threads).unwrap();
        serde_json::to_vec(&learner.fit_with(x, y, &context).unwrap()).unwrap()
    });
    assert!(one == eight, "the threads changed the model");
}

/// Learns at any scale and in either storage, alone or in a batch, and survives saving.
pub fn check_learning<M: Model>(learner: &impl Fit<Sparse, Model = M>) {
    let ((x, y), (new_x, new_y)) = (topics(150, 90, 3, 0), topics(300, 90, 3, 1));
    for unit in [1e-12, 1.0, 1e12] {
        let model = learner.fit(&x.map(|value| value * unit).to_csc(), &y).unwrap();
        assert!(accuracy(&model, &new_x.map(|value| value * unit), &new_y) > 0.95);
    }
    let model = learner.fit(&x, &y).unwrap();
    let loaded: M = serde_json::from_value(serde_json::to_value(&model).unwrap()).unwrap();
    loaded.validate().unwrap();
    let all = model.probabilities(&new_x).unwrap();
    let alone = loaded.probabilities(&new_x.select_rows(&[200])).unwrap();
    assert_eq!(alone.values().row(0), all.values().row(200));
}

/// Unknown rows get the prior, and absent classes, single rows and empty matrices are tolerated.
pub fn check_little_data(learner: &impl Fit<Sparse, Model: Model>) {
    let (x, y) = topics(12, 30, 3, 0);
    let mut unknown = SparseBuilder::new(31, 0);
    [vec![], vec![(30, 1.0)], vec![(0, 0.0)]].into_iter().for_each(|row| unknown.push_row(row));
    let unknown = unknown.finish();
    for rows in [&[0, 3, 6, 1][..], &[0, 3], &[1]] {
        let y = y.select_rows(rows);
        for x in [x.select_rows(rows), Sparse::zero((rows.len(), 31))] {
            let model = learner.fit(&x, &y).unwrap();
            model.validate().unwrap();
            for row in model.probabilities(&unknown).unwrap().values().outer_iter() {
                assert_eq!(row.to_vec(), y.classes().unwrap().prior());
            }
            assert!(model.probabilities(&x).unwrap().best(0) != 2, "class 2 has no row");
            assert!(model.predict(&Sparse::zero((0, 31))).unwrap().is_empty());
        }
    }
    let model = learner.fit(&Sparse::zero((12, 0)), &y).unwrap();
    assert_eq!(model.predict(&Sparse::zero((2, 0))).unwrap().len(), 2);
}

/// Bad numbers, shapes and targets are errors, and so is a cancelled run.
pub fn check_bad_input(learner: &impl Fit<Sparse, Model: Model>) {
    let (x, y) = topics(300, 30, 3, 0);
    let model = learner.fit(&x, &y).unwrap();
    for value in [f32::NAN, f32::INFINITY] {
        let mut bad = x.clone();
        bad.data_mut()[x.indptr().index(200)] = value;
        assert!(matches!(learner.fit(&bad, &y), Err(Error::NotFinite { row: 200, .. })));
        assert!(matches!(model.predict(&bad), Err(Error::NotFinite { row: 200, .. })));
    }
    assert!(matches!(model.transform(&Sparse::zero((1, 5))), Err(Error::Shape { .. })));
    assert!(matches!(learner.fit(&x, &y.select_rows(&[0])), Err(Error::Shape { .. })));
    let one_class = Targets::from_labels([7; 300]);
    assert!(matches!(learner.fit(&x, &one_class), Err(Error::OneClass { .. })));
    let context = Context::default();
    context.cancel();
    assert!(matches!(learner.fit_with(&x, &y, &context), Err(Error::Cancelled)));
}

/// Each damage in `refused` is refused. No other single change to the saved form causes a panic.
pub fn check_damage<M: Model>(model: &M, x: &Sparse, refused: &[(&str, Value)]) {
    let saved = serde_json::to_value(model).unwrap();
    let load = |place: &str, value: &Value| {
        let mut damaged = saved.clone();
        *damaged.pointer_mut(place).expect(place) = value.clone();
        serde_json::from_value::<M>(damaged).ok().filter(|model| model.validate().is_ok())
    };
    for (place, value) in refused {
        assert!(load(place, value).is_none(), "{place} = {value} was accepted");
    }
    let mut places = vec![String::new()];
    while let Some(place) = places.pop() {
        let mut values =
            vec![json!(0), json!(99), json!(-1), json!(3e38), json!(u64::MAX), json!([])];
        match saved.pointer(&place).unwrap() {
            Value::Object(map) => places.extend(map.keys().map(|key| format!("{place}/{key}"))),
            Value::Array(list) => {
                places.extend((0..list.len().min(3)).map(|index| format!("{place}/{index}")));
                values.push(list[1..].into());
            }
            _ => {}
        }
        for model in values.iter().filter_map(|value| load(&place, value)) {
            let _ = model.transform(x);
            if let Ok(predictions) = model.predict(x) {
                assert!(predictions.outputs().iter().all(|value| value.is_finite()), "{place}");
            }
        }
    }
}
