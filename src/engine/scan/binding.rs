//! Decides which field each column reads, given the header.

use super::header::Header;
use super::names::{Match, Wanted};
use crate::error::{BAD_FILE_FORMAT, Error, excerpt};
use crate::options::{HeaderMode, TableOptions};

pub struct Binding {
    /// The number of fields in a row.
    pub width: usize,
    /// Each column's field, unless the file lacks it.
    pub fields: Vec<Option<usize>>,
}

impl Binding {
    pub fn in_order(width: usize) -> Self {
        Self { width, fields: (0..width).map(Some).collect() }
    }
}

/// Under `header 'false'`, `header` is the first row, which tells only the width.
pub fn bind(options: &TableOptions, wanted: &[Wanted], header: &Header) -> Result<Binding, Error> {
    let (may_lack_columns, mut width) = (options.missing_columns_are_null, header.names.len());
    let fields = match options.header {
        HeaderMode::Match => return bind_exactly(wanted, &header.names),
        HeaderMode::Absent => bind_by_position(wanted, &header.matches)?,
        _ if header.is_complete || may_lack_columns && header.named > 0 => bind_by_name(wanted, &header.matches)?,
        HeaderMode::First if !may_lack_columns => {
            // As in file_fdw, a header that is not used says nothing of the rows.
            if wanted.iter().all(|column| column.position.is_none()) {
                width = wanted.len();
            }
            bind_by_position(wanted, &header.matches)?
        }
        HeaderMode::First | HeaderMode::Find => return Err(names_missing(wanted, header)),
    };
    let fields: Vec<_> = fields.into_iter().map(|field| field.filter(|&field| field < width)).collect();
    match wanted.iter().zip(&fields).find(|(_, field)| field.is_none() && !may_lack_columns) {
        Some((column, _)) => Err(Error::new(BAD_FILE_FORMAT, format!("missing data for column \"{}\"", column.column))
            .detail(format!("The file has {width} fields."))
            .hint("Check the column's column_position and the table's delimiter, or set missing_columns 'null'.")),
        None => Ok(Binding { width, fields }),
    }
}

fn names_missing(wanted: &[Wanted], header: &Header) -> Error {
    let partly = if header.named > 0 { " For columns that a file may lack, set missing_columns 'null'." } else { "" };
    Error::new(BAD_FILE_FORMAT, "no header names all the table's columns")
        .detail(format!("Missing: {}.", missing_names(wanted, &header.matches)))
        .contents(found_names(&header.names))
        .hint(format!(
            "If a column has another name in the file, give it with the column option column_name. \
            If the file has no header, set header 'false'. \
            For a delimiter other than comma, semicolon, tab or |, set delimiter.{partly}"
        ))
}

fn bind_exactly(wanted: &[Wanted], names: &[String]) -> Result<Binding, Error> {
    let (got, expected) = (names.len(), wanted.len());
    let error = if got != expected {
        Error::new(BAD_FILE_FORMAT, format!("wrong number of fields in header line: got {got}, expected {expected}"))
    } else if let Some(field) = wanted.iter().zip(names).position(|(column, name)| !column.names.contains(name)) {
        let (got, expected) = (excerpt(names[field].as_bytes()), &wanted[field].names[0]);
        let mismatch = format!("column name mismatch in header line field {}", field + 1);
        let mut error = Error::new(BAD_FILE_FORMAT, format!("{mismatch}: expected \"{expected}\""));
        error.revealing_message = Some(format!("{mismatch}: got \"{got}\", expected \"{expected}\""));
        error
    } else {
        return Ok(Binding::in_order(got));
    };
    Err(error
        .contents(found_names(names))
        .hint("To bind columns by name, in any order and letter case, drop the option header 'match'."))
}

/// Each column's field, or `None` if the header lacks it.
fn bind_by_name(wanted: &[Wanted], matches: &[Match]) -> Result<Vec<Option<usize>>, Error> {
    let bind = |(column, found): (&Wanted, &Match)| match *found {
        Match::None => Ok(column.position),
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
fn bind_by_position(wanted: &[Wanted], matches: &[Match]) -> Result<Vec<Option<usize>>, Error> {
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

fn missing_names(wanted: &[Wanted], matches: &[Match]) -> String {
    let missing =
        wanted.iter().zip(matches).filter(|(column, found)| column.position.is_none() && **found == Match::None);
    list_names(missing.map(|(column, _)| column.names[0].as_str()))
}

fn found_names(names: &[String]) -> String {
    format!("Found: {}.", list_names(names.iter().map(String::as_str)))
}

fn list_names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 50;
    let quote = |name: &str| format!("\"{}\"", excerpt(name.as_bytes()));
    let mut listed: Vec<_> = names.take(MOST_LISTED + 1).map(quote).collect();
    if let Some(beyond) = listed.get_mut(MOST_LISTED) {
        *beyond = "and more".to_owned();
    }
    listed.join(", ")
}
