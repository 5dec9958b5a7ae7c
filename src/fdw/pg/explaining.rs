//! Adding lines to EXPLAIN's output.

use std::ffi::CStr;

use pgrx::pg_sys;

use super::node::{Node, list};
use super::text;

pub struct Explaining {
    state: *mut pg_sys::ExplainState,
    plan: *mut pg_sys::Plan,
    /// How far the range table has moved since the plan's private expressions were made.
    offset: i32,
}

impl Explaining {
    /// # Safety
    /// Both must be those of the current callback.
    pub unsafe fn new(state: *mut pg_sys::ExplainState, plan: *mut pg_sys::Plan, offset: i32) -> Self {
        Self { state, plan, offset }
    }

    pub fn options(&self) -> &pg_sys::ExplainState {
        // SAFETY: `new`'s contract.
        unsafe { &*self.state }
    }

    pub fn text(&self, label: &CStr, value: &str) {
        // SAFETY: both are C strings.
        unsafe { pg_sys::ExplainPropertyText(label.as_ptr(), text::lossy_c_string(value), self.state) };
    }

    pub fn number(&self, label: &CStr, unit: Option<&CStr>, value: u64) {
        // SAFETY: the unit may be null.
        unsafe {
            pg_sys::ExplainPropertyInteger(
                label.as_ptr(),
                unit.map_or(std::ptr::null(), CStr::as_ptr),
                value as i64,
                self.state,
            )
        };
    }

    /// Shows nothing for no values.
    pub fn list(&self, label: &CStr, values: &[String]) {
        // SAFETY: it takes a list of C strings.
        unsafe {
            let strings =
                values.iter().fold(list([]), |all, value| pg_sys::lappend(all, text::lossy_c_string(value).cast()));
            if !strings.is_null() {
                pg_sys::ExplainPropertyList(label.as_ptr(), strings, self.state);
            }
        }
    }

    /// One of the plan's private expressions, as SQL.
    pub fn sql(&self, node: Node) -> String {
        let copy = node.copy();
        // SAFETY: the copy is ours to change, and then refers to the range table that the context has.
        unsafe {
            pg_sys::OffsetVarNodes(copy.as_ptr(), self.offset, 0);
            let context = pg_sys::set_deparse_context_plan(self.options().deparse_cxt, self.plan, list([]));
            text::read(pg_sys::deparse_expression(copy.as_ptr(), context, false, false)).unwrap_or_default()
        }
    }
}
