//! Reads the top of a file: the lines to skip, the header, and the records to skip below it.

use super::binding::{Binding, bind};
use super::dialect::{after_line_end, count_lines, find_line_end};
use super::flaws::BadRecord;
use super::header::{Choice, Chooser, Header, possible_delimiters};
use super::index::{Flaw, Index, Record};
use super::layout::Layout;
use super::names::Wanted;
use super::records::{Ending, Rules};
use super::simd::InstructionSet;
use crate::error::{BAD_FILE_FORMAT, Error, LIMIT_EXCEEDED};
use crate::options::{HeaderMode, TableOptions};
use crate::text::Text;

/// Bounds the text that is held while the header is sought.
const MOST_ABOVE_HEADER: usize = 16 << 20;

/// Reads the top of a file from as many pieces of text as it takes.
pub struct HeadReader<'a> {
    options: &'a TableOptions,
    wanted: &'a [Wanted],
    instructions: InstructionSet,
    /// Set while the records below the header are being skipped.
    layout: Option<Layout>,
    records_to_skip: u64,
    /// The line on which the unconsumed text starts.
    pub line: u64,
}

pub enum Head {
    /// Call again with more text.
    Incomplete,
    /// The file has no records, and may have none.
    Empty,
    Read(Layout),
}

impl<'a> HeadReader<'a> {
    pub fn new(options: &'a TableOptions, wanted: &'a [Wanted], instructions: InstructionSet) -> Self {
        Self { options, wanted, instructions, layout: None, records_to_skip: options.skip_after_header, line: 1 }
    }

    /// Takes what it can from the start of `text`, and leaves the rest there.
    pub fn read(&mut self, text: &mut Text, ending: Ending) -> Result<Head, Error> {
        while self.line <= self.options.skip && !text.is_empty() {
            self.consume(text, find_line_end(text).map_or(text.len(), |at| after_line_end(text, at)));
        }
        if self.line <= self.options.skip && ending == Ending::More {
            return Ok(Head::Incomplete);
        }
        let layout = match self.layout.take() {
            Some(layout) => layout,
            None => match self.read_header(text, ending)? {
                Head::Read(layout) => layout,
                other => return Ok(other),
            },
        };
        if self.records_to_skip > 0 {
            self.skip_records(text, &layout.rules, ending)?;
        }
        if self.records_to_skip > 0 && ending == Ending::More {
            self.layout = Some(layout);
            return Ok(Head::Incomplete);
        }
        Ok(Head::Read(layout))
    }

    fn read_header(&mut self, text: &mut Text, ending: Ending) -> Result<Head, Error> {
        let has_header = self.options.header != HeaderMode::Absent;
        if !has_header && !self.wanted.is_empty() && self.wanted.iter().all(|column| column.position.is_none()) {
            let delimiter = possible_delimiters(self.options)[0];
            return Ok(Head::Read(self.layout(delimiter, Binding::in_order(self.wanted.len()), None)));
        }
        let top = text.slice(0..self.options.max_record_size + MOST_ABOVE_HEADER);
        let is_cut = top.len() < text.len();
        let chooser = Chooser::new(self.options, self.wanted, self.instructions);
        let header = match chooser.choose(top, if is_cut { Ending::Unfinished } else { ending }) {
            Choice::Pending => return Ok(Head::Incomplete),
            Choice::NoRecords if is_cut => return Err(blank_top(self.options, top.len()).line(self.line)),
            Choice::NoRecords if self.options.allow_empty || !has_header => return Ok(Head::Empty),
            Choice::NoRecords => return Err(empty_file(self.options).line(self.line)),
            Choice::Flawed(record) => return Err(self.flaw_error(*text, &record)),
            Choice::Best(header) => header,
        };
        let line = self.line_of(*text, &header.record);
        if let Some(title) = header.full_title(*text) {
            return Err(full_title(line).line(self.line_of(*text, title)));
        }
        let binding = bind(self.options, self.wanted, &header).map_err(|error| error.line(line))?;
        if has_header {
            self.consume(text, header.record.next_start(text));
        }
        Ok(Head::Read(self.layout(header.rules.dialect.delimiter, binding, has_header.then_some(&header))))
    }

    /// A skipped record may be flawed, so long as it is clear where it ends.
    fn skip_records(&mut self, text: &mut Text, rules: &Rules, ending: Ending) -> Result<(), Error> {
        let (mut index, wanted) = (Index::default(), self.records_to_skip.min(u32::MAX.into()) as usize);
        index.build(*text, &Rules { survives_flaws: true, ..rules.clone() }, ending, wanted);
        let found = index.rows.len() + index.flawed.len();
        let end = match index.records().take(wanted).last() {
            Some(last) if index.halted && found <= wanted => return Err(self.flaw_error(*text, &last)),
            Some(last) if found >= wanted => last.next_start(text),
            _ => index.consumed,
        };
        self.records_to_skip -= found.min(wanted) as u64;
        self.consume(text, end);
        Ok(())
    }

    fn layout(&self, delimiter: u8, Binding { width, fields }: Binding, header: Option<&Header>) -> Layout {
        Layout {
            rules: Rules::for_rows(self.options, delimiter, width, self.instructions),
            columns: self.wanted.iter().map(|column| column.column.clone()).zip(fields).collect(),
            spaced: header.is_some_and(|header| header.spaced),
            has_header: header.is_some_and(|header| header.names.len() == width),
        }
    }

    fn consume(&mut self, text: &mut Text, length: usize) {
        self.line += count_lines(&text[..length]);
        *text = text.slice(length..text.len());
    }

    fn line_of(&self, text: Text, record: &Record) -> u64 {
        self.line + count_lines(&text[..record.bytes.start])
    }

    fn flaw_error(&self, text: Text, record: &Record) -> Error {
        let flaw = record.content.err().unwrap_or(Flaw::TooLong);
        BadRecord::new(flaw, self.line_of(text, record), &text[record.bytes.clone()], false).error(self.options, None)
    }
}

fn subject(options: &TableOptions) -> &'static str {
    if options.program.is_some() { "output of program" } else { "file" }
}

fn empty_file(options: &TableOptions) -> Error {
    Error::new(BAD_FILE_FORMAT, format!("{} has no header, as it is empty", subject(options)))
        .hint("To read an empty file as no rows, set allow_empty 'true'.")
}

fn blank_top(options: &TableOptions, length: usize) -> Error {
    Error::new(LIMIT_EXCEEDED, format!("{} has no record in its first {length} bytes", subject(options)))
        .hint("To leave out a great many blank lines or comments at the top, set skip.")
}

fn full_title(header_line: u64) -> Error {
    Error::new(BAD_FILE_FORMAT, "a record above the header is as full as the header")
        .detail(format!("The header is on line {header_line}, and what stands above it may be data."))
        .hint(format!("To leave out the lines above the header, set skip '{}'.", header_line - 1))
}
