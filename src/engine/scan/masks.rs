//! Finds the separators: the delimiters and line ends that stand outside quotes and comments.
//!
//! The plain algorithm reads a byte at a time. A quote opens a field only at its start, a lone quote closes it, and
//! only a separator may follow. This one works on 64 bytes at a time:
//!
//! - Each kind of byte becomes a bit mask, and the prefix XOR of the quotes is "inside quotes".
//! - That holds only if every quote stands where a quote may, which a few more mask operations prove.
//! - A block that fails the proof (an inch mark, padding, a comment, a fault) is walked a quote at a time.
//! - The last block runs into the text's padding and takes the careful path too.
//! - Text with no quotes, or no carriage returns, gets a loop that does nothing about them until it meets one.

use super::collect::Collector;
use super::dialect::Dialect;
use super::simd::{BLOCK, Kernel, Simd, prefetch};
use crate::text::Text;

/// How much is searched at a time, so that what follows finds it in the first-level cache.
pub const STRIP: usize = 8 << 10;

/// What one block must know of the one before. Each `after_` field is 1 or 0, about that block's last byte.
#[derive(Clone, Copy)]
pub struct Carry {
    /// All ones inside quotes.
    quoted: u64,
    in_comment: bool,
    after_separator: u64,
    after_line_end: u64,
    after_return: u64,
    after_closing_quote: u64,
    after_escape: u64,
}

impl Carry {
    pub const RECORD_START: Self = Self {
        quoted: 0,
        in_comment: false,
        after_separator: 1,
        after_line_end: 1,
        after_return: 0,
        after_closing_quote: 0,
        after_escape: 0,
    };

    pub fn in_quotes(&self) -> bool {
        self.quoted != 0
    }
}

/// Which of the costlier forms a stretch of text may hold.
#[derive(Clone, Copy, Debug, Default)]
pub struct Forms {
    pub quotes: bool,
    pub escaped_quotes: bool,
    pub padded_quotes: bool,
    pub returns: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Found {
    /// Line ends outside quotes.
    pub record_ends: usize,
    pub quoted_line_ends: usize,
    /// Whether there may be a NUL or a byte outside ASCII.
    pub unusual: bool,
    pub comments: bool,
    /// Where text follows a closing quote. The search stopped there.
    pub stray_text: Option<usize>,
}

/// A search of `strip`, which is a whole number of blocks unless the text ends there.
pub struct Search<'a, C> {
    pub text: Text<'a>,
    pub strip: std::ops::Range<usize>,
    pub dialect: &'a Dialect,
    pub carry: &'a mut Carry,
    pub forms: &'a mut Forms,
    /// Made for the whole strip.
    pub collector: C,
}

/// How far ahead to ask for bytes, as the hardware's own prefetch stops at the end of each page.
const PREFETCH_DISTANCE: usize = 4096;

/// What a loop is compiled to deal with. It stops before a block that needs more.
const QUOTES: u8 = 1;
const RETURNS: u8 = 2;
/// Escapes, comments, quoting turned off, and the careful path.
const ANYTHING: u8 = QUOTES | RETURNS | 4;

impl<C: Collector> Kernel for Search<'_, C> {
    type Output = (Found, C);

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> (Found, C) {
        let mut found = Found::default();
        let is_common =
            self.dialect.escape.is_none() && self.dialect.comment.is_empty() && self.dialect.quote.is_some();
        let mut careful_blocks = 1;
        while !self.strip.is_empty() && found.stray_text.is_none() {
            let (start, blocks) = (self.strip.start, self.strip.len() / BLOCK);
            match (self.forms.quotes, self.forms.returns) {
                _ if !is_common => careful_blocks = usize::MAX,
                (false, false) => self.search::<S, 0>(simd, blocks, &mut found),
                (true, false) => self.search::<S, QUOTES>(simd, blocks, &mut found),
                (false, true) => self.search::<S, RETURNS>(simd, blocks, &mut found),
                (true, true) => self.search::<S, { QUOTES | RETURNS }>(simd, blocks, &mut found),
            }
            // Where the proof keeps failing, going back and forth costs more than it saves.
            if self.strip.start - start < 4 * BLOCK {
                careful_blocks = careful_blocks.saturating_mul(4);
            }
            self.search::<S, ANYTHING>(simd, self.strip.len().div_ceil(BLOCK).min(careful_blocks), &mut found);
        }
        (found, self.collector)
    }
}

