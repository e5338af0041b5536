//! `wordification` by itself: the bag of words of one train.

use propstar_features::Describe;
use relsql::{Instances, Scope};
use wordification::{Weighting, Wordification};

fn main() -> propstar_core::Result<()> {
    let db = propstar_examples::trains(50, 1)?;
    let trains = Instances::new(&db, Scope::of_target(&db, "trains.direction")?)?;
    let mut params = Wordification::paper();
    params.weighting = Weighting::TfIdf;
    let (words, matrix) = params.learn(&trains, &Default::default())?;
    println!("{} trains, {} words. Some of the first train's:", matrix.rows(), words.width());
    for (column, weight) in matrix
        .outer_iterator()
        .take(1)
        .flat_map(|row| row.iter().map(|(c, &w)| (c, w)).collect::<Vec<_>>())
        .step_by(4)
    {
        println!("{weight:6.2}  {}", words.name(column));
    }
    Ok(())
}
