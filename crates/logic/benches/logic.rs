//! Features built, and the time to fit and to transform: `logic [DATABASE TARGET [IGNORED...]]`.
//! With no arguments it runs on growing numbers of generated trains and boards.

use std::error::Error;
use std::time::Instant;

use propstar_core::{Context, Fit, Rows, Targets, Transform};
use propstar_logic::Logic;
use relsql::{Database, Instances, Scope};

fn measure(db: &Database, target: &str, ignored: &[String]) -> Result<(), Box<dyn Error>> {
    let scope =
        ignored.iter().try_fold(Scope::of_target(db, target)?, |s, name| s.ignore(db, name))?;
    let (instances, context) = (Instances::new(db, scope)?, Context::default());
    let targets = Targets::from_labels(db.column(target)?.1.iter());
    let mut fixed = Logic::default();
    (fixed.max_features, fixed.entries_per_instance) = (500, 500);
    for (name, params) in [
        ("default", Logic::default()),
        ("500 features", fixed),
        ("rsd", Logic::rsd()),
        ("sinus", Logic::sinus()),
        ("relf", Logic::relf()),
        ("hifi", Logic::hifi()),
    ] {
        let start = Instant::now();
        let (model, matrix) = params.fit_transform(&instances, &targets, &context)?;
        let fit = start.elapsed();
        model.transform(&instances)?;
        let all = start.elapsed() - fit;
        let (bound, first) = (model.bind(&instances)?, instances.select_rows(&[0]));
        let start = Instant::now();
        bound.transform(&first)?;
        let (rows, features) = matrix.shape();
        println!(
            "{target}\t{rows}\t{name}\t{features}\t{fit:.1?}\t{all:.1?}\t{:.1?}",
            start.elapsed()
        );
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("target\trows\tpreset\tfeatures\tfit\ttransform\tone row");
    let arguments: Vec<String> = std::env::args().skip(1).filter(|a| a != "--bench").collect();
    if let [path, target, ignored @ ..] = &arguments[..] {
        return measure(&Database::open(path)?, target, ignored);
    }
    for rows in [1000, 10_000, 100_000] {
        measure(&propstar_examples::trains(rows, 0)?, "trains.direction", &[])?;
        measure(&propstar_examples::king_rook_king(rows, 0)?, "boards.illegal", &[])?;
    }
    Ok(())
}
