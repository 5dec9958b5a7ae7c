//! Converts the values that the engine left undecided, with their types' own input functions.

use std::collections::HashMap;
use std::ffi::c_char;
use std::ptr::null_mut;
use std::rc::Rc;

use csvfdw_engine::error::{Error, excerpt};
use csvfdw_engine::options::DateOrder;
use csvfdw_engine::value::{Builder, Column, Reading, hint};
use pgrx::pg_sys::{self, Datum};

use crate::pg::input::{InputFunction, with_date_settings};
use crate::pg::zone::TimeZone;
use crate::pg::{Failure, Result, text, types};
use crate::table::ForeignTable;

/// The outer `Err` fails the query; the inner one is a bad value, which `on_error` may pass over.
pub type Conversion = Result<Result<Option<Datum>>>;

/// Bounds on the bad values that a converter remembers.
const MOST_REMEMBERED: usize = 1000;
const LONGEST_REMEMBERED: usize = 100;

struct Converter {
    input: InputFunction,
    /// For a type that holds dates, the input function under any domain.
    date_input: Option<InputFunction>,
    /// For `money`, the mark between digit groups, which its input function drops wherever it stands.
    money_mark: Option<u8>,
    zone: TimeZone,
    survives_errors: bool,
    /// Bad values repeat, and PostgreSQL may search the disk for a time zone before it refuses one.
    refused: HashMap<Vec<u8>, Error>,
}

impl Converter {
    /// Unless it `survives_errors`, a bad value must fail the query. `memory` must outlive the result.
    fn new(table: &ForeignTable, column: usize, survives_errors: bool, memory: pg_sys::MemoryContext) -> Self {
        let sql_type = table.attributes[column].sql_type;
        Self {
            input: InputFunction::of_type(sql_type, memory),
            date_input: types::holds_dates(sql_type.0)
                .then(|| InputFunction::of_type(types::base_type(sql_type), memory)),
            money_mark: money_mark(types::base_type(sql_type), memory),
            zone: table.zones[column],
            survives_errors,
            refused: HashMap::new(),
        }
    }

    /// `field` is UTF-8, or `None` for NULL, which a domain may refuse.
    fn convert(&mut self, column: &Column, reading: Option<&Reading>, field: Option<&[u8]>) -> Conversion {
        let respelled = match field.zip(reading).map(|(field, reading)| reading.respell(field)) {
            Some(Ok(respelled)) => respelled,
            Some(Err(error)) => return Ok(Err(error.into())),
            None => field.map(Into::into),
        };
        if let Some((mark, field)) = self.money_mark.zip(field) {
            let is_decimal = column.options.spelling.decimal_separator == Some(mark);
            let is_group = |after: &[u8]| after.iter().take_while(|byte| byte.is_ascii_digit()).count() == 3;
            if field.split(|&byte| byte == mark).skip(1).any(|after| is_decimal || !is_group(after)) {
                return Ok(Err(misread_money(field)));
            }
        }
        if let Some(error) = field.and_then(|field| self.refused.get(field)) {
            return Ok(Err(error.clone().into()));
        }
        let converted = self.ask_postgres(column, field, respelled.as_deref())?;
        match (field, &converted, &column.builder) {
            (Some(label), Ok(Some(datum)), Some(Builder::Enum(labels))) => labels.learn(label, datum.value() as i64),
            // A domain's verdict may depend on more than the text.
            (Some(field), Err(failure), _) if self.input.fails_cleanly && field.len() <= LONGEST_REMEMBERED => {
                if self.refused.len() == MOST_REMEMBERED {
                    self.refused.clear();
                }
                self.refused.insert(field.to_vec(), failure.error.clone());
            }
            _ => {}
        }
        Ok(converted)
    }

