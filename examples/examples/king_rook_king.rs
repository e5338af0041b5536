//! Learns which King-Rook-King positions are illegal, from nothing but the boards and two
//! relations between lines, and prints the rules.

use propstar::Learner;
use propstar::prelude::*;
use propstar_examples::king_rook_king;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let data = Task::predict("boards.illegal").bind(&king_rook_king(2000, 0)?)?;
    let tree = Method::named("sinus")?;
    println!("{}", cross_validate(&tree, &data, Folds::stratified(5))?);

    let rules = tree.with_learner(Learner::named("rules")?)?.set("rules.rules", "4")?;
    println!("\n{}", rules.fit(&data.instances, &data.targets)?.rules()?);
    Ok(())
}
