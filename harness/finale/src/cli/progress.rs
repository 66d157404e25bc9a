//! The line on the terminal that shows how far a command is. It needs the `progress` feature.

#[cfg(feature = "progress")]
use indicatif::{ProgressBar, ProgressStyle};

pub(super) struct Progress(#[cfg(feature = "progress")] ProgressBar);

#[cfg(feature = "progress")]
impl Progress {
    /// `template` is in indicatif's syntax.
    pub fn new(template: &str, total: u64) -> Self {
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        Self(ProgressBar::new(total).with_style(style))
    }

    pub fn show(&self, done: u64, message: &str) {
        self.0.set_message(crate::report::inert(message));
        self.0.set_position(done);
    }

    /// Keeps the spinner turning between updates. This starts a thread.
    pub fn animate(&self) {
        self.0.enable_steady_tick(std::time::Duration::from_millis(120));
    }

    /// Hides the line while `print` writes to the terminal.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }

    pub fn clear(self) {
        self.0.finish_and_clear();
    }
}

#[cfg(not(feature = "progress"))]
impl Progress {
    pub fn new(_template: &str, _total: u64) -> Self {
        Self()
    }

    pub fn show(&self, _done: u64, _message: &str) {}

    pub fn animate(&self) {}

    pub fn suspend(&self, print: impl FnOnce()) {
        print();
    }

    pub fn clear(self) {}
}
