//! East-West trains from end to end: a SQL dump, honest scores, a model and its predictions.

use propstar::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let dump = folder.path().join("trains.sql");
    propstar_examples::trains(200, 1)?.write_sql(std::fs::File::create(&dump)?)?;

    let db = Database::open(&dump)?;
    let data = Task::predict("trains.direction").bind(&db)?;
    let folds = Folds::stratified(10);
    println!("PropStar\n{}\n", cross_validate(&PropStar::default(), &data, folds)?);
    println!("PropDRM\n{}\n", cross_validate(&PropDrm::default(), &data, folds)?);

    let model = PropStar::default().fit(&data.instances, &data.targets)?;
    let new_trains = propstar_examples::trains(5, 2)?;
    let probabilities = model.probabilities(&new_trains)?;
    for (train, direction) in probabilities.labels().enumerate() {
        let certainty = probabilities.values()[[train, probabilities.best(train)]];
        println!("new train {} goes {direction} ({:.0}%)", train + 1, 100.0 * certainty);
    }
    Ok(())
}
