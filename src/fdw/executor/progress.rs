//! Tells `pg_stat_progress_copy` how far a long scan has come.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use csvfdw_engine::run::{Inputs, Totals};
use csvfdw_engine::source::Stamp;
use pgrx::pg_sys::Oid;

use crate::pg::progress::Progress;

/// Measuring the files waits until the scan has taken many times as long as that will.
const PATIENCE_PER_FILE: Duration = Duration::from_micros(30);

pub struct Meter {
    progress: Progress,
    started: Instant,
    unmeasured: Vec<PathBuf>,
    total_bytes: u64,
}

impl Meter {
    pub fn new(table: Oid, inputs: &Inputs) -> Self {
        let (unmeasured, is_program) = match inputs {
            Inputs::Files(paths) | Inputs::Shared(paths, _) => (paths.clone(), false),
            Inputs::Program(_) => (Vec::new(), true),
        };
        Self { progress: Progress::new(table, is_program), started: Instant::now(), unmeasured, total_bytes: 0 }
    }

    pub fn report(&mut self, totals: &Totals) {
        let files = self.unmeasured.len() as u32;
        if files > 0 && self.started.elapsed() >= PATIENCE_PER_FILE * (files - 1) {
            let stamps = self
                .unmeasured
                .drain(..)
                .inspect(|_| crate::pg::check_for_interrupts())
                .filter_map(|path| Stamp::of(&path).ok());
            self.total_bytes = stamps.map(|stamp| stamp.size).sum();
        }
        self.progress.report(totals.bytes + totals.passed.bytes, self.total_bytes, totals.rows);
    }

    pub fn end(self) {
        self.progress.end();
    }
}
