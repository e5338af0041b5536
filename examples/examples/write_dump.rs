//! Prints generated trains as a SQL dump. It wrote `examples/data/trains.sql`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    Ok(propstar_examples::trains(200, 1)?.write_sql(std::io::stdout().lock())?)
}
