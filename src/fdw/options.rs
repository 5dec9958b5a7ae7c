//! The validator, which is where the right to name a file or a program is checked.

use csvfdw_engine::error::Error;
use csvfdw_engine::options::{Pairs, Place, validate};
use csvfdw_engine::value::check_date_format;
use pgrx::pg_sys;

use crate::pg::zone::TimeZone;
use crate::pg::{self, Result, session};

pg::sql_function!(csvfdw_validator, pg_finfo_csvfdw_validator, |call| {
    let place = match call.oid_argument(1) {
        pg_sys::ForeignTableRelationId => Place::Table,
        pg_sys::AttributeRelationId => Place::Column,
        pg_sys::ForeignServerRelationId => Place::Server,
        pg_sys::UserMappingRelationId => Place::UserMapping,
        _ => Place::Wrapper,
    };
    // SAFETY: the first argument is declared as text[].
    let options = pg::catalog::pairs(unsafe { pg_sys::untransformRelOptions(call.argument(0)) });
    check(place, &options)?;
    Ok(0.into())
});

pub fn check(place: Place, options: &Pairs) -> Result<()> {
    validate(place, options)?;
    for (name, _) in options {
        match name.as_str() {
            "filename" => session::require_file_access("set the \"filename\" option of a csvfdw table")?,
            "program" => session::require_program_access("set the \"program\" option of a csvfdw table")?,
            _ => {}
        }
    }
    check_values(options)
}

/// The checks that the engine's own leave out.
pub fn check_values(options: &Pairs) -> Result<()> {
    for (name, value) in options {
        match name.as_str() {
            "timezone" => drop(TimeZone::named(value)?),
            "date_format" => check_date_format(value).map_err(|reason| {
                Error::new("22023", format!("invalid value for option \"date_format\": {reason}"))
                    .hint("Use a strptime pattern, such as '%d.%m.%Y %H:%M'.")
            })?,
            _ => {}
        }
    }
    Ok(())
}
