//! Every difference between PostgreSQL 15, 16, 17 and 18.

use std::ffi::c_char;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum};

use super::Result;
use super::input::InputFunction;

/// What a foreign path is made of.
pub struct PathParts {
    pub rel: *mut pg_sys::RelOptInfo,
    /// Null for the relation's own.
    pub target: *mut pg_sys::PathTarget,
    pub rows: f64,
    pub startup_cost: f64,
    pub total_cost: f64,
    pub private: *mut pg_sys::List,
}

macro_rules! foreign_path {
    ($create:ident, $root:expr, $parts:expr, $($outer:expr)?) => {{
        let PathParts { rel, target, rows, startup_cost, total_cost, private } = $parts;
        #[cfg(any(feature = "pg15", feature = "pg16"))]
        let path = pg_sys::$create($root, rel, target, rows, startup_cost, total_cost, null_mut(), $($outer,)? null_mut(), private);
        #[cfg(feature = "pg17")]
        let path = pg_sys::$create($root, rel, target, rows, startup_cost, total_cost, null_mut(), $($outer,)? null_mut(), null_mut(), private);
        #[cfg(feature = "pg18")]
        let path = pg_sys::$create($root, rel, target, rows, 0, startup_cost, total_cost, null_mut(), $($outer,)? null_mut(), null_mut(), private);
        path.cast::<pg_sys::Path>()
    }};
}

/// `outer` are the relations whose rows the scan needs.
///
/// # Safety
/// The pointers must be the planner's, for a base relation.
pub unsafe fn scan_path(root: *mut pg_sys::PlannerInfo, parts: PathParts, outer: pg_sys::Relids) -> *mut pg_sys::Path {
    // SAFETY: the caller's promise.
    unsafe { foreign_path!(create_foreignscan_path, root, parts, outer) }
}

/// # Safety
/// The pointers must be the planner's, for an upper relation.
pub unsafe fn upper_path(root: *mut pg_sys::PlannerInfo, parts: PathParts) -> *mut pg_sys::Path {
    // SAFETY: the caller's promise.
    unsafe { foreign_path!(create_foreign_upper_path, root, parts,) }
}

/// The base relations that a scan stands for.
pub fn scanned_relations(scan: &pg_sys::ForeignScan) -> *mut pg_sys::Bitmapset {
    #[cfg(feature = "pg15")]
    return scan.fs_relids;
    #[cfg(not(feature = "pg15"))]
    return scan.fs_base_relids;
}

/// # Safety
/// `descriptor` must be valid, and have an attribute at `index`.
pub unsafe fn attribute<'a>(descriptor: pg_sys::TupleDesc, index: usize) -> &'a pg_sys::FormData_pg_attribute {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(not(feature = "pg18"))]
        return &*(*descriptor).attrs.as_ptr().add(index);
        #[cfg(feature = "pg18")]
        return &*pg_sys::TupleDescAttr(descriptor, index as i32);
    }
}

/// PostgreSQL 15 has no soft errors, so they are caught, in a subtransaction if the function may hold resources.
#[cfg(feature = "pg15")]
pub fn try_input(input: &mut InputFunction, text: *mut c_char) -> Result<Result<Option<Datum>>> {
    // SAFETY: this is how PL/pgSQL runs a block with an exception handler. Results stay in the outer context.
    let outcome = unsafe {
        if input.fails_cleanly {
            input.call(text)
        } else if pg_sys::IsInParallelMode() {
            let hint = "In a parallel query, PostgreSQL 15 cannot pass over bad values of this type. \
                Set max_parallel_workers_per_gather to 0.";
            return input.call(text).map(Ok).map_err(|failure| failure.map(|error| error.hint(hint)));
        } else {
            let (memory, owner) = (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner);
            pg_sys::BeginInternalSubTransaction(std::ptr::null());
            pg_sys::CurrentMemoryContext = memory;
            let outcome = input.call(text);
            if outcome.is_ok() {
                pg_sys::ReleaseCurrentSubTransaction()
            } else {
                pg_sys::RollbackAndReleaseCurrentSubTransaction()
            }
            (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner) = (memory, owner);
            outcome
        }
    };
    // Data exceptions, broken constraints and syntax errors are the value's fault. A cancellation, say, is not.
    let is_bad_value = |sqlstate: &str| ["22", "23", "42601"].iter().any(|class| sqlstate.starts_with(class));
    match outcome {
        Err(failure) if !is_bad_value(&failure.error.sqlstate) => Err(failure),
        outcome => Ok(outcome),
    }
}

#[cfg(not(feature = "pg15"))]
pub fn try_input(input: &mut InputFunction, text: *mut c_char) -> Result<Result<Option<Datum>>> {
    unsafe extern "C-unwind" {
        /// Declared again for `catch`.
        fn InputFunctionCallSafe(
            function: *mut pg_sys::FmgrInfo,
            text: *mut c_char,
            parameter: pg_sys::Oid,
            modifier: i32,
            errors: *mut pg_sys::ErrorSaveContext,
            result: *mut Datum,
        ) -> bool;
    }
    let mut errors = pg_sys::ErrorSaveContext {
        type_: pg_sys::NodeTag::T_ErrorSaveContext,
        details_wanted: true,
        ..Default::default()
    };
    let (function, mut datum) = (&raw mut *input.function, Datum::from(0));
    // SAFETY: these are the function's own arguments, and a soft error leaves its report in the current context.
    unsafe {
        super::catch(|| {
            InputFunctionCallSafe(function, text, input.parameter, input.modifier, &mut errors, &mut datum)
        })?;
        Ok(match std::ptr::NonNull::new(errors.error_data) {
            Some(report) => Err(super::Failure::from_report(report)),
            None => Ok((!text.is_null()).then_some(datum)),
        })
    }
}
