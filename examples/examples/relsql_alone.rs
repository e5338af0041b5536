//! `relsql` by itself: read a dump, list the paths from a table, and walk one.

use relsql::{Database, Instances, PathLimits, Scope, Walker};

const DUMP: &str = "
    CREATE TABLE teams (id INT PRIMARY KEY, name TEXT);
    CREATE TABLE games (home INT REFERENCES teams, away INT REFERENCES teams, goals INT);
    INSERT INTO teams VALUES (1, 'North'), (2, 'South');
    INSERT INTO games VALUES (1, 2, 3), (1, 2, 0), (2, 1, 5);
";

fn main() -> relsql::Result<()> {
    let db = Database::from_sql(DUMP)?;
    let teams = Instances::new(&db, Scope::of_table(&db, "teams")?)?;
    let mut limits = PathLimits::default();
    limits.length = 2;
    let mut walker = Walker::default();
    for info in &teams.paths(&limits, None, &Default::default())?.paths[1..] {
        println!(
            "{}: North reaches rows {:?}",
            info.path,
            walker.reach(&info.route, teams.list()[0])
        );
    }
    Ok(())
}
