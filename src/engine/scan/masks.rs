//! Finds the separators: the delimiters and line ends that stand outside quotes and comments.
//!
//! The plain algorithm reads a byte at a time. A quote opens a field only at its start, a lone quote closes it, and
//! only a separator may follow. This one works on 64 bytes at a time:
//!
//! - Each kind of byte becomes a bit mask, and the prefix XOR of the quotes is "inside quotes".
//! - That holds only if every quote stands where a quote may, which a few more mask operations prove.
//! - Those operations run on the masks of a group of blocks at once, in loops that the compiler vectorises.
//! - A block that fails the proof (an inch mark, padding, a comment, a fault) is walked a quote at a time.
//! - The last block runs into the text's padding and takes the same code.

use super::collect::Collector;
use super::dialect::Dialect;
use super::simd::{BLOCK, Kernel, Simd};
use super::walk::{Masks, State, Walked, walk};
use crate::cache::prefetch;
use crate::text::Text;

/// Few enough blocks that memory stays busy with prefetches while their masks are worked on.
pub const GROUP: usize = 32;
/// How far ahead to ask for bytes, as the hardware's own prefetch stops at the end of each page.
const PREFETCH_DISTANCE: usize = 8192;

/// What one block must know of the one before. Of each mask, only the last bit matters.
#[derive(Clone, Copy)]
pub struct Carry {
    state: State,
    delimiters: u64,
    returns: u64,
    feeds: u64,
    /// 1 if the next byte is escaped.
    escaped: u64,
}

impl Carry {
    pub const RECORD_START: Self =
        Self { state: State::Outside, delimiters: 0, returns: 0, feeds: u64::MAX, escaped: 0 };

    pub fn in_quotes(&self) -> bool {
        self.state == State::Quoted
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

/// A search of `strip`, which is a whole number of groups unless the text ends there.
pub struct Search<'a, C> {
    pub text: Text<'a>,
    pub strip: std::ops::Range<usize>,
    pub dialect: &'a Dialect,
    pub carry: &'a mut Carry,
    pub forms: &'a mut Forms,
    pub collector: C,
}

/// The masks of a group's blocks. Those that the next block looks back at start with the carry's.
struct Group {
    quotes: [u64; GROUP + 1],
    delimiters: [u64; GROUP + 1],
    returns: [u64; GROUP + 1],
    feeds: [u64; GROUP + 1],
    /// Bytes like a comment's first.
    comments: [u64; GROUP],
    line_ends: [u64; GROUP],
    inside: [u64; GROUP],
    /// Not zero for a block that fails the proof.
    doubts: [u64; GROUP],
}

/// The bytes that follow those of `masks[block + 1]`.
#[inline(always)]
fn after(masks: &[u64; GROUP + 1], block: usize) -> u64 {
    masks[block + 1] << 1 | masks[block] >> 63
}

impl<C: Collector> Kernel for Search<'_, C> {
    type Output = (Found, C);

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> (Found, C) {
        let Search { text, strip, dialect, forms, mut collector, .. } = self;
        let (mut carry, mut found, mut least) = (*self.carry, Found::default(), simd.load(&[1; BLOCK]));
        let (looking_back, own) = ([0; GROUP + 1], [0; GROUP]);
        let mut group = Group {
            quotes: looking_back,
            delimiters: looking_back,
            returns: looking_back,
            feeds: looking_back,
            comments: own,
            line_ends: own,
            inside: own,
            doubts: own,
        };
        let blocks = &text.padded()[strip.start..].as_chunks::<BLOCK>().0[..strip.len().div_ceil(BLOCK)];
        for (blocks, base) in blocks.chunks(GROUP).zip((strip.start..).step_by(GROUP * BLOCK)) {
            least = group.classify(simd, blocks, least, dialect, &mut carry, forms);
            group.forget_from(strip.end - base);
            if !group.prove(dialect, &mut carry, forms) {
                let spaces = blocks.iter().map(|bytes| simd.equal(simd.load(bytes), b' '));
                let walked = group.walk_doubts(&text, base, spaces, dialect, &mut carry);
                forms.padded_quotes |= walked.padded;
                forms.escaped_quotes |= walked.doubled;
                found.comments |= walked.commented;
                found.stray_text = walked.stray_text;
            }
            let (mut separators, mut record_ends) = ([0; GROUP], [0; GROUP]);
            for block in 0..GROUP {
                let (line_ends, inside) = (group.line_ends[block], group.inside[block]);
                separators[block] = (group.delimiters[block + 1] | line_ends) & !inside;
                record_ends[block] = line_ends & !inside;
                found.record_ends += record_ends[block].count_ones() as usize;
                found.quoted_line_ends += (line_ends & inside).count_ones() as usize;
            }
            collector.push(simd, &separators, record_ends, base as u32, |block| {
                prefetch(blocks.as_flattened(), PREFETCH_DISTANCE + (GROUP + block) * BLOCK / 2)
            });
            if found.stray_text.is_some() {
                break;
            }
        }
        *self.carry = carry;
        (Found { unusual: simd.has_nul_or_high(least), ..found }, collector)
    }
}

