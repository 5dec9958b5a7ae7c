//! A scan's row in `pg_stat_progress_copy`.

use std::cell::Cell;

use pgrx::pg_sys::{self, Oid, ProgressCommandType};

thread_local! {
    /// Counts the rows that scans have started, so that each can tell whether the backend's one row is still its own.
    static STARTED: Cell<u64> = const { Cell::new(0) };
}

/// After an error PostgreSQL removes the row; otherwise [`Progress::end`] must.
pub struct Progress {
    table: Oid,
    is_program: bool,
    ticket: Option<u64>,
}

impl Progress {
    pub fn new(table: Oid, is_program: bool) -> Self {
        Self { table, is_program, ticket: None }
    }

    fn current() -> Option<(ProgressCommandType::Type, Oid)> {
        // SAFETY: it is null or this backend's own entry, which nobody else writes.
        unsafe { pg_sys::MyBEEntry.as_ref() }.map(|entry| (entry.st_progress_command, entry.st_progress_command_target))
    }

    fn has_row(&self) -> bool {
        self.ticket == Some(STARTED.get())
            && Self::current() == Some((ProgressCommandType::PROGRESS_COMMAND_COPY, self.table))
    }

    /// Does nothing while another command or scan has the row.
    pub fn report(&mut self, bytes: u64, total_bytes: u64, rows: u64) {
        // SAFETY: it writes a number to this backend's entry.
        let set = |field: u32, value: u64| unsafe { pg_sys::pgstat_progress_update_param(field as i32, value as i64) };
        if Self::current().is_some_and(|(command, _)| command == ProgressCommandType::PROGRESS_COMMAND_INVALID) {
            // SAFETY: as above.
            unsafe { pg_sys::pgstat_progress_start_command(ProgressCommandType::PROGRESS_COMMAND_COPY, self.table) };
            STARTED.set(STARTED.get() + 1);
            self.ticket = Some(STARTED.get());
            let source =
                if self.is_program { pg_sys::PROGRESS_COPY_TYPE_PROGRAM } else { pg_sys::PROGRESS_COPY_TYPE_FILE };
            set(pg_sys::PROGRESS_COPY_COMMAND, pg_sys::PROGRESS_COPY_COMMAND_FROM.into());
            set(pg_sys::PROGRESS_COPY_TYPE, source.into());
        }
        if self.has_row() {
            set(pg_sys::PROGRESS_COPY_BYTES_TOTAL, total_bytes);
            set(pg_sys::PROGRESS_COPY_BYTES_PROCESSED, bytes);
            set(pg_sys::PROGRESS_COPY_TUPLES_PROCESSED, rows);
        }
    }

    pub fn end(self) {
        if self.has_row() {
            // SAFETY: it clears this backend's entry.
            unsafe { pg_sys::pgstat_progress_end_command() };
        }
    }
}
