//! The top of a file: lines to skip, the header, the delimiter that it reveals, and which field each column reads.

use bumpalo::Bump;

use super::dialect::{Dialect, after_line_end, count_lines, find_line_end};
use super::flaws::BadRecord;
use super::index::{Flaw, Index, Record};
use super::names::{Match, Wanted, bind_by_name, bind_by_position, list_names, match_names, missing_names};
use super::records::{Ending, Rules};
use super::simd::InstructionSet;
use crate::error::{BAD_FILE_FORMAT, Error, printable};
use crate::options::{EmptyRows, HeaderMode, OnError, RaggedRows, TableOptions};
use crate::text::Text;

pub const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is among this many records.
pub const HEADER_SEARCH: usize = 100;
pub const MOST_FIELDS: usize = 100_000;

/// How to read one file's rows.
#[derive(Clone, Debug)]
pub struct Layout {
    pub rules: Rules,
    /// For each wanted column, its name and its field, unless the file lacks it.
    pub columns: Vec<(String, Option<usize>)>,
    /// Whether the spaces after a delimiter are padding.
    pub spaced: bool,
    /// Whether a header set the number of fields.
    pub has_header: bool,
}

impl Layout {
    pub fn column_at(&self, field: usize) -> Option<&str> {
        self.columns.iter().find(|(_, bound)| *bound == Some(field)).map(|(name, _)| name.as_str())
    }
}

impl Rules {
    /// Rules under which a record of any width is a row.
    pub fn for_any_width(options: &TableOptions, delimiter: u8, instructions: InstructionSet) -> Self {
        Self {
            dialect: Dialect::new(options, delimiter),
            fields: MOST_FIELDS,
            ragged_rows: RaggedRows::Pad,
            empty_rows: if options.empty_rows == EmptyRows::Skip { EmptyRows::Skip } else { EmptyRows::Keep },
            footer: 0,
            max_record_size: options.max_record_size,
            survives_flaws: true,
            instructions,
        }
    }
}

/// Reads the top of a file from as many pieces of text as it takes.
pub struct HeadReader<'a> {
    options: &'a TableOptions,
    wanted: &'a [Wanted],
    instructions: InstructionSet,
    lines_to_skip: u64,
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

/// A record that might be the header.
struct Candidate {
    rules: Rules,
    record: Record,
    names: Vec<String>,
    matches: Vec<Match>,
    spaced: bool,
    /// The records above it.
    titles: Vec<Record>,
}

impl Candidate {
    fn named(&self) -> usize {
        self.matches.iter().filter(|&&found| found != Match::None).count()
    }
}

impl<'a> HeadReader<'a> {
    pub fn new(options: &'a TableOptions, wanted: &'a [Wanted], instructions: InstructionSet) -> Self {
        let (lines_to_skip, records_to_skip) = (options.skip, options.skip_after_header);
        Self { options, wanted, instructions, lines_to_skip, layout: None, records_to_skip, line: 1 }
    }

