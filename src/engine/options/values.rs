//! Reads the value of one option.

use std::ops::RangeInclusive;

use super::refusal::{NOT_SUPPORTED, Refusal, SYNTAX_ERROR};
use super::{HeaderMode, array};
use crate::source::Encoding;

type Parsed<T> = Result<T, Refusal>;

/// PostgreSQL cannot allocate 1 GB, and a value needs some room beyond its text.
const LARGEST_RECORD: usize = 1000 << 20;

/// One of the `choices`, in any letter case.
pub fn choice<T: Copy>(value: &str, choices: &[(&str, T)]) -> Parsed<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value)).map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| format!("'{name}'")).collect();
        Refusal::new(format!("Valid values are {}.", names.join(", ")))
    })
}

pub fn boolean(value: &str) -> Parsed<bool> {
    choice(value, &[("true", true), ("false", false), ("on", true), ("off", false)])
        .map_err(|refusal| refusal.coded(SYNTAX_ERROR))
}

pub fn header(value: &str) -> Parsed<HeaderMode> {
    use HeaderMode::{Absent, First, Match};
    choice(value, &[("true", First), ("false", Absent), ("on", First), ("off", Absent), ("match", Match)])
        .map_err(|refusal| refusal.coded(SYNTAX_ERROR))
}

pub fn format(value: &str) -> Parsed<()> {
    match value {
        "csv" => Ok(()),
        "text" | "binary" => {
            Err(Refusal::new("csvfdw reads only 'csv'. Use file_fdw for this format.").coded(NOT_SUPPORTED))
        }
        _ => Err(Refusal::new("The only valid value is 'csv'. For another separator, set delimiter.")),
    }
}

pub fn integer(value: &str, range: RangeInclusive<u64>) -> Parsed<u64> {
    let refusal = || Refusal::new(format!("Use a whole number from {} to {}.", range.start(), range.end()));
    value.trim_ascii().parse().ok().filter(|number| range.contains(number)).ok_or_else(refusal)
}

pub fn record_size(value: &str) -> Parsed<usize> {
    let value = value.trim_ascii();
    let (number, unit) = value.split_at(value.bytes().take_while(u8::is_ascii_digit).count());
    let unit = choice(unit.trim_ascii(), &[("", 1), ("B", 1), ("kB", 1 << 10), ("MB", 1 << 20)]);
    let size = number.parse::<usize>().ok().zip(unit.ok()).and_then(|(number, unit)| number.checked_mul(unit));
    size.filter(|size| (1..=LARGEST_RECORD).contains(size))
        .ok_or_else(|| Refusal::new("Use a size from 1 byte to 1000MB, as a whole number of bytes, kB or MB."))
}

pub fn nonempty(value: &str) -> Parsed<String> {
    if value.is_empty() { Err(Refusal::new("The value cannot be empty.")) } else { Ok(value.to_owned()) }
}

pub fn single_line(value: &str) -> Parsed<&str> {
    if value.contains(['\n', '\r']) { Err(Refusal::new("The value cannot hold a line end.")) } else { Ok(value) }
}

/// A delimiter, quote or escape.
pub fn character(value: &str) -> Parsed<u8> {
    match single_line(value)?.as_bytes() {
        &[byte] if byte != 0 => Ok(byte),
        _ => Err(Refusal::new("Use a single one-byte character.").coded(NOT_SUPPORTED)),
    }
}

pub fn delimiter(value: &str) -> Parsed<u8> {
    if value == "\\t" { Ok(b'\t') } else { character(value) }
}

/// The empty string turns the option off.
pub fn unless_empty<T>(value: &str, parse: fn(&str) -> Parsed<T>) -> Parsed<Option<T>> {
    (!value.is_empty()).then(|| parse(value)).transpose()
}

pub fn decimal_separator(value: &str) -> Parsed<u8> {
    match value.as_bytes() {
        &[byte] if byte.is_ascii_punctuation() && !is_part_of_number(byte.into()) => Ok(byte),
        _ => Err(Refusal::new("Use one ASCII punctuation mark other than a sign, usually '.' or ','.")),
    }
}

pub fn thousands_separator(value: &str) -> Parsed<String> {
    let mut characters = value.chars();
    match (characters.next(), characters.next()) {
        (Some(mark), None) if !mark.is_alphanumeric() && !is_part_of_number(mark) && !mark.is_control() => {
            Ok(value.to_owned())
        }
        _ => Err(Refusal::new("Use one character that is no letter, digit or sign, such as ',', '.' or a space.")),
    }
}

pub fn currency_symbol(value: &str) -> Parsed<String> {
    if single_line(value)?.contains(is_part_of_number) || matches!(value.trim_ascii(), "" | "." | ",") {
        return Err(Refusal::new("Use a symbol with no digit or sign in it, such as '$' or 'EUR'."));
    }
    Ok(value.to_owned())
}

fn is_part_of_number(character: char) -> bool {
    matches!(character, '0'..='9' | '+' | '-')
}

pub fn encoding(value: &str) -> Parsed<Encoding> {
    Encoding::named(value).ok_or_else(|| {
        Refusal::new("Use a name such as 'UTF8', 'WIN1252', 'LATIN1', 'windows-1250', 'UTF-16' or 'SJIS'.")
    })
}

pub fn list(value: &str) -> Parsed<Vec<String>> {
    array::parse(value).ok_or_else(|| Refusal::new("Use an array literal such as '{NA,n/a,\"a,b\",\"\"}'."))
}
