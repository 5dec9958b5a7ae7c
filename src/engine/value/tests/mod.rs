//! Conversion as its callers see it: whole batches in, values and undecided positions out.

mod dates;
mod hints;
mod numbers;
mod others;

use bumpalo::Bump;
use proptest::test_runner::{Config, RngSeed};

use super::{Reading, Surroundings, Type, Value};
use crate::options::Spelling;
use crate::scan::InstructionSet;
use crate::text::{PADDING, Text};

pub fn seeded(cases: u32) -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases, failure_persistence: None, ..Config::default() }
}

fn plain(ty: Type) -> Reading {
    Reading::new(ty, &Spelling::default(), Surroundings::default())
}

/// Each text's value, or `None` if it is undecided, which must be the same with every instruction set.
fn convert(reading: &Reading, texts: &[impl AsRef<[u8]>]) -> Vec<Option<Value>> {
    let values = convert_once(reading, texts);
    for set in InstructionSet::available().skip(1) {
        let others = convert_once(&reading.clone().with_instruction_set(set), texts);
        assert!(others == values || format!("{others:?}") == format!("{values:?}"), "{}", set.name());
    }
    values
}

fn convert_once(reading: &Reading, texts: &[impl AsRef<[u8]>]) -> Vec<Option<Value>> {
    let arena = Bump::new();
    // Digits in the padding show up any parser that reads past the end.
    let padded: Vec<_> = texts.iter().map(|text| [text.as_ref(), &[b'7'; PADDING]].concat()).collect();
    let fields: Vec<_> = padded.iter().map(|padded| Text::new(padded, padded.len() - PADDING)).collect();
    let mut undecided = Vec::new();
    let vector = reading.convert(&fields, None, &arena, &mut undecided);
    assert!(undecided.is_sorted_by(|a, b| a < b) && undecided.iter().all(|&at| vector.is_null(at as usize)));
    (0..texts.len()).map(|at| undecided.binary_search(&(at as u32)).is_err().then(|| vector.value(at))).collect()
}

/// A text's value, which must not depend on the parser that its neighbours select.
fn read(reading: &Reading, text: impl AsRef<[u8]>) -> Option<Value> {
    let text = text.as_ref();
    let alone = convert(reading, &[text]).remove(0);
    for neighbour in ["1", "123456789012", "123456789012345678", "2024-01-31"] {
        let mut batch = vec![neighbour.as_bytes(); 64];
        batch[1] = text;
        // Debug output tells the zeros apart and makes NaN equal itself.
        assert_eq!(format!("{:?}", convert(reading, &batch)[1]), format!("{alone:?}"), "{}", text.escape_ascii());
    }
    alone
}

/// What the input function is given, or the SQLSTATE of the refusal.
fn respelled(reading: &Reading, text: &str) -> Result<String, String> {
    let respelled = reading.respell(text.as_bytes()).map_err(|error| error.sqlstate.clone())?;
    Ok(String::from_utf8(respelled.expect("not blank").into_owned()).unwrap())
}

fn numbers(point: Option<u8>, thousands: Option<&str>, currency: Option<&str>) -> Spelling {
    Spelling {
        decimal_separator: point,
        thousands_separator: thousands.map(str::to_owned),
        currency_symbol: currency.map(str::to_owned),
        ..Spelling::default()
    }
}
