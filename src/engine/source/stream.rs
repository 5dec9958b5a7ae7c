//! UTF-8 read from start to end: the input, unpacked and then decoded.

use super::archive::Unpacker;
use super::decode::Decoder;
use super::encoding::Encoding;
use super::input::Input;
use super::snapshot::Snapshot;
use super::sniff;
use crate::error::Error;

/// Text is decoded in portions that stay in the cache.
const DECODE_SIZE: usize = 128 << 10;
const SNIFF_SIZE: usize = 16;

pub struct Stream(Box<State>);

struct State {
    unpacker: Unpacker,
    encoding: Encoding,
    stage: Stage,
    /// Unpacked bytes that have not been passed on.
    pending: Vec<u8>,
    has_grown: bool,
}

enum Stage {
    Sniffing,
    Copying,
    Decoding(Decoder),
    Ended,
    Failed(Error),
}

impl Stream {
    pub(super) fn new(input: Input, encoding: Option<Encoding>) -> Self {
        Self(Box::new(State {
            unpacker: Unpacker::new(input),
            encoding: encoding.unwrap_or(Encoding::UTF8),
            stage: Stage::Sniffing,
            pending: Vec::new(),
            has_grown: false,
        }))
    }

    pub(super) fn snapshot(&self) -> Option<&Snapshot> {
        self.0.unpacker.input().snapshot()
    }

    /// Appends about `wanted` bytes, and returns true at the end of the stream.
    ///
    /// It may append fewer or none before the end, rather than wait or work for long. Decoding may give up
    /// to three times as many, and writes 0xFF for each malformed sequence. The end and errors are final.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<bool, Error> {
        match &self.0.stage {
            Stage::Ended => return Ok(true),
            Stage::Failed(error) => return Err(error.clone()),
            _ => {}
        }
        let start = buffer.len();
        let outcome = self.0.fill(buffer, wanted.max(1));
        // A change to the file comes first, since it explains any damage.
        let outcome = self.snapshot().map_or(Ok(false), Snapshot::verify).and_then(|has_grown| {
            self.0.has_grown = has_grown;
            outcome
        });
        match &outcome {
            Ok(false) => {}
            Ok(true) => self.0.stage = Stage::Ended,
            Err(error) => {
                buffer.truncate(start);
                self.0.stage = Stage::Failed(error.clone());
            }
        }
        outcome
    }

    /// Whether the file had been appended to by the last [`fill`](Self::fill).
    pub fn has_grown(&self) -> bool {
        self.0.has_grown
    }

    /// Whether [`fill`](Self::fill) may wait for another process, and so calls `tick`.
    pub fn waits(&self) -> bool {
        self.0.unpacker.input().waits()
    }

    /// How much has been taken from the file or program, before unpacking.
    pub fn bytes_read(&self) -> u64 {
        self.0.unpacker.input().bytes_read()
    }

    /// How much of that has been unpacked.
    pub fn bytes_used(&self) -> u64 {
        self.0.unpacker.bytes_used()
    }
}

impl State {
    fn fill(&mut self, buffer: &mut Vec<u8>, wanted: usize) -> Result<bool, Error> {
        let end = buffer.len() + wanted;
        if matches!(self.stage, Stage::Sniffing) {
            let ended = self.unpacker.fill(&mut self.pending, wanted.clamp(SNIFF_SIZE, DECODE_SIZE))?;
            if !ended && !sniff::is_enough(&self.pending) {
                return Ok(false);
            }
            self.sniff()?;
            if self.pass_on(buffer, ended) {
                return Ok(ended);
            }
        }
        while buffer.len() < end {
            let (before, missing) = (buffer.len(), end - buffer.len());
            if matches!(self.stage, Stage::Copying) {
                return self.unpacker.fill(buffer, missing);
            }
            let ended = self
                .unpacker
                .fill(&mut self.pending, missing.saturating_mul(self.encoding.unit_size()).min(DECODE_SIZE))?;
            if self.pass_on(buffer, ended) || buffer.len() == before {
                return Ok(ended);
            }
        }
        Ok(false)
    }

    fn sniff(&mut self) -> Result<(), Error> {
        let (encoding, mark) = sniff::text(&self.pending, Some(self.encoding), || self.unpacker.input().origin())?;
        self.pending.drain(..mark);
        self.encoding = encoding;
        self.stage = Decoder::new(encoding).map_or(Stage::Copying, Stage::Decoding);
        Ok(())
    }

    /// Moves the pending text to `buffer`, and says whether to stop there: at the end, or before a wait.
    fn pass_on(&mut self, buffer: &mut Vec<u8>, ended: bool) -> bool {
        if let Stage::Decoding(decoder) = &mut self.stage {
            let consumed = decoder.decode(&self.pending, ended, buffer);
            self.pending.drain(..consumed);
        } else {
            buffer.extend_from_slice(&std::mem::take(&mut self.pending));
        }
        ended || self.unpacker.input().waits()
    }
}
