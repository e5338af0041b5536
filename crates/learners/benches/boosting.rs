//! Our side of `tests/peers/boosting.py`: `boosting FOLDER LEARNER SETTINGS THREADS`.
//!
//! The folder holds `case.json` and arrays of little-endian `f64`. For each fold this fits on the
//! other rows and predicts the fold. It writes the predictions, fold after fold, and prints the
//! seconds that fitting and predicting took.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use propstar_core::{Context, Dense, Fit, Predict, Rows, Sparse, Targets};
use propstar_learners::{Boost, Forest, Linear, Matrix, Tree};
use serde::Deserialize;
use serde::de::DeserializeOwned;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
struct Case {
    columns: usize,
    sparse: bool,
    classes: bool,
    folds: usize,
}

struct Run {
    folder: PathBuf,
    settings: String,
    context: Context,
    y: Targets,
    folds: usize,
}

fn read(folder: &Path, name: &str) -> Result<Vec<f64>> {
    let bytes = std::fs::read(folder.join(name))?;
    Ok(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect())
}

impl Run {
    fn learner<X: Matrix + Rows>(&self, name: &str, x: &X) -> Result<()> {
        match name {
            "boost" => self.time::<Boost, X>(x),
            "forest" => self.time::<Forest, X>(x),
            "tree" => self.time::<Tree, X>(x),
            "linear" => self.time::<Linear, X>(x),
            _ => Err(format!("no learner is called `{name}`").into()),
        }
    }

    fn time<L: Fit<X, Model: Predict<X>> + DeserializeOwned, X: Rows>(&self, x: &X) -> Result<()> {
        let learner: L = serde_json::from_str(&self.settings)?;
        let fold_of = read(&self.folder, "folds")?;
        let (mut fitting, mut predicting, mut bytes) = (0.0, 0.0, Vec::new());
        for fold in 0..self.folds {
            let (test, train): (Vec<_>, Vec<_>) =
                (0..fold_of.len()).partition(|&row| fold_of[row] == fold as f64);
            let (known, y, unknown) =
                (x.select_rows(&train), self.y.select_rows(&train), x.select_rows(&test));
            let start = Instant::now();
            let model = learner.fit_with(&known, &y, &self.context)?;
            fitting += start.elapsed().as_secs_f64();
            let start = Instant::now();
            let predictions = model.predict_with(&unknown, &self.context)?;
            predicting += start.elapsed().as_secs_f64();
            bytes.extend(predictions.outputs().iter().flat_map(|value| value.to_le_bytes()));
        }
        std::fs::write(self.folder.join("predictions"), bytes)?;
        println!("{fitting}\t{predicting}");
        Ok(())
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|a| a != "--bench").collect();
    let [folder, learner, settings, threads] = &arguments[..] else {
        println!("Run `python tests/peers/boosting.py`, which supplies the data.");
        return Ok(());
    };
    let folder = PathBuf::from(folder);
    let case: Case = serde_json::from_slice(&std::fs::read(folder.join("case.json"))?)?;
    let (values, y) = (read(&folder, "values")?, read(&folder, "targets")?);
    let rows = y.len();
    let y = if case.classes { Targets::from_labels(y) } else { Targets::from_numbers(y)? };
    let context = Context::default().with_threads(threads.parse()?)?;
    let run = Run { folder, settings: settings.clone(), context, y, folds: case.folds };
    if !case.sparse {
        return run.learner(
            learner,
            &Dense::from_shape_vec((case.columns, rows), values)?.reversed_axes(),
        );
    }
    let offsets = read(&run.folder, "offsets")?.into_iter().map(|at| at as usize).collect();
    let columns = read(&run.folder, "columns")?.into_iter().map(|column| column as u32).collect();
    let values = values.into_iter().map(|value| value as f32).collect();
    run.learner(learner, &Sparse::new((rows, case.columns), offsets, columns, values))
}
