//! Text between the database's encoding and the engine's UTF-8.

use std::ffi::{CStr, c_char, c_int};

use pgrx::pg_sys;

use super::{Result, catch};

const UTF8: c_int = pg_sys::pg_enc::PG_UTF8 as c_int;

unsafe extern "C-unwind" {
    /// Declared again for [`catch`].
    fn pg_any_to_server(text: *const c_char, length: c_int, encoding: c_int) -> *mut c_char;
    fn pg_server_to_any(text: *const c_char, length: c_int, encoding: c_int) -> *mut c_char;
}

pub fn database_is_utf8() -> bool {
    // SAFETY: it only reads a global.
    unsafe { pg_sys::GetDatabaseEncoding() == UTF8 }
}

/// A copy of `bytes` in the current memory context, with a NUL after it.
pub fn c_string(bytes: &[u8]) -> *mut c_char {
    // SAFETY: it reads at most this many bytes.
    unsafe { pg_sys::pnstrdup(bytes.as_ptr().cast(), bytes.len()) }
}

/// UTF-8 as a C string in the database's encoding.
pub fn to_database(utf8: &[u8]) -> Result<*mut c_char> {
    let copy = c_string(utf8);
    if utf8.is_ascii() {
        return Ok(copy);
    }
    // SAFETY: the copy is a C string, and converting it holds no resources when it fails.
    unsafe { catch(|| pg_any_to_server(copy, libc::strlen(copy) as c_int, UTF8)) }
}

/// The same for a message, which must be shown even if the database lacks some of its characters.
pub fn lossy_c_string(text: &str) -> *mut c_char {
    to_database(text.as_bytes()).unwrap_or_else(|_| c_string(text.replace(|c: char| !c.is_ascii(), "?").as_bytes()))
}

/// # Safety
/// `text` must be null, or a C string in the database's encoding.
pub unsafe fn read(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise, and as in `to_database`.
    unsafe {
        let bytes = CStr::from_ptr(text.as_ref()?).to_bytes();
        let converted =
            if bytes.is_ascii() { None } else { catch(|| pg_server_to_any(text, bytes.len() as c_int, UTF8)).ok() };
        Some(CStr::from_ptr(converted.map_or(text, |converted| converted.cast_const())).to_string_lossy().into_owned())
    }
}

/// A `text` datum, for a message or a name.
pub fn datum(text: &str) -> pg_sys::Datum {
    // SAFETY: the argument is a C string.
    unsafe { pg_sys::cstring_to_text(lossy_c_string(text)).into() }
}
