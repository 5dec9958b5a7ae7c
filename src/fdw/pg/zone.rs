//! Time zones, exported from PostgreSQL's own database so that workers agree with it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::Arc;

use csvfdw_engine::options::invalid_value;
use csvfdw_engine::run::Query;
use csvfdw_engine::value::Zone;
use pgrx::pg_sys;

use super::{Result, text};

/// 2000-01-01, and the years 1800 to 2200, in Unix time.
const EPOCH: i64 = 946_684_800;
const EXPORTED: std::ops::Range<i64> = -5_364_662_400..7_258_118_400;

/// PostgreSQL keeps a zone for the life of the process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TimeZone(NonNull<pg_sys::pg_tz>);

thread_local! {
    static EXPORTS: RefCell<HashMap<TimeZone, Arc<Zone>>> = RefCell::default();
}

impl TimeZone {
    pub fn of_session() -> Self {
        // SAFETY: only the backend's thread sets it.
        Self(NonNull::new(unsafe { pg_sys::session_timezone }).expect("a session has a time zone"))
    }

    /// The session's, if the query's expressions need it.
    pub fn for_query(query: &Query) -> Option<Arc<Zone>> {
        query.exprs().iter().any(|expr| expr.needs_zone()).then(|| Self::of_session().exported())
    }

    pub fn named(name: &str) -> Result<Self> {
        // As a zone, PostgreSQL reads `+02` with POSIX's sign, the opposite of what it means in a timestamp.
        let is_offset = !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '<');
        // SAFETY: it takes a C string, and returns null or a zone.
        let zone = NonNull::new(unsafe { pg_sys::pg_tzset(text::lossy_c_string(name)) }).filter(|_| !is_offset);
        // SAFETY: it is a zone.
        let usable = zone.filter(|zone| unsafe { pg_sys::pg_tz_acceptable(zone.as_ptr()) });
        usable.map(Self).ok_or_else(|| {
            invalid_value("timezone", name)
                .hint("Use a name from pg_timezone_names, such as 'Europe/Oslo', 'UTC', or 'Etc/GMT-2' for two hours east.")
                .into()
        })
    }

    pub fn as_ptr(self) -> *mut pg_sys::pg_tz {
        self.0.as_ptr()
    }

    pub fn exported(self) -> Arc<Zone> {
        EXPORTS.with_borrow_mut(|exports| exports.entry(self).or_insert_with(|| Arc::new(self.export())).clone())
    }

    fn export(self) -> Zone {
        let micros = |unix: i64| (unix - EPOCH) * 1_000_000;
        let (mut time, mut first_offset, mut transitions) = (EXPORTED.start, None, Vec::new());
        while time < EXPORTED.end {
            let (mut before, mut after, mut is_dst, mut boundary) = (0, 0, [0; 2], 0);
            let [dst_before, dst_after] = &mut is_dst;
            // SAFETY: it is a zone, and the rest are outputs.
            let found = unsafe {
                pg_sys::pg_next_dst_boundary(
                    &time,
                    &mut before,
                    dst_before,
                    &mut boundary,
                    &mut after,
                    dst_after,
                    self.as_ptr(),
                )
            };
            first_offset = first_offset.or((found >= 0).then_some(before as i32));
            if found < 0 || found > 0 && boundary <= time {
                break;
            }
            time = if found == 0 { EXPORTED.end } else { boundary.min(EXPORTED.end) };
            transitions.extend((time < EXPORTED.end).then_some((micros(time), after as i32)));
        }
        Zone::new(micros(EXPORTED.start)..micros(time), first_offset.unwrap_or(0), transitions)
    }
}