impl<C: Collector> Search<'_, C> {
    /// Takes up to `blocks` blocks from the start of the strip.
    #[inline(always)]
    fn search<S: Simd, const CAN: u8>(&mut self, simd: S, blocks: usize, total: &mut Found) {
        let (text, dialect, end) = (self.text, self.dialect, self.strip.end);
        let (delimiter, quote) = (dialect.delimiter, dialect.quote.unwrap_or(0));
        let if_quoting = if CAN != ANYTHING || dialect.quote.is_some() { u64::MAX } else { 0 };
        let if_doubling = if CAN != ANYTHING || dialect.escape.is_none() { u64::MAX } else { 0 };
        let (mut carry, mut found, mut any_escape) = (*self.carry, *total, 0);
        let (mut base, mut least) = (self.strip.start, simd.load(&[1; BLOCK]));

        for bytes in &text.padded()[base..].as_chunks::<BLOCK>().0[..blocks] {
            prefetch(bytes.as_ptr().wrapping_add(PREFETCH_DISTANCE));
            let block = simd.load(bytes);
            let (mut returns, feeds) = (simd.equal(block, b'\r'), simd.equal(block, b'\n'));
            let mut quotes = simd.equal(block, quote) & if_quoting;
            if (if CAN & QUOTES == 0 { quotes } else { 0 }) | (if CAN & RETURNS == 0 { returns } else { 0 }) != 0 {
                break;
            }
            let mut line_ends = feeds;
            if CAN & RETURNS == 0 {
                returns = 0;
            } else {
                line_ends = returns | feeds & !(returns << 1 | carry.after_return);
            }
            let mut delimiters = simd.equal(block, delimiter);
            let line_end_bytes = returns | feeds;
            let separator_bytes = delimiters | line_end_bytes;

            let (mut inside, mut comments) = (0, 0);
            if CAN == ANYTHING {
                self.forms.quotes |= quotes != 0;
                self.forms.returns |= returns != 0;
                if let Some(escape) = dialect.escape {
                    let escapes = simd.equal(block, escape);
                    quotes &= !escaped_bytes(escapes, &mut carry.after_escape);
                    any_escape |= escapes;
                }
                if let Some(&first) = dialect.comment.first() {
                    comments = simd.equal(block, first) & (line_end_bytes << 1 | carry.after_line_end);
                    carry.after_line_end = line_end_bytes >> 63;
                }
            }
            if CAN & QUOTES != 0 {
                // An opening quote is inside its stretch and a closing one is outside.
                inside = simd.prefix_xor(quotes) ^ carry.quoted;
                let mut closing = quotes & !inside;
                let after_closing = closing << 1 | carry.after_closing_quote;
                let after_separator = separator_bytes << 1 | carry.after_separator;
                let doubled = after_closing & quotes & if_doubling;
                let misplaced = (quotes & inside & !after_separator | after_closing & !separator_bytes) & !doubled;
                any_escape |= doubled;

                let is_last = base + BLOCK > end;
                if misplaced == 0 && (CAN != ANYTHING || comments == 0 && !is_last && !carry.in_comment) {
                    carry.quoted = (inside as i64 >> 63) as u64;
                } else if CAN != ANYTHING {
                    break;
                } else {
                    let valid = if is_last { (1 << (end - base)) - 1 } else { u64::MAX };
                    let may_open = quotes & (after_separator | simd.equal(block, b' ') << 1 | 1);
                    let masks = Masks { quotes: quotes & valid, starts: (may_open | comments) & valid, line_end_bytes };
                    let walked = walk(&text, base, masks, dialect, carry);
                    (inside, closing, carry.in_comment) = (walked.inside, walked.closing, walked.in_comment);
                    self.forms.padded_quotes |= walked.padded;
                    any_escape |= u64::from(walked.doubled);
                    found.comments |= walked.commented;
                    found.stray_text = walked.stray_text;
                    let kept =
                        walked.stray_text.filter(|at| at - base < BLOCK).map_or(valid, |at| (1 << (at - base)) - 1);
                    (delimiters, line_ends) = (delimiters & kept, line_ends & kept);
                    carry.quoted = if walked.in_quotes { u64::MAX } else { 0 };
                }
                carry.after_closing_quote = closing >> 63;
                found.quoted_line_ends += (line_ends & inside).count_ones() as usize;
            }
            carry.after_separator = separator_bytes >> 63;
            carry.after_return = returns >> 63;
            least = simd.least(least, block);

            // SAFETY: each block of the strip gets here once.
            unsafe { self.collector.push(simd, (delimiters | line_ends) & !inside, line_ends & !inside, base as u32) };
            found.record_ends += (line_ends & !inside).count_ones() as usize;
            base += BLOCK;
            if CAN == ANYTHING && found.stray_text.is_some() {
                break;
            }
        }
        found.unusual |= simd.has_nul_or_high(least);
        self.forms.escaped_quotes |= any_escape != 0;
        (*self.carry, *total, self.strip.start) = (carry, found, base.min(end));
    }
}

