//! `date_trunc`, `extract`, and casts among dates and times.
//!
//! Every argument first becomes a local timestamp, so that each function is written for that type alone.

use super::{Call, Field, Unit};
use crate::value::calendar::{self, Civil, DAY, DAYS, HOUR, MINUTE, SECOND, UNIX_EPOCH, weekday};
use crate::value::{Decimal, Type, Vector};

/// Stands for a result that is not known, until the last step reports it. No step takes it for a valid time.
const UNKNOWN: i64 = i64::MAX;

#[inline(always)]
fn known(value: i64) -> Option<i64> {
    (value != UNKNOWN).then_some(value)
}

/// The argument as local timestamps. A time of day falls on day 0.
fn local_times<'a>(call: &Call<'a, '_>, ty: Type) -> &'a [i64] {
    let values: &[i64] = call.arg(0);
    match ty {
        Type::Date => map(call, values, |days| days.checked_mul(DAY)),
        Type::TimestampTz(_) => map(call, values, |utc| call.zone?.to_local(utc)),
        _ => values,
    }
}

#[inline(never)]
fn map<'a>(call: &Call<'a, '_>, values: &[i64], step: impl Fn(i64) -> Option<i64>) -> &'a [i64] {
    call.arena.alloc_slice_fill_with(values.len(), |at| step(values[at]).unwrap_or(UNKNOWN))
}

/// Applies `step` to the day and the time of day of each timestamp that the calendar covers.
fn map_split<'a>(call: &Call<'a, '_>, times: &[i64], step: impl Fn(i64, i64) -> i64) -> &'a [i64] {
    map(
        call,
        times,
        #[inline(always)]
        |timestamp| {
            let (days, time) = calendar::split(timestamp);
            DAYS.contains(&days).then(|| step(days, time))
        },
    )
}

pub fn cast<'a>(call: Call<'a, '_>, from: Type, to: Type) -> Vector<'a> {
    let local = local_times(&call, from);
    let results = match to {
        Type::Date => map_split(&call, local, |days, _| days),
        Type::Time(_) => map_split(&call, local, |_, time| time),
        _ => map_split(&call, local, |days, time| days * DAY + time),
    };
    finish(call, results, to)
}

/// Turns local results back into instants, if that is their type.
fn finish<'a>(call: Call<'a, '_>, results: &[i64], ty: Type) -> Vector<'a> {
    let zone = call.zone;
    match ty {
        Type::TimestampTz(_) => call.over(results, |local| zone?.to_utc(local)),
        _ => call.over(results, known),
    }
}

pub fn truncate<'a>(call: Call<'a, '_>, unit: Unit, ty: Type) -> Vector<'a> {
    let local = local_times(&call, ty);
    if unit < Unit::Day {
        let excess = match unit {
            Unit::Millisecond => map_split(&call, local, |_, time| time % 1000),
            Unit::Second => map_split(&call, local, |_, time| time % SECOND),
            Unit::Minute => map_split(&call, local, |_, time| time % MINUTE),
            Unit::Hour => map_split(&call, local, |_, time| time % HOUR),
            _ => map_split(&call, local, |_, _| 0),
        };
        // Within a day, PostgreSQL keeps the argument's offset instead of looking it up again.
        let values = call.arg(0);
        return call.over_pairs(values, excess, |value: i64, excess| value.checked_sub(known(excess)?));
    }
    let starts = match unit {
        Unit::Week => map_split(&call, local, |days, _| (days - weekday(days)) * DAY),
        Unit::Month => map_split(&call, local, |days, _| (days + 1 - i64::from(Civil::from_days(days).day)) * DAY),
        Unit::Quarter => first_days(&call, local, |year, month| (year, (month - 1) / 3 * 3 + 1)),
        Unit::Year => first_days(&call, local, |year, _| (year, 1)),
        Unit::Decade => first_days(&call, local, |year, _| (year / 10 * 10, 1)),
        Unit::Century => first_days(&call, local, |year, _| ((year - 1) / 100 * 100 + 1, 1)),
        Unit::Millennium => first_days(&call, local, |year, _| ((year - 1) / 1000 * 1000 + 1, 1)),
        _ => map_split(&call, local, |days, _| days * DAY),
    };
    finish(call, starts, ty)
}

