//! Who is asking, and what the session allows.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use csvfdw_engine::error::Error;
use pgrx::pg_sys::{self, Oid};

use super::Result;

fn has_role(role: Oid) -> bool {
    // SAFETY: it is false for an unknown role.
    unsafe { pg_sys::has_privs_of_role(pg_sys::GetUserId(), role) }
}

pub fn may_read_files() -> bool {
    has_role(pg_sys::ROLE_PG_READ_SERVER_FILES.into())
}

/// `action` completes "permission denied to".
pub fn require_file_access(action: &str) -> Result<()> {
    require(may_read_files(), "pg_read_server_files", action)
}

pub fn require_program_access(action: &str) -> Result<()> {
    require(has_role(pg_sys::ROLE_PG_EXECUTE_SERVER_PROGRAM.into()), "pg_execute_server_program", action)
}

fn require(is_allowed: bool, role: &str, action: &str) -> Result<()> {
    let refusal = || {
        Error::new("42501", format!("permission denied to {action}"))
            .detail(format!("Only roles with privileges of the \"{role}\" role may do this."))
            .hint(format!("A superuser can GRANT {role} to you."))
    };
    if is_allowed { Ok(()) } else { Err(refusal().into()) }
}

/// Whether the user may see fields that a table with this owner does not declare.
pub fn may_see_whole_file(owner: Oid) -> bool {
    has_role(owner) || may_read_files()
}

/// Whether the user may SELECT one column of a table, or all of it.
pub fn may_select(table: Oid, attribute: Option<i16>) -> bool {
    let (select, granted) = (pg_sys::ACL_SELECT as pg_sys::AclMode, pg_sys::AclResult::ACLCHECK_OK);
    // SAFETY: these raise an error for an unknown table or column.
    unsafe {
        let user = pg_sys::GetUserId();
        pg_sys::pg_class_aclcheck(table, user, select) == granted
            || attribute
                .is_some_and(|attribute| pg_sys::pg_attribute_aclcheck(table, attribute, user, select) == granted)
    }
}

pub fn data_directory() -> &'static Path {
    // SAFETY: it is a C string that is set once, before any backend starts.
    OsStr::from_bytes(unsafe { CStr::from_ptr(pg_sys::DataDir) }.to_bytes()).as_ref()
}

pub fn hash_memory_limit() -> usize {
    // SAFETY: it only reads settings.
    unsafe { pg_sys::get_hash_memory_limit() }
}

/// How many processes may be running this query, and so share its cores.
pub fn processes_at_work() -> usize {
    // SAFETY: these only read the backend's state.
    unsafe { if pg_sys::IsInParallelMode() { pg_sys::max_parallel_workers_per_gather as usize + 1 } else { 1 } }
}

/// Descriptors that the engine opens, counted so that PostgreSQL leaves room for them.
pub struct ReservedDescriptors(usize);

impl ReservedDescriptors {
    pub fn new(count: usize) -> Self {
        let mut reserved = Self(0);
        while reserved.0 < count {
            // SAFETY: it closes cached files if need be, and adds to a counter.
            unsafe { pg_sys::ReserveExternalFD() };
            reserved.0 += 1;
        }
        reserved
    }
}

impl Drop for ReservedDescriptors {
    fn drop(&mut self) {
        // SAFETY: it only subtracts from that counter, so it is safe even while a query is aborted.
        (0..self.0).for_each(|_| unsafe { pg_sys::ReleaseExternalFD() });
    }
}
