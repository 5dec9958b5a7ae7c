//! Where errors cross between PostgreSQL and Rust.
//!
//! pgrx rebuilds an error as UTF-8 and without its CONTEXT or constraint name. So errors travel through this crate
//! as values, and are raised here once no Rust frame has anything left to drop.

use std::cell::Cell;
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::{NonNull, null_mut};

use csvfdw_engine::error::{Error, INTERNAL};
use pgrx::{PgBox, PgMemoryContexts, pg_sys};

use super::text;

unsafe extern "C-unwind" {
    /// Declared again, as pgrx's wrapper would catch what it throws.
    fn ThrowErrorData(data: *mut pg_sys::ErrorData);
    /// Declared again for [`catch`].
    fn ProcessInterrupts();
}

thread_local! {
    /// The error that [`check_for_interrupts`] is unwinding for.
    static INTERRUPTION: Cell<Option<NonNull<pg_sys::ErrorData>>> = const { Cell::new(None) };
}

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    pub error: Error,
    /// PostgreSQL's own report, if it made one. It lives in the memory context that was current then.
    caught: Option<NonNull<pg_sys::ErrorData>>,
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { error: error.into(), caught: None }
    }
}

impl Failure {
    /// # Safety
    /// `data` must be a report that PostgreSQL filled in, and outlive the result.
    pub unsafe fn from_report(data: NonNull<pg_sys::ErrorData>) -> Self {
        // SAFETY: the caller's promise covers the report and its strings.
        let (code, message, hint) =
            unsafe { (data.as_ref().sqlerrcode, text::read(data.as_ref().message), text::read(data.as_ref().hint)) };
        let sqlstate: String = (0..5).map(|place| char::from(b'0' + (code >> (6 * place) & 0x3F) as u8)).collect();
        let mut error = Error::new(sqlstate, message.unwrap_or_default());
        error.hint = hint;
        Self { error, caught: Some(data) }
    }

    pub fn map(self, change: impl FnOnce(Error) -> Error) -> Self {
        Self { error: change(self.error), ..self }
    }

    fn into_report(self, level: u32) -> *mut pg_sys::ErrorData {
        let error = &self.error;
        let string = |text: Option<&str>| text.map_or(null_mut(), text::lossy_c_string);
        let kind = if error.is_program { "program" } else { "file" };
        let place = [
            error.file.as_ref().map(|name| format!("{kind} \"{name}\"")),
            error.line.map(|line| format!("line {line}")),
            error.column.as_ref().map(|column| format!("column {column}")),
        ];
        let mut place = place.into_iter().flatten().collect::<Vec<_>>().join(", ");
        place.extend(error.value.iter().map(|value| format!(": \"{value}\"")));

        // SAFETY: all zeros is an empty report, and a caught one is still alive by `from_report`'s contract.
        let data = unsafe {
            &mut *self.caught.map_or_else(|| PgBox::<pg_sys::ErrorData>::alloc0().into_pg(), NonNull::as_ptr)
        };
        if self.caught.is_none() {
            let code = error.sqlstate.bytes().rev().fold(0, |code, byte| code << 6 | c_int::from(byte - b'0'));
            (data.sqlerrcode, data.message, data.detail) =
                (code, string(Some(&error.message)), string(error.detail.as_deref()));
            (data.filename, data.funcname) = (c"csvfdw".as_ptr(), c"csvfdw".as_ptr());
        }
        // SAFETY: a report's context is null or a C string.
        let inner = unsafe { text::read(data.context) };
        let context: Vec<_> = inner.into_iter().chain((!place.is_empty()).then_some(place)).collect();
        data.context = string((!context.is_empty()).then(|| context.join("\n")).as_deref());
        (data.elevel, data.hint) = (level as c_int, string(error.hint.as_deref()));
        data
    }
}

/// The body of every function that PostgreSQL calls. Turns an `Err` or a panic into an ERROR.
///
/// # Safety
/// The caller's frame must hold nothing that needs dropping, and be called straight from C.
pub unsafe fn guard<T: Copy>(body: impl FnOnce() -> Result<T>) -> T {
    let run = || match catch_unwind(AssertUnwindSafe(body)) {
        Ok(result) => result.map_err(|failure| failure.into_report(pg_sys::PGERROR)),
        Err(payload) => Err(INTERRUPTION.take().unwrap_or_else(|| resume_unwind(payload)).as_ptr()),
    };
    // SAFETY: both calls may jump over this frame and the caller's, which have nothing to drop by then.
    unsafe {
        match pg_sys::panic::pgrx_extern_c_guard(run) {
            Ok(value) => value,
            Err(report) => {
                ThrowErrorData(report);
                std::process::abort()
            }
        }
    }
}

