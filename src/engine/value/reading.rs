//! How one column's fields become values.

use std::borrow::Cow;
use std::sync::Arc;

use bumpalo::Bump;

use super::calendar::{Civil, HOUR, MINUTE, SECOND};
use super::parse::moment::{self, Moment};
use super::parse::{Fields, boolean, is_blank, number, string, uuid};
use super::spelling::{DateFormat, NumberFault, NumberStyle};
use super::{Type, Vector, Zone, hint};
use crate::error::{Error, excerpt};
use crate::options::Spelling;
use crate::scan::InstructionSet;
use crate::text::{Text, TextBuf};

/// What bears on a column's values besides its type and options.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// Such files often have decimal commas, which makes `1.250` ambiguous.
    pub semicolon_file: bool,
    /// The database is not UTF-8, so other text needs converting.
    pub ascii_only: bool,
    /// The zone of timestamptz values that carry none.
    pub zone: Option<Arc<Zone>>,
}

#[derive(Clone, Debug)]
pub struct Reading {
    ty: Type,
    spelling: Spelling,
    numbers: NumberStyle,
    date_format: Option<DateFormat>,
    surroundings: Surroundings,
    instruction_set: InstructionSet,
}

impl Reading {
    pub fn new(ty: Type, spelling: &Spelling, surroundings: Surroundings) -> Self {
        Self {
            ty,
            spelling: spelling.clone(),
            numbers: NumberStyle::new(spelling, surroundings.semicolon_file),
            date_format: spelling.date_format.as_deref().filter(|_| ty.has_date()).map(DateFormat::new),
            surroundings,
            instruction_set: InstructionSet::best(),
        }
    }

    pub fn with_instruction_set(self, instruction_set: InstructionSet) -> Self {
        Self { instruction_set, ..self }
    }

    /// The values of `fields`. Those that only PostgreSQL can judge are NULL, and added to `undecided` in order.
    pub fn convert<'a>(
        &self,
        fields: &'a [Text<'a>],
        nulls: Option<&'a [bool]>,
        arena: &'a Bump,
        undecided: &mut Vec<u32>,
    ) -> Vector<'a> {
        let batch = Fields { fields, nulls, instruction_set: self.instruction_set, arena, undecided };
        let ascii_only = self.surroundings.ascii_only;
        match self.ty {
            Type::Bool => boolean::convert(batch),
            Type::Int2 | Type::Int4 | Type::Int8 | Type::Float4 | Type::Float8 | Type::Numeric(_) => {
                number::convert(batch, self.ty, &self.numbers)
            }
            Type::Text(limit) | Type::Char(limit @ None) => string::convert(batch, limit, ascii_only),
            Type::Char(Some(len)) => string::convert_padded(batch, len, ascii_only),
            Type::Date | Type::Time(_) | Type::Timestamp(_) | Type::TimestampTz(_) => {
                let (format, zone) = (self.date_format.as_ref(), self.surroundings.zone.as_deref());
                moment::convert(batch, self.ty, moment::Style { order: self.spelling.date_order, format, zone })
            }
            Type::Uuid => uuid::convert(batch),
        }
    }

    /// UTF-8 `text` as PostgreSQL's input function should see it, or `None` for NULL.
    pub fn respell<'t>(&self, text: &'t [u8]) -> Result<Option<Cow<'t, [u8]>>, Error> {
        if !matches!(self.ty, Type::Text(_) | Type::Char(_)) && is_blank(text) {
            return Ok(None);
        }
        let respelled = if self.ty.is_number() {
            match self.numbers.respell(text, &mut Vec::new()) {
                Ok(respelled) if respelled == text => text.into(),
                Ok(respelled) => respelled.to_vec().into(),
                Err(fault) => return Err(self.bad_number(fault, text)),
            }
        } else if let Some(format) = &self.date_format {
            let moment = format.read(TextBuf::new(text).text()).ok_or_else(|| self.bad_date(format, text))?;
            iso(moment).into_bytes().into()
        } else {
            text.into()
        };
        Ok(Some(respelled))
    }

    fn bad_number(&self, fault: NumberFault, text: &[u8]) -> Error {
        let shown = excerpt(text);
        let (message, hint) = match fault {
            NumberFault::Ambiguous => (format!("ambiguous number \"{shown}\""), hint::AMBIGUOUS_POINT.to_owned()),
            NumberFault::BadGroups => (format!("invalid digit groups in number \"{shown}\""), self.hint(text)),
            NumberFault::StrayPoint => (format!("unexpected point in number \"{shown}\""), self.hint(text)),
        };
        Error::new("22P02", message).hint(hint)
    }

    fn bad_date(&self, format: &DateFormat, text: &[u8]) -> Error {
        let message = format!("value \"{}\" does not match date_format \"{}\"", excerpt(text), format.pattern());
        Error::new("22007", message).hint(self.hint(text))
    }

    fn hint(&self, text: &[u8]) -> String {
        hint::hint(Some(self.ty), &self.spelling, text)
    }
}

fn iso(Moment { days, time, offset }: Moment) -> String {
    let clock = |time: i64| format!("{:02}:{:02}:{:02}", time / HOUR, time % HOUR / MINUTE, time % MINUTE / SECOND);
    let Civil { year, month, day } = Civil::from_days(days);
    let offset = offset.map(|offset| format!("{}{}", if offset < 0 { '-' } else { '+' }, clock(offset.abs() * SECOND)));
    format!("{year:04}-{month:02}-{day:02} {}.{:06}{}", clock(time), time % SECOND, offset.unwrap_or_default())
}
