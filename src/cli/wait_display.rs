//! What `wait` shows on standard error: on a terminal a live line for each object, and elsewhere a line for each change.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use foregate_commands::wait::WaitDisplay;
use foregate_engine::wait::Line;
use foregate_model::ObjectRef;
use foregate_model::values::text::printable;
use indicatif::{MultiProgress, ProgressBar};

use super::{output, progress};

pub struct Display {
    started: Instant,
    /// `None` if standard error is no terminal.
    terminal: Option<MultiProgress>,
    bars: BTreeMap<ObjectRef, ProgressBar>,
    /// What was last said of each object.
    shown: BTreeMap<ObjectRef, String>,
    has_told_trouble: bool,
}

impl Display {
    pub fn new() -> Self {
        let is_terminal = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let terminal = if is_terminal { Some(MultiProgress::new()) } else { None };
        Self {
            started: Instant::now(),
            terminal,
            bars: BTreeMap::new(),
            shown: BTreeMap::new(),
            has_told_trouble: false,
        }
    }

    fn say(&self, text: &str) {
        let line = format!("[{:>3}s] {text}", self.started.elapsed().as_secs());
        match &self.terminal {
            Some(terminal) => terminal.suspend(|| output::say(&line)),
            None => output::say(&line),
        }
    }
}

impl WaitDisplay for Display {
    fn show(&mut self, lines: &[Line]) {
        if std::mem::take(&mut self.has_told_trouble) {
            self.say("the cluster can be seen again");
        }
        for line in lines {
            let text = format!("{:7} {} {}", if line.is_done { "done" } else { "waiting" }, line.object, line.text);
            if self.shown.insert(line.object.clone(), text.clone()).as_ref() == Some(&text) {
                continue;
            }
            let Some(terminal) = &self.terminal else {
                self.say(&text);
                continue;
            };
            let bar = self.bars.entry(line.object.clone()).or_insert_with(|| terminal.add(ProgressBar::new_spinner()));
            let template = if line.is_done { "  {wide_msg}" } else { "{spinner} {wide_msg}" };
            progress::styled(bar.clone(), template)
                .with_message(printable(text))
                .enable_steady_tick(Duration::from_millis(100));
        }
    }

    fn show_trouble(&mut self, why: &str) {
        if !std::mem::replace(&mut self.has_told_trouble, true) {
            self.say(&format!("{why}; trying again"));
        }
    }

    /// The last state of each object stays on the terminal.
    fn finish(&mut self) {
        for bar in self.bars.values() {
            bar.finish_and_clear();
        }
        if self.terminal.take().is_some() {
            for text in self.shown.values() {
                output::say(text);
            }
        }
    }
}