/// The bytes that follow an odd number of escapes. Adding a run's first bit carries to the byte after the run,
/// whose position then tells the run's parity.
#[inline(always)]
fn escaped_bytes(escapes: u64, after_escape: &mut u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let escapes = escapes & !*after_escape;
    let run_starts = escapes & !(escapes << 1);
    let past_even_starts = escapes.wrapping_add(run_starts & EVEN) & !escapes;
    let (past_odd_starts, odd_run_reaches_end) = escapes.overflowing_add(run_starts & !EVEN);
    let escaped = past_even_starts & !EVEN | past_odd_starts & !escapes & EVEN | *after_escape;
    *after_escape = u64::from(odd_run_reaches_end);
    escaped
}

struct Masks {
    quotes: u64,
    /// The bytes that may open a quoted field or a comment.
    starts: u64,
    line_end_bytes: u64,
}

#[derive(Default)]
struct Walked {
    inside: u64,
    closing: u64,
    in_quotes: bool,
    in_comment: bool,
    padded: bool,
    doubled: bool,
    commented: bool,
    stray_text: Option<usize>,
}

/// The careful path: from one quote or comment to the next, looking at the bytes beside each.
#[inline(always)]
fn walk(text: &[u8], base: usize, masks: Masks, dialect: &Dialect, carry: Carry) -> Walked {
    let mut state = Walked { in_quotes: carry.in_quotes(), in_comment: carry.in_comment, ..Walked::default() };
    let mut just_closed = carry.after_closing_quote != 0;
    state.commented = carry.in_comment;
    let mut bit = 0;
    loop {
        let ahead = u64::MAX.checked_shl(bit).unwrap_or(0);
        let at = base + bit as usize;
        if std::mem::take(&mut just_closed) {
            if dialect.escape.is_none() && text.get(at).copied() == dialect.quote {
                if ahead == 0 {
                    return state;
                }
                (state.in_quotes, state.doubled) = (true, true);
                bit += 1;
                continue;
            }
            let padding = text.iter().skip(at).take_while(|&&byte| dialect.pads(byte)).count();
            state.padded |= padding > 0;
            if text.get(at + padding).is_some_and(|&byte| !dialect.separates(byte)) {
                return Walked { stray_text: Some(at + padding), ..state };
            }
        } else if state.in_quotes || state.in_comment {
            let ends = ahead & if state.in_quotes { masks.quotes } else { masks.line_end_bytes };
            state.inside |= ahead & !ends & ends.wrapping_sub(1);
            if ends == 0 {
                return state;
            }
            just_closed = state.in_quotes;
            state.closing |= u64::from(just_closed) << ends.trailing_zeros();
            (state.in_quotes, state.in_comment, bit) = (false, false, ends.trailing_zeros() + 1);
        } else if masks.starts & ahead == 0 {
            return state;
        } else {
            bit = (masks.starts & ahead).trailing_zeros();
            let (before, from) = text.split_at(base + bit as usize);
            if before.last().is_none_or(|&byte| super::is_line_end(byte)) && dialect.starts_comment(from) {
                (state.in_comment, state.commented) = (true, true);
                continue;
            }
            if masks.quotes >> bit & 1 == 1 {
                let padding = before.iter().rev().take_while(|&&byte| dialect.pads(byte)).count();
                state.in_quotes = before[..before.len() - padding].last().is_none_or(|&byte| dialect.separates(byte));
                state.padded |= state.in_quotes && padding > 0;
            }
            bit += 1;
        }
    }
}
