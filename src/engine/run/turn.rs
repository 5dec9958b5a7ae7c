//! A chunk's turn with the baton: which of its flaws end the scan, and what the next chunk must know.

use memchr::memrchr2;

use super::file::FileView;
use super::job::Job;
use super::relay::{Baton, Relay};
use crate::error::{Error, LIMIT_EXCEEDED};
use crate::scan::{
    BadRecord, Dialect, Ending, Flaw, Flawed, Index, LineCounter, QuoteFault, count_lines, sound_but_too_long,
    uncertain_resumption,
};
use crate::text::Text;

/// Offsets within a window are 32 bits.
const LARGEST_WINDOW: usize = 3 << 30;
/// What may be held back as a possible footer or trailing empty rows, besides two records of the greatest size.
const LONGEST_TAIL: usize = 32 << 20;

/// A window whose start has been confirmed. Its records are in the index.
pub struct Confirmed<'a> {
    pub text: Text<'a>,
    pub first_line: u64,
    /// What fails the scan after the records in the index.
    pub error: Option<Error>,
}

/// What a chunk knows of those before it, and what the next is to know. Until it has finished, that is a halt.
pub struct Turn {
    pub baton: Baton,
    pub next: Baton,
}

/// Passes the baton on when it is dropped, however the turn ends.
pub struct HeldTurn<'a> {
    relay: &'a Relay,
    chunk: u64,
    pub turn: Turn,
}

impl Drop for HeldTurn<'_> {
    fn drop(&mut self) {
        self.relay.pass(self.chunk, self.turn.next);
    }
}

impl<'a> HeldTurn<'a> {
    /// `None` if nothing more of the file is wanted.
    pub fn new(relay: &'a Relay, chunk: u64, baton: Option<Baton>) -> Option<Self> {
        Some(Self { relay, chunk, turn: Turn::new(baton?) }).filter(|held| !held.turn.baton.halted)
    }
}

impl Turn {
    pub fn new(baton: Baton) -> Self {
        Self { baton, next: Baton { halted: true, ..baton } }
    }

    /// Whether this much pending text is worth indexing. If not, the baton goes on as it came.
    pub fn is_worth_indexing(&mut self, view: &FileView, pending: u64, ending: Ending) -> Result<bool, Error> {
        let allowed = LONGEST_TAIL + 2 * view.layout.rules.max_record_size + view.chunk_size;
        if pending > allowed.min(LARGEST_WINDOW) as u64 {
            let error = Error::new(LIMIT_EXCEEDED, "too many lines may be a footer or trailing empty rows")
                .hint("Lower skip_footer, or set empty_rows to 'keep' or 'skip'.");
            return Err(view.locate(error).line(view.first_line + self.baton.lines));
        }
        let worth = ending != Ending::More || pending >= self.baton.retry_length;
        // Until `finish`, a failure must halt the file.
        self.next.halted = worth;
        Ok(worth)
    }

    /// Makes the next baton, and cuts the index short at any fault that the scan does not survive.
    pub fn finish<'t>(&mut self, job: &Job, view: &FileView, text: Text<'t>, index: &mut Index) -> Confirmed<'t> {
        let (before, first_line) = (self.baton, view.first_line + self.baton.lines);
        let line_of = |nth: usize| first_line + count_lines(&text[..index.flawed[nth].bytes.start]);
        let error_of = |nth: usize| {
            let Flawed { flaw, bytes, .. } = &index.flawed[nth];
            let record = BadRecord::new(*flaw, line_of(nth), &text[bytes.clone()], nth >= index.final_flaws);
            (bytes.start, record.error(&job.table.options, Some(&view.layout)))
        };
        let broken = index.flawed.iter().position(|flawed| matches!(flawed.flaw, Flaw::Quote { .. }));
        let broken_line = if before.broken_line > 0 { before.broken_line } else { broken.map_or(0, line_of) };
        let quoted_line_breaks = before.quoted_line_breaks || index.quoted_line_breaks;
        let fault = match index.flawed.len().checked_sub(1) {
            Some(_) if !view.layout.rules.survives_flaws => Some(error_of(0)),
            _ if broken_line > 0 && quoted_line_breaks => {
                Some((start_of_uncertainty(before, index, &text), uncertain_resumption(broken_line)))
            }
            Some(last) if index.halted => Some(error_of(last)),
            _ => None,
        };
        let (open_line, closing) = follow_open_quotes(before, index, &text, first_line, &view.layout.rules.dialect);
        let sound = closing.map(|offset| (offset, sound_but_too_long(&job.table.options, open_line)));
        let fault = sound.into_iter().chain(fault).min_by_key(|&(offset, _)| offset);
        self.next = Baton {
            offset: before.offset + index.consumed as u64,
            lines: before.lines + index.lines,
            retry_length: index.retry_length as u64,
            broken_line,
            open_line,
            quoted_line_breaks,
            halted: fault.is_some(),
        };
        let error = fault.map(|(offset, error)| {
            index.truncate(offset);
            view.locate(error)
        });
        Confirmed { text, first_line, error }
    }
}

/// Where the record starts by which the file has shown both a broken quote and a quoted line break.
fn start_of_uncertainty(before: Baton, index: &Index, text: &[u8]) -> usize {
    let (mut broken, mut spanning, mut start) = (before.broken_line > 0, before.quoted_line_breaks, 0);
    // If none shows both, the last one does, in the lines that were cut from it.
    for record in index.records() {
        start = record.bytes.start;
        broken |= matches!(record.content, Err(Flaw::Quote { .. }));
        spanning |= record.spans_lines(text);
        if broken && spanning {
            break;
        }
    }
    start
}

/// A quote that is open past the size limit is taken for broken. This follows such quotes to their end, and gives
/// the line of one that is still open, or 0. If one closes properly, it gives its line and where that last line starts.
fn follow_open_quotes(
    before: Baton,
    index: &Index,
    text: &[u8],
    first_line: u64,
    dialect: &Dialect,
) -> (u64, Option<usize>) {
    let mut lines = LineCounter::new(text, first_line);
    let is_open = |flawed: &&Flawed| matches!(flawed.flaw, Flaw::Quote { fault: QuoteFault::OpenTooLong, .. });
    let opened =
        index.flawed.iter().filter(is_open).map(|flawed| (lines.line_at(flawed.bytes.start), flawed.bytes.end));
    for (line, from) in (before.open_line > 0).then_some((before.open_line, 0)).into_iter().chain(opened) {
        match dialect.find_closing_quote(&text[from..index.consumed]) {
            None => return (line, None),
            Some((at, true)) => {
                return (line, Some(memrchr2(b'\n', b'\r', &text[..from + at]).map_or(0, |end| end + 1)));
            }
            Some(_) => {}
        }
    }
    (0, None)
}
