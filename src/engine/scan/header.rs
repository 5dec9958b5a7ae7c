//! Chooses the header among a file's first records, and with it the delimiter.

use std::cmp::Reverse;

use bumpalo::Bump;

use super::dialect::Dialect;
use super::index::{Flaw, Index, Record, Row};
use super::names::{Match, Wanted, match_names};
use super::records::{Ending, Rules};
use super::simd::InstructionSet;
use crate::error::printable;
use crate::options::{HeaderMode, TableOptions};
use crate::text::Text;

pub const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is among this many records.
pub const HEADER_SEARCH: usize = 100;

/// A record, split with one delimiter and taken for the header.
pub struct Header {
    pub rules: Rules,
    pub record: Record,
    pub names: Vec<String>,
    /// For each wanted column.
    pub matches: Vec<Match>,
    /// How many columns it names, and whether those are all that bind by name.
    pub named: usize,
    pub is_complete: bool,
    /// Whether a space follows every delimiter.
    pub spaced: bool,
    /// The records above it.
    titles: Vec<Record>,
}

pub enum Choice {
    /// More text may change the choice.
    Pending,
    NoRecords,
    /// A flawed record that may be the header.
    Flawed(Record),
    /// The best there is, which need not fit the table.
    Best(Box<Header>),
}

pub struct Chooser<'a> {
    options: &'a TableOptions,
    wanted: &'a [Wanted],
    instructions: InstructionSet,
    /// How many columns bind by name.
    by_name: usize,
    best: Option<Header>,
    first_flawed: Option<Record>,
}

/// The delimiters that a file may have, the likeliest first.
pub fn possible_delimiters(options: &TableOptions) -> Vec<u8> {
    let taken = [options.quote, options.escape];
    match options.delimiter {
        Some(delimiter) => vec![delimiter],
        None if options.header == HeaderMode::Absent => vec![DELIMITERS[0]],
        None => DELIMITERS.into_iter().filter(|&delimiter| !taken.contains(&Some(delimiter))).collect(),
    }
}

impl<'a> Chooser<'a> {
    pub fn new(options: &'a TableOptions, wanted: &'a [Wanted], instructions: InstructionSet) -> Self {
        let binds_by_name = |column: &&Wanted| column.position.is_none() && options.header != HeaderMode::Absent;
        let by_name = wanted.iter().filter(binds_by_name).count();
        Self { options, wanted, instructions, by_name, best: None, first_flawed: None }
    }

    pub fn choose(mut self, text: Text, ending: Ending) -> Choice {
        // With no name to look for, nothing tells a title from the header.
        let depth = if self.options.header == HeaderMode::Find && self.by_name > 0 { HEADER_SEARCH } else { 1 };
        let (mut index, mut seen_all) = (Index::default(), true);
        for delimiter in possible_delimiters(self.options) {
            let rules = Rules::for_any_width(self.options, delimiter, self.instructions);
            index.build(text, &rules, ending, depth);
            let records: Vec<_> = index.records().take(depth).collect();
            seen_all &= records.len() == depth || index.halted || ending != Ending::More;
            self.consider(text, &index, &rules, &records);
            if self.best.as_ref().is_some_and(Header::is_unbeatable) {
                break;
            }
        }
        if !seen_all && self.best.as_ref().is_none_or(|best| !best.is_complete) {
            return Choice::Pending;
        }
        match self.first_flawed.take().filter(|flawed| self.may_be_header(flawed)) {
            Some(flawed) => Choice::Flawed(flawed),
            None => self.best.map_or(Choice::NoRecords, |best| Choice::Best(best.into())),
        }
    }

