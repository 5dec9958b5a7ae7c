//! The text at the two ends of a file, and its records under a trial delimiter.

use std::path::Path;

use crate::error::{Error, WRONG_OBJECT_TYPE, printable};
use crate::options::TableOptions;
use crate::run::Settings;
use crate::scan::{Ending, Index, InstructionSet, Rules, after_line_end, count_lines, find_line_end};
use crate::source::{self, Source};
use crate::text::TextBuf;

const PORTION: usize = 16 << 10;
/// Enough for the longest title and some rows below it.
pub const TOP_RECORDS: usize = 140;
/// Past this size, a few lines are enough.
const LARGE_TOP: usize = 1 << 20;
const END_BYTES: usize = 8 << 10;
/// More than a table can have, which is all that matters about a wider record.
const MOST_CELLS: usize = 4096;

pub struct Sampler {
    source: Source,
    /// What has been read, less the lines that `skip` leaves out.
    pub text: Vec<u8>,
    offset: u64,
    ended: bool,
    tick: fn(),
}

impl Sampler {
    /// Reads the first few lines.
    pub fn open(path: &Path, options: &TableOptions, settings: &Settings) -> Result<Self, Error> {
        let source = source::open(path, options.encoding, None, settings.tick)?;
        if source.stamp().is_none() {
            return Err(Error::new(WRONG_OBJECT_TYPE, format!("\"{}\" is not a regular file", path.display()))
                .hint("Inference reads its input more than once. Save it to a file, or declare the columns."));
        }
        let mut sampler = Self { source, text: Vec::new(), offset: 0, ended: false, tick: settings.tick };
        sampler.skip_lines(options.skip)?;
        sampler.read_more()?;
        Ok(sampler)
    }

    fn read_more(&mut self) -> Result<(), Error> {
        (self.tick)();
        let wanted = self.text.len().max(PORTION);
        self.ended = match &mut self.source {
            Source::Stream(stream) => stream.fill(&mut self.text, wanted)?,
            Source::File(file) => {
                let start = file.range().start + self.offset;
                let end = file.range().end.min(start + wanted as u64);
                self.text.extend_from_slice(&file.read(start..end, &mut Vec::new())?);
                file.verify()?;
                self.offset += end - start;
                end == file.range().end
            }
        };
        Ok(())
    }

    fn skip_lines(&mut self, mut lines: u64) -> Result<(), Error> {
        while lines > 0 && !self.ended {
            self.read_more()?;
            let usable = if self.ended { Ending::Final } else { Ending::More }.usable_length(&self.text);
            let mut start = 0;
            while lines > 0 && start < usable {
                let line_end = find_line_end(&self.text[start..usable]);
                start = line_end.map_or(usable, |at| after_line_end(&self.text, start + at));
                lines -= u64::from(line_end.is_some());
            }
            self.text.drain(..start);
        }
        Ok(())
    }

    /// Reads on past blank lines, comments and quoted line breaks, until it has a record.
    pub fn top(&mut self, options: &TableOptions) -> Result<Sample, Error> {
        while !self.ended {
            let lines = if self.text.len() < LARGE_TOP { TOP_RECORDS as u64 } else { 3 };
            let is_full = self.text.len() > 2 * options.max_record_size.max(LARGE_TOP);
            if is_full || count_lines(&self.text) > lines {
                let sample = Sample::new(&self.text, Ending::More);
                if is_full || sample.has_records(options, 1) {
                    return Ok(sample);
                }
            }
            self.read_more()?;
        }
        Ok(Sample::new(&self.text, Ending::Final))
    }

    /// The last lines. A stream is read through to reach them.
    pub fn end(mut self) -> Result<Sample, Error> {
        if let Source::File(file) = &self.source {
            let near_end = (file.range().end - file.range().start).saturating_sub(PORTION as u64);
            if near_end > self.offset {
                (self.offset, self.text) = (near_end, Vec::new());
            }
        }
        while !self.ended {
            self.text.drain(..self.text.len().saturating_sub(PORTION));
            self.read_more()?;
        }
        let start = match self.text.len().checked_sub(END_BYTES) {
            Some(cut) => find_line_end(&self.text[cut..]).map_or(self.text.len(), |at| cut + at),
            None => 0,
        };
        Ok(Sample::new(&self.text[start..], Ending::Final))
    }
}

/// Invalid bytes are replaced here, and left for the scan to report.
pub struct Sample {
    pub text: TextBuf,
    ending: Ending,
}

pub struct Record {
    pub cells: Vec<String>,
    /// As it stands in the file, without its line end.
    pub raw: String,
    pub lines_before: u64,
    /// Where the next line starts in the sample.
    pub end: usize,
    pub follows_gap: bool,
    /// Whether a space follows each delimiter.
    pub is_spaced: bool,
    /// Its quoting is wrong, so its cells are a guess.
    pub is_broken: bool,
}

impl Record {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    pub fn is_comment(&self) -> bool {
        self.raw.starts_with('#')
    }
}

impl Sample {
    fn new(bytes: &[u8], ending: Ending) -> Self {
        Self { text: TextBuf::new(printable(bytes).as_bytes()), ending }
    }

    /// Whether the file has no more than the records that an outline looks at.
    pub fn is_whole_file(&self, options: &TableOptions) -> bool {
        self.ending == Ending::Final && !self.has_records(options, TOP_RECORDS + 1)
    }

    fn has_records(&self, options: &TableOptions, count: usize) -> bool {
        self.records(options, options.delimiter.unwrap_or(b','), count).len() == count
    }

    pub fn records(&self, options: &TableOptions, delimiter: u8, most: usize) -> Vec<Record> {
        let text = self.text.text();
        let rules = Rules::for_any_width(options, delimiter, InstructionSet::best());
        let mut index = Index::default();
        index.build(text, &rules, self.ending, most);
        let (mut lines, mut end, mut last_was_empty) = (0, 0, false);
        let records = index.records().take(most).map(|found| {
            let raw = text.slice(found.bytes.clone());
            let (cells, is_spaced) = match found.content {
                Ok(row) => index.names(text, row, &rules.dialect),
                Err(_) => (raw.split(|&byte| byte == delimiter).take(MOST_CELLS).map(printable).collect(), false),
            };
            let gap = &text[end.min(found.bytes.start)..found.bytes.start];
            let lines_before = lines + count_lines(gap);
            end = found.next_start(&text);
            lines = lines_before + count_lines(&text[found.bytes.start..end]);
            let (follows_gap, is_broken) = (last_was_empty || !gap.is_empty(), found.content.is_err());
            let record = Record { cells, raw: printable(&raw), lines_before, end, follows_gap, is_spaced, is_broken };
            last_was_empty = record.filled() == 0;
            record
        });
        let mut records: Vec<_> = records.collect();
        // Where lines end in CR CR LF, a gap sets nothing apart.
        if records.len() > 2 && records[1..].iter().all(|record| record.follows_gap) {
            records.iter_mut().for_each(|record| record.follows_gap = false);
        }
        records
    }
}
