//! Guesses where a record starts, from the middle of a file. A wrong guess costs time, never an answer.

use memchr::{memchr, memchr3_iter};

use super::dialect::{Dialect, after_line_end, find_line_end};

/// How much text a guess may look at.
pub const LOOK_AHEAD: usize = 8 << 10;
/// With no quote this near, a line end is unlikely to be quoted.
const QUOTE_HORIZON: usize = 2 << 10;

/// A place near the start of `text` to end one chunk and start the next: after a line end, if there is one, and
/// never between a CR and its LF. It depends on the first [`LOOK_AHEAD`] bytes alone, so both chunks agree on it.
pub fn guess_record_start(text: &[u8], dialect: &Dialect) -> usize {
    let text = &text[..text.len().min(LOOK_AHEAD)];
    // The last byte might be a CR whose LF is out of sight.
    let searched = text.strip_suffix(b"\r").unwrap_or(text);
    let unquoted = dialect.quote.and_then(|quote| {
        let mut inside = starts_inside_quotes(&text[..text.len().min(QUOTE_HORIZON)], quote, dialect);
        memchr3_iter(quote, b'\n', b'\r', searched).find(|&at| {
            inside ^= text[at] == quote && !is_escaped(text, at, dialect);
            text[at] != quote && !inside
        })
    });
    unquoted.or_else(|| find_line_end(searched)).map_or(0, |at| after_line_end(text, at))
}

fn is_escaped(text: &[u8], at: usize, dialect: &Dialect) -> bool {
    text[..at].iter().rev().take_while(|&&byte| Some(byte) == dialect.escape).count() % 2 == 1
}

/// Finds the first run of quotes whose neighbours show which side of it is quoted, and counts back from there.
fn starts_inside_quotes(text: &[u8], quote: u8, dialect: &Dialect) -> bool {
    let (mut from, mut flipped) = (0, false);
    while let Some(start) = memchr(quote, &text[from..]).map(|at| from + at) {
        if is_escaped(text, start, dialect) {
            return !flipped;
        }
        from = start + text[start..].iter().take_while(|&&byte| byte == quote).count();
        let odd = (from - start) % 2 == 1;
        let bounds_field = |byte: Option<&u8>| byte.map(|&byte| dialect.separates(byte));
        let before = text[..start].iter().rfind(|&&byte| !dialect.pads(byte));
        match (bounds_field(before), bounds_field(text.get(from))) {
            (Some(_), Some(false)) => return odd == flipped,
            (Some(false), Some(true)) => return !flipped,
            _ => flipped ^= odd,
        }
    }
    false
}
