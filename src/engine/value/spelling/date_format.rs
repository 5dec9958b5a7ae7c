//! `date_format`: the common directives as steps of the engine's own parser, and all of them by jiff.

use jiff::civil::{Date, DateTime, Time, date};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};

use crate::text::Text;
use crate::value::calendar::{self, Civil, HOUR, SECOND};
use crate::value::parse::layout::Layout;
use crate::value::parse::moment::Moment;
use crate::value::parse::syntax::{self, Step};

#[derive(Clone, Debug)]
pub struct DateFormat {
    pattern: String,
    /// `None` if only jiff can follow the pattern.
    steps: Option<Vec<Step>>,
    has_short_year: bool,
    /// The pattern ends in a literal name of UTC, which then is the values' zone.
    is_utc: bool,
}

/// Refuses a pattern that cannot read back a date that it has written.
pub fn check_date_format(pattern: &str) -> Result<(), String> {
    if pieces(pattern).any(|piece| matches!(piece, Piece::Directive(_, b'Z' | b'Q'))) {
        return Err("zone names cannot be read; use %z for an offset, or the option timezone".to_owned());
    }
    let example = date(2013, 11, 24).at(17, 38, 49, 0).to_zoned(TimeZone::UTC).map_err(|error| error.to_string())?;
    let text = BrokenDownTime::from(&example).to_string(pattern).map_err(|error| error.to_string())?;
    BrokenDownTime::parse(pattern, &text).map_err(|error| error.to_string())?;
    match DateFormat::new(pattern).read_by_jiff(text.as_bytes()) {
        None => Err("it does not give a date and time: %Y is the year, %m the month, %d the day, \
                     %H the hour, %M the minute and %S the second"
            .to_owned()),
        Some(moment) if moment.time / HOUR == 5 => Err("%I needs %p; the hour of a 24-hour clock is %H".to_owned()),
        Some(_) => Ok(()),
    }
}

impl DateFormat {
    pub fn new(pattern: &str) -> Self {
        let ends_in_literal = matches!(pieces(pattern).last(), Some(Piece::Literal(_)));
        Self {
            pattern: pattern.trim_ascii().to_owned(),
            steps: compile(pattern.trim_ascii()),
            has_short_year: pieces(pattern).any(|piece| matches!(piece, Piece::Directive(_, b'y' | b'D'))),
            is_utc: ends_in_literal && ["Z", "UTC", "GMT"].iter().any(|name| pattern.ends_with(name)),
        }
    }

    pub fn pattern(&self) -> &str {
        &self.pattern
    }

    pub fn layout(&self, text: &[u8]) -> Option<Layout> {
        let mut layout = syntax::by_steps(text, self.steps.as_ref()?)?;
        if self.is_utc && layout.offset_sign == 0 {
            layout.offset_sign = 1;
        }
        Some(layout)
    }

    pub fn read(&self, text: Text) -> Option<Moment> {
        match self.layout(&text).map(|layout| Moment::read::<true, true>(&layout, text)) {
            Some((moment, true)) => Some(moment),
            _ => self.read_by_jiff(text.bytes().trim_ascii()),
        }
    }

    pub(in crate::value) fn read_by_jiff(&self, text: &[u8]) -> Option<Moment> {
        let mut parsed = BrokenDownTime::parse(&self.pattern, text).ok()?;
        let (local, offset) = match parsed.timestamp() {
            Some(instant) => (Offset::UTC.to_datetime(instant), Some(Offset::UTC)),
            None => (self.local(&mut parsed, text)?, parsed.offset().or(self.is_utc.then_some(Offset::UTC))),
        };
        let civil = Civil { year: local.year().try_into().ok()?, month: local.month() as u8, day: local.day() as u8 };
        let (days, is_day) = civil.days();
        // Half rounds up, but never into the next day.
        let nanos = local.time().duration_since(Time::midnight()).as_nanos() as i64;
        let time = ((nanos + 500) / 1000).min(calendar::DAY - 1);
        let offset = offset.map(|offset| i64::from(offset.seconds()));
        (is_day && offset.is_none_or(|offset| offset.abs() * SECOND < 16 * HOUR)).then_some(Moment {
            days,
            time,
            offset,
        })
    }

    fn local(&self, parsed: &mut BrokenDownTime, text: &[u8]) -> Option<DateTime> {
        match parsed.year() {
            Some(year) if self.has_short_year && (1969..=2068).contains(&year) => {
                parsed.set_year(Some(calendar::pivoted(year as u32 % 100) as i16)).ok()?;
            }
            // jiff's %Y takes `24` for the year 24.
            Some(year @ ..1000) => drop(memchr::memmem::find(text, format!("{year:04}").as_bytes())?),
            _ => {}
        }
        let names_a_day = parsed.day().is_some() || parsed.day_of_year().is_some() || parsed.weekday().is_some();
        let date =
            if names_a_day { parsed.to_date() } else { Date::new(parsed.year()?, parsed.month().unwrap_or(1), 1) };
        let names_a_time = parsed.hour().or(parsed.minute()).or(parsed.second()).is_some();
        Some(date.ok()?.to_datetime(if names_a_time { parsed.to_time().ok()? } else { Time::midnight() }))
    }
}

#[derive(Clone, Copy)]
enum Piece<'p> {
    Literal(u8),
    /// What stands between the `%` and the letter, and the letter.
    Directive(&'p [u8], u8),
}

fn pieces(pattern: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = pattern.as_bytes();
    std::iter::from_fn(move || match *rest.split_off_first()? {
        b'%' => {
            let len = rest.iter().take_while(|byte| !byte.is_ascii_alphabetic() && **byte != b'%').count();
            Some(Piece::Directive(rest.split_off(..len)?, rest.split_off_first().copied().unwrap_or(0)))
        }
        byte => Some(Piece::Literal(byte)),
    })
}

fn compile(pattern: &str) -> Option<Vec<Step>> {
    use Step::*;
    let mut steps = Vec::new();
    for piece in pieces(pattern) {
        match piece {
            Piece::Literal(byte) if !byte.is_ascii_digit() => steps.push(Literal(byte)),
            Piece::Directive(b".", b'f') => steps.push(Fraction),
            Piece::Directive(b":", b'z') => steps.push(Offset),
            Piece::Directive(b"" | b"-", letter) => steps.extend_from_slice(match letter {
                b'Y' => &[Year],
                b'y' => &[ShortYear],
                b'm' => &[Month],
                b'b' | b'B' | b'h' => &[MonthName],
                b'd' | b'e' => &[Day],
                b'H' | b'I' => &[Hour],
                b'M' => &[Minute],
                b'S' => &[Second],
                b'f' => &[FractionDigits],
                b'p' | b'P' => &[HalfDay],
                b'z' => &[Offset],
                b'F' => &[Year, Literal(b'-'), Month, Literal(b'-'), Day],
                b'D' => &[Month, Literal(b'/'), Day, Literal(b'/'), ShortYear],
                b'T' => &[Hour, Literal(b':'), Minute, Literal(b':'), Second],
                b'R' => &[Hour, Literal(b':'), Minute],
                _ => return None,
            }),
            _ => return None,
        }
    }
    let has = |either: [Step; 2]| steps.iter().filter(|step| either.contains(step)).count() == 1;
    (has([Year, ShortYear]) && has([Month, MonthName]) && has([Day, Day])).then_some(steps)
}
