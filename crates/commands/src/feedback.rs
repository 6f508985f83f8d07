//! How a command tells its caller what it is doing, before it has a report.

#[derive(Clone, Copy)]
pub struct Feedback {
    pub warn: fn(&str),
    pub show_progress: fn(Task) -> Box<dyn Progress>,
}

pub struct Task {
    pub message: &'static str,
    /// How many things there are to do, and what they are called.
    pub total: Option<(usize, &'static str)>,
}

/// A task in progress. It has ended when this is dropped.
pub trait Progress {
    fn advance(&self);
}

impl Feedback {
    pub(crate) fn warn(self, message: &str) {
        (self.warn)(message);
    }

    pub(crate) fn begin(self, message: &'static str) -> Box<dyn Progress> {
        (self.show_progress)(Task { message, total: None })
    }

    pub(crate) fn begin_counting(self, message: &'static str, total: usize, things: &'static str) -> Box<dyn Progress> {
        (self.show_progress)(Task { message, total: Some((total, things)) })
    }
}
