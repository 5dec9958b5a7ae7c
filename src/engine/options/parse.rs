//! Checks one list of options, and merges those of a server, a table and a column.

use super::catalog::{self, Entry, Place, Scope, Settings};
use super::conflicts::{check_list, check_values, is_given};
use super::{ColumnOptions, OnError, Pairs, TableOptions};
use crate::error::Error;

/// Checks the options of one object, as CREATE and ALTER do.
pub fn validate(place: Place, options: &Pairs) -> Result<(), Error> {
    let mut settings = Settings::default();
    // A table has the last word on the quote, so elsewhere the default one contradicts nothing yet.
    settings.table.quote = settings.table.quote.filter(|_| place == Place::Table);
    settings.apply(place, options, |_| true)?;
    check_list(options, &settings)?;
    check_values(&settings)?;
    if place == Place::Table && !is_given(options, "filename") && !is_given(options, "program") {
        return Err(no_source());
    }
    Ok(())
}

pub fn no_source() -> Error {
    Error::new("HV002", "either filename or program is required for csvfdw foreign tables")
        .hint("Add OPTIONS (filename '/path/to/file.csv').")
}

impl TableOptions {
    /// The table's options, with the server's where it has none. It need not name a file or program.
    pub fn parse(server: &Pairs, table: &Pairs) -> Result<Self, Error> {
        let mut settings = Settings::default();
        settings.apply(Place::Server, server, |_| true)?;
        settings.apply(Place::Table, table, |_| true)?;
        check_list(table, &settings)?;
        // A server's escape or limit lapses if the table takes away what it applies to.
        let merged = &mut settings.table;
        merged.escape = merged.escape.filter(|&escape| merged.quote.is_some_and(|quote| quote != escape));
        merged.reject_limit = merged.reject_limit.filter(|_| merged.on_error != OnError::Stop);
        check_values(&settings)?;
        Ok(settings.table)
    }
}

impl ColumnOptions {
    /// The nearest place wins, except that a column's `null_values` add to those it inherits.
    pub fn parse(server: &Pairs, table: &Pairs, column: &Pairs) -> Result<Self, Error> {
        let bears_on_columns =
            |entry: &Entry| entry.scope == Scope::Value || matches!(entry.name, "delimiter" | "quote");
        let mut settings = Settings::default();
        settings.apply(Place::Server, server, bears_on_columns)?;
        settings.apply(Place::Table, table, bears_on_columns)?;
        let inherited = std::mem::take(&mut settings.column.null_values);
        settings.apply(Place::Column, column, |_| true)?;
        settings.column.null_values.splice(..0, inherited);
        check_list(column, &settings)?;
        check_values(&settings)?;
        Ok(settings.column)
    }
}

impl Settings {
    fn apply(&mut self, place: Place, options: &Pairs, wanted: fn(&Entry) -> bool) -> Result<(), Error> {
        for (name, value) in options {
            let entry = catalog::find(place, name)?;
            if wanted(entry) {
                (entry.set)(self, value).map_err(|refusal| refusal.of(name, value))?;
            }
        }
        Ok(())
    }
}
