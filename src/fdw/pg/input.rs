//! Types' input functions.

use std::ffi::c_char;

use csvfdw_engine::options::DateOrder;
use pgrx::pg_sys::{self, Datum, Oid};

use super::zone::TimeZone;
use super::{Result, catch, types, version};

unsafe extern "C-unwind" {
    /// Declared again for [`catch`].
    fn InputFunctionCall(function: *mut pg_sys::FmgrInfo, text: *mut c_char, parameter: Oid, modifier: i32) -> Datum;
    fn datumIsEqual(left: Datum, right: Datum, by_value: bool, length: i32) -> bool;
}

pub struct InputFunction {
    /// Boxed, as a function may keep a pointer to it.
    pub(super) function: Box<pg_sys::FmgrInfo>,
    pub(super) parameter: Oid,
    pub(super) modifier: i32,
    oid: Oid,
    /// Whether it holds nothing when it fails, so that going on needs no subtransaction.
    pub fails_cleanly: bool,
}

impl InputFunction {
    /// `memory` must outlive the result.
    pub fn of_type((oid, modifier): (Oid, i32), memory: pg_sys::MemoryContext) -> Self {
        let (mut input, mut parameter, mut function) = (pg_sys::InvalidOid, pg_sys::InvalidOid, Box::default());
        // SAFETY: the first raises an error for an unknown type, and the second fills in `function`.
        unsafe {
            pg_sys::getTypeInputInfo(oid, &mut input, &mut parameter);
            pg_sys::fmgr_info_cxt(input, &mut *function, memory);
        }
        let looks_up_names =
            types::built_in_function(input).is_none_or(|name| name.starts_with("reg") || name.starts_with("record"));
        Self {
            function,
            parameter,
            modifier,
            oid,
            fails_cleanly: types::is_enum(oid) || types::is_built_in(oid) && !looks_up_names,
        }
    }

    /// `text` is null for NULL. An `Err` must be raised, unless the function fails cleanly.
    pub fn call(&mut self, text: *mut c_char) -> Result<Option<Datum>> {
        let (function, parameter, modifier) = (&raw mut *self.function, self.parameter, self.modifier);
        // SAFETY: these are the function's own arguments.
        let datum = unsafe { catch(|| InputFunctionCall(function, text, parameter, modifier)) }?;
        Ok((!text.is_null()).then_some(datum))
    }

    /// The inner `Err` is a bad value, after which the query may go on.
    pub fn try_call(&mut self, text: *mut c_char) -> Result<Result<Option<Datum>>> {
        version::try_input(self, text)
    }

    /// Whether two of its results are the same.
    ///
    /// # Safety
    /// Both must be results of this function whose memory has not been reset.
    pub unsafe fn same(&self, left: Datum, right: Datum) -> bool {
        let (mut length, mut by_value) = (0, false);
        // SAFETY: the caller's promise, and comparing such values cannot fail.
        unsafe {
            pg_sys::get_typlenbyval(self.oid, &mut length, &mut by_value);
            datumIsEqual(left, right, by_value, length.into())
        }
    }
}

/// Runs `read` with the settings that dates and times are read by, in place of the session's.
pub fn with_date_settings<T>(order: DateOrder, zone: TimeZone, read: impl FnOnce() -> T) -> T {
    struct Restore(i32, *mut pg_sys::pg_tz);

    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: only the backend's thread uses these.
            unsafe { (pg_sys::DateOrder, pg_sys::session_timezone) = (self.0, self.1) };
        }
    }

    let order = match order {
        DateOrder::Dmy => pg_sys::DATEORDER_DMY,
        DateOrder::Mdy => pg_sys::DATEORDER_MDY,
        DateOrder::Ymd => pg_sys::DATEORDER_YMD,
    };
    // SAFETY: as above.
    let _restore = unsafe { Restore(pg_sys::DateOrder, pg_sys::session_timezone) };
    drop(Restore(order as i32, zone.as_ptr()));
    read()
}
