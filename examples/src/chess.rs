//! Boards of the King-Rook-King ending, with White to move.

use propstar_core::random::generator;
use rand::RngExt;
use relsql::{Column, Database, Result, Table};

const COORDINATES: [&str; 6] = ["wk_file", "wk_rank", "wr_file", "wr_rank", "bk_file", "bk_rank"];

/// Two pieces share a square, the kings touch, or the rook gives check with White to move.
fn is_illegal(board: &[i64; 6]) -> bool {
    let [king, rook, enemy] = [0, 2, 4].map(|i| [board[i], board[i + 1]]);
    let checks_along = |line: usize| {
        let (a, b) = (rook[1 - line], enemy[1 - line]);
        let is_between = king[line] == rook[line] && (a.min(b)..a.max(b)).contains(&king[1 - line]);
        rook[line] == enemy[line] && !is_between
    };
    king == rook || (0..2).all(|i| king[i].abs_diff(enemy[i]) <= 1) || (0..2).any(checks_along)
}

/// `count` random placings of the white king, the white rook and the black king, of which about a
/// third are illegal. The target is `boards.illegal`. Files and ranks are keys to `lines`, which
/// the tables `adjacent` and `less` relate.
pub fn king_rook_king(count: usize, seed: u64) -> Result<Database> {
    let mut random = generator(seed, 0);
    let boards: Vec<[i64; 6]> =
        (0..count).map(|_| std::array::from_fn(|_| random.random_range(1..=8))).collect();
    let mut columns = vec![Column::integers("id", 1..=count as i64)];
    for (i, name) in COORDINATES.into_iter().enumerate() {
        columns.push(Column::integers(name, boards.iter().map(|board| board[i])));
    }
    columns.push(Column::booleans("illegal", boards.iter().map(is_illegal)));
    let relation = |name, holds: fn(&(i64, i64)) -> bool| {
        let pairs = (1..=8).flat_map(|a| (1..=8).map(move |b| (a, b))).filter(holds);
        let (a, b): (Vec<i64>, Vec<i64>) = pairs.unzip();
        Table::new(name, [Column::integers("a", a), Column::integers("b", b)])?
            .with_primary_key(["a", "b"])
    };
    let db = Database::new([
        Table::new("boards", columns)?.with_primary_key(["id"])?,
        Table::new("lines", [Column::integers("line", 1..=8)])?.with_primary_key(["line"])?,
        relation("adjacent", |(a, b)| (a - b).abs() <= 1)?,
        relation("less", |(a, b)| a < b)?,
    ])?;
    let keys = COORDINATES.map(|name| format!("boards.{name}"));
    let keys =
        keys.iter().map(String::as_str).chain(["adjacent.a", "adjacent.b", "less.a", "less.b"]);
    keys.into_iter().try_fold(db, |db, key| db.link(&format!("{key} -> lines.line")))
}