impl Group {
    /// Makes the masks of each kind of byte, and passes `least` through the blocks.
    #[inline(always)]
    fn classify<S: Simd>(
        &mut self,
        simd: S,
        blocks: &[[u8; BLOCK]],
        mut least: S::Block,
        dialect: &Dialect,
        carry: &mut Carry,
        forms: &mut Forms,
    ) -> S::Block {
        let (delimiter, quote) = (dialect.delimiter, dialect.quote.unwrap_or(0));
        for (nth, bytes) in (1..).zip(&blocks[..blocks.len().min(GROUP)]) {
            prefetch(blocks.as_flattened(), PREFETCH_DISTANCE + (nth - 1) * BLOCK / 2);
            let block = simd.load(bytes);
            (self.quotes[nth], self.delimiters[nth]) = (simd.equal(block, quote), simd.equal(block, delimiter));
            (self.returns[nth], self.feeds[nth]) = (simd.equal(block, b'\r'), simd.equal(block, b'\n'));
            least = simd.least(least, block);
        }
        if dialect.quote.is_none() {
            self.quotes.fill(0);
        }
        if let Some(escape) = dialect.escape {
            for (bytes, quotes) in blocks.iter().zip(&mut self.quotes[1..]) {
                let escapes = simd.equal(simd.load(bytes), escape);
                *quotes &= !escaped_bytes(escapes, &mut carry.escaped);
                forms.escaped_quotes |= escapes != 0;
            }
        }
        if let Some(&first) = dialect.comment.first() {
            blocks
                .iter()
                .zip(&mut self.comments)
                .for_each(|(bytes, comments)| *comments = simd.equal(simd.load(bytes), first));
        }
        self.quotes[0] = u64::from(carry.state == State::AfterClosingQuote) << 63;
        (self.delimiters[0], self.returns[0], self.feeds[0]) = (carry.delimiters, carry.returns, carry.feeds);
        (carry.delimiters, carry.returns, carry.feeds) =
            (self.delimiters[GROUP], self.returns[GROUP], self.feeds[GROUP]);
        least
    }

    /// Clears the masks from this byte on.
    #[inline(always)]
    fn forget_from(&mut self, offset: usize) {
        for block in offset / BLOCK..GROUP {
            let kept = if block == offset / BLOCK { (1 << (offset % BLOCK)) - 1 } else { 0 };
            for masks in [&mut self.quotes, &mut self.delimiters, &mut self.returns, &mut self.feeds] {
                masks[block + 1] &= kept;
            }
            self.comments[block] &= kept;
            self.line_ends[block] &= kept;
        }
    }

