//! Strict scalar functions. A result is exactly PostgreSQL's, or its row is left undecided.

mod arithmetic;
mod call;
mod cast;
mod datetime;
#[cfg(test)]
mod tests;
mod unit;

use bumpalo::Bump;
use serde::{Deserialize, Serialize};

pub use self::arithmetic::Operator;
use self::call::Call;
pub use self::unit::{Field, Unit};
use crate::value::{Type, Vector, Zone};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Function {
    /// With the result's type: an integer, a float, numeric (`+ - *` only) or a date (`+ -` only).
    Arithmetic(Operator, Type),
    Negate(Type),
    Abs(Type),
    Cast {
        from: Type,
        to: Type,
    },
    /// `date_trunc`.
    Truncate(Unit, Type),
    /// `extract`, or `date_part` if `as_float`.
    Extract {
        field: Field,
        from: Type,
        as_float: bool,
    },
}

impl Function {
    pub fn cast(from: Type, to: Type) -> Option<Self> {
        cast::is_supported(from, to).then_some(Self::Cast { from, to })
    }

    pub fn truncate(unit_name: &str, ty: Type) -> Option<Self> {
        matches!(ty, Type::Timestamp(_) | Type::TimestampTz(_)).then_some(Self::Truncate(Unit::named(unit_name)?, ty))
    }

    pub fn extract(field_name: &str, from: Type, as_float: bool) -> Option<Self> {
        let field = Field::named(field_name)?;
        let is_of_clock = matches!(field, Field::Unit(unit) if unit < Unit::Day);
        let applies = match from {
            // `date_part` takes a date for its midnight, where `extract` refuses.
            Type::Date => as_float || !is_of_clock,
            Type::Time(_) => is_of_clock || field == Field::Epoch,
            _ => from.has_date(),
        };
        applies.then_some(Self::Extract { field, from, as_float })
    }

    /// Rows that only PostgreSQL can judge are NULL, and added to `undecided` in order. A row with a NULL
    /// argument is never among them.
    pub fn apply<'a>(
        &self,
        args: &[Vector<'a>],
        zone: Option<&Zone>,
        arena: &'a Bump,
        undecided: &mut Vec<u32>,
    ) -> Vector<'a> {
        let call = Call { args, zone, arena, undecided };
        match *self {
            Self::Arithmetic(operator, ty) => arithmetic::binary(call, operator, ty),
            Self::Negate(ty) => arithmetic::negate(call, ty),
            Self::Abs(ty) => arithmetic::abs(call, ty),
            Self::Cast { from, to } => cast::apply(call, from, to),
            Self::Truncate(unit, ty) => datetime::truncate(call, unit, ty),
            Self::Extract { field, from, as_float } => datetime::extract(call, field, from, as_float),
        }
    }

    /// Whether PostgreSQL raises an error for some arguments.
    pub fn can_fail(&self) -> bool {
        match *self {
            Self::Arithmetic(..) | Self::Truncate(..) => true,
            Self::Negate(ty) | Self::Abs(ty) => ty.is_integer(),
            Self::Cast { from, to } => self.needs_zone() || cast::can_fail(from, to),
            Self::Extract { from, as_float, .. } => self.needs_zone() || (from == Type::Date && as_float),
        }
    }

    pub fn needs_zone(&self) -> bool {
        let is_zoned = |ty| matches!(ty, Type::TimestampTz(_));
        match *self {
            Self::Arithmetic(..) | Self::Negate(_) | Self::Abs(_) => false,
            Self::Cast { from, to } => is_zoned(from) != is_zoned(to),
            Self::Truncate(_, ty) => is_zoned(ty),
            Self::Extract { field, from, .. } => is_zoned(from) && field != Field::Epoch,
        }
    }
}
