//! Decimal commas, digit groups and currency symbols.

use crate::options::Spelling;

/// Spreadsheets write either no-break space where people would type a plain one.
const SPACES: [&[u8]; 3] = [b" ", "\u{a0}".as_bytes(), "\u{202f}".as_bytes()];
/// What Nordic locales, among others, write for a negative number.
const MINUS_SIGN: &[u8] = "−".as_bytes();

#[derive(Clone, Debug)]
pub struct NumberStyle {
    point: u8,
    thousands: Option<Vec<u8>>,
    currency: Option<Vec<u8>>,
    doubts_point: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberFault {
    /// `1.250`, in a file whose delimiter suggests decimal commas.
    Ambiguous,
    BadGroups,
    /// A point where the decimal separator is something else.
    StrayPoint,
}

impl NumberStyle {
    pub fn new(spelling: &Spelling, semicolon_file: bool) -> Self {
        let bytes = |option: &Option<String>| option.clone().filter(|text| !text.is_empty()).map(String::into_bytes);
        let thousands = bytes(&spelling.thousands_separator);
        let point = spelling.decimal_separator.or((thousands.as_deref() == Some(b".")).then_some(b','));
        Self {
            point: point.unwrap_or(b'.'),
            thousands,
            currency: bytes(&spelling.currency_symbol),
            doubts_point: semicolon_file && point.is_none(),
        }
    }

    /// The decimal separator.
    pub fn point(&self) -> u8 {
        self.point
    }

    /// Whether `1.250` is ambiguous.
    pub fn doubts_point(&self) -> bool {
        self.doubts_point
    }

    /// `text` in PostgreSQL's spelling, written in `room` if need be. What is no number stays none.
    #[inline]
    pub fn respell<'t>(&self, text: &'t [u8], room: &'t mut Vec<u8>) -> Result<&'t [u8], NumberFault> {
        let is_plain = self.point == b'.'
            && self.thousands.is_none()
            && self.currency.is_none()
            && after(text, MINUS_SIGN).is_none();
        let respelled = if is_plain || !text.iter().any(u8::is_ascii_digit) {
            text
        } else {
            room.clear();
            let (sign, unsigned) = self.without_currency(text.trim_ascii());
            room.extend(sign);
            self.write_unsigned(unsigned, room)?;
            room
        };
        if self.doubts_point && is_ambiguous(respelled) { Err(NumberFault::Ambiguous) } else { Ok(respelled) }
    }

    /// The sign and what follows it, without a symbol before the sign, after it or at the end.
    fn without_currency<'t>(&self, text: &'t [u8]) -> (Option<u8>, &'t [u8]) {
        let (sign, unsigned) = split_sign(text);
        let Some(symbol) = self.currency.as_deref() else { return (sign, unsigned) };
        // Parentheses make an amount of money negative. Around a bare number they may mean anything.
        let in_parentheses = |text: &'t [u8]| text.strip_prefix(b"(")?.strip_suffix(b")");
        let is_unsigned = |text: &&[u8]| sign.is_none() && split_sign(text).0.is_none();
        match without_symbol(unsigned, symbol) {
            Some(rest) => match in_parentheses(rest).filter(is_unsigned) {
                Some(amount) => (Some(b'-'), amount),
                None if sign.is_some() => (sign, rest),
                None => split_sign(rest),
            },
            None => in_parentheses(unsigned)
                .and_then(|inside| without_symbol(inside, symbol))
                .filter(is_unsigned)
                .map_or((sign, unsigned), |amount| (Some(b'-'), amount)),
        }
    }

    fn write_unsigned(&self, mut rest: &[u8], room: &mut Vec<u8>) -> Result<(), NumberFault> {
        let first_group = take_digits(&mut rest, room);
        let may_be_grouped = matches!(first_group, [b'1'..=b'9', ..]) && first_group.len() <= 3;
        while let Some(group) = self.after_separator(rest) {
            rest = group;
            if !may_be_grouped || take_digits(&mut rest, room).len() != 3 {
                return Err(NumberFault::BadGroups);
            }
        }
        if let Some(fraction) = after(rest, &[self.point]) {
            rest = fraction;
            room.push(b'.');
            take_digits(&mut rest, room);
        }
        if self.after_separator(rest).is_some() {
            return Err(NumberFault::BadGroups);
        }
        if self.point != b'.' && rest.contains(&b'.') {
            return Err(NumberFault::StrayPoint);
        }
        room.extend(rest.iter().copied());
        Ok(())
    }

    #[inline(always)]
    fn after_separator<'t>(&self, text: &'t [u8]) -> Option<&'t [u8]> {
        match self.thousands.as_deref()? {
            b" " => after_space(text),
            separator => after(text, separator),
        }
    }
}

/// `None` unless the symbol stands at one end.
fn without_symbol<'t>(text: &'t [u8], symbol: &[u8]) -> Option<&'t [u8]> {
    if let Some(rest) = after(after_space(text).unwrap_or(text), symbol) {
        return Some(after_space(rest).unwrap_or(rest));
    }
    let rest = text.strip_suffix(symbol)?;
    Some(SPACES.iter().find_map(|space| rest.strip_suffix(*space)).unwrap_or(rest))
}

/// Moves the leading digits of `text` to `room`, and returns them.
#[inline(always)]
fn take_digits<'t>(text: &mut &'t [u8], room: &mut Vec<u8>) -> &'t [u8] {
    let count = text.iter().take_while(|byte| byte.is_ascii_digit()).inspect(|&&digit| room.push(digit)).count();
    text.split_off(..count).unwrap_or_default()
}

/// `strip_prefix` without its call to `memcmp`, which costs more than these few bytes do.
#[inline(always)]
fn after<'t>(text: &'t [u8], prefix: &[u8]) -> Option<&'t [u8]> {
    text.get(prefix.len()..).filter(|_| text.iter().zip(prefix).all(|(a, b)| a == b))
}

#[inline(always)]
fn after_space(text: &[u8]) -> Option<&[u8]> {
    SPACES.iter().find_map(|space| after(text, space))
}

fn split_sign(text: &[u8]) -> (Option<u8>, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (Some(*sign), rest),
        _ => after(text, MINUS_SIGN).map_or((None, text), |rest| (Some(b'-'), rest)),
    }
}

/// Up to three digits that are not all zero, a point, and three digits.
fn is_ambiguous(text: &[u8]) -> bool {
    let Some((whole, [b'.', fraction @ ..])) = split_sign(text.trim_ascii()).1.split_last_chunk::<4>() else {
        return false;
    };
    whole.len() <= 3 && whole.iter().chain(fraction).all(u8::is_ascii_digit) && whole.iter().any(|&digit| digit != b'0')
}