    /// Finds what is inside quotes by their parity. Returns false, leaving `carry` alone, if that is in doubt.
    #[inline(always)]
    fn prove(&mut self, dialect: &Dialect, carry: &mut Carry, forms: &mut Forms) -> bool {
        let (mut odd_blocks, mut any_quote, mut any_return) = (0, 0, 0);
        for block in 0..GROUP {
            self.inside[block] = prefix_xor(self.quotes[block + 1]);
            odd_blocks |= self.inside[block] >> 63 << block;
            self.line_ends[block] = self.returns[block + 1] | self.feeds[block + 1] & !after(&self.returns, block);
            any_quote |= self.quotes[block + 1];
            any_return |= self.returns[block + 1];
        }
        forms.quotes |= any_quote != 0;
        forms.returns |= any_return != 0;

        if any_quote == 0 && carry.state == State::Outside && dialect.comment.is_empty() {
            return true;
        }
        let starts_quoted = prefix_xor(odd_blocks << 1 | u64::from(carry.in_quotes()));
        let if_doubling = if dialect.escape.is_none() { u64::MAX } else { 0 };
        let (mut any_doubt, mut any_doubled) = (0, 0);
        for block in 0..GROUP {
            // An opening quote is inside its stretch and a closing one is outside.
            let inside = self.inside[block] ^ (starts_quoted >> block & 1).wrapping_neg();
            let (quotes, after_quote) = (self.quotes[block + 1], after(&self.quotes, block));
            let after_line_end = after(&self.returns, block) | after(&self.feeds, block);
            let may_open = after_line_end | after(&self.delimiters, block) | after_quote & if_doubling;
            let plain =
                !(inside | quotes | self.delimiters[block + 1] | self.returns[block + 1] | self.feeds[block + 1]);
            self.doubts[block] =
                quotes & inside & !may_open | after_quote & plain | self.comments[block] & after_line_end;
            self.inside[block] = inside;
            any_doubt |= self.doubts[block];
            any_doubled |= quotes & inside & after_quote;
        }
        forms.escaped_quotes |= any_doubled != 0;
        let is_proven = any_doubt == 0 && carry.state != State::Comment;
        if is_proven {
            carry.state = self.state_after(GROUP - 1);
        }
        is_proven
    }

    /// As the parity of quotes has it.
    #[inline(always)]
    fn state_after(&self, block: usize) -> State {
        match (self.inside[block] >> 63, self.quotes[block + 1] >> 63) {
            (1, _) => State::Quoted,
            (_, 1) => State::AfterClosingQuote,
            _ => State::Outside,
        }
    }

    /// Walks each block that is in doubt, or that parity started in the wrong state.
    #[inline(always)]
    fn walk_doubts(
        &mut self,
        text: &[u8],
        base: usize,
        spaces: impl Iterator<Item = u64>,
        dialect: &Dialect,
        carry: &mut Carry,
    ) -> Walked {
        let (mut all, mut assumed) = (Walked { state: carry.state, ..Walked::default() }, carry.state);
        for (block, spaces) in (0..GROUP).zip(spaces) {
            let is_sound = self.doubts[block] == 0 && all.state == assumed && assumed != State::Comment;
            assumed = self.state_after(block);
            if is_sound {
                all.state = assumed;
                continue;
            }
            let (quotes, after_line_end) =
                (self.quotes[block + 1], after(&self.returns, block) | after(&self.feeds, block));
            let may_open = after_line_end | after(&self.delimiters, block) | spaces << 1 | 1;
            let starts = quotes & may_open | self.comments[block] & after_line_end;
            let masks = Masks { quotes, starts, line_end_bytes: self.returns[block + 1] | self.feeds[block + 1] };
            all = walk(text, base + block * BLOCK, masks, dialect, all);
            self.inside[block] = all.inside;
            if let Some(at) = all.stray_text {
                self.forget_from(at - base);
                break;
            }
        }
        carry.state = all.state;
        all
    }
}

/// Each bit becomes the parity of the bits up to and including it.
#[inline(always)]
fn prefix_xor(mask: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(mask, |mask, shift| mask ^ mask << shift)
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
