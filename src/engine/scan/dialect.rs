//! The bytes that give a file its structure, and the value inside a quoted field.

use bumpalo::Bump;
use memchr::{memchr, memchr2};

use crate::options::TableOptions;
use crate::text::Text;

#[derive(Clone, Debug)]
pub struct Dialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// `None` if a quote is escaped by doubling it.
    pub escape: Option<u8>,
    /// Empty if there are no comments.
    pub comment: Vec<u8>,
}

impl Dialect {
    pub fn new(options: &TableOptions, delimiter: u8) -> Self {
        let comment = options.comment.clone().unwrap_or_default().into_bytes();
        Self { delimiter, quote: options.quote, escape: options.quote.and(options.escape), comment }
    }

    #[inline]
    pub fn separates(&self, byte: u8) -> bool {
        byte == self.delimiter || is_line_end(byte)
    }

    /// Whether `byte` may stand between a quoted field and its delimiters.
    #[inline]
    pub fn pads(&self, byte: u8) -> bool {
        byte == b' ' && self.delimiter != b' ' && self.quote != Some(b' ')
    }

    pub fn starts_comment(&self, line: &[u8]) -> bool {
        !self.comment.is_empty() && line.starts_with(&self.comment)
    }

    pub fn is_bare_delimiters(&self, record: &[u8]) -> bool {
        !record.is_empty() && record.iter().all(|&byte| byte == self.delimiter)
    }

    /// What stands between the quotes of a well-formed field, if it is quoted.
    #[inline]
    pub fn between_quotes<'a>(&self, field: Text<'a>) -> Option<Text<'a>> {
        let field = if self.pads(b' ') { field.trim_spaces() } else { field };
        (field.len() >= 2 && field.first().copied() == self.quote).then(|| field.slice(1..field.len() - 1))
    }

    /// The value of what stands between a field's quotes.
    #[inline]
    pub fn unescape<'a>(&self, inner: Text<'a>, arena: &'a Bump) -> Text<'a> {
        let Some(quote) = self.quote else { return inner };
        let escape = self.escape.unwrap_or(quote);
        let Some(first) = find_near(escape, inner) else { return inner };
        Text::written_into(arena, inner.len(), |value| {
            let (mut rest, mut len, mut next) = (inner, 0, Some(first));
            while let Some(at) = next {
                let escapes = rest.get(at + 1).is_some_and(|&byte| byte == quote || byte == escape);
                rest.slice(0..at + 1).copy_to(&mut value[len..]);
                value[len + at] = rest[at + usize::from(escapes)];
                len += at + 1;
                rest = rest.slice(at + 1 + usize::from(escapes)..rest.len());
                next = find_near(escape, rest);
            }
            rest.copy_to(&mut value[len..]);
            len + rest.len()
        })
    }

    /// Where the quote is that closes a field which is open at the start of `text`, and whether the field ends there.
    pub fn find_closing_quote(&self, text: &[u8]) -> Option<(usize, bool)> {
        let (quote, escape, mut from) = (self.quote?, self.escape.or(self.quote)?, 0);
        loop {
            let at = from + memchr2(quote, escape, &text[from..])?;
            let escapes = text[at] == escape && text.get(at + 1).is_some_and(|&next| next == quote || next == escape);
            from = at + 1 + usize::from(escapes);
            if text[at] == quote && !escapes {
                let next = text[from..].iter().find(|&&byte| !self.pads(byte));
                return Some((at, next.is_none_or(|&byte| self.separates(byte))));
            }
        }
    }

    /// A field's value, whether it is quoted or not.
    pub fn value<'a>(&self, field: Text<'a>, arena: &'a Bump) -> Text<'a> {
        self.between_quotes(field).map_or(field, |inner| self.unescape(inner, arena))
    }
}

/// `memchr`, but with no call for what is within 16 bytes, as the next quote in JSON is.
#[inline(always)]
fn find_near(byte: u8, text: Text) -> Option<usize> {
    const ONES: u128 = u128::MAX / 0xff;
    let differences = u128::from_le_bytes(*text.window()) ^ (ONES * u128::from(byte));
    let at = (differences.wrapping_sub(ONES) & !differences & ONES << 7).trailing_zeros() as usize / 8;
    if at < 16 || text.len() <= 16 { (at < text.len()).then_some(at) } else { memchr(byte, &text) }
}

#[inline(always)]
pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// Where the next line starts, given where a line end starts.
#[inline(always)]
pub fn after_line_end(bytes: &[u8], at: usize) -> usize {
    (at + 1 + usize::from(bytes.get(at..at + 2) == Some(b"\r\n"))).min(bytes.len())
}

pub fn find_line_end(bytes: &[u8]) -> Option<usize> {
    memchr2(b'\n', b'\r', bytes)
}

/// LF, CRLF and CR each count once.
pub fn count_lines(bytes: &[u8]) -> u64 {
    let lone_returns = memchr::memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n')).count();
    (memchr::memchr_iter(b'\n', bytes).count() + lone_returns) as u64
}
