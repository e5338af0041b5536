//! UMAP: rows as points of the plane, with neighbours kept together.

mod neighbours;

use propstar_core::ndarray::Array2;
use propstar_core::random::{Generator, generator};
use propstar_core::{Context, Result, require};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::Tabular;

/// The points pushed away for each edge that pulls.
const NEGATIVES: usize = 5;
/// The curve 1 / (1 + a d^2b) nearest to 1 up to a distance of 0.1, and exp(0.1 - d) beyond.
const CURVE: (f32, f32) = (1.577, 0.895);
const SMOOTHING_STEPS: usize = 300;

type Edge = (usize, usize, f32);

/// A UMAP projection to two dimensions. A seed gives the same points on any number of threads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Umap {
    /// The size of a neighbourhood, the row itself included, from 2 to 1,000. By default 15.
    pub neighbours: usize,
    /// Whether distance is by cosine, and not Euclidean.
    pub cosine: bool,
    /// The passes over the edges. By default 500, or 200 beyond 10,000 rows.
    pub epochs: Option<usize>,
    /// Seeds the start and the sampling.
    pub seed: u64,
}

impl Default for Umap {
    fn default() -> Self {
        Self { neighbours: 15, cosine: false, epochs: None, seed: 0 }
    }
}

impl Umap {
    /// The most rows. Neighbours are exact, so their time grows with the square of the rows.
    pub const MAX_ROWS: usize = 100_000;

    /// Two coordinates for each row of `x`, whose values must be finite.
    pub fn project(&self, x: &impl Tabular, context: &Context) -> Result<Array2<f32>> {
        let rows = x.row_count();
        require((2..=1000).contains(&self.neighbours), "neighbours", "must be from 2 to 1000")?;
        require(rows <= Self::MAX_ROWS, "rows", "must be at most 100000; project a sample")?;
        if rows < 2 {
            return Ok(Array2::zeros((rows, 2)));
        }
        let count = self.neighbours.min(rows) - 1;
        let edges = context.install(|| neighbours::graph(x, count, self.cosine, context))?;
        let mut random = generator(self.seed, 0);
        let mut points = spectral_start(rows, &edges, &mut random);
        let epochs = self.epochs.unwrap_or(if rows > 10_000 { 200 } else { 500 });
        let stage = context.stage("Projecting", epochs as u64);
        for epoch in 0..epochs {
            // An edge is due each time its weight, summed over the epochs, passes a whole number.
            let due = |e: &&Edge| ((epoch + 1) as f32 * e.2) as u32 > (epoch as f32 * e.2) as u32;
            let rate = 1.0 - epoch as f32 / epochs as f32;
            descend(&mut points, edges.iter().filter(due), rate, &mut random);
            stage.advance(1)?;
        }
        Ok(Array2::from(points))
    }
}

/// One step of gradient descent on the cross-entropy for each edge and its negatives.
fn descend<'a>(
    points: &mut [[f32; 2]],
    edges: impl Iterator<Item = &'a Edge>,
    rate: f32,
    random: &mut Generator,
) {
    let (a, b) = CURVE;
    let step = |from: [f32; 2], to: [f32; 2], pulls: bool| {
        let gap = [from[0] - to[0], from[1] - to[1]];
        let square = (gap[0] * gap[0] + gap[1] * gap[1]).max(1e-12);
        let power = a * square.powf(b);
        let force = if pulls { -power / square } else { 1.0 / (0.001 + square) };
        gap.map(|gap| rate * (2.0 * b * force / (1.0 + power) * gap).clamp(-4.0, 4.0))
    };
    for &(from, to, _) in edges {
        let pull = step(points[from], points[to], true);
        points[to] = [0, 1].map(|axis| points[to][axis] - pull[axis]);
        let mut point = [0, 1].map(|axis| points[from][axis] + pull[axis]);
        for _ in 0..NEGATIVES {
            let other = random.random_range(0..points.len());
            if other != from {
                let push = step(point, points[other], false);
                point = [point[0] + push[0], point[1] + push[1]];
            }
        }
        points[from] = point;
    }
}

/// The two slowest modes of a lazy random walk on the graph, by subspace iteration, on 0 to 10.
fn spectral_start(rows: usize, edges: &[Edge], random: &mut Generator) -> Vec<[f32; 2]> {
    let mut degrees = vec![1e-9; rows];
    edges.iter().for_each(|&(from, _, weight)| degrees[from] += f64::from(weight));
    let mut modes: Vec<Vec<f64>> = vec![vec![1.0; rows]];
    for _ in 0..2 {
        let mut mode: Vec<f64> = (0..rows).map(|_| random.random()).collect();
        let dot = |a: &[f64], b: &[f64]| (0..rows).map(|i| a[i] * b[i] * degrees[i]).sum::<f64>();
        for _ in 0..SMOOTHING_STEPS {
            let mut next = mode.clone();
            for &(from, to, weight) in edges {
                next[from] += f64::from(weight) * mode[to] / degrees[from];
            }
            for known in &modes {
                let overlap = dot(&next, known) / dot(known, known).max(1e-300);
                next.iter_mut().zip(known).for_each(|(value, known)| *value -= overlap * known);
            }
            let length = dot(&next, &next).sqrt().max(1e-150);
            mode = next.into_iter().map(|value| value / length).collect();
        }
        modes.push(mode);
    }
    let ends = [1, 2].map(|k| {
        modes[k].iter().fold((f64::MAX, f64::MIN), |(low, high), &v| (low.min(v), high.max(v)))
    });
    let mut place = |row: usize, axis: usize| {
        let (low, high) = ends[axis];
        let unit = (modes[axis + 1][row] - low) / (high - low).max(1e-300);
        (10.0 * unit) as f32 + random.random_range(-0.01..0.01)
    };
    (0..rows).map(|row| [place(row, 0), place(row, 1)]).collect()
}
