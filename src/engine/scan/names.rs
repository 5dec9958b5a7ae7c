//! Matches a table's columns with the names in a header.

use std::collections::HashMap;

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
