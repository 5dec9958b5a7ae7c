//! Indexes a chunk from its true start, and tells the next chunk where that one's is.

use std::time::{Duration, Instant};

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

/// Added to the time that a chunk's own guess took, as the measure of when another is late.
const PATIENCE: Duration = Duration::from_micros(30);

/// A window whose start has been confirmed. Its records are in the index.
pub struct Confirmed<'a> {
    pub text: Text<'a>,
    pub first_line: u64,
    /// What fails the scan after the records in the index.
    pub error: Option<Error>,
}

/// What a chunk knows of those before it, and what the next is to know. Until it has finished, that is a halt.
struct Turn {
    baton: Baton,
    next: Baton,
}

/// Passes the baton on when it is dropped, however the turn ends.
struct HeldTurn<'a> {
    relay: &'a Relay,
    chunk: u64,
    turn: Turn,
}

impl Drop for HeldTurn<'_> {
    fn drop(&mut self) {
        self.relay.pass(self.chunk, self.turn.next);
    }
}

impl<'a> HeldTurn<'a> {
    /// `None` if nothing more of the file is wanted.
    fn new(relay: &'a Relay, chunk: u64, baton: Option<Baton>) -> Option<Self> {
        Some(Self { relay, chunk, turn: Turn::new(baton?) }).filter(|held| !held.turn.baton.halted)
    }
}

impl Turn {
    fn new(baton: Baton) -> Self {
        Self { baton, next: Baton { halted: true, ..baton } }
    }

    /// Whether this much pending text is worth indexing. If not, the baton goes on as it came.
    fn is_worth_indexing(&mut self, view: &FileView, pending: u64, ending: Ending) -> Result<bool, Error> {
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
    fn finish<'t>(&mut self, job: &Job, view: &FileView, text: Text<'t>, index: &mut Index) -> Confirmed<'t> {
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

/// Whether to index a chunk before its start is confirmed. A footer is always held back, which spoils every guess.
fn may_guess(view: &FileView, relay: &Relay, chunk: u64) -> bool {
    view.layout.rules.footer == 0 && !relay.has_reached(chunk)
}

/// A chunk of a file, read as far as the line end that its successor will guess too.
struct Look<'a> {
    lane: &'a PlainLane,
    /// Where `text` starts in the file.
    offset: u64,
    text: Text<'a>,
    ending: Ending,
    /// The start that the index was built from, if it has been.
    indexed_from: Option<u64>,
}

impl<'a> Look<'a> {
    fn new(job: &Job, lane: &'a PlainLane, chunk: u64, buffer: &'a mut Vec<u8>) -> Result<Self, Error> {
        let (offset, next) = (lane.nominal_start(chunk), lane.nominal_start(chunk + 1));
        let (seen, length) = (lane.file.read(offset..next + LOOK_AHEAD as u64, buffer)?, (next - offset) as usize);
        let text = seen.slice(0..length + guess_record_start(&seen[length..], &lane.view.layout.rules.dialect));
        let ending = if lane.is_last(chunk) { final_ending(job, lane.file.verify()?) } else { Ending::More };
        Ok(Self { lane, offset, text, ending, indexed_from: None })
    }

    fn guess(&mut self, index: &mut Index) {
        let rules = &self.lane.view.layout.rules;
        let start = guess_record_start(&self.text, &rules.dialect);
        index.build(self.text.slice(start..usize::MAX), rules, self.ending, usize::MAX);
        self.indexed_from = Some(self.offset + start as u64);
    }

    /// `spare` is for a record that started in an earlier chunk.
    fn confirm(
        self,
        job: &Job,
        turn: &mut Turn,
        index: &mut Index,
        spare: &'a mut Vec<u8>,
    ) -> Result<Option<Confirmed<'a>>, Error> {
        let (view, rows) =
            (&self.lane.view, self.lane.rows.start + turn.baton.offset..self.offset + self.text.len() as u64);
        if !turn.is_worth_indexing(view, rows.end.saturating_sub(rows.start), self.ending)? {
            return Ok(None);
        }
        let text = match rows.start.checked_sub(self.offset) {
            Some(start) => self.text.slice(start as usize..usize::MAX),
            None => self.lane.file.read(rows.clone(), spare)?,
        };
        if self.indexed_from != Some(rows.start) {
            index.build(text, &view.layout.rules, self.ending, usize::MAX);
        }
        Ok(Some(turn.finish(job, view, text, index)))
    }
}

/// What a chunk whose thread is late will pass on, unless that is costly or doubtful to work out.
fn stand_in(job: &Job, lane: &PlainLane, chunk: u64, baton: Baton, scratch: &mut Scratch) -> Option<Baton> {
    let is_ordinary = lane.rows.start + baton.offset + LOOK_AHEAD as u64 >= lane.nominal_start(chunk) && !baton.halted;
    let (mut turn, [buffer, spare]) = (is_ordinary.then(|| Turn::new(baton))?, &mut scratch.buffers);
    Look::new(job, lane, chunk, buffer).ok()?.confirm(job, &mut turn, &mut scratch.index, spare).ok()?;
    Some(turn.next).filter(|next| !next.halted)
}

/// Memory for standing in.
#[derive(Default)]
pub struct Scratch {
    index: Index,
    buffers: [Vec<u8>; 2],
}

/// `None` if the chunk's text is left to a later one, or is not wanted.
pub fn index_chunk<'a>(
    job: &Job,
    lane: &'a PlainLane,
    chunk: u64,
    index: &mut Index,
    [buffer, spare]: &'a mut [Vec<u8>; 2],
    other: &mut Scratch,
    stopped: &dyn Fn() -> bool,
) -> Result<Option<Confirmed<'a>>, Error> {
    let (relay, started) = (lane.relay(), Instant::now());
    let look = blaming_changes(&lane.file, || -> Result<_, Error> {
        let mut look = Look::new(job, lane, chunk, buffer)?;
        if may_guess(&lane.view, relay, chunk) {
            look.guess(index);
        }
        Ok(look)
    });
    // Even an error waits for its turn, to halt the chunks behind it.
    let patience = started.elapsed().min(8 * PATIENCE) + PATIENCE;
    let baton = relay.take(chunk, patience, stopped, |late, baton| {
        blaming_changes(&lane.file, || stand_in(job, lane, late, baton, other)).ok()?
    });
    let Some(HeldTurn { turn, .. }) = &mut HeldTurn::new(relay, chunk, baton) else { return Ok(None) };
    look.flatten()?.confirm(job, turn, index, spare)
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
    let baton = lane.relay.take(*number, PATIENCE, stopped, |_, _| None);
    let Some(HeldTurn { turn, .. }) = &mut HeldTurn::new(&lane.relay, *number, baton) else { return Ok(None) };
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