    /// Goes through the records that one delimiter gives.
    fn consider(&mut self, text: Text, index: &Index, rules: &Rules, records: &[Record]) {
        for (nth, record) in records.iter().enumerate() {
            if self.best.as_ref().is_some_and(|best| best.is_complete && best.record.bytes.start < record.bytes.start) {
                return;
            }
            match record.content {
                Ok(row) => {
                    let header = self.as_header(text, index, rules, row, &records[..nth]);
                    if self.best.as_ref().is_none_or(|best| self.rank(&header) > self.rank(best)) {
                        self.best = Some(header);
                    }
                }
                // The wrong delimiter breaks any row that has quotes.
                Err(Flaw::Quote { .. }) if nth > 0 => {}
                Err(_) => drop(self.first_flawed.get_or_insert_with(|| record.clone())),
            }
        }
    }

    fn as_header(&self, text: Text, index: &Index, rules: &Rules, row: Row, titles: &[Record]) -> Header {
        let (names, spaced) = index.names(text, row, &rules.dialect);
        let matches = match_names(self.wanted, if self.by_name > 0 { &names } else { &[] });
        let named = matches.iter().filter(|&&found| found != Match::None).count();
        let (rules, record) = (rules.clone(), Record { bytes: index.bytes(row), content: Ok(row) });
        Header {
            rules,
            record,
            names,
            matches,
            named,
            is_complete: named == self.by_name,
            spaced,
            titles: titles.into(),
        }
    }

    /// The earliest of those that name the most is best. Between two splits of one record, the number of fields tells.
    fn rank(&self, header: &Header) -> impl Ord + use<> {
        let width = header.names.len();
        let fits_table = !header.is_complete && self.by_name > 1 && width == self.wanted.len();
        // Names match without their punctuation, so `;name` unsplit matches too, and must lose.
        let width = if header.named == 0 { width } else { width.min(2) };
        (header.named, Reverse(header.record.bytes.start), fits_table, width)
    }

    /// Whether the best sound record is doubtful enough to blame `flawed` instead.
    fn may_be_header(&self, flawed: &Record) -> bool {
        match &self.best {
            None => true,
            Some(best) if self.by_name == 0 => best.names.len() == 1,
            Some(best) if best.is_complete => false,
            Some(best) if self.options.header == HeaderMode::Find => {
                best.named == 0 || flawed.bytes.start < best.record.bytes.start
            }
            Some(best) => best.named == 0 && best.names.len() != self.wanted.len(),
        }
    }
}

impl Index {
    /// A row's fields as a header's names, and whether a space follows every delimiter.
    pub fn names(&self, text: Text, row: Row, dialect: &Dialect) -> (Vec<String>, bool) {
        let arena = Bump::new();
        let fields = || (0..row.fields as usize).map(|field| self.field(text, row, field));
        let spaced = row.fields > 1 && fields().skip(1).all(|field| field.starts_with(b" "));
        let unpadded = fields().map(|field| if spaced { field.trim_start_spaces() } else { field });
        (unpadded.map(|field| printable(&dialect.value(field, &arena))).collect(), spaced)
    }
}

impl Header {
    fn is_unbeatable(&self) -> bool {
        self.is_complete && self.named > 0 && self.titles.is_empty() && self.names.len() > 1
    }

    /// The first title that is as full as the header, and so may be data.
    pub fn full_title(&self, text: Text) -> Option<&Record> {
        let filled = self.names.iter().filter(|name| !name.trim().is_empty()).count();
        let is_filled = |field: &[u8]| !matches!(field.trim_ascii(), b"" | b"\"\"");
        let mut index = Index::default();
        self.titles.iter().find(|title| {
            let line = text.slice(title.bytes.clone());
            index.build(line, &self.rules, Ending::Final, 1);
            let fields = match index.rows.first() {
                Some(&row) => (0..row.fields as usize).filter(|&nth| is_filled(&index.field(line, row, nth))).count(),
                // A title's quotes or encoding may be broken.
                None => {
                    line.split(|&byte| byte == self.rules.dialect.delimiter).filter(|field| is_filled(field)).count()
                }
            };
            self.named > 0 && fields >= filled
        })
    }
}
