//! Every option: its name, where it may stand, and what it sets.

use super::refusal::Refusal;
use super::values::{self, boolean, character, choice, integer, list, nonempty, single_line, unless_empty};
use super::{ColumnOptions, DateOrder, EmptyRows, LogVerbosity, Meta, OnError, RaggedRows, TableOptions};
use crate::error::Error;

/// The object that a list of options belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Wrapper,
    Server,
    UserMapping,
    Table,
    Column,
}

/// Where an option may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// Only on a table, since that is where privileges on files and programs are checked.
    Source,
    /// On a table, or on a server as a default.
    File,
    /// On a column, or on a table or server as a default.
    Value,
    /// Only on a column.
    Column,
}

impl Scope {
    fn allows(self, place: Place) -> bool {
        match self {
            Self::Source => place == Place::Table,
            Self::File => matches!(place, Place::Server | Place::Table),
            Self::Value => matches!(place, Place::Server | Place::Table | Place::Column),
            Self::Column => place == Place::Column,
        }
    }

    fn places(self) -> &'static str {
        match self {
            Self::Source => "a foreign table",
            Self::File => "a foreign table or a server",
            Self::Value => "a column, a foreign table or a server",
            Self::Column => "a column",
        }
    }
}

#[derive(Default)]
pub(super) struct Settings {
    pub table: TableOptions,
    pub column: ColumnOptions,
}

pub(super) struct Entry {
    pub name: &'static str,
    pub scope: Scope,
    pub set: fn(&mut Settings, &str) -> Result<(), Refusal>,
}

const ANY_COUNT: u64 = i64::MAX as u64;
/// The limit on counts that a scan needs memory for.
const HELD_COUNT: u64 = 1_000_000;

/// Each line is `name: Scope, |settings, value| what it does`.
macro_rules! entries {
    ($($name:ident: $scope:ident, |$settings:pat_param, $value:ident| $effect:expr;)*) => {
        &[$(Entry {
            name: stringify!($name),
            scope: Scope::$scope,
            set: |$settings, $value| {
                $effect;
                Ok(())
            },
        }),*]
    };
}

pub(super) static CATALOG: &[Entry] = entries! {
    filename: Source, |s, v| s.table.filename = Some(nonempty(v)?);
    program: Source, |s, v| s.table.program = Some(nonempty(v)?);

    format: File, |_, v| values::format(v)?;
    header: File, |s, v| s.table.header = values::header(v)?;
    delimiter: File, |s, v| s.table.delimiter = Some(values::delimiter(v)?);
    quote: File, |s, v| s.table.quote = unless_empty(v, character)?;
    escape: File, |s, v| s.table.escape = Some(character(v)?);
    encoding: File, |s, v| s.table.encoding = Some(values::encoding(v)?);
    skip: File, |s, v| s.table.skip = integer(v, 0..=ANY_COUNT)?;
    skip_after_header: File, |s, v| s.table.skip_after_header = integer(v, 0..=ANY_COUNT)?;
    skip_footer: File, |s, v| s.table.skip_footer = integer(v, 0..=HELD_COUNT)? as usize;
    comment: File, |s, v| s.table.comment = Some(nonempty(single_line(v)?)?);
    empty_rows: File, |s, v| s.table.empty_rows = choice(v, &[("keep", EmptyRows::Keep), ("skip", EmptyRows::Skip)])?;
    allow_empty: File, |s, v| s.table.allow_empty = boolean(v)?;
    growing: File, |s, v| s.table.growing = boolean(v)?;
    ragged_rows: File, |s, v| s.table.ragged_rows = choice(v, RAGGED_ROWS)?;
    missing_columns: File, |s, v| s.table.missing_columns_are_null = choice(v, &[("error", false), ("null", true)])?;
    on_error: File, |s, v| s.table.on_error = choice(v, ON_ERROR)?;
    reject_limit: File, |s, v| s.table.reject_limit = Some(integer(v, 1..=ANY_COUNT)?);
    log_verbosity: File, |s, v| s.table.log_verbosity = choice(v, LOG_VERBOSITY)?;
    max_record_size: File, |s, v| s.table.max_record_size = values::record_size(v)?;

    null: Value, |s, v| s.column.null = single_line(v)?.to_owned();
    null_values: Value, |s, v| s.column.null_values = list(v)?;
    trim: Value, |s, v| s.column.trim = boolean(v)?;
    decimal_separator: Value, |s, v| s.column.spelling.decimal_separator = Some(values::decimal_separator(v)?);
    thousands_separator: Value, |s, v| s.column.spelling.thousands_separator = unless_empty(v, values::thousands_separator)?;
    currency_symbol: Value, |s, v| s.column.spelling.currency_symbol = unless_empty(v, values::currency_symbol)?;
    date_order: Value, |s, v| s.set_dates(Some(choice(v, DATE_ORDER)?), None);
    date_format: Value, |s, v| s.set_dates(None, Some(nonempty(v)?));
    timezone: Value, |s, v| s.column.timezone = Some(nonempty(v)?);

    force_null: Column, |s, v| s.column.force_null = boolean(v)?;
    force_not_null: Column, |s, v| s.column.force_not_null = boolean(v)?;
    column_name: Column, |s, v| s.column.column_name = Some(v.to_owned());
    column_aliases: Column, |s, v| s.column.column_aliases = list(v)?;
    column_position: Column, |s, v| s.column.position = Some(integer(v, 1..=HELD_COUNT)? as usize - 1);
    meta: Column, |s, v| s.column.meta = Some(choice(v, META)?);
};

