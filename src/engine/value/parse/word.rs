//! Numbers read eight bytes at a time, with no branch on their length.
//!
//! A text is cut into words from its end. Each word is turned into digit values and shifted to the top, which
//! drops what follows and supplies leading zeros. A minus sign becomes one more zero, and the digits before a
//! point move up over it. Loading and arithmetic are separate loops, so that the compiler vectorises the second.

use std::array;

use super::BLOCK;
use crate::text::{PADDING, Text};
use crate::value::float;

const ONES: u64 = u64::MAX / 0xff;

/// `magnitude / 10^scale` with a sign. The other fields are arbitrary unless it is `valid`.
#[derive(Clone, Copy)]
pub struct Scanned {
    /// It fits an `i64`.
    pub magnitude: u64,
    pub scale: u8,
    pub negative: bool,
    pub valid: bool,
}

impl Scanned {
    #[inline(always)]
    pub fn signed(self) -> i64 {
        if self.negative { (self.magnitude as i64).wrapping_neg() } else { self.magnitude as i64 }
    }
}

/// A block of scanned numbers, field by field.
pub struct Numbers {
    magnitude: [u64; BLOCK],
    scale: [u8; BLOCK],
    negative: [bool; BLOCK],
    valid: [bool; BLOCK],
}

impl Numbers {
    /// Reads an optional minus sign and digits, of up to `WORDS` words, with at most one `point` if there is one.
    #[inline(always)]
    pub fn scan<const WORDS: usize>(fields: &[Text], point: Option<u8>) -> Self {
        Self::scan_before::<WORDS>(fields, &[0; BLOCK], point)
    }

    /// The same for each field without so many of its last bytes.
    #[inline(always)]
    fn scan_before<const WORDS: usize>(fields: &[Text], cuts: &[u32; BLOCK], point: Option<u8>) -> Self {
        let (mut words, mut lens) = ([[0; BLOCK]; WORDS], [0; BLOCK]);
        for (at, field) in fields.iter().enumerate().take(BLOCK) {
            // Unlike `len`, this has no bounds check.
            let len = (field.padded().len() - PADDING).wrapping_sub(cuts[at] as usize);
            lens[at] = len as u64;
            for (nth, words) in words.iter_mut().enumerate() {
                let start = if nth == 0 { 0 } else { len.saturating_sub(8 * (WORDS - nth)) % 32 };
                words[at] = field.window::<40>()[start..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
            }
        }
        let mut numbers =
            Self { magnitude: [0; BLOCK], scale: [0; BLOCK], negative: [false; BLOCK], valid: [false; BLOCK] };
        for at in 0..BLOCK {
            let Scanned { magnitude, scale, negative, valid } =
                scan::<WORDS>(array::from_fn(|nth| words[nth][at]), lens[at], point);
            (numbers.magnitude[at], numbers.scale[at]) = (magnitude, scale);
            (numbers.negative[at], numbers.valid[at]) = (negative, valid);
        }
        numbers
    }

    /// The same for three words and then an exponent of up to two digits, with the two parts of each [`float::factor`].
    #[inline(always)]
    pub fn scan_scientific(fields: &[Text], point: u8) -> (Self, [[f64; BLOCK]; 2]) {
        let (mut ends, mut cuts, mut exponents) = ([0; BLOCK], [0; BLOCK], [0; BLOCK]);
        for (end, field) in ends.iter_mut().zip(fields) {
            // A shorter field is left to the careful parser.
            *end = field.last_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
        }
        for at in 0..BLOCK {
            (cuts[at], exponents[at]) = exponent(ends[at]);
        }
        let mut numbers = Self::scan_before::<3>(fields, &cuts, Some(point));
        let mut factors = [[0.0; BLOCK]; 2];
        for at in 0..BLOCK {
            [factors[0][at], factors[1][at]] = float::factor(numbers.scale[at].wrapping_sub(exponents[at] as u8) as i8);
            // No number with an exponent has digit groups.
            numbers.scale[at] = if cuts[at] == 0 { numbers.scale[at] } else { 0 };
        }
        (numbers, factors)
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> Scanned {
        Scanned {
            magnitude: self.magnitude[at],
            scale: self.scale[at],
            negative: self.negative[at],
            valid: self.valid[at],
        }
    }
}

#[inline(always)]
fn scan<const WORDS: usize>(words: [u64; WORDS], len: u64, point: Option<u8>) -> Scanned {
    let negative = words[0] & 0xff == u64::from(b'-');
    let (mut magnitude, mut scale, mut points, mut faults) = (0u64, 0, 0, 0);
    for (nth, word) in words.into_iter().enumerate() {
        let bytes_after = 8 * (WORDS - 1 - nth) as u64;
        let count = len.saturating_sub(bytes_after);
        let sign = if negative & (count <= 8) { u64::from(b'-' ^ b'0') } else { 0 };
        let mut digits = (word ^ (ONES * u64::from(b'0')) ^ sign).unbounded_shl(64 - 8 * count.min(8) as u32);
        let others = (digits | digits.wrapping_add(ONES * 0x76)) & (ONES * 0x80);
        let mut weight = 100_000_000;
        if let Some(point) = point {
            let (at_point, has_point) = (others >> 7, others != 0);
            let before_point = at_point.wrapping_sub(has_point.into());
            let point_byte = (others << 1).wrapping_sub(at_point);
            faults |= (at_point & before_point) | ((digits ^ (ONES * u64::from(point ^ b'0'))) & point_byte);
            digits = (digits & !(before_point | point_byte)) | (digits & before_point) << 8;
            // Each byte of this constant says how many bytes follow a point that shifts it to the top.
            scale += at_point.wrapping_mul(0x0706_0504_0302_0100 + ONES * bytes_after) >> 56;
            points += u64::from(has_point);
            weight = if has_point { weight / 10 } else { weight };
        } else {
            faults |= others;
        }
        // Only a third word can overflow.
        faults |= u64::from(nth == 2 && magnitude >= i64::MAX as u64 / 100_000_000);
        magnitude = magnitude.wrapping_mul(weight).wrapping_add(eight_digits(digits));
    }
    let valid = (faults == 0) & (points <= 1) & (len <= 8 * WORDS as u64) & (len > u64::from(negative) + points);
    Scanned { magnitude, scale: scale as u8, negative, valid }
}

/// The length and the value of the exponent that these last four bytes of a text end in, or zeros.
#[inline(always)]
fn exponent(end: u32) -> (u32, u32) {
    let [first, second, third, last] = [0, 8, 16, 24].map(|shift| end >> shift & 0xff);
    let (is_e, is_minus) = (|byte| byte | 0x20 == u32::from(b'e'), |byte| byte == u32::from(b'-'));
    let is_sign = |byte| is_minus(byte) | (byte == u32::from(b'+'));
    let [tens, ones] = [third, last].map(|byte| byte.wrapping_sub(b'0'.into()));
    let len = 4 * u32::from(is_e(first) & is_sign(second) & (tens < 10))
        + 3 * u32::from(is_e(second) & (is_sign(third) | (tens < 10)))
        + 2 * u32::from(is_e(third));
    let size = ones.wrapping_add(if tens < 10 { 10 * tens } else { 0 });
    let is_negative = is_minus(third) | (len == 4) & is_minus(second);
    if (len > 0) & (ones < 10) { (len, if is_negative { size.wrapping_neg() } else { size }) } else { (0, 0) }
}

/// The number that eight digit values spell, the first being in the lowest byte.
#[inline(always)]
pub fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours & 0xffff) * 10_000 + (fours >> 32)
}
