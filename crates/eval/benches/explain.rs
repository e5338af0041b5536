//! Our side of `tests/peers/explain.py`: `explain JOB FILE COLUMNS`, where the file holds rows of
//! little-endian `f64`. It prints the seconds, then one line of numbers for each row.

use std::error::Error;
use std::time::Instant;

use propstar_core::ndarray::{Array1, ArrayView1, Axis};
use propstar_core::{Context, Dense, Fit, Predict, Predictions, Targets};
use propstar_eval::{KernelShap, Umap};
use propstar_learners::{Boost, Node};

/// The first rows are the background.
const BACKGROUND: usize = 20;

/// A model that costs little in either language, so that the explainers are what is timed.
struct Formula;

impl Predict<Dense> for Formula {
    fn predict_with(&self, x: &Dense, _: &Context) -> propstar_core::Result<Predictions> {
        let weights = Array1::from_shape_fn(x.ncols(), |j| 1.0 / (j + 1) as f64);
        let output = |row: ArrayView1<'_, f64>| row.dot(&weights).tanh() + row[0] * row[1];
        Ok(Predictions::Numbers(x.rows().into_iter().map(output).collect()))
    }
}

fn print(numbers: impl IntoIterator<Item = impl ToString>) {
    println!("{}", numbers.into_iter().map(|x| x.to_string()).collect::<Vec<_>>().join("\t"));
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [job, file, columns] = &arguments[..] else {
        println!("run it through tests/peers/explain.py");
        return Ok(());
    };
    let (bytes, columns): (_, usize) = (std::fs::read(file)?, columns.parse()?);
    let cells: Vec<f64> = bytes.as_chunks().0.iter().map(|&b| f64::from_le_bytes(b)).collect();
    let x = Dense::from_shape_vec((cells.len() / columns, columns), cells)?;
    let (context, start) = (Context::default().with_threads(1)?, Instant::now());
    match job.as_str() {
        "kernel" => {
            let (background, rows) = x.view().split_at(Axis(0), BACKGROUND);
            let (background, rows) = (background.to_owned(), rows.to_owned());
            let shap = KernelShap::default().explain(&Formula, &rows, &background, &context)?;
            print([start.elapsed().as_secs_f64()]);
            shap.values.axis_iter(Axis(0)).for_each(print);
        }
        "umap" => {
            let points = Umap::default().project(&x, &context)?;
            print([start.elapsed().as_secs_f64()]);
            points.rows().into_iter().for_each(print);
        }
        // After the rows comes each node: tree, cover, column, threshold, children and value.
        _ => {
            let y = Targets::from_numbers(Formula.predict(&x)?.outputs().iter().copied())?;
            let model = Boost::default().fit_with(&x, &y, &context)?;
            let (start, shap) = (Instant::now(), model.shap());
            let rows = x.rows().into_iter().map(|row| shap.values(&row.to_vec(), &[1.0]));
            let values = rows.collect::<Result<Vec<_>, _>>()?;
            print([start.elapsed().as_secs_f64()]);
            values.into_iter().for_each(print);
            for (number, tree) in model.trees().iter().enumerate() {
                for node in 0..tree.node_count() {
                    let rest = match tree.node(node) {
                        Node::Leaf(values) => [-1.0, 0.0, -1.0, -1.0, values[0]],
                        Node::Split { feature, threshold, left, right, .. } => {
                            [feature as f64, threshold, left as f64, right as f64, 0.0]
                        }
                    };
                    print([number as f64, tree.cover(node)].into_iter().chain(rest));
                }
            }
        }
    }
    Ok(())
}
