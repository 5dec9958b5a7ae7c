//! Dates, times and timestamps.

use super::layout::Layout;
use super::shape::{Shape, Shapes};
use super::{Fields, syntax};
use crate::options::DateOrder;
use crate::text::Text;
use crate::value::calendar::{DAY, SECOND};
use crate::value::decimal::POWERS_OF_TEN;
use crate::value::spelling::DateFormat;
use crate::value::{Type, Vector, Zone};

/// What a text says, before a column's type is applied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub days: i64,
    /// Microseconds since midnight.
    pub time: i64,
    /// Seconds east of Greenwich.
    pub offset: Option<i64>,
}

impl Moment {
    /// The moment, and whether it stands.
    #[inline(always)]
    pub fn read<const DATE: bool, const TIME: bool>(layout: &Layout, text: Text) -> (Self, bool) {
        let (days, is_day) = if DATE { layout.days(text) } else { (0, true) };
        let (time, is_time) = if TIME { layout.time(text) } else { (0, true) };
        let (offset, is_offset) = if TIME { layout.offset(text) } else { (None, true) };
        (Self { days, time, offset }, is_day & is_time & is_offset)
    }

    #[inline(always)]
    fn local(self) -> i64 {
        self.days * DAY + self.time
    }
}

/// How a column's dates and times are written.
#[derive(Clone, Copy)]
pub struct Style<'s> {
    pub order: Option<DateOrder>,
    pub format: Option<&'s DateFormat>,
    pub zone: Option<&'s Zone>,
}

/// `ty` must be a date or time type.
pub fn convert<'a>(batch: Fields<'a, '_>, ty: Type, style: Style) -> Vector<'a> {
    let Style { order, format, zone } = style;
    let knows_utc = !matches!(ty, Type::TimestampTz(_)) || zone.is_some_and(|zone| !zone.may_redefine_utc());
    let source = Source {
        layout_of: &|text| match (ty, format) {
            (Type::Time(_), _) => syntax::time(text),
            (_, Some(format)) => format.layout(text),
            (_, None) => syntax::date(text, order, knows_utc),
        },
        format,
    };
    match ty {
        Type::Time(digits) => source.parse::<false>(batch, move |moment| Some(rounded(moment.time, digits))),
        Type::Timestamp(digits) => source.parse::<true>(batch, move |moment| Some(rounded(moment.local(), digits))),
        Type::TimestampTz(digits) => source.parse::<true>(
            batch,
            #[inline(always)]
            move |moment| {
                let utc = match moment.offset {
                    Some(offset) => moment.local() - offset * SECOND,
                    None => zone?.to_utc(moment.local())?,
                };
                Some(rounded(utc, digits))
            },
        ),
        _ => source.parse::<true>(batch, |moment| Some(moment.days)),
    }
}

struct Source<'s> {
    layout_of: &'s dyn Fn(&[u8]) -> Option<Layout>,
    format: Option<&'s DateFormat>,
}

impl Source<'_> {
    fn parse<'a, const DATE: bool>(
        &self,
        batch: Fields<'a, '_>,
        typed: impl Fn(Moment) -> Option<i64> + Copy,
    ) -> Vector<'a> {
        let shapes = Shapes::learn(batch.sample(), self.layout_of);
        if shapes.known().iter().any(|shape| shape.layout.has_time() || shape.layout.offset_sign != 0) {
            self.parse_shapes::<DATE, true>(batch, &shapes, typed)
        } else {
            self.parse_shapes::<DATE, false>(batch, &shapes, typed)
        }
    }

    fn parse_shapes<'a, const DATE: bool, const TIME: bool>(
        &self,
        batch: Fields<'a, '_>,
        shapes: &Shapes,
        typed: impl Fn(Moment) -> Option<i64> + Copy,
    ) -> Vector<'a> {
        let careful = |field: Text| match self.format {
            Some(format) => typed(format.read(field)?),
            None => {
                let (moment, stands) = Moment::read::<DATE, true>(&(self.layout_of)(&field)?, field);
                typed(stands.then_some(moment)?)
            }
        };
        match *shapes.known() {
            [] => batch.parse(|_| (0, false), careful),
            [only] => batch.parse(
                #[inline(always)]
                move |field| quick::<DATE, TIME>(&only, field, typed),
                careful,
            ),
            _ => batch.parse(
                #[inline(always)]
                move |field| quick::<DATE, TIME>(shapes.likeliest(field), field, typed),
                careful,
            ),
        }
    }
}

#[inline(always)]
fn quick<const DATE: bool, const TIME: bool>(
    shape: &Shape,
    field: Text,
    typed: impl Fn(Moment) -> Option<i64>,
) -> (i64, bool) {
    let (moment, stands) = Moment::read::<DATE, TIME>(&shape.layout, field);
    let value = typed(moment);
    (value.unwrap_or(0), shape.fits(field) & stands & value.is_some())
}

/// Keeps `digits` digits of the second, rounding half away from 2000-01-01 as PostgreSQL does.
#[inline(always)]
fn rounded(micros: i64, digits: u8) -> i64 {
    if digits >= 6 {
        return micros;
    }
    let unit = POWERS_OF_TEN[usize::from(6 - digits)] as i64;
    (micros + micros.signum() * (unit / 2)) / unit * unit
}
