//! Indexes a chunk from its true start, and tells the next chunk where that one's is.

use std::ops::Range;

use super::file::{FileView, PlainLane, blaming_changes, final_ending};
use super::job::Job;
use super::relay::{Baton, Relay};
use super::stream::Block;
use crate::error::{Error, LIMIT_EXCEEDED};
use crate::pool::lock;
use crate::scan::{
    BadRecord, Ending, Flaw, Flawed, Index, LOOK_AHEAD, count_lines, guess_record_start, uncertain_resumption,
};
use crate::text::{PADDING, Text};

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

/// Holds a chunk's turn. If it is dropped without having been passed on, the file is halted.
struct Turn<'a> {
    relay: &'a Relay,
    chunk: u64,
    baton: Baton,
    next: Baton,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.relay.pass(self.chunk, self.next);
    }
}

impl<'a> Turn<'a> {
    /// `None` if nothing more of the file is wanted.
    fn take(relay: &'a Relay, chunk: u64, stopped: &dyn Fn() -> bool) -> Option<Self> {
        let baton = relay.take(chunk, stopped)?;
        Some(Self { relay, chunk, baton, next: Baton { halted: true, ..baton } }).filter(|_| !baton.halted)
    }

    /// Whether this much pending text is worth indexing. If not, the baton goes on as it came.
    fn is_worth_indexing(&mut self, view: &FileView, pending: u64, ending: Ending) -> Result<bool, Error> {
        let allowed = LONGEST_TAIL + 2 * view.layout.rules.max_record_size + view.chunk_size;
        if pending > allowed.min(LARGEST_WINDOW) as u64 {
            return Err(Error::new(LIMIT_EXCEEDED, "too many lines may be a footer or trailing empty rows")
                .hint("Lower skip_footer, or set empty_rows to 'keep' or 'skip'.")
                .file(&view.name)
                .line(view.first_line + self.baton.lines));
        }
        let worth = ending != Ending::More || pending >= self.baton.retry_length;
        // Until `finish`, a failure must halt the file.
        self.next.halted = worth;
        Ok(worth)
    }

    /// Passes the baton on, and cuts the index short at any fault that the scan does not survive.
    fn finish<'t>(mut self, job: &Job, view: &FileView, text: Text<'t>, index: &mut Index) -> Confirmed<'t> {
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
        self.next = Baton {
            offset: before.offset + index.consumed as u64,
            lines: before.lines + index.lines,
            retry_length: index.retry_length as u64,
            broken_line,
            quoted_line_breaks,
            halted: fault.is_some(),
        };
        let error = fault.map(|(offset, error)| {
            index.truncate(offset);
            error.file(&view.name)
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

/// Whether to index a chunk before its start is confirmed. A footer is always held back, which spoils every guess.
fn may_guess(view: &FileView, relay: &Relay, chunk: u64) -> bool {
    view.layout.rules.footer == 0 && relay.try_take(chunk).is_none()
}

/// `None` if the chunk's text is left to a later one, or is not wanted.
pub fn index_chunk<'a>(
    job: &Job,
    lane: &'a PlainLane,
    chunk: u64,
    index: &mut Index,
    [buffer, spare]: &'a mut [Vec<u8>; 2],
    stopped: &dyn Fn() -> bool,
) -> Result<Option<Confirmed<'a>>, Error> {
    let (rules, relay) = (&lane.view.layout.rules, lane.relay());
    let nominal = lane.nominal_start(chunk)..lane.nominal_start(chunk + 1);
    let guess = blaming_changes(&lane.file, || -> Result<_, Error> {
        let seen = lane.file.read(nominal.start..nominal.end + LOOK_AHEAD as u64, buffer)?;
        let cut = |offset: u64| {
            offset + guess_record_start(&seen[(offset - nominal.start) as usize..], &rules.dialect) as u64
        };
        let ending = if lane.is_last(chunk) { final_ending(job, lane.file.verify()?) } else { Ending::More };
        let (end, start) = (cut(nominal.end), may_guess(&lane.view, relay, chunk).then(|| cut(nominal.start)));
        if let Some(start) = start {
            index.build(seen.slice(within(&nominal, start..end)), rules, ending, usize::MAX);
        }
        Ok((seen, end, ending, start))
    });
    // Even an error waits for its turn, to halt the chunks behind it.
    let Some(mut turn) = Turn::take(relay, chunk, stopped) else { return Ok(None) };
    let (seen, end, ending, indexed_from) = guess.flatten()?;

    let start = lane.rows.start + turn.baton.offset;
    if !turn.is_worth_indexing(&lane.view, end.saturating_sub(start), ending)? {
        return Ok(None);
    }
    let text = if start >= nominal.start {
        seen.slice(within(&nominal, start..end))
    } else {
        lane.file.read(start..end, spare)?
    };
    if indexed_from != Some(start) {
        index.build(text, rules, ending, usize::MAX);
    }
    Ok(Some(turn.finish(job, &lane.view, text, index)))
}

fn within(outer: &Range<u64>, inner: Range<u64>) -> Range<usize> {
    (inner.start - outer.start) as usize..(inner.end - outer.start) as usize
}

/// The same for a stream, whose undecided text cannot be read again and so is carried along.
pub fn index_block<'a>(
    job: &Job,
    block: &'a Block,
    index: &mut Index,
    joined: &'a mut Vec<u8>,
    stopped: &dyn Fn() -> bool,
) -> Result<Option<Confirmed<'a>>, Error> {
    let Block { lane, number, bytes, ending, .. } = block;
    let (rules, mut text) = (&lane.view.layout.rules, Text::new(bytes, bytes.len() - PADDING));
    let mut indexed = may_guess(&lane.view, &lane.relay, *number);
    if indexed {
        index.build(text, rules, *ending, usize::MAX);
    }
    let Some(mut turn) = Turn::take(&lane.relay, *number, stopped) else { return Ok(None) };
    let mut left_over = lock(&lane.left_over);
    if !left_over.is_empty() {
        left_over.extend_from_slice(&text);
        if !turn.is_worth_indexing(&lane.view, left_over.len() as u64, *ending)? {
            return Ok(None);
        }
        *joined = std::mem::take(&mut left_over);
        joined.extend([0; PADDING]);
        (text, indexed) = (Text::new(joined, joined.len() - PADDING), false);
    }
    if !indexed {
        index.build(text, rules, *ending, usize::MAX);
    }
    if !index.halted {
        left_over.extend_from_slice(&text[index.consumed..]);
    }
    drop(left_over);
    Ok(Some(turn.finish(job, &lane.view, text, index)))
}
