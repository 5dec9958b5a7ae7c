//! Unites the files' headers into one list of columns, each with a safe name and the option that binds it.

use std::collections::HashSet;

use super::Notice;
use super::agreement::{Agreement, MOST_COLUMNS, too_many_columns};
use super::names::identifiers;
use super::request::{Request, pair};
use crate::error::{BAD_FILE_FORMAT, Error, excerpt};
use crate::options::HeaderMode;
use crate::scan::fold_name;

pub struct Field {
    pub name: String,
    /// Its name in the first header that has it.
    pub heading: String,
    pub options: Vec<(String, String)>,
}

/// What makes fields of different files one column.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key<'a> {
    Folded(String),
    /// Some header has another name that folds alike.
    Exact(&'a str),
    /// Some header has this name twice.
    Position(usize),
}

pub fn unite(request: &Request, agreement: &mut Agreement) -> Result<Vec<Field>, Error> {
    let unnamed = |nth: usize| format!("column_{}", nth + 1);
    let headers = &agreement.headers;
    if headers.is_empty() {
        let field = |nth| Field { name: unnamed(nth), heading: unnamed(nth), options: Vec::new() };
        return Ok((0..agreement.width).map(field).collect());
    }
    let must_match = agreement.options.of_table()?.header == HeaderMode::Match;
    let (repeated, alike) = (repeats(headers, str::to_owned), repeats(headers, fold_name));
    let (mut columns, mut known) = (Vec::new(), HashSet::new());
    for header in headers {
        (request.settings.tick)();
        for (position, name) in header.iter().enumerate() {
            let key = match fold_name(name) {
                _ if repeated.contains(name) || name.trim().is_empty() && headers.len() == 1 => Key::Position(position),
                folded if alike.contains(&folded) => Key::Exact(name),
                folded => Key::Folded(folded),
            };
            if known.insert(key.clone()) {
                check_position(&key, name, headers)?;
                columns.push((key, name.as_str()));
            }
        }
        if columns.len() > MOST_COLUMNS {
            return Err(too_many_columns());
        }
    }
    if headers.iter().any(|header| header.len() < columns.len()) && agreement.options.decide("missing_columns", "null")
    {
        agreement.notices.push(Notice::new(
            "the files differ in their columns, which are NULL where a file lacks them",
            "To join a renamed column with its old self, drop one and give the other the option column_aliases.",
        ));
    }
    let headings: Vec<_> = columns.iter().map(|&(_, heading)| heading).collect();
    let field = |((key, heading), name): (&(Key, &str), String)| {
        let binding = match key {
            _ if must_match => (name != *heading).then(|| pair("column_name", heading)),
            Key::Position(position) => Some(pair("column_position", position + 1)),
            Key::Folded(folded) if *folded == fold_name(&name) => None,
            _ => (name != *heading).then(|| pair("column_name", heading)),
        };
        Field { name, heading: (*heading).to_owned(), options: binding.into_iter().collect() }
    };
    Ok(columns.iter().zip(identifiers(&headings, request.is_reserved, unnamed)).map(field).collect())
}

/// The spellings that some header has more than once.
fn repeats(headers: &[Vec<String>], spell: fn(&str) -> String) -> HashSet<String> {
    let within = |header: &Vec<String>| {
        let mut seen = HashSet::new();
        header.iter().map(|name| spell(name)).filter(|name| !seen.insert(name.clone())).collect::<Vec<_>>()
    };
    headers.iter().flat_map(within).collect()
}

/// A column that is bound by position would read some other column of a file that is laid out differently.
fn check_position(key: &Key, name: &str, headers: &[Vec<String>]) -> Result<(), Error> {
    match *key {
        Key::Position(at) if headers.iter().any(|header| header.get(at).is_some_and(|other| other != name)) => {
            let message =
                format!("the repeated name \"{}\" stands at different places in the files", excerpt(name.as_bytes()));
            Err(Error::new(BAD_FILE_FORMAT, message).hint("Make one table for each layout."))
        }
        _ => Ok(()),
    }
}
