//! A scan that PostgreSQL's workers share. The leader lists the files; large ones are shared chunk by chunk, and
//! each of the others goes to the process that claims it.

use std::collections::HashMap;
use std::ffi::{OsString, c_void};
use std::path::PathBuf;

use csvfdw_engine::run::{Inputs, Sharing};
use csvfdw_engine::source::{self, Pin, Source};
use csvfdw_engine::value::Column;
use pgrx::pg_sys::{self, ForeignScanState, ParallelContext};
use serde::{Deserialize, Serialize};

use super::{Execution, Phase};
use crate::executor::execution;
use crate::pg::shared::{Shape, SharedMemory};
use crate::pg::{self, Failure, Result, guard};
use crate::settings;

/// A file is shared if it is more than this part of one process's work.
const LARGE_PART: u64 = 16;

#[derive(Serialize, Deserialize)]
struct Listing {
    paths: Vec<OsString>,
    pins: HashMap<usize, Pin>,
}

#[derive(Default)]
pub enum Team {
    #[default]
    Alone,
    /// The leader has made the listing, and waits for memory to put it in.
    Forming(Shape, Vec<u8>),
    Joined(SharedMemory),
}

impl Team {
    /// This process's part of the scan, or `None` if it is to list and read the files by itself.
    pub fn inputs(&self) -> Option<Inputs> {
        let Self::Joined(memory) = self else { return None };
        match postcard::from_bytes(memory.text()).expect("the leader wrote the listing") {
            Some(Listing { paths, pins }) => {
                let paths = paths.into_iter().map(PathBuf::from).collect();
                Some(Inputs::Shared(paths, Sharing { relays: memory.relays(), pins }))
            }
            None => (memory.relays()[0].claim() > 0).then(|| Inputs::Files(Vec::new())),
        }
    }
}

impl Execution {
    /// The scan may never run, so a file's error is left for the process that comes to it.
    fn list_for_team(&mut self, processes: u64) -> Result<Option<Listing>> {
        let Ok(files) = self.table.files() else { return Ok(None) };
        let files = self.wanted_files(files)?;
        let size_of = |path: &PathBuf| {
            pg::check_for_interrupts();
            source::regular_size(path).unwrap_or(0)
        };
        let sizes: Vec<_> = files.iter().map(size_of).collect();
        let large = (sizes.iter().sum::<u64>() / (processes * LARGE_PART)).max(settings::for_scan().chunk_size as u64);
        let pin = |number: usize| match source::open(
            &files[number],
            self.table.options().encoding,
            None,
            pg::check_for_interrupts,
        ) {
            Ok(Source::File(file)) => Some((number, file.pin())),
            _ => None,
        };
        let pins = (0..files.len()).filter(|&number| sizes[number] > large).filter_map(pin).collect();
        Ok(Some(Listing { paths: files.into_iter().map(PathBuf::into_os_string).collect(), pins }))
    }

    /// Another process may be on its way to an earlier fault than `met`. So this one scans alone from the start.
    pub(super) fn first_fault(&mut self, met: Failure) -> Failure {
        let is_in_data =
            met.error.line.is_some() && ["22", "23"].iter().any(|class| met.error.sqlstate.starts_with(class));
        // A domain's check may run any code, and fail with locks held that only the abort releases.
        let is_domain = |column: &Column| column.is_domain && met.error.column.as_ref() == Some(&column.name);
        let may_go_on = is_in_data && !self.table.engine.columns.iter().any(is_domain);
        if !may_go_on || !matches!(std::mem::take(&mut self.team), Team::Joined(_)) {
            return met;
        }
        // PostgreSQL's own report does not outlive the row.
        let met = met.error.into();
        let searched = self.start().and_then(|mut reader| {
            while self.read(&mut reader)? {}
            Ok(())
        });
        searched.err().unwrap_or(met)
    }

    /// Ends this process's part, and passes the counters between it and the others.
    fn settle_with_team(&mut self) {
        self.rewind();
        if let Team::Joined(memory) = &self.team {
            memory.exchange(&mut self.statistics.totals);
            self.statistics.threads = self.statistics.threads.max(1);
            self.statistics.instructions = Some(settings::for_scan().instructions.name());
        }
    }
}

/// # Safety
/// As for [`guard`] and [`execution`].
unsafe fn with_execution<T: Copy + Default>(
    node: *mut ForeignScanState,
    work: impl FnOnce(&mut Execution) -> Result<T>,
) -> T {
    // SAFETY: the caller's promise.
    unsafe { guard(|| execution(node).map_or(Ok(T::default()), work)) }
}

pub unsafe extern "C-unwind" fn estimate_memory(node: *mut ForeignScanState, team: *mut ParallelContext) -> usize {
    // SAFETY: PostgreSQL calls this with its own structures.
    unsafe {
        with_execution(node, |execution| {
            let workers = (*team).nworkers as usize;
            let listing = execution.list_for_team(workers as u64 + 1)?;
            let text = postcard::to_stdvec(&listing).expect("a listing is plain data");
            let shape = Shape { relays: listing.map_or(1, |listing| listing.paths.len()), workers, text: text.len() };
            execution.team = Team::Forming(shape, text);
            Ok(shape.size())
        })
    }
}

pub unsafe extern "C-unwind" fn create_memory(node: *mut ForeignScanState, _: *mut ParallelContext, at: *mut c_void) {
    // SAFETY: PostgreSQL calls this with the memory that was asked for, and `shut_down` lets go of it.
    unsafe {
        with_execution(node, |execution| {
            let Team::Forming(shape, text) = &execution.team else { unreachable!("estimated before") };
            execution.team = Team::Joined(SharedMemory::create(at, *shape, text));
            Ok(())
        })
    }
}

pub unsafe extern "C-unwind" fn reset_memory(node: *mut ForeignScanState, _: *mut ParallelContext, _: *mut c_void) {
    // SAFETY: PostgreSQL calls this in the leader, once the workers have ended.
    unsafe {
        with_execution(node, |execution| {
            execution.settle_with_team();
            if let Team::Joined(memory) = &execution.team {
                memory.reset_relays();
            }
            Ok(())
        })
    }
}

pub unsafe extern "C-unwind" fn attach_memory(node: *mut ForeignScanState, _: *mut pg_sys::shm_toc, at: *mut c_void) {
    // SAFETY: PostgreSQL calls this with the memory that the leader created, and `shut_down` lets go of it.
    unsafe {
        with_execution(node, |execution| {
            execution.team = Team::Joined(SharedMemory::attach(at));
            Ok(())
        })
    }
}

/// It is also called after each FETCH from a cursor, whose scan has no team and must go on.
pub unsafe extern "C-unwind" fn shut_down(node: *mut ForeignScanState) {
    // SAFETY: PostgreSQL calls this with its own node, while any shared memory is still there.
    unsafe {
        with_execution(node, |execution| {
            if matches!(execution.team, Team::Joined(_)) {
                execution.settle_with_team();
                (execution.team, execution.phase) = (Team::Alone, Phase::Ended);
            }
            Ok(())
        })
    }
}