    fn ask_postgres(&mut self, column: &Column, field: Option<&[u8]>, respelled: Option<&[u8]>) -> Conversion {
        let text = match respelled.map_or(Ok(null_mut()), text::to_database) {
            Ok(text) => text,
            Err(failure) => {
                let hint =
                    "The database's encoding lacks this character. To leave such rows out, set on_error 'ignore'.";
                return Ok(Err(failure.map(|error| error.hint(hint))));
            }
        };
        let spelling = &column.options.spelling;
        let has_digits = self.date_input.is_some() && respelled.is_some_and(|text| text.iter().any(u8::is_ascii_digit));
        let converted = match spelling.date_order {
            _ if self.date_input.is_none() || text.is_null() => self.call(text)?,
            None if has_digits && self.depends_on_date_order(text)? => {
                return Ok(Err(ambiguous_date(column, field.unwrap_or_default())));
            }
            order => with_date_settings(order.unwrap_or(DateOrder::Mdy), self.zone, || self.call(text))?,
        };
        Ok(converted.map_err(|failure| {
            let is_constraint = failure.error.sqlstate.starts_with("23");
            failure.map(|error| match field.filter(|_| !is_constraint) {
                Some(field) => error.hint(hint(column.base_type, spelling, field)),
                None => error.hint("To leave out rows that the column's domain refuses, set on_error 'ignore'."),
            })
        }))
    }

    fn call(&mut self, text: *mut c_char) -> Conversion {
        if self.survives_errors { self.input.try_call(text) } else { Ok(self.input.call(text)) }
    }

    fn depends_on_date_order(&mut self, text: *mut c_char) -> Result<bool> {
        let Some(input) = &mut self.date_input else { return Ok(false) };
        let mut read =
            |order| Ok::<_, Failure>(with_date_settings(order, self.zone, || input.try_call(text))?.ok().flatten());
        let (first, others) = (read(DateOrder::Mdy)?, [read(DateOrder::Dmy)?, read(DateOrder::Ymd)?]);
        // SAFETY: `input` has just made them.
        let differ = |(left, right)| unsafe { !input.same(left, right) };
        Ok(others.into_iter().any(|other| first.zip(other).map_or(first.is_some() || other.is_some(), differ)))
    }
}

fn money_mark(sql_type: (pg_sys::Oid, i32), memory: pg_sys::MemoryContext) -> Option<u8> {
    let mut input = (sql_type.0 == pg_sys::MONEYOID).then(|| InputFunction::of_type(sql_type, memory))?;
    let mut read = |text: &[u8]| input.call(text::c_string(text)).ok().flatten();
    [b',', b'.'].into_iter().find(|&mark| read(&[b'1', mark, b'5']) == read(b"15"))
}

fn misread_money(field: &[u8]) -> Failure {
    Error::new("22P02", format!("amount \"{}\" is not written as lc_monetary has it", excerpt(field)))
        .hint("Declare the column as numeric, and set decimal_separator and currency_symbol.")
        .into()
}

fn ambiguous_date(column: &Column, field: &[u8]) -> Failure {
    // A pattern does not apply within an array or a range.
    let pattern = if column.base_type.is_some() { ", or give the pattern with date_format" } else { "" };
    Error::new("22007", format!("date \"{}\" depends on the order of day, month and year", excerpt(field)))
        .hint(format!("Set date_order to 'DMY', 'MDY' or 'YMD'{pattern}."))
        .into()
}

/// A converter for each of a table's columns, made when it is first needed.
pub struct Converters {
    pub table: Rc<ForeignTable>,
    made: Vec<Option<Converter>>,
    survives_errors: bool,
    memory: pg_sys::MemoryContext,
}

impl Converters {
    /// `memory` must outlive the result.
    pub fn new(table: Rc<ForeignTable>, survives_errors: bool, memory: pg_sys::MemoryContext) -> Self {
        Self { made: table.attributes.iter().map(|_| None).collect(), table, survives_errors, memory }
    }

    /// `locate` adds the file and line to an error.
    pub fn convert(
        &mut self,
        column: usize,
        reading: Option<&Reading>,
        field: Option<&[u8]>,
        locate: impl Fn(Error) -> Error,
    ) -> Conversion {
        let converter = self.made[column]
            .get_or_insert_with(|| Converter::new(&self.table, column, self.survives_errors, self.memory));
        let column = &self.table.engine.columns[column];
        let locate = |failure: Failure| {
            failure.map(|error| field.into_iter().fold(locate(error).column(Some(&column.name)), Error::value))
        };
        converter.convert(column, reading, field).map(|converted| converted.map_err(locate)).map_err(locate)
    }
}
