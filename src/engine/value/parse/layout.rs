//! Where the parts of a date or time stand in its text, and their values read from there.

use super::word::eight_digits;
use crate::text::{PADDING, Text};
use crate::value::calendar::{self, Civil, SECOND};

/// Every part starts at or before this byte, so that a word can be read from there.
pub const LAST_START: usize = PADDING - 8;

/// Up to two digits. The default is none, which reads as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Digits {
    at: u8,
    /// Multiplying the two digit values by this leaves the number in the second byte.
    weights: u16,
}

impl Digits {
    /// `count` is 1 or 2.
    pub const fn new(at: usize, count: usize) -> Self {
        Self { at: at as u8, weights: if count == 1 { 1 << 8 } else { 10 << 8 | 1 } }
    }

    #[inline(always)]
    fn is_absent(self) -> bool {
        self.weights == 0
    }

    #[inline(always)]
    fn read(self, text: Text) -> u8 {
        let digits = u16::from_le_bytes(bytes_at(text, self.at)) & 0x0f0f;
        ((u32::from(digits) * u32::from(self.weights)) >> 8) as u8
    }
}

#[inline(always)]
fn bytes_at<const N: usize>(text: Text, at: u8) -> [u8; N] {
    let at = usize::from(at).min(LAST_START);
    std::array::from_fn(|index| text.window::<PADDING>()[at + index])
}

/// It depends on where a text has digits and on its other bytes, but never on which digits they are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Layout {
    pub century: Digits,
    pub year: Digits,
    pub month: Digits,
    /// The month if it is given by name, or else zero.
    pub named_month: u8,
    pub day: Digits,
    pub hour: Digits,
    /// What AM or PM adds to the hour.
    pub half_day: Option<u8>,
    pub minute: Digits,
    pub second: Digits,
    pub fraction_at: u8,
    pub fraction_len: u8,
    /// 1 east of Greenwich, -1 west of it, and 0 if no offset is given.
    pub offset_sign: i8,
    pub offset_hour: Digits,
    pub offset_minute: Digits,
}

/// Each method gives a value and whether it stands.
impl Layout {
    #[inline(always)]
    pub fn days(&self, text: Text) -> (i64, bool) {
        let year = u32::from(self.century.read(text)) * 100 + u32::from(self.year.read(text));
        let year = if self.century.is_absent() { calendar::pivoted(year) } else { year };
        Civil { year, month: self.month.read(text) | self.named_month, day: self.day.read(text) }.days()
    }

    pub fn has_time(&self) -> bool {
        !self.hour.is_absent()
    }

    /// Microseconds since midnight. 24:00 and leap seconds are left to PostgreSQL.
    #[inline(always)]
    pub fn time(&self, text: Text) -> (i64, bool) {
        let [mut hour, minute, second] =
            [self.hour.read(text), self.minute.read(text), self.second.read(text)].map(i64::from);
        let mut stands = (hour < 24) & (minute < 60) & (second < 60);
        if let Some(half_day) = self.half_day {
            stands &= (1..=12).contains(&hour);
            hour = if hour == 12 { 0 } else { hour } + i64::from(half_day);
        }
        let mut time = ((hour * 60 + minute) * 60 + second) * SECOND;
        if self.fraction_len > 0 {
            let kept = 0x0f0f_0f0f_0f0f_0f0f >> (64 - 8 * self.fraction_len.min(8));
            let hundredths = eight_digits(u64::from_le_bytes(bytes_at(text, self.fraction_at)) & kept) as u32 + 50;
            let micros = i64::from(hundredths / 100);
            // PostgreSQL rounds in floating point, which only matters at a tie.
            stands &= !hundredths.is_multiple_of(100) & (micros < SECOND);
            time += micros;
        }
        (time, stands)
    }

    /// Seconds east of Greenwich, or `None` if the text gives no offset.
    #[inline(always)]
    pub fn offset(&self, text: Text) -> (Option<i64>, bool) {
        if self.offset_sign == 0 {
            return (None, true);
        }
        let (hour, minute) = (i64::from(self.offset_hour.read(text)), i64::from(self.offset_minute.read(text)));
        (Some(i64::from(self.offset_sign) * (hour * 60 + minute) * 60), (hour < 16) & (minute < 60))
    }
}
