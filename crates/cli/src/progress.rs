//! A progress bar on standard error, if that is a terminal.

use std::fmt::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use warpline_device::{Progress, compiling_kernels};

/// Clears itself when dropped, so that neither results nor an error are drawn over.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(quiet: bool) -> Self {
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    /// Starts a stage whose length is not known.
    pub fn stage(&self, name: &'static str) {
        self.0.set_style(style("{spinner} {elapsed:>3} {msg}{compiling}"));
        self.0.unset_length();
        self.0.set_message(name);
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }

    /// For `Resources::with_progress`.
    pub fn callback(&self) -> impl Fn(Progress) + Send + Sync + 'static {
        let (bar, counted) =
            (self.0.clone(), style("{spinner} {elapsed:>3} {msg:16}{compiling} {wide_bar} {percent:>3}%"));
        move |progress| {
            if bar.length().is_none() || bar.message() != progress.stage() {
                bar.set_style(counted.clone());
                bar.set_message(progress.stage());
            }
            bar.update(|state| {
                state.set_len(progress.total());
                state.set_pos(progress.done());
            });
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    let compiling = |_: &ProgressState, out: &mut dyn Write| {
        if compiling_kernels() > 0 {
            let _ = out.write_str(" (compiling GPU kernels, which later runs reuse)");
        }
    };
    ProgressStyle::with_template(template)
        .expect("the templates are constants, and valid")
        .with_key("compiling", compiling)
}