/// Defines a function that `sql/` declares. Its body takes the call's arguments and returns a datum.
macro_rules! sql_function {
    ($name:ident, $info:ident, |$call:pat_param| $body:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn $info() -> &'static pgrx::pg_sys::Pg_finfo_record {
            &pgrx::pg_sys::Pg_finfo_record { api_version: 1 }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(call: pgrx::pg_sys::FunctionCallInfo) -> pgrx::pg_sys::Datum {
            let body = |$call: $crate::pg::slot::Call| -> $crate::pg::Result<pgrx::pg_sys::Datum> { $body };
            // SAFETY: the function manager calls this with a valid call, and this frame has nothing to drop.
            unsafe { $crate::pg::guard(|| body($crate::pg::slot::Call::new(call))) }
        }
    };
}
pub(crate) use sql_function;

pub fn notice(failure: impl Into<Failure>) {
    let report = failure.into().into_report(pg_sys::NOTICE);
    // SAFETY: the report is complete, and a NOTICE returns.
    unsafe { pg_sys::ThrowErrorData(report) };
}

/// Runs `call`, and returns any ERROR as a value, far more cheaply than a panic would.
///
/// # Safety
/// `call` must hold nothing that needs dropping, and not panic: so it calls C directly, not through `pg_sys`.
/// To carry on after an error, without raising it, needs a subtransaction unless the callee holds no resources.
pub unsafe fn catch<T: Copy>(call: impl FnOnce() -> T) -> Result<T> {
    // SAFETY: this is PG_TRY and PG_CATCH. Outer context callbacks are left out, as they run when it is raised again.
    unsafe {
        let (memory, handlers, contexts) =
            (pg_sys::CurrentMemoryContext, pg_sys::PG_exception_stack, pg_sys::error_context_stack);
        let holdoffs = (pg_sys::InterruptHoldoffCount, pg_sys::QueryCancelHoldoffCount);
        let mut result = None;
        let jumped = cee_scape::call_with_sigsetjmp(false, |target| {
            pg_sys::PG_exception_stack = std::ptr::from_ref(target).cast_mut().cast();
            pg_sys::error_context_stack = null_mut();
            result = Some(call());
            0
        });
        (pg_sys::PG_exception_stack, pg_sys::error_context_stack) = (handlers, contexts);
        if jumped == 0 {
            return result.ok_or_else(|| Error::new(INTERNAL, "a guarded call gave no result").into());
        }
        pg_sys::CurrentMemoryContext = memory;
        (pg_sys::InterruptHoldoffCount, pg_sys::QueryCancelHoldoffCount) = holdoffs;
        let report = NonNull::new(pg_sys::CopyErrorData()).expect("palloc never returns null");
        pg_sys::FlushErrorState();
        Err(Failure::from_report(report))
    }
}

/// Unwinds if the query has been cancelled, or a parallel worker has failed, whose report must keep its CONTEXT.
pub fn check_for_interrupts() {
    // SAFETY: signal handlers set the flag. The report is made in memory that outlasts the unwinding, and `guard`
    // raises it.
    unsafe {
        if (&raw const pg_sys::InterruptPending).read_volatile() == 0 {
            return;
        }
        let memory = (&raw mut pg_sys::CurrentMemoryContext).replace(pg_sys::CurTransactionContext);
        let outcome = catch(|| ProcessInterrupts());
        pg_sys::CurrentMemoryContext = memory;
        if let Err(failure) = outcome {
            INTERRUPTION.set(failure.caught);
            resume_unwind(Box::new(()));
        }
    }
}

/// Hands `value` to the current memory context, which drops it however the query ends.
/// Its `Drop` must neither call PostgreSQL nor panic.
pub fn owned_by_context<T>(value: T) -> *mut T {
    PgMemoryContexts::CurrentMemoryContext.leak_and_drop_on_delete(value)
}
