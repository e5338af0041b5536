//! Reads the given files, and prints the time, the peak memory and what was read.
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
        let report = serde_json::json!({
            "file": path,
            "seconds": start.elapsed().as_secs_f64(),
            "peak_bytes": peak_memory(),
            "rows": db.tables().iter().map(|table| table.rows()).sum::<usize>(),
            "keys": db.foreign_keys().len(),
        });
        println!("{report}");
    }
    Ok(())
}
