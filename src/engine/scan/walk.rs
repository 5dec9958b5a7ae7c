//! The careful path through a block: from one quote or comment to the next, looking at the bytes beside each.

use super::dialect::{Dialect, is_line_end};

pub struct Masks {
    pub quotes: u64,
    /// The bytes that may open a quoted field or a comment.
    pub starts: u64,
    pub line_end_bytes: u64,
}

/// Where the text stands after some byte.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Outside,
    Quoted,
    AfterClosingQuote,
    Comment,
}

#[derive(Default)]
pub struct Walked {
    /// The last block's bytes that are in quotes or in a comment.
    pub inside: u64,
    pub state: State,
    pub padded: bool,
    pub doubled: bool,
    pub commented: bool,
    /// Where text follows a closing quote. The walk stopped there.
    pub stray_text: Option<usize>,
}

/// Walks the block of `text` at `base`, going on from the walk `before`.
#[inline(always)]
pub fn walk(text: &[u8], base: usize, masks: Masks, dialect: &Dialect, before: Walked) -> Walked {
    let mut walked = Walked { inside: 0, commented: before.commented || before.state == State::Comment, ..before };
    let mut bit = 0;
    while bit < u64::BITS {
        let (ahead, at) = (u64::MAX << bit, base + bit as usize);
        match walked.state {
            State::AfterClosingQuote if dialect.escape.is_none() && masks.quotes >> bit & 1 == 1 => {
                (walked.state, walked.doubled, bit) = (State::Quoted, true, bit + 1);
            }
            State::AfterClosingQuote => {
                let padding = text.iter().skip(at).take_while(|&&byte| dialect.pads(byte)).count();
                (walked.state, walked.padded) = (State::Outside, walked.padded || padding > 0);
                if text.get(at + padding).is_some_and(|&byte| !dialect.separates(byte)) {
                    return Walked { stray_text: Some(at + padding), ..walked };
                }
            }
            State::Quoted | State::Comment => {
                let (ends, after) = match walked.state {
                    State::Quoted => (ahead & masks.quotes, State::AfterClosingQuote),
                    _ => (ahead & masks.line_end_bytes, State::Outside),
                };
                walked.inside |= ahead & !ends & ends.wrapping_sub(1);
                if ends == 0 {
                    break;
                }
                (walked.state, bit) = (after, ends.trailing_zeros() + 1);
            }
            State::Outside if masks.starts & ahead == 0 => break,
            State::Outside => {
                bit = (masks.starts & ahead).trailing_zeros();
                let (before, from) = text.split_at(base + bit as usize);
                if before.last().is_none_or(|&byte| is_line_end(byte)) && dialect.starts_comment(from) {
                    (walked.state, walked.commented) = (State::Comment, true);
                    continue;
                }
                let padding = before.iter().rev().take_while(|&&byte| dialect.pads(byte)).count();
                let starts_field = before[..before.len() - padding].last().is_none_or(|&byte| dialect.separates(byte));
                if starts_field && masks.quotes >> bit & 1 == 1 {
                    (walked.state, walked.padded) = (State::Quoted, walked.padded || padding > 0);
                }
                bit += 1;
            }
        }
    }
    walked
}
