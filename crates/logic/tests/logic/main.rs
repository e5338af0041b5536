//! First-order features against their definitions.

mod bias;
mod coverage;
mod filters;
mod prolog;

use propstar_core::{Context, Fit, Sparse, Targets};
use propstar_features::Describe;
use propstar_logic::{Clauses, Logic};
use relsql::{Database, Instances, Scope};

/// Every row of the target's table, with its label.
fn task(db: &Database, target: &str) -> (Instances, Targets) {
    let instances = Instances::new(db, Scope::of_target(db, target).unwrap()).unwrap();
    let targets = labels(&instances);
    (instances, targets)
}

fn labels(instances: &Instances) -> Targets {
    let target = instances.table().column(instances.scope().target.as_ref().unwrap()).unwrap();
    Targets::from_labels(instances.list().iter().map(|at| target.value(at.row)))
}

fn fit(params: &Logic, instances: &Instances) -> (Clauses, Sparse) {
    params.fit_transform(instances, &labels(instances), &Context::default()).unwrap()
}

fn names(clauses: &Clauses) -> Vec<String> {
    (0..clauses.width()).map(|column| clauses.name(column)).collect()
}

/// For each column, whether it holds in each row.
fn columns(matrix: &Sparse) -> Vec<Vec<bool>> {
    let dense = matrix.to_dense();
    dense.columns().into_iter().map(|column| column.iter().map(|&x| x == 1.0).collect()).collect()
}
