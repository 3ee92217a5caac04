//! What is shown while a log is read.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::counted;
use crate::audit::{self, Damage, Observer};
use crate::printable::printable;

const NAMED_DAMAGE: usize = 20;
/// A smaller log is read before a progress bar could be.
const SLOW_BYTES: u64 = 16 << 20;

/// Shows progress on a terminal, and names the lines that cannot be read.
pub struct Progress {
    bar: ProgressBar,
    skipped: Cell<u64>,
    named: RefCell<Vec<String>>,
}

impl Progress {
    pub fn new(folders: &[PathBuf]) -> anyhow::Result<Self> {
        let bytes = folders.iter().map(|folder| audit::size_of(folder)).sum::<io::Result<u64>>()?;
        if bytes < SLOW_BYTES {
            return Ok(Self::without_bar());
        }
        let style = ProgressStyle::with_template("Reading {wide_bar} {bytes} of {total_bytes}, {eta} left")?;
        let bar = ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { bar, ..Self::without_bar() })
    }

    pub fn without_bar() -> Self {
        Self { bar: ProgressBar::hidden(), skipped: Cell::new(0), named: RefCell::default() }
    }

    pub fn hide(&self) {
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    /// Clears the bar, and returns what was said of damaged lines.
    pub fn finish(&self) -> Vec<String> {
        self.hide();
        let unnamed = self.skipped.take().saturating_sub(NAMED_DAMAGE as u64);
        if unnamed > 0 {
            self.warn(format!("{} could not be read either", counted(unnamed, "more line")));
        }
        self.named.take()
    }

    fn warn(&self, warning: String) {
        self.bar.suspend(|| warn(&warning));
        self.named.borrow_mut().push(warning);
    }
}

impl Observer for Progress {
    fn advanced(&self, bytes: u64) {
        self.bar.inc(bytes);
    }

    fn skipped(&self, damage: &Damage) {
        self.skipped.update(|skipped| skipped + 1);
        if self.skipped.get() <= NAMED_DAMAGE as u64 {
            self.warn(format!("{damage}, and is skipped"));
        }
    }
}

pub fn warn(warning: &str) {
    _ = writeln!(io::stderr(), "warning: {}", printable(warning));
}
