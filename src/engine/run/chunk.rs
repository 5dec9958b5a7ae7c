//! Indexes a chunk from its true start, and tells the next chunk where that one's is.

use std::time::{Duration, Instant};

use super::file::{FileView, PlainLane, blaming_changes, final_ending};
use super::job::Job;
use super::relay::{Baton, Relay};
use super::stream::Block;
use super::turn::{Confirmed, HeldTurn, Turn};
use crate::error::Error;
use crate::pool::lock;
use crate::scan::{Ending, Index, LOOK_AHEAD, guess_record_start};
use crate::text::{PADDING, Text};

/// Scratch space that an unusual record made larger than this is given back.
pub const LARGEST_KEPT: usize = 4 << 20;

/// Added to the time that a chunk's own guess took, as the measure of when another is late.
const PATIENCE: Duration = Duration::from_micros(30);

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

/// The memory for reading and indexing one chunk at a time.
#[derive(Default)]
pub struct Scratch {
    pub index: Index,
    pub buffers: [Vec<u8>; 2],
}

impl Scratch {
    pub fn shrink(&mut self) {
        self.buffers
            .iter_mut()
            .filter(|buffer| buffer.capacity() > LARGEST_KEPT)
            .for_each(|buffer| *buffer = Vec::new());
        if self.index.memory() > LARGEST_KEPT {
            self.index = Index::default();
        }
    }
}

/// `None` if the chunk's text is left to a later one, or is not wanted. `other` is for standing in.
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
