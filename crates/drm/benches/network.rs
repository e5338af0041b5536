//! Training speed on the bags workload, in batches of 32: `network [HIDDEN [LABELS [FOLDER]]]`.

use propstar_sparse_tests::workload;

const EPOCHS: usize = 2;

fn main() -> std::io::Result<()> {
    let (workload, hidden) = workload::from_arguments()?;
    let mut network = drm::Drm::default();
    (network.hidden, network.batch_size, network.dropout) = (vec![hidden], 32, 0.1);
    (network.learning_rate, network.epsilon) = (Some(1e-3), 1e-8);
    (network.epochs, network.patience) = (Some(EPOCHS), 0);
    workload.time("Adam", &network, EPOCHS);
    Ok(())
}
