//! Tells values from the codes that merely parse as them, and from those that a type would alter.

use crate::text::Text;

/// Whether texts that parse as numbers are quantities, rather than codes such as `00501`, `12E3` or `+4930123456`.
pub fn are_quantities(values: &[Text]) -> bool {
    const LETTER_BITS: u128 = u128::from_ne_bytes([0x40; 16]);
    let is_plain = |value: &Text| {
        let unsigned = value.slice(usize::from(value.window::<1>()[0] == b'-')..value.len());
        let [first, second] = *unsigned.window::<2>();
        let is_padded = (first == b'0') & second.is_ascii_digit() & (unsigned.len() > 1);
        let end = value.slice(value.len().saturating_sub(16)..value.len());
        first.is_ascii_digit() & !is_padded & (end.head() & LETTER_BITS == 0)
    };
    values.iter().all(|value| is_plain(value) || is_quantity(value.trim_ascii()))
}

fn is_quantity(text: &[u8]) -> bool {
    const SHORTEST_PHONE_NUMBER: usize = 7;
    let Some(start) = text.iter().position(u8::is_ascii_digit) else { return false };
    let (before, digits) = text.split_at(start);
    let is_fraction = matches!(before, [.., b'.' | b',']);
    let is_padded = !is_fraction && matches!(digits, [b'0', b'0'..=b'9', ..]);
    let is_phone_number = before == b"+"
        && digits.len() >= SHORTEST_PHONE_NUMBER
        && digits.iter().all(|&byte| byte.is_ascii_digit() || byte == b' ');
    let is_code =
        !is_fraction && digits.iter().all(u8::is_ascii_alphanumeric) && digits.iter().any(u8::is_ascii_alphabetic);
    !(is_padded || is_phone_number || is_code)
}

/// A decimal that is too long or too small for the engine's own parser, but well within what `numeric` holds.
pub fn is_wide_decimal(text: &[u8]) -> bool {
    const MOST_DIGITS: usize = 1000;
    let text = text.trim_ascii();
    let exponent = text.iter().position(|byte| byte.eq_ignore_ascii_case(&b'e')).map_or(0, |at| text.len() - at);
    text.len() <= MOST_DIGITS
        && exponent <= "e-308".len()
        && text.iter().any(|&byte| byte == b'.' || byte.eq_ignore_ascii_case(&b'e'))
        && str::from_utf8(text).is_ok_and(|text| text.parse::<f64>().is_ok())
}

/// Whether a text that parses as a date is one, rather than a version or a code such as `10.2.11` or `2024.1.3`.
pub fn is_date(text: &[u8], has_given_order: bool) -> bool {
    if matches!(text, [_, _, _, _, b'-', _, _, b'-', ..]) {
        return true;
    }
    let text = text.trim_ascii();
    let date = &text[..text.iter().position(|&byte| byte == b' ' || byte == b'T').unwrap_or(text.len())];
    let lengths = |separator: u8| {
        let mut parts = date.split(move |&byte| byte == separator).map(<[u8]>::len);
        [parts.next(), parts.next(), parts.next()]
    };
    match (lengths(b'.'), lengths(b'-')) {
        _ if date.len() < text.len() => true,
        ([Some(2), Some(2), Some(2)], _) => has_given_order,
        ([Some(4), Some(2), Some(2)] | [_, _, Some(4)], _) => true,
        ([_, _, Some(_)], _) => false,
        (_, [Some(1), Some(..=2), Some(2)] | [Some(2), Some(1), Some(2)]) => false,
        _ => true,
    }
}

/// `3:16` may be a duration, a score or a verse.
pub fn is_time_of_day(text: &[u8]) -> bool {
    let mut clocks = Clocks::default();
    text.trim_ascii().len() > "3:16".len() && clocks.add(text) && !clocks.zoned
}

/// What follows the dates of a column.
#[derive(Clone, Copy, Default)]
pub struct Clocks {
    pub timed: bool,
    /// Whether any value has an offset from UTC, and whether any has none.
    pub zoned: bool,
    pub unzoned: bool,
}

impl Clocks {
    pub fn merge(&mut self, other: Self) {
        self.timed |= other.timed;
        self.zoned |= other.zoned;
        self.unzoned |= other.unzoned;
    }

    /// Returns false if the time is finer than PostgreSQL's microseconds.
    #[inline]
    pub fn add(&mut self, text: &[u8]) -> bool {
        let clock = match text {
            [_, _, _, _, b'-', _, _, b'-', _, _] => None,
            [_, _, _, _, b'-', _, _, b'-', _, _, _, _, _, b':', _, _, b':', _, _, rest @ ..] => Some(rest),
            _ => text.iter().position(|&byte| byte == b':').map(|colon| &text[colon..]),
        };
        self.timed |= clock.is_some();
        let clock = clock.unwrap_or_default();
        // The T is that of UTC or GMT.
        let is_zoned = clock.iter().any(|byte| matches!(byte, b'+' | b'-' | b'Z' | b'T' | b't'));
        self.zoned |= is_zoned;
        self.unzoned |= !is_zoned;
        let fraction = clock.iter().skip_while(|&&byte| byte != b'.').skip(1);
        fraction.take_while(|byte| byte.is_ascii_digit()).skip(6).all(|&digit| digit == b'0')
    }
}