    /// Takes what it can from the start of `text`, and leaves the rest there.
    pub fn read(&mut self, text: &mut Text, ending: Ending) -> Result<Head, Error> {
        while self.lines_to_skip > 0 && !text.is_empty() {
            self.consume(text, find_line_end(text).map_or(text.len(), |at| after_line_end(text, at)));
            self.lines_to_skip = self.options.skip - (self.line - 1);
        }
        if self.lines_to_skip > 0 && ending == Ending::More {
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
            let rules = Rules::for_any_width(self.options, layout.rules.dialect.delimiter, self.instructions);
            let mut index = Index::default();
            index.build(*text, &rules, ending, self.records_to_skip.min(u32::MAX.into()) as usize);
            let mut end = 0;
            for record in index.records().take(self.records_to_skip as usize) {
                if record.content == Err(Flaw::TooLong) {
                    return Err(self.flaw_error(*text, &record));
                }
                end = record.next_start(text);
                self.records_to_skip -= 1;
            }
            self.consume(text, end);
            if self.records_to_skip > 0 && ending == Ending::More {
                self.layout = Some(layout);
                return Ok(Head::Incomplete);
            }
        }
        Ok(Head::Read(layout))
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

    fn delimiters(&self) -> Vec<u8> {
        let taken = [self.options.quote, self.options.escape];
        match self.options.delimiter {
            Some(delimiter) => vec![delimiter],
            None if self.options.header == HeaderMode::Absent => vec![DELIMITERS[0]],
            None => DELIMITERS.into_iter().filter(|&delimiter| !taken.contains(&Some(delimiter))).collect(),
        }
    }

    fn read_header(&mut self, text: &mut Text, ending: Ending) -> Result<Head, Error> {
        let mode = self.options.header;
        let positioned = self.wanted.iter().filter(|column| column.position.is_some()).count();
        if mode == HeaderMode::Absent && positioned == 0 && !self.wanted.is_empty() {
            let rules = Rules::for_any_width(self.options, self.delimiters()[0], self.instructions);
            let fields = (0..self.wanted.len()).map(Some).collect();
            return Ok(Head::Read(self.layout(rules, self.wanted.len(), fields, None)));
        }

        let by_name = if mode == HeaderMode::Absent { 0 } else { self.wanted.len() - positioned };
        let depth = if mode == HeaderMode::Find { HEADER_SEARCH } else { 1 };
        let (mut best, mut first_flawed, mut seen_all) = (None::<Candidate>, None::<Record>, true);
        let mut index = Index::default();
        // The earliest of those that name the most. Where names do not tell, the fitting number of fields does.
        let rank = |candidate: &Candidate| {
            let fits = candidate.named() < by_name && by_name > 1 && candidate.names.len() == self.wanted.len();
            let widest = if candidate.named() == 0 { candidate.names.len() } else { 0 };
            (candidate.named(), std::cmp::Reverse(candidate.record.bytes.start), fits, widest)
        };
        for delimiter in self.delimiters() {
            let rules = Rules::for_any_width(self.options, delimiter, self.instructions);
            let beaten_from = best.as_ref().filter(|best| by_name > 0 && best.named() == by_name);
            let limit = beaten_from.map_or(usize::MAX, |best| best.record.bytes.start);
            if limit == 0 {
                break;
            }
            index.build(*text, &rules, ending, depth);
            let records: Vec<_> = index.records().take(depth).collect();
            seen_all &= records.len() == depth || index.halted || ending != Ending::More;
            for (nth, record) in records.iter().enumerate().take_while(|(_, record)| record.bytes.start < limit) {
                let Ok(row) = record.content else {
                    let telling = nth == 0 || !matches!(record.content, Err(Flaw::Quote { .. }));
                    first_flawed = first_flawed.or(telling.then(|| record.clone()));
                    continue;
                };
                let arena = Bump::new();
                let fields = || (0..row.fields as usize).map(|field| index.field(*text, row, field));
                let spaced = row.fields > 1 && fields().skip(1).all(|field| field.starts_with(b" "));
                let unpadded = fields().map(|field| if spaced { field.trim_start_spaces() } else { field });
                let names: Vec<_> = unpadded.map(|field| printable(&rules.dialect.value(field, &arena))).collect();
                let matches =
                    if by_name > 0 { match_names(self.wanted, &names) } else { vec![Match::None; self.wanted.len()] };
                let (rules, record, titles) = (rules.clone(), record.clone(), records[..nth].to_vec());
                let candidate = Candidate { rules, record, names, matches, spaced, titles };
                let complete = candidate.named() == by_name;
                if best.as_ref().is_none_or(|best| rank(&candidate) > rank(best)) {
                    best = Some(candidate);
                }
                if complete {
                    break;
                }
            }
        }

        let complete = best.as_ref().is_some_and(|best| best.named() == by_name);
        if !complete && !seen_all {
            return Ok(Head::Incomplete);
        }
        let hides_header = |flawed: &Record| match &best {
            None => true,
            Some(_) if complete => false,
            Some(best) if mode != HeaderMode::Find => best.named() == 0 && best.names.len() != self.wanted.len(),
            Some(best) => best.named() == 0 || flawed.bytes.start < best.record.bytes.start,
        };
        if let Some(flawed) = first_flawed.filter(hides_header) {
            return Err(self.flaw_error(*text, &flawed));
        }
        let Some(header) = best else { return self.without_records() };
        self.check_titles(*text, &header)?;
        let line = self.line_of(*text, &header.record);
        let (width, fields) = self.bind(&header, complete).map_err(|error| error.line(line))?;
        if mode != HeaderMode::Absent {
            self.consume(text, header.record.next_start(text));
        }
        Ok(Head::Read(self.layout(
            header.rules.clone(),
            width,
            fields,
            Some(&header).filter(|_| mode != HeaderMode::Absent),
        )))
    }

    fn without_records(&self) -> Result<Head, Error> {
        if self.options.allow_empty || self.options.header == HeaderMode::Absent {
            return Ok(Head::Empty);
        }
        Err(Error::new(BAD_FILE_FORMAT, "file has no header, as it is empty")
            .hint("To read an empty file as no rows, set allow_empty 'true'.")
            .line(self.line))
    }

    /// A title that is as full as the header may be data, which must not vanish.
    fn check_titles(&self, text: Text, header: &Candidate) -> Result<(), Error> {
        let filled = header.names.iter().filter(|name| !name.trim().is_empty()).count();
        let mut index = Index::default();
        for title in header.titles.iter().filter(|_| header.named() > 0) {
            let line = text.slice(title.bytes.clone());
            // Quotes and encoding may be broken in a title, so they are not relied on.
            index.build(line, &header.rules, Ending::Final, 1);
            let is_filled = |field: &[u8]| !matches!(field.trim_ascii(), b"" | b"\"\"");
            let fields = match index.rows.first() {
                Some(&row) => (0..row.fields as usize).filter(|&nth| is_filled(&index.field(line, row, nth))).count(),
                None => {
                    line.split(|&byte| byte == header.rules.dialect.delimiter).filter(|field| is_filled(field)).count()
                }
            };
            if fields >= filled {
                let header_line = self.line_of(text, &header.record);
                return Err(Error::new(BAD_FILE_FORMAT, "a record above the header is as full as the header")
                    .detail(format!("The header is on line {header_line}, and what stands above it may be data."))
                    .hint(format!("To leave out the lines above the header, set skip '{}'.", header_line - 1))
                    .line(self.line_of(text, title)));
            }
        }
        Ok(())
    }

    /// The number of fields in a row, and each column's field.
    fn bind(&self, header: &Candidate, complete: bool) -> Result<(usize, Vec<Option<usize>>), Error> {
        let (wanted, mut width) = (self.wanted, header.names.len());
        let lenient = self.options.missing_columns_are_null;
        let fields = match self.options.header {
            HeaderMode::Match => self.bind_exactly(&header.names)?,
            HeaderMode::Absent => bind_by_position(wanted, &header.matches)?,
            _ if complete || lenient && header.named() > 0 => bind_by_name(wanted, &header.matches, width)?,
            HeaderMode::First if !lenient => {
                if wanted.iter().all(|column| column.position.is_none()) {
                    width = wanted.len();
                }
                bind_by_position(wanted, &header.matches)?
            }
            _ => {
                let partly = if header.named() > 0 {
                    " For columns that a file may lack, set missing_columns 'null'."
                } else {
                    ""
                };
                return Err(Error::new(BAD_FILE_FORMAT, "no header names all the table's columns")
                    .detail(format!("Missing: {}.", missing_names(wanted, &header.matches)))
                    .contents(format!("Found: {}.", list_names(header.names.iter().map(String::as_str))))
                    .hint(format!(
                        "If a column has another name in the file, give it with the column option column_name. \
                        If the file has no header, set header 'false'. \
                        For a delimiter other than comma, semicolon, tab or |, set delimiter.{partly}"
                    )));
            }
        };
        let fields: Vec<_> = fields.into_iter().map(|field| field.filter(|&field| field < width)).collect();
        match wanted.iter().zip(&fields).find(|(_, field)| field.is_none() && !lenient) {
            Some((column, _)) => {
                Err(Error::new(BAD_FILE_FORMAT, format!("missing data for column \"{}\"", column.column))
                    .detail(format!("The file has {width} fields."))
                    .hint(
                        "Check the column's column_position and the table's delimiter, or set missing_columns 'null'.",
                    ))
            }
            None => Ok((width, fields)),
        }
    }

    fn bind_exactly(&self, names: &[String]) -> Result<Vec<Option<usize>>, Error> {
        let refuse = |message: String| {
            let hint = "To bind columns by name, in any order and letter case, drop the option header 'match'.";
            Err(Error::new(BAD_FILE_FORMAT, message)
                .contents(format!("Found: {}.", list_names(names.iter().map(String::as_str))))
                .hint(hint))
        };
        let (got, expected) = (names.len(), self.wanted.len());
        if got != expected {
            return refuse(format!("wrong number of fields in header line: got {got}, expected {expected}"));
        }
        match self.wanted.iter().zip(names).position(|(column, name)| !column.names.contains(name)) {
            Some(field) => {
                let expected = &self.wanted[field].names[0];
                refuse(format!("column name mismatch in header line field {}: expected \"{expected}\"", field + 1))
            }
            None => Ok((0..got).map(Some).collect()),
        }
    }

    fn layout(&self, rules: Rules, width: usize, fields: Vec<Option<usize>>, header: Option<&Candidate>) -> Layout {
        let options = self.options;
        let rules = Rules {
            fields: width,
            ragged_rows: options.ragged_rows,
            empty_rows: options.empty_rows,
            footer: options.skip_footer,
            survives_flaws: options.on_error == OnError::Ignore,
            ..rules
        };
        Layout {
            rules,
            columns: self.wanted.iter().map(|column| column.column.clone()).zip(fields).collect(),
            spaced: header.is_some_and(|header| header.spaced),
            has_header: header.is_some_and(|header| header.names.len() == width),
        }
    }
}