type Choices<T> = &'static [(&'static str, T)];

const RAGGED_ROWS: Choices<RaggedRows> =
    &[("error", RaggedRows::Error), ("pad", RaggedRows::Pad), ("fit", RaggedRows::Fit)];
const ON_ERROR: Choices<OnError> =
    &[("stop", OnError::Stop), ("ignore", OnError::Ignore), ("set_null", OnError::SetNull)];
const LOG_VERBOSITY: Choices<LogVerbosity> =
    &[("silent", LogVerbosity::Silent), ("default", LogVerbosity::Default), ("verbose", LogVerbosity::Verbose)];
const DATE_ORDER: Choices<DateOrder> = &[("DMY", DateOrder::Dmy), ("MDY", DateOrder::Mdy), ("YMD", DateOrder::Ymd)];
const META: Choices<Meta> =
    &[("filename", Meta::Filename), ("line", Meta::Line), ("modified", Meta::Modified), ("partition", Meta::Partition)];

impl Settings {
    /// Sets both, so that either option displaces the other from a farther place.
    fn set_dates(&mut self, order: Option<DateOrder>, format: Option<String>) {
        (self.column.spelling.date_order, self.column.spelling.date_format) = (order, format);
    }
}

const INSTEAD_OF_DEFAULT: &str = "Only file_fdw has this option. Read the marker as NULL with null_values, \
    and supply the default with COALESCE in a view.";

/// The option of this name, if it may stand in this place.
pub(super) fn find(place: Place, name: &str) -> Result<&'static Entry, Error> {
    let hint = match CATALOG.iter().find(|entry| entry.name == name) {
        Some(entry) if entry.scope.allows(place) => return Ok(entry),
        Some(entry) => format!("The option \"{name}\" belongs on {}.", entry.scope.places()),
        None if name == "default" => INSTEAD_OF_DEFAULT.to_owned(),
        None => suggestion(place, name),
    };
    Err(Error::new("HV00D", format!("invalid option \"{name}\"")).hint(hint))
}

fn suggestion(place: Place, name: &str) -> String {
    const SIMILAR: f64 = 0.8;
    let name = name.to_lowercase();
    let here = || CATALOG.iter().filter(|entry| entry.scope.allows(place));
    let nearest = |entries: &mut dyn Iterator<Item = &'static Entry>| {
        let scored = entries.map(|entry| (strsim::jaro_winkler(&name, entry.name), entry));
        scored.filter(|&(score, _)| score >= SIMILAR).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, entry)| entry)
    };
    if here().next().is_none() {
        "There are no valid options in this context.".to_owned()
    } else if let Some(entry) = nearest(&mut here()) {
        format!("Perhaps you meant the option \"{}\".", entry.name)
    } else if let Some(entry) = nearest(&mut CATALOG.iter()) {
        format!("Perhaps you meant the option \"{}\", which belongs on {}.", entry.name, entry.scope.places())
    } else {
        format!("Valid options in this context are: {}.", here().map(|entry| entry.name).collect::<Vec<_>>().join(", "))
    }
}
