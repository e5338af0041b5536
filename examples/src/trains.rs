//! Trains in the manner of Michalski's East-West problem.

use propstar_core::random::{Generator, generator};
use rand::RngExt;
use relsql::{Column, Database, Result, Table};

struct Car {
    train: i64,
    position: i64,
    shape: &'static str,
    length: &'static str,
    roof: &'static str,
    load: &'static str,
    weight: f64,
}

fn cars_of(train: i64, random: &mut Generator) -> Vec<Car> {
    let car = |position| {
        let mut pick = |options: &[&'static str]| options[random.random_range(0..options.len())];
        let (shape, length) = (pick(&["rectangle", "bucket", "ellipse"]), pick(&["short", "long"]));
        let (roof, load) = (pick(&["open", "closed"]), pick(&["circle", "triangle", "square"]));
        let weight = f64::from(random.random_range(50..400)) / 10.0;
        Car { train, position, shape, length, roof, load, weight }
    };
    (1..=2 + train % 3).map(car).collect()
}

/// `count` trains of two to four cars, in the tables `trains` and `cars`. About half go east:
/// those with a short, closed car. The target is `trains.direction`.
pub fn trains(count: usize, seed: u64) -> Result<Database> {
    let mut random = generator(seed, 0);
    let trains: Vec<Vec<Car>> =
        (1..=count as i64).map(|train| cars_of(train, &mut random)).collect();
    let goes_east =
        |cars: &[Car]| cars.iter().any(|car| car.length == "short" && car.roof == "closed");
    let directions = trains.iter().map(|cars| if goes_east(cars) { "east" } else { "west" });
    let cars = || trains.iter().flatten();
    let tables = [
        Table::new(
            "trains",
            [Column::integers("id", 1..=count as i64), Column::categories("direction", directions)],
        )?,
        Table::new(
            "cars",
            [
                Column::integers("id", 1..=cars().count() as i64),
                Column::integers("train_id", cars().map(|car| car.train)),
                Column::integers("position", cars().map(|car| car.position)),
                Column::categories("shape", cars().map(|car| car.shape)),
                Column::categories("length", cars().map(|car| car.length)),
                Column::categories("roof", cars().map(|car| car.roof)),
                Column::categories("load", cars().map(|car| car.load)),
                Column::numbers("weight", cars().map(|car| car.weight)),
            ],
        )?,
    ];
    let keyed = tables.into_iter().map(|table| table.with_primary_key(["id"]));
    Database::new(keyed.collect::<Result<Vec<_>>>()?)?.link("cars.train_id -> trains.id")
}
