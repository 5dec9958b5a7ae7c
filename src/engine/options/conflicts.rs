//! Options that are each valid but contradict one another.

use super::catalog::Settings;
use super::refusal::SYNTAX_ERROR;
use super::{HeaderMode, Meta, OnError, Pairs};
use crate::error::{Error, INVALID_VALUE};

/// Pairs that cannot stand in one list, and what to do instead.
const RIVALS: [(&str, &str, &str); 4] = [
    ("filename", "program", "A table reads either files or a program's output."),
    ("date_order", "date_format", "Keep one: date_format already gives the order."),
    ("column_name", "column_position", "Keep one: a column is found either by name or by position."),
    ("column_aliases", "column_position", "Keep one: a column is found either by name or by position."),
];

pub fn is_given(options: &Pairs, name: &str) -> bool {
    options.iter().any(|(given, _)| given == name)
}

/// Contradictions within one list, which `settings` holds. Between two places, the nearer one wins these.
pub fn check_list(options: &Pairs, settings: &Settings) -> Result<(), Error> {
    let given = |name| is_given(options, name);
    let conflict = |a: &str, b: &str, hint: &str| {
        Err(Error::new(SYNTAX_ERROR, format!("conflicting options \"{a}\" and \"{b}\"")).hint(hint))
    };
    if let Some(&(a, b, hint)) = RIVALS.iter().find(|(a, b, _)| given(a) && given(b)) {
        return conflict(a, b, hint);
    }
    if let Some(meta) = settings.column.meta {
        let suits = |name: &str| name == "meta" || (name == "column_name" && meta == Meta::Partition);
        if let Some((name, _)) = options.iter().find(|(name, _)| !suits(name)) {
            return conflict("meta", name, "A meta column reads no field of the file.");
        }
    }
    refuse_if(
        given("escape") && given("quote") && settings.table.quote.is_none(),
        "option \"escape\" has no effect when quote is ''",
        "An escape acts only inside quotes. Drop one of the two options.",
    )?;
    refuse_if(
        given("reject_limit") && settings.table.on_error == OnError::Stop,
        "option \"reject_limit\" requires on_error to be 'ignore' or 'set_null'",
        "Set on_error beside reject_limit, or drop reject_limit.",
    )
}

/// Contradictions among the values in force, wherever each was set.
pub fn check_values(Settings { table, column }: &Settings) -> Result<(), Error> {
    let marks = [("delimiter", table.delimiter), ("quote", table.quote)];
    for (name, mark) in marks.into_iter().filter_map(|(name, mark)| Some((name, char::from(mark?)))) {
        if column.null.contains(mark) {
            let message = format!("the {name} must not appear in option \"null\"");
            return Err(Error::new(INVALID_VALUE, message).hint("No unquoted field could equal this marker."));
        }
        if table.comment.as_ref().is_some_and(|comment| comment.starts_with(mark)) {
            let message = format!("option \"comment\" must not start with the {name}");
            return Err(Error::new(INVALID_VALUE, message).hint("Rows would be taken for comments."));
        }
    }
    let is_delimiter = |mark: Option<u8>| mark.is_some() && mark == table.delimiter;
    refuse_if(is_delimiter(table.quote), "delimiter and quote must be different", "Set quote '' to turn quoting off.")?;
    refuse_if(
        is_delimiter(table.escape),
        "delimiter and escape must be different",
        "Drop the option escape if quotes are doubled.",
    )?;
    refuse_if(
        table.missing_columns_are_null && matches!(table.header, HeaderMode::Absent | HeaderMode::Match),
        "missing_columns 'null' cannot be used with header 'false' or 'match'",
        "It binds columns by name. For rows that are short of fields, set ragged_rows 'pad'.",
    )?;
    let spelling = &column.spelling;
    let is_decimal_separator = |mark: &String| spelling.decimal_separator.is_some_and(|byte| mark.as_bytes() == [byte]);
    refuse_if(
        spelling.thousands_separator.as_ref().is_some_and(is_decimal_separator),
        "decimal_separator and thousands_separator must be different",
        "For 1.234,50 set decimal_separator ',' and thousands_separator '.'. An empty thousands_separator means none.",
    )
}

fn refuse_if(contradiction: bool, message: &str, hint: &str) -> Result<(), Error> {
    if contradiction { Err(Error::new(INVALID_VALUE, message).hint(hint)) } else { Ok(()) }
}
