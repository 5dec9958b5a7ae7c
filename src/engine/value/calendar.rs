//! The Gregorian calendar for the years 1 to 9999, counted from 2000-01-01 as PostgreSQL counts.

use std::ops::Range;

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The days of the years 1 to 9999.
pub const DAYS: Range<i64> = -730_119..2_921_940;
/// 1970-01-01, in days.
pub const UNIX_EPOCH: i64 = -10_957;

const LAST_YEAR: usize = 9999;

/// For each year, twice its first day, plus one in a leap year.
static YEARS: [i32; LAST_YEAR + 1] = {
    let mut years = [0; LAST_YEAR + 1];
    let (mut year, mut first_day) = (1, DAYS.start as i32);
    while year <= LAST_YEAR {
        let leap = (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)) as i32;
        years[year] = first_day * 2 + leap;
        first_day += 365 + leap;
        year += 1;
    }
    years
};

/// For each month, in a common and in a leap year, the days before it and the days in it.
static MONTHS: [[(u16, u16); 2]; 256] = {
    let lengths = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let mut months = [[(0, 0); 2]; 256];
    let (mut month, mut before) = (1, 0);
    while month <= 12 {
        months[month] = [(before, lengths[month]), (before + (month > 2) as u16, lengths[month] + (month == 2) as u16)];
        before += lengths[month];
        month += 1;
    }
    months
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Civil {
    pub year: u32,
    pub month: u8,
    pub day: u8,
}

impl Civil {
    /// The day's number, and whether there is such a day.
    #[inline(always)]
    pub fn days(self) -> (i64, bool) {
        let known_year = self.year.wrapping_sub(1) < LAST_YEAR as u32;
        let year = YEARS[(self.year as usize).min(LAST_YEAR)];
        let (before, length) = MONTHS[usize::from(self.month)][(year & 1) as usize];
        let elapsed = u16::from(self.day).wrapping_sub(1);
        (i64::from(year >> 1) + i64::from(before) + i64::from(elapsed), known_year & (elapsed < length))
    }

    /// By Neri and Schneider's method, whose years start in March. Meaningless outside [`DAYS`].
    #[inline(always)]
    pub fn from_days(days: i64) -> Self {
        const SINCE_MARCH_OF_YEAR_0: u32 = 730_425;
        let quarter_days = (days as u32).wrapping_add(SINCE_MARCH_OF_YEAR_0).wrapping_mul(4) | 3;
        let (century, of_century) = (quarter_days / 146_097, (quarter_days % 146_097) | 3);
        let (year, of_year) = (of_century / 1461, of_century % 1461 / 4);
        let scaled = 2141 * of_year + 197_913;
        let next_year = u32::from(of_year >= 306);
        Self {
            year: 100 * century + year + next_year,
            month: ((scaled >> 16) - 12 * next_year) as u8,
            day: ((scaled & 0xffff) / 2141 + 1) as u8,
        }
    }
}

/// A timestamp's day and time of day. Outside [`DAYS`], the day is only known to be outside too.
#[inline(always)]
pub fn split(timestamp: i64) -> (i64, i64) {
    // Unsigned division needs no correction for times before 2000.
    let elapsed = timestamp.wrapping_sub(DAYS.start * DAY) as u64;
    ((elapsed / DAY as u64) as i64 + DAYS.start, (elapsed % DAY as u64) as i64)
}

/// Monday is 0.
#[inline(always)]
pub fn weekday(days: i64) -> i64 {
    (days.wrapping_sub(DAYS.start) as u32 % 7).into()
}

/// The year that PostgreSQL takes two digits for.
#[inline(always)]
pub fn pivoted(year: u32) -> u32 {
    year + if year < 70 { 2000 } else { 1900 }
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;
    use jiff::civil::date;

    use super::*;

    #[test]
    fn agrees_with_jiff() {
        for expected in date(1, 1, 1).series(11.days()).chain([date(9999, 12, 31)]) {
            let days = expected.duration_since(date(2000, 1, 1)).as_hours() / 24;
            let civil =
                Civil { year: expected.year() as u32, month: expected.month() as u8, day: expected.day() as u8 };
            assert!(DAYS.contains(&days));
            assert_eq!((civil.days(), Civil::from_days(days)), ((days, true), civil));
            assert_eq!(weekday(days), i64::from(expected.weekday().to_monday_zero_offset()));
            assert_eq!(split(days * DAY + HOUR), (days, HOUR));
        }
    }

    #[test]
    fn knows_which_days_do_not_exist() {
        for (year, month, day) in [(0, 1, 1), (10_000, 1, 1), (1900, 2, 29), (2024, 2, 30), (2024, 13, 1), (2024, 1, 0)]
        {
            assert!(!Civil { year, month, day }.days().1, "{year}-{month}-{day}");
        }
        for timestamp in [i64::MIN, DAYS.start * DAY - 1, DAYS.end * DAY, i64::MAX] {
            assert!(!DAYS.contains(&split(timestamp).0));
        }
    }
}
