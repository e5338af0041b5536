//! Users who rate films.

use propstar_core::random::generator;
use rand::RngExt;
use relsql::{Column, Database, Result, Table};

const FILMS: i64 = 3900;
const RATINGS_PER_USER: usize = 166;
const GENRES: [&str; 8] =
    ["action", "comedy", "crime", "drama", "fantasy", "horror", "romance", "war"];

/// `users` users with 166 ratings each on average, of 3,900 films with two genres each. A few
/// users and films account for most ratings. The target is `users.young`: the young rate recent
/// films higher.
pub fn ratings(users: usize, seed: u64) -> Result<Database> {
    let random = &mut generator(seed, 0);
    let young: Vec<bool> = (0..users).map(|_| random.random()).collect();
    let decades: Vec<i64> = (0..FILMS).map(|_| 1930 + 10 * random.random_range(0..8)).collect();
    let mut skewed =
        |count: usize, power: f64| (random.random::<f64>().powf(power) * count as f64) as usize;
    let pairs: Vec<(usize, usize)> = (0..users * RATINGS_PER_USER)
        .map(|_| (skewed(users, 1.5), skewed(FILMS as usize, 2.5)))
        .collect();
    let stars = |&(user, film): &(usize, usize)| {
        random.random_range(1..=4)
            + i64::from(young[user] == (decades[film] >= 1980) && random.random_bool(0.3))
    };
    let stars = Column::integers("stars", pairs.iter().map(stars));
    let genre = |row: i64| GENRES[((row / 2 * 7 + row % 2 * (1 + row / 16 % 7)) % 8) as usize];
    let tables = [
        Table::new(
            "users",
            [Column::integers("id", 0..users as i64), Column::booleans("young", young)],
        )?
        .with_primary_key(["id"])?,
        Table::new(
            "films",
            [Column::integers("id", 0..FILMS), Column::integers("decade", decades)],
        )?
        .with_primary_key(["id"])?,
        Table::new(
            "genres",
            [
                Column::integers("film_id", (0..2 * FILMS).map(|row| row / 2)),
                Column::categories("genre", (0..2 * FILMS).map(genre)),
            ],
        )?,
        Table::new(
            "ratings",
            [
                Column::integers("user_id", pairs.iter().map(|pair| pair.0 as i64)),
                Column::integers("film_id", pairs.iter().map(|pair| pair.1 as i64)),
                stars,
            ],
        )?,
    ];
    let links = [
        "ratings.user_id -> users.id",
        "ratings.film_id -> films.id",
        "genres.film_id -> films.id",
    ];
    links.into_iter().try_fold(Database::new(tables)?, Database::link)
}