/// The start of the year and month that `choose` gives for each timestamp's own.
fn first_days<'a>(call: &Call<'a, '_>, local: &[i64], choose: impl Fn(u32, u8) -> (u32, u8)) -> &'a [i64] {
    map_split(call, local, |days, _| {
        let Civil { year, month, .. } = Civil::from_days(days);
        let (year, month) = choose(year, month);
        let (days, exists) = Civil { year, month, day: 1 }.days();
        if exists { days * DAY } else { UNKNOWN }
    })
}

pub fn extract<'a>(call: Call<'a, '_>, field: Field, from: Type, as_float: bool) -> Vector<'a> {
    let times = match (field, from) {
        (Field::Epoch, Type::TimestampTz(_)) => call.arg(0),
        _ => local_times(&call, from),
    };
    let units = units_of(&call, times, field, from);
    let (scale, one) = match field {
        Field::Epoch if from != Type::Date => (6, SECOND),
        Field::Unit(Unit::Second) => (6, SECOND),
        Field::Unit(Unit::Millisecond) => (3, 1000),
        _ => (0, 1),
    };
    if !as_float {
        call.over(units, |units| Decimal::new(known(units)?.into(), scale))
    } else if scale == 0 || field == Field::Epoch {
        call.over(units, |units| Some(known(units)? as f64 / one as f64))
    } else {
        // PostgreSQL adds the fraction to the whole seconds, which rounds twice.
        let per_second = SECOND / one;
        call.over(units, |units| {
            Some((known(units)? / SECOND * per_second) as f64 + (units % SECOND) as f64 / one as f64)
        })
    }
}

/// The field as a whole number, in microseconds if it can have a fraction.
fn units_of<'a>(call: &Call<'a, '_>, times: &[i64], field: Field, from: Type) -> &'a [i64] {
    let year = |days| i64::from(Civil::from_days(days).year);
    // An ISO week belongs to the year of its Thursday.
    let thursday = |days| days - weekday(days) + 3;
    let days_into_year = |days| days - Civil { month: 1, day: 1, ..Civil::from_days(days) }.days().0;
    match field {
        Field::Unit(Unit::Microsecond | Unit::Millisecond | Unit::Second) => {
            map_split(call, times, |_, time| time % MINUTE)
        }
        Field::Unit(Unit::Minute) => map_split(call, times, |_, time| time % HOUR / MINUTE),
        // The time 24:00 keeps its hour.
        Field::Unit(Unit::Hour) if matches!(from, Type::Time(_)) => map(call, times, |time| Some(time / HOUR)),
        Field::Unit(Unit::Hour) => map_split(call, times, |_, time| time / HOUR),
        Field::Unit(Unit::Day) => map_split(call, times, |days, _| Civil::from_days(days).day.into()),
        Field::Unit(Unit::Week) => map_split(call, times, |days, _| days_into_year(thursday(days)) / 7 + 1),
        Field::Unit(Unit::Month) => map_split(call, times, |days, _| Civil::from_days(days).month.into()),
        Field::Unit(Unit::Quarter) => map_split(call, times, |days, _| Civil::from_days(days).month.div_ceil(3).into()),
        Field::Unit(Unit::Year) => map_split(call, times, |days, _| year(days)),
        Field::Unit(Unit::Decade) => map_split(call, times, |days, _| year(days) / 10),
        Field::Unit(Unit::Century) => map_split(call, times, |days, _| (year(days) + 99) / 100),
        Field::Unit(Unit::Millennium) => map_split(call, times, |days, _| (year(days) + 999) / 1000),
        Field::DayOfWeek => map_split(call, times, |days, _| weekday(days + 1)),
        Field::IsoDayOfWeek => map_split(call, times, |days, _| weekday(days) + 1),
        Field::DayOfYear => map_split(call, times, |days, _| days_into_year(days) + 1),
        Field::IsoYear => map_split(call, times, |days, _| year(thursday(days))),
        Field::Epoch => match from {
            Type::Time(_) => map(call, times, Some),
            Type::Date => map_split(call, times, |days, _| (days - UNIX_EPOCH) * (DAY / SECOND)),
            _ => map_split(call, times, |days, time| (days - UNIX_EPOCH) * DAY + time),
        },
    }
}
