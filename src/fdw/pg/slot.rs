//! Rows on their way in and out: tuple slots, and the arguments and results of SQL functions.

use pgrx::pg_sys::{self, Datum};

/// A virtual slot whose columns are NULL until they are set.
#[derive(Clone, Copy)]
pub struct Slot(*mut pg_sys::TupleTableSlot);

impl Slot {
    /// # Safety
    /// Both must be valid. The slot lasts as long as `estate`.
    pub unsafe fn new(estate: *mut pg_sys::EState, descriptor: pg_sys::TupleDesc) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let slot = pg_sys::ExecInitExtraTupleSlot(estate, descriptor, &raw const pg_sys::TTSOpsVirtual);
            Self(pg_sys::ExecStoreAllNullTuple(slot))
        }
    }

    pub fn as_ptr(self) -> *mut pg_sys::TupleTableSlot {
        self.0
    }

    /// Lets `set` overwrite the columns, and makes the slot hold the result. This is `ExecClearTuple` and
    /// `ExecStoreVirtualTuple`, whose guarded calls would cost more than the rest of a row.
    ///
    /// Each datum that is set must be of its column's type, and stay valid while the row is in use.
    #[inline(always)]
    pub fn fill<T>(self, set: impl FnOnce(&mut [Datum], &mut [bool]) -> T) -> T {
        // SAFETY: the slot is virtual, so its arrays are all there is to it, and they are as long as its descriptor.
        unsafe {
            if u32::from((*self.0).tts_flags) & pg_sys::TTS_FLAG_SHOULDFREE != 0 {
                self.clear();
            }
            let slot = &mut *self.0;
            let width = (*slot.tts_tupleDescriptor).natts as usize;
            slot.tts_flags &= !(pg_sys::TTS_FLAG_EMPTY as u16);
            slot.tts_nvalid = width as i16;
            set(
                std::slice::from_raw_parts_mut(slot.tts_values, width),
                std::slice::from_raw_parts_mut(slot.tts_isnull, width),
            )
        }
    }

    pub fn set(self, index: usize, value: Option<Datum>) {
        self.fill(|values, nulls| (values[index], nulls[index]) = (value.unwrap_or(Datum::from(0)), value.is_none()));
    }

    pub fn get(self, index: usize) -> Option<Datum> {
        self.fill(|values, nulls| (!nulls[index]).then_some(values[index]))
    }

    #[cold]
    pub fn clear(self) {
        // SAFETY: it is a slot.
        unsafe { pg_sys::ExecClearTuple(self.0) };
    }
}

/// A call of a strict SQL function.
#[derive(Clone, Copy)]
pub struct Call(pg_sys::FunctionCallInfo);

impl Call {
    /// # Safety
    /// `call` must be the function manager's current call.
    pub unsafe fn new(call: pg_sys::FunctionCallInfo) -> Self {
        Self(call)
    }

    pub fn argument(self, number: usize) -> Datum {
        // SAFETY: a call has `nargs` arguments.
        unsafe { (*self.0).args.as_slice((*self.0).nargs as usize)[number].value }
    }

    pub fn oid_argument(self, number: usize) -> pg_sys::Oid {
        (self.argument(number).value() as u32).into()
    }

    /// Makes the function return a set of rows.
    pub fn result_set(self) -> ResultSet {
        // SAFETY: it raises an error unless the caller can take a set, and otherwise fills in the result.
        unsafe {
            pg_sys::InitMaterializedSRF(self.0, 0);
            let result = &*(*self.0).resultinfo.cast::<pg_sys::ReturnSetInfo>();
            ResultSet { store: result.setResult, descriptor: result.setDesc }
        }
    }
}

pub struct ResultSet {
    store: *mut pg_sys::Tuplestorestate,
    descriptor: pg_sys::TupleDesc,
}

impl ResultSet {
    /// # Safety
    /// `row` must have the columns that the function is declared with.
    pub unsafe fn push<const N: usize>(&self, row: [Option<Datum>; N]) {
        let (mut values, mut nulls) =
            (row.map(|value| value.unwrap_or(Datum::from(0))), row.map(|value| value.is_none()));
        // SAFETY: the caller's promise. The row is copied.
        unsafe { pg_sys::tuplestore_putvalues(self.store, self.descriptor, values.as_mut_ptr(), nulls.as_mut_ptr()) };
    }
}
