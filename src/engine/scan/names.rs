//! Matches a table's columns with the names in a header.

use std::collections::HashMap;

use crate::error::{BAD_FILE_FORMAT, Error};
use crate::options::ColumnOptions;

/// A column that is read from a field.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub column: String,
    /// The names that it may have in a header, the preferred one first.
    pub names: Vec<String>,
    pub position: Option<usize>,
}

impl Wanted {
    pub fn new(column: &str, options: &ColumnOptions) -> Self {
        let name = options.column_name.clone().unwrap_or_else(|| column.to_owned());
        let names = std::iter::once(name).chain(options.column_aliases.iter().cloned()).collect();
        Self { column: column.to_owned(), names, position: options.position }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    None,
    One(usize),
    /// The first two of several equal matches.
    Several(usize, usize),
}

/// A name without its letter case, and with each run of spaces and punctuation as one `_`, or none at either end.
pub fn fold_name(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    // `#` and `%` are different names, though nothing is left of either.
    if words.is_empty() { name.trim().to_owned() } else { words.join("_").to_lowercase() }
}

/// Where each column's name stands in `header`. A column with a position has no use for a name.
pub fn match_names(wanted: &[Wanted], header: &[String]) -> Vec<Match> {
    let find = |places: &HashMap<&str, Match>, column: &Wanted, spell: fn(&str) -> String| {
        let mut names = column.names.iter().filter(|_| column.position.is_none());
        names.find_map(|name| places.get(spell(name).as_str()).copied()).unwrap_or(Match::None)
    };
    let exact = places(header.iter().map(String::as_str).enumerate());
    let mut matches: Vec<_> = wanted.iter().map(|column| find(&exact, column, str::to_owned)).collect();
    if wanted.iter().zip(&matches).any(|(column, found)| column.position.is_none() && *found == Match::None) {
        let mut free: Vec<_> = header.iter().map(|name| Some(fold_name(name))).collect();
        for (column, found) in wanted.iter().zip(&matches) {
            let taken = if let Match::One(field) = *found { Some(field) } else { column.position };
            taken.and_then(|field| free.get_mut(field)?.take());
        }
        let folded = places(free.iter().enumerate().filter_map(|(field, name)| Some((field, name.as_deref()?))));
        for (column, found) in wanted.iter().zip(&mut matches).filter(|(_, found)| **found == Match::None) {
            *found = find(&folded, column, fold_name);
        }
    }
    matches
}

fn places<'a>(names: impl Iterator<Item = (usize, &'a str)>) -> HashMap<&'a str, Match> {
    let mut places = HashMap::new();
    for (field, name) in names {
        let found = places.entry(name).or_insert(Match::None);
        *found = match *found {
            Match::None => Match::One(field),
            Match::One(first) => Match::Several(first, field),
            several => several,
        };
    }
    places
}

/// Each column's field, or `None` if the header lacks it.
pub fn bind_by_name(wanted: &[Wanted], matches: &[Match], fields: usize) -> Result<Vec<Option<usize>>, Error> {
    let bind = |(column, found): (&Wanted, &Match)| match *found {
        Match::None => Ok(column.position.filter(|&field| field < fields)),
        Match::One(field) => Ok(Some(field)),
        Match::Several(first, second) => {
            let message = format!("column \"{}\" matches more than one name in the header", column.column);
            Err(Error::new(BAD_FILE_FORMAT, message)
                .detail(format!("Fields {} and {} match equally well.", first + 1, second + 1))
                .hint("Choose one with the column option column_position, or give its exact name with column_name."))
        }
    };
    wanted.iter().zip(matches).map(bind).collect()
}

/// Each column takes the field at its own place, which must not contradict the header.
pub fn bind_by_position(wanted: &[Wanted], matches: &[Match]) -> Result<Vec<Option<usize>>, Error> {
    let bind = |(place, (column, found)): (usize, (&Wanted, &Match))| match *found {
        Match::One(field) if field != place => {
            let (name, place, field) = (&column.column, place + 1, field + 1);
            let message = format!("column \"{name}\" is number {place} in the table but field {field} in the header");
            Err(Error::new(BAD_FILE_FORMAT, message)
                .detail(format!("Columns bind by position, as the header lacks {}.", missing_names(wanted, matches)))
                .hint("Give each column its name in the header with column_name, or its field with column_position."))
        }
        _ => Ok(Some(column.position.unwrap_or(place))),
    };
    wanted.iter().zip(matches).enumerate().map(bind).collect()
}

pub fn missing_names(wanted: &[Wanted], matches: &[Match]) -> String {
    let missing =
        wanted.iter().zip(matches).filter(|(column, found)| column.position.is_none() && **found == Match::None);
    list_names(missing.map(|(column, _)| column.names[0].as_str()))
}

pub fn list_names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 50;
    let quote = |name: &str| format!("\"{}\"", crate::error::excerpt(name.as_bytes()));
    let mut listed: Vec<_> = names.take(MOST_LISTED + 1).map(quote).collect();
    if let Some(beyond) = listed.get_mut(MOST_LISTED) {
        *beyond = "and more".to_owned();
    }
    listed.join(", ")
}
