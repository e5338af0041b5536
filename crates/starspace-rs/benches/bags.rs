//! Training speed on the bags workload: `bags [DIMENSION [LABELS [FOLDER]]]`.

use propstar_sparse_tests::workload;
use starspace_rs::{PredictionRule, StarSpace};

const EPOCHS: usize = 5;

fn main() -> std::io::Result<()> {
    let (workload, dimension) = workload::from_arguments()?;
    // The defaults of the original StarSpace program.
    let mut original = StarSpace::paper();
    (original.learning_rate, original.negatives) = (0.01, 50);
    (original.weighted, original.prediction) = (true, PredictionRule::Trained);
    for (name, mut learner) in [("softmax, dot", StarSpace::default()), ("hinge, cosine", original)]
    {
        (learner.dimension, learner.epochs, learner.calibrate) = (dimension, Some(EPOCHS), false);
        workload.time(name, &learner, EPOCHS);
    }
    Ok(())
}
