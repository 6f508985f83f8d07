//! Progress on standard error. It is drawn only on a terminal, and clears itself when dropped.

use std::time::Duration;

use foregate_commands::{Progress, Task};
use indicatif::{ProgressBar, ProgressStyle};

struct Bar(ProgressBar);

impl Progress for Bar {
    fn advance(&self) {
        self.0.inc(1);
    }
}

pub fn show(task: Task) -> Box<dyn Progress> {
    let bar = match task.total {
        Some((total, things)) => {
            styled(ProgressBar::new(total as u64), "{msg} {bar:30} {pos}/{len} {prefix}").with_prefix(things)
        }
        None => {
            let spinner = styled(ProgressBar::new_spinner(), "{spinner} {msg} ({elapsed})");
            spinner.enable_steady_tick(Duration::from_millis(100));
            spinner
        }
    };
    Box::new(Bar(bar.with_message(task.message)))
}

pub fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}
