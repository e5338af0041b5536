//! Explanations, tests and projections, through their public interface.

mod bayes;
mod shap;
mod umap;

use propstar_core::Dense;
use propstar_core::random::generator;
use rand::RngExt;
use rand_distr::StandardNormal;

fn normal(rows: usize, columns: usize, seed: u64) -> Dense {
    let mut random = generator(seed, 0);
    Dense::from_shape_simple_fn((rows, columns), || random.sample(StandardNormal))
}

fn sparse(x: &Dense) -> propstar_core::Sparse {
    let mut builder = propstar_core::SparseBuilder::new(x.ncols(), 0);
    for row in x.rows() {
        builder.push_row((0..).zip(row).filter(|(_, v)| **v != 0.0).map(|(j, v)| (j, *v as f32)));
    }
    builder.finish()
}
