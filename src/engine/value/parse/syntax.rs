//! Finds the [`Layout`] of a date or time, in one of PostgreSQL's own spellings or by a list of steps.

use super::layout::{Digits, LAST_START, Layout};
use crate::options::DateOrder;

const MONTH_NAMES: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Not a digit, since a layout must not depend on the values of digits.
    Literal(u8),
    Year,
    ShortYear,
    Month,
    MonthName,
    Day,
    Hour,
    Minute,
    Second,
    /// A point and digits, or nothing.
    Fraction,
    FractionDigits,
    HalfDay,
    Offset,
}

/// The layout of a text that follows `steps`.
pub fn by_steps(text: &[u8], steps: &[Step]) -> Option<Layout> {
    let mut cursor = Cursor::new(text)?;
    cursor.steps(steps)?;
    cursor.finish()
}

/// The layout of a time of day.
pub fn time(text: &[u8]) -> Option<Layout> {
    let mut cursor = Cursor::new(text)?;
    cursor.time(false)?;
    cursor.finish()
}

/// The layout of a date, with or without a time. With no `order`, it must read the same in all three.
pub fn date(text: &[u8], order: Option<DateOrder>, knows_utc: bool) -> Option<Layout> {
    let mut cursor = Cursor::new(text)?;
    let is_numeric = cursor.date(order)?;
    if !cursor.rest().is_empty() {
        (cursor.eat(b' ') || is_numeric && cursor.eat(b'T')).then_some(())?;
        cursor.time(knows_utc)?;
    }
    cursor.finish()
}

struct Cursor<'t> {
    text: &'t [u8],
    at: usize,
    layout: Layout,
}

impl<'t> Cursor<'t> {
    fn new(text: &'t [u8]) -> Option<Self> {
        let text = text.trim_ascii_end();
        let at = text.len() - text.trim_ascii_start().len();
        (text.len() <= LAST_START).then(|| Self { text, at, layout: Layout::default() })
    }

    fn finish(self) -> Option<Layout> {
        self.rest().is_empty().then_some(self.layout)
    }

    /// Says whether the date is all numbers.
    fn date(&mut self, order: Option<DateOrder>) -> Option<bool> {
        use Step::{Day, Literal, Month, MonthName, ShortYear, Year};
        let leading = self.digits_ahead();
        if leading == 8 {
            return self.steps(&[Year, Month, Day]).map(|()| true);
        }
        if leading == 0 {
            self.steps(&[MonthName, Literal(b' '), Day])?;
            self.eat(b',');
            return self.steps(&[Literal(b' '), Year]).map(|()| false);
        }
        let separator = *self.rest().get(leading)?;
        let is_numeric = self.rest().get(leading + 1)?.is_ascii_digit();
        (matches!(separator, b'-' | b'/' | b'.') || separator == b' ' && !is_numeric).then_some(())?;
        let month = if is_numeric { Month } else { MonthName };
        let year_first = leading == 4 || is_numeric && order == Some(DateOrder::Ymd);
        let [first, second] = match order {
            _ if year_first => [if leading == 4 { Year } else { ShortYear }, month],
            Some(DateOrder::Mdy) if is_numeric => [Month, Day],
            None if is_numeric => return None,
            _ => [Day, month],
        };
        self.steps(&[first, Literal(separator), second, Literal(separator)])?;
        let may_be_short = matches!(order, Some(DateOrder::Dmy | DateOrder::Mdy));
        self.step(match self.digits_ahead() {
            _ if year_first => Day,
            2 if may_be_short => ShortYear,
            _ => Year,
        })?;
        Some(is_numeric)
    }

    fn time(&mut self, knows_utc: bool) -> Option<()> {
        self.steps(&[Step::Hour, Step::Literal(b':'), Step::Minute])?;
        if self.eat(b':') {
            self.steps(&[Step::Second, Step::Fraction])?;
        }
        if self.rest().is_empty() {
            return Some(());
        }
        self.eat(b' ');
        if knows_utc && (self.eat_word("utc") || self.eat_word("gmt")) {
            self.layout.offset_sign = 1;
            return Some(());
        }
        self.step(Step::HalfDay).or_else(|| self.step(Step::Offset))
    }

    #[inline(always)]
    fn steps(&mut self, steps: &[Step]) -> Option<()> {
        steps.iter().try_for_each(|&step| self.step(step))
    }

    #[inline(always)]
    fn step(&mut self, step: Step) -> Option<()> {
        match step {
            Step::Literal(byte) => self.eat(byte).then_some(())?,
            Step::Year => (self.layout.century, self.layout.year) = (self.digits(2)?, self.digits(2)?),
            Step::ShortYear => self.layout.year = self.digits(2)?,
            Step::Month => self.layout.month = self.digits(1)?,
            Step::MonthName => self.layout.named_month = self.month_name()?,
            Step::Day => self.layout.day = self.digits(1)?,
            Step::Hour => self.layout.hour = self.digits(1)?,
            Step::Minute => self.layout.minute = self.digits(2)?,
            Step::Second => self.layout.second = self.digits(2)?,
            Step::Fraction if !self.eat(b'.') => {}
            Step::Fraction | Step::FractionDigits => {
                let len = Some(self.digits_ahead()).filter(|len| (1..=9).contains(len))?;
                (self.layout.fraction_at, self.layout.fraction_len) = (self.at as u8, len as u8);
                self.at += len;
            }
            Step::HalfDay if self.eat_word("am") => self.layout.half_day = Some(0),
            Step::HalfDay => self.layout.half_day = Some(self.eat_word("pm").then_some(12)?),
            Step::Offset => self.offset()?,
        }
        Some(())
    }

    fn offset(&mut self) -> Option<()> {
        if self.eat(b'Z') {
            self.layout.offset_sign = 1;
            return Some(());
        }
        self.layout.offset_sign = if self.eat(b'+') { 1 } else { self.eat(b'-').then_some(-1)? };
        self.layout.offset_hour = self.digits(2)?;
        if self.eat(b':') || self.digits_ahead() > 0 {
            self.layout.offset_minute = self.digits(2)?;
        }
        Some(())
    }

    fn month_name(&mut self) -> Option<u8> {
        let start = self.rest().first_chunk::<3>()?.map(|letter| letter.to_ascii_lowercase());
        let month = MONTH_NAMES.iter().position(|name| name.as_bytes().first_chunk() == Some(&start))?;
        self.at += 3;
        self.eat_word(&MONTH_NAMES[month][3..]);
        Some(month as u8 + 1)
    }

    /// Two digits, or as few as `least`.
    #[inline(always)]
    fn digits(&mut self, least: usize) -> Option<Digits> {
        let is_digit = |ahead| self.text.get(self.at + ahead).is_some_and(u8::is_ascii_digit);
        let count = usize::from(is_digit(0)) + usize::from(is_digit(0) & is_digit(1));
        let digits = Digits::new(self.at, count);
        self.at += count;
        (count >= least).then_some(digits)
    }

    fn digits_ahead(&self) -> usize {
        self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count()
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.text.get(self.at) == Some(&byte);
        self.at += usize::from(found);
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.rest().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        self.at += if found { word.len() } else { 0 };
        found
    }

    #[inline(always)]
    fn rest(&self) -> &'t [u8] {
        &self.text[self.at..]
    }
}
