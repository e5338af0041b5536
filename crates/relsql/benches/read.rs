//! Reads the given files, and prints the seconds, the peak memory in bytes and the rows of each.
//!
//! `cargo bench -p relsql --bench read -- FILE...`; tests/peers/dump.py runs it beside `sqlite3`.

use std::time::Instant;

use relsql::Database;

/// The most memory that this process has held, in bytes, where the system tells.
fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024 * line.trim().strip_suffix(" kB")?.parse::<u64>().ok()?)
}

fn main() -> relsql::Result<()> {
    for path in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let start = Instant::now();
        let db = Database::open(&path)?;
        let seconds = start.elapsed().as_secs_f64();
        let rows: usize = db.tables().iter().map(|table| table.rows()).sum();
        println!("{seconds}\t{}\t{rows}", peak_memory().unwrap_or(0));
    }
    Ok(())
}
