//! Progress on standard error. It is drawn only on a terminal, and clears itself when dropped.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

pub fn spinner(message: &'static str) -> ProgressBar {
    let spinner = styled(ProgressBar::new_spinner(), "{spinner} {msg} ({elapsed})").with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

pub fn bar(message: &'static str, length: usize, things: &'static str) -> ProgressBar {
    styled(ProgressBar::new(length as u64), "{msg} {bar:30} {pos}/{len} {prefix}")
        .with_message(message)
        .with_prefix(things)
}

fn styled(bar: ProgressBar, template: &str) -> ProgressBar {
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}
