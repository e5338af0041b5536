//! Progress bars on a terminal.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use propstar::Progress;

/// A stage that ends sooner than this shows no bar.
const PATIENCE: Duration = Duration::from_millis(250);

/// Shows one bar at a time: that of the outermost stage.
#[derive(Default)]
pub struct Bars(Mutex<Option<Shown>>);

struct Shown {
    stage: String,
    started: Instant,
    bar: Option<ProgressBar>,
}

impl Progress for Bars {
    fn update(&self, stage: &str, done: u64, total: u64) {
        let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let shown = shown.get_or_insert_with(|| Shown {
            stage: stage.into(),
            started: Instant::now(),
            bar: None,
        });
        if shown.stage == stage && shown.started.elapsed() > PATIENCE {
            let bar = shown.bar.get_or_insert_with(|| {
                let template = if total == 0 {
                    "{msg} {spinner} {elapsed}"
                } else {
                    "{msg} {bar:30} {percent}% {elapsed}"
                };
                let style = ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar());
                let bar = ProgressBar::new(total).with_style(style).with_message(stage.to_owned());
                bar.with_elapsed(shown.started.elapsed()).with_finish(ProgressFinish::AndClear)
            });
            bar.set_position(done);
        }
    }

    fn finish(&self, stage: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take_if(|shown| shown.stage == stage);
    }
}
