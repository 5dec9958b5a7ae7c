//! Names, types and text as they stand in a statement, and running one.

use std::ffi::{c_char, c_int, c_long};

use pgrx::pg_sys::{self, Datum, Oid};

use super::{Result, catch, text};

unsafe extern "C-unwind" {
    /// Declared again for [`catch`].
    fn SPI_execute(statement: *const c_char, read_only: bool, row_limit: c_long) -> c_int;
}

/// A table's name, with or without its schema.
pub struct TableName(*mut pg_sys::RangeVar);

impl TableName {
    /// Reads it as `regclass` does, though the table need not exist.
    pub fn parse(name: &str) -> Result<Self> {
        let name = text::to_database(name.as_bytes())?;
        // SAFETY: it is a C string, and these raise an error for a malformed name.
        Ok(Self(unsafe {
            pg_sys::makeRangeVarFromNameList(pg_sys::textToQualifiedNameList(pg_sys::cstring_to_text(name)))
        }))
    }

    pub fn as_sql(&self) -> Result<String> {
        // SAFETY: each part is null or a C string.
        let parts =
            unsafe { [(*self.0).catalogname, (*self.0).schemaname, (*self.0).relname].map(|part| text::read(part)) };
        Ok(parts.iter().flatten().map(|part| identifier(part)).collect::<Result<Vec<_>>>()?.join("."))
    }

    /// The table that CREATE has made under this name, which another one may hide in the search path.
    pub fn created(&self) -> Oid {
        // SAFETY: the name is well formed.
        unsafe { pg_sys::get_relname_relid((*self.0).relname, pg_sys::RangeVarGetCreationNamespace(self.0)) }
    }
}

pub fn identifier(name: &str) -> Result<String> {
    let name = text::to_database(name.as_bytes())?;
    // SAFETY: it takes a C string and returns one.
    Ok(unsafe { text::read(pg_sys::quote_identifier(name)) }.unwrap_or_default())
}

pub fn literal(value: &str) -> Result<String> {
    let value = text::to_database(value.as_bytes())?;
    // SAFETY: it takes a C string and returns one.
    Ok(unsafe { text::read(pg_sys::quote_literal_cstr(value)) }.unwrap_or_default())
}

/// Whether a word cannot name a table or column without quotes.
pub fn is_reserved(word: &str) -> bool {
    // SAFETY: the lookup takes a C string, and gives -1 or an index into the categories.
    unsafe {
        let found = pg_sys::ScanKeywordLookup(text::c_string(word.as_bytes()), &raw const pg_sys::ScanKeywords);
        let category = |nth| u32::from(*(&raw const pg_sys::ScanKeywordCategories).cast::<u8>().add(nth));
        usize::try_from(found).is_ok_and(|nth| category(nth) > pg_sys::COL_NAME_KEYWORD)
    }
}

/// A type with its modifier, and its name as PostgreSQL prints it. Raises an error unless `name` is just a type.
pub fn parse_type(name: &str) -> Result<((Oid, i32), String)> {
    let (name, mut oid, mut modifier) = (text::to_database(name.as_bytes())?, Oid::INVALID, -1);
    // SAFETY: it is a C string. The last argument's type depends on the version, but its default always means "raise".
    let printed = unsafe {
        pg_sys::parseTypeString(name, &mut oid, &mut modifier, Default::default());
        text::read(pg_sys::format_type_with_typemod(oid, modifier))
    };
    Ok(((oid, modifier), printed.unwrap_or_default()))
}

/// Raises an error if there is no such server.
pub fn server_named(name: &str) -> Oid {
    // SAFETY: the argument is a C string.
    unsafe { pg_sys::get_foreign_server_oid(text::c_string(name.as_bytes()), false) }
}

pub fn server_name(server: Oid) -> String {
    // SAFETY: it returns a server or raises.
    unsafe { text::read((*pg_sys::GetForeignServer(server)).servername) }.unwrap_or_default()
}

/// A value as its type prints it.
///
/// # Safety
/// `datum` must be of this type.
pub unsafe fn printed(datum: Datum, sql_type: Oid) -> String {
    let (mut function, mut is_varlena) = (Oid::INVALID, false);
    // SAFETY: the caller's promise.
    unsafe {
        pg_sys::getTypeOutputInfo(sql_type, &mut function, &mut is_varlena);
        text::read(pg_sys::OidOutputFunctionCall(function, datum)).unwrap_or_default()
    }
}

/// Runs a statement as the current user. A failure must be raised, not passed over.
pub fn execute(statement: &str) -> Result<()> {
    let statement = text::to_database(statement.as_bytes())?;
    // SAFETY: it is a C string. After an error, aborting the transaction ends the connection.
    unsafe {
        pg_sys::SPI_connect();
        catch(|| SPI_execute(statement, false, 0))?;
        pg_sys::SPI_finish();
    }
    Ok(())
}
