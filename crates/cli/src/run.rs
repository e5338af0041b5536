//! What every command runs with, and where it prints.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use propstar::{Context, Notice};

use crate::progress::Bars;

pub struct Run {
    pub seed: u64,
    pub context: Context,
}

impl Run {
    pub fn new(seed: u64, threads: Option<usize>) -> Result<Self> {
        let threads =
            threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let mut context = Context::default().with_threads(threads)?;
        if io::stderr().is_terminal() {
            context = context.with_progress(Bars::default());
        }
        Ok(Self { seed, context })
    }
}

/// Prints a result on standard output.
pub fn print(result: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout().lock(), "{result}")?)
}

pub fn print_json(result: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(result)?)
}

/// Prints on standard error. If that is closed, there is nowhere left to say so.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn note(notices: &[Notice]) {
    notices.iter().for_each(|notice| tell(format_args!("note: {notice}")));
}
