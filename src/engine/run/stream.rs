//! Cuts a stream into blocks, which are then scanned like a file's chunks.

use std::sync::{Arc, Mutex};

use super::file::{FIRST_LOOK, FileView, Identity, final_ending, next_look, read_head};
use super::job::{Inputs, Job};
use super::output::Totals;
use super::relay::Relay;
use super::warm;
use crate::error::Error;
use crate::scan::{Ending, Head, HeadReader, LOOK_AHEAD, guess_record_start};
use crate::source::Stream;
use crate::summary::{Course, Recorder};
use crate::text::{PADDING, Text};

/// What the blocks of one stream share.
pub struct StreamLane {
    pub view: Arc<FileView>,
    pub relay: Relay,
    /// The text from the baton's offset to the end of the last block. Only the baton's holder touches it.
    pub left_over: Mutex<Vec<u8>>,
    pub recorder: Option<Recorder>,
}

pub struct Block {
    pub lane: Arc<StreamLane>,
    pub number: u64,
    /// Ends in [`PADDING`].
    pub bytes: Vec<u8>,
    pub ending: Ending,
    /// How much of the source it took, before decompression.
    pub source_bytes: u64,
}

pub struct Feeder {
    stream: Stream,
    identity: Identity,
    lane: Option<Arc<StreamLane>>,
    /// Read, but in no block yet.
    unsent: Vec<u8>,
    ended: bool,
    reported_bytes: u64,
    /// Set instead of giving any block, if the file's summary tells all that the query needs.
    pub passed: Option<Totals>,
}

impl Feeder {
    pub fn new(stream: Stream, identity: Identity) -> Self {
        Self { stream, identity, lane: None, unsent: Vec::new(), ended: false, reported_bytes: 0, passed: None }
    }

    /// Whether reading may wait on another process, which only the backend can afford.
    pub fn waits(&self) -> bool {
        self.stream.waits()
    }

    /// The next block, in `bytes`; `None` if the stream has no rows.
    pub fn read(&mut self, job: &Job, mut bytes: Vec<u8>, stopped: &dyn Fn() -> bool) -> Result<Option<Block>, Error> {
        if self.lane.is_none() {
            self.lane = self.read_header(job, stopped)?;
        }
        let Some(lane) = self.lane.clone() else { return Ok(None) };
        let (number, size) = (lane.relay.claim(), lane.view.chunk_size);
        bytes.clear();
        bytes.append(&mut self.unsent);
        // The first is small, which makes LIMIT cheap.
        let wanted = if number == 0 { size.div_ceil(8) } else { size };
        let held = bytes.len();
        self.ended = self.ended || self.stream.fill(&mut bytes, wanted)?;
        if !self.ended {
            // Rows are not kept back for a source that has paused.
            let searched = if bytes.len() == held { 0 } else { bytes.len().min(LOOK_AHEAD).min(wanted) };
            let near_end = bytes.len() - searched;
            let cut = near_end + guess_record_start(&bytes[near_end..], &lane.view.layout.rules.dialect);
            let splits_line_end = bytes[..cut].ends_with(b"\r") && bytes.get(cut).is_none_or(|&next| next == b'\n');
            self.unsent.extend(bytes.drain(cut - usize::from(splits_line_end)..));
        }
        bytes.extend([0; PADDING]);
        let source_bytes =
            self.stream.bytes_read() - std::mem::replace(&mut self.reported_bytes, self.stream.bytes_read());
        Ok(Some(Block { lane, number, bytes, ending: self.ending(job), source_bytes }))
    }

    fn ending(&self, job: &Job) -> Ending {
        if self.ended { final_ending(job, self.stream.has_grown()) } else { Ending::More }
    }

    fn read_header(&mut self, job: &Job, stopped: &dyn Fn() -> bool) -> Result<Option<Arc<StreamLane>>, Error> {
        let mut reader = HeadReader::new(&job.table.options, &job.wanted, job.settings.instructions);
        let mut look = FIRST_LOOK;
        while !stopped() {
            let wanted = look - self.unsent.len();
            self.ended = self.stream.fill(&mut self.unsent, wanted)?;
            let len = self.unsent.len();
            self.unsent.extend([0; PADDING]);
            let (head, consumed) = read_head(&mut reader, Text::new(&self.unsent, len), self.ending(job));
            self.unsent.truncate(len);
            self.unsent.drain(..consumed);
            match head.map_err(|error| error.input(&self.identity.name, matches!(job.inputs, Inputs::Program(_))))? {
                Head::Incomplete => look = next_look(self.unsent.len(), consumed),
                Head::Empty => break,
                Head::Read(layout) => {
                    let view = self.identity.view(job, layout, reader.line);
                    let Course { route, recorder } = warm::course(job, &view, self.identity.summarised, None);
                    if let Some(route) = route {
                        self.passed = Some(warm::whole_file(&route, self.identity.summarised));
                        break;
                    }
                    return Ok(Some(Arc::new(StreamLane {
                        view,
                        relay: Relay::default(),
                        left_over: Mutex::default(),
                        recorder,
                    })));
                }
            }
        }
        Ok(None)
    }
}
