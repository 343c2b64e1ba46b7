//! A progress bar on standard error, if that is a terminal.

use std::fmt::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use warpline_device::{Progress, compiling_kernels};

const UNCOUNTED: &str = "{spinner} {elapsed:>3} {msg}{compiling}";
const COUNTED: &str = "{spinner} {elapsed:>3} {msg:16}{compiling} {wide_bar} {percent:>3}%";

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
        self.0.set_style(style(UNCOUNTED));
        self.0.unset_length();
        self.0.set_message(name);
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }

    /// For `Resources::with_progress`.
    pub fn callback(&self) -> impl Fn(Progress) + Send + Sync + 'static {
        let (bar, counted) = (self.0.clone(), style(COUNTED));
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
    style_with(template, compiling_kernels)
}

fn style_with(template: &str, compiling_kernels: fn() -> usize) -> ProgressStyle {
    let compiling = move |_: &ProgressState, out: &mut dyn Write| {
        if compiling_kernels() > 0 {
            let _ = out.write_str(" (compiling GPU kernels, which later runs reuse)");
        }
    };
    let style = ProgressStyle::with_template(template).expect("the templates are constants, and valid");
    style.with_key("compiling", compiling)
}

#[cfg(test)]
mod tests {
    use indicatif::{InMemoryTerm, ProgressDrawTarget};

    use super::*;

    #[test]
    fn the_bar_says_when_kernels_are_compiling() {
        let shown = |template, compiling_kernels| {
            let screen = InMemoryTerm::new(2, 120);
            let bar = ProgressBar::with_draw_target(Some(1), ProgressDrawTarget::term_like(Box::new(screen.clone())));
            bar.with_style(style_with(template, compiling_kernels)).abandon();
            screen.contents().contains("compiling GPU kernels")
        };
        for template in [UNCOUNTED, COUNTED] {
            assert!(shown(template, || 2) && !shown(template, || 0));
        }
    }
}
