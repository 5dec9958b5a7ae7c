//! Groups separators into records, and checks each one's field count, quoting, encoding and size.
//!
//! The window is taken in strips that fit the first-level cache. A strip of ordinary rows, with a few other records
//! among them, is taken a row at a time. Any other is gone through a separator at a time.

use memchr::memchr_iter;

use super::collect::{Positions, SPARE_POSITIONS};
use super::dialect::{Dialect, after_line_end, count_lines, find_line_end, is_line_end};
use super::index::{Flaw, Flawed, Index, QuoteFault, Row};
use super::masks::{Carry, Search};
use super::simd::{BLOCK, InstructionSet};
use super::utf8::find_invalid;
use crate::options::{EmptyRows, RaggedRows};
use crate::text::Text;

/// Little enough that its text and its separators stay in the first-level cache.
const STRIP: usize = 16 << 10;
/// With fewer rows between comments, blank lines and flaws, a strip is gone through a separator at a time.
const ROWS_PER_ODD_RECORD: usize = 8;

/// What makes a record a row.
#[derive(Clone, Debug)]
pub struct Rules {
    pub dialect: Dialect,
    pub fields: usize,
    pub ragged_rows: RaggedRows,
    pub empty_rows: EmptyRows,
    pub footer: usize,
    pub max_record_size: usize,
    /// Whether anything after the first flawed record is wanted.
    pub survives_flaws: bool,
    /// Whether nothing is wanted of the rows but their number.
    pub only_counts: bool,
    pub instructions: InstructionSet,
}

/// What follows a window. No window ends between a CR and its LF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    More,
    /// The end of the file, which also ends a record.
    Final,
    /// The end of a file that is still being written: a record without its line end is left out.
    Unfinished,
}

impl Ending {
    /// How much of `text` may be a window: a last CR may be half of a line end.
    pub fn usable_length(self, text: &[u8]) -> usize {
        text.len() - usize::from(self == Self::More && text.ends_with(b"\r"))
    }
}

impl Index {
    /// Indexes `window`, which starts where a record does, stopping soon after `wanted` records.
    pub fn build(&mut self, window: Text, rules: &Rules, ending: Ending, wanted: usize) {
        let (mut rows, separators) = (std::mem::take(&mut self.rows), std::mem::take(&mut self.separators));
        rows.clear();
        *self = Index { rows, separators, row_width: rules.fields, final_flaws: usize::MAX, ..Index::default() };
        if rules.only_counts && self.skim(window, rules) {
            return;
        }
        let mut builder = Builder {
            index: self,
            window,
            rules,
            carry: Carry::RECORD_START,
            separators_per_block: 8,
            searched: 0,
            first: 0,
            stored: 0,
            dropped: 0,
            records: 0,
            checked: 0,
            unusual_until: 0,
            invalid_at: None,
        };
        builder.build(ending, wanted);
    }
}

struct Builder<'a> {
    index: &'a mut Index,
    window: Text<'a>,
    rules: &'a Rules,
    carry: Carry,
    /// In the last strip.
    separators_per_block: usize,
    /// How far separators have been sought.
    searched: usize,
    /// The separators of the record that starts at `index.consumed` are `first..stored`.
    first: usize,
    stored: usize,
    /// How many more it has, too many to be worth storing.
    dropped: usize,
    /// Records with a line end, including blank lines and comments.
    records: u64,
    /// How far the encoding has been checked, and how far it may need to be.
    checked: usize,
    unusual_until: usize,
    invalid_at: Option<usize>,
}

impl Builder<'_> {
    fn build(&mut self, ending: Ending, wanted: usize) {
        let (len, mut unterminated) = (self.window.len(), false);
        while !self.index.halted && self.index.rows.len() + self.index.flawed.len() < wanted {
            let stray_text = self.take_strip();
            let pending = self.searched.saturating_sub(self.index.consumed);
            let at_end = self.searched == len;
            let fault = if pending > self.rules.max_record_size {
                QuoteFault::OpenTooLong
            } else if stray_text.is_some() {
                QuoteFault::TextAfterClosing
            } else if at_end && self.carry.in_quotes() && self.cannot_be_closed(ending) {
                QuoteFault::NeverClosed
            } else if at_end {
                unterminated = ending == Ending::Final && pending > 0;
                if unterminated {
                    self.take_unterminated_record();
                }
                break;
            } else {
                self.index.halted = !self.rules.survives_flaws && self.index.first_flaw_stands(self.window, self.rules);
                continue;
            };
            if !self.abandon_record(fault, ending) {
                break;
            }
        }
        let index = &mut *self.index;
        index.lines = index.lines.saturating_sub(count_lines(&self.window.slice(index.consumed..self.searched)));
        index.quoted_line_breaks |= index.lines > self.records;
        index.row_per_line = index.lines == index.rows.len() as u64 && self.records == index.lines && !unterminated;
        let refusal_length = self.rules.max_record_size + 1;
        let unfinished_start = index.consumed;
        if !index.halted && wanted == usize::MAX {
            index.hold_back_tail(self.window, self.rules, ending);
        }
        // Doubling keeps the time for a long record linear.
        index.retry_length = (2 * (len - index.consumed)).min(unfinished_start - index.consumed + refusal_length);
    }

    /// Takes the records that end in the next strip. Returns where text follows a closing quote, if it does.
    fn take_strip(&mut self) -> Option<usize> {
        let strip = self.searched..(self.searched + STRIP).min(self.window.len());
        let index = &mut *self.index;
        if index.separators.len() < self.stored + strip.len() + SPARE_POSITIONS {
            index.separators.resize(self.stored + strip.len() + SPARE_POSITIONS, 0);
        }
        let (found, positions) = self.rules.instructions.run(Search {
            text: self.window,
            strip: strip.clone(),
            dialect: &self.rules.dialect,
            carry: &mut self.carry,
            forms: &mut index.forms,
            collector: Positions::new(&mut index.separators[self.stored..], self.separators_per_block),
        });
        let mut unseen = self.stored;
        self.stored += positions.count();
        self.separators_per_block = positions.count() * BLOCK / strip.len().max(1);
        self.searched = found.stray_text.unwrap_or(strip.end);
        index.lines += (found.record_ends + found.quoted_line_ends) as u64;
        if found.unusual {
            self.unusual_until = strip.end;
        }
        if self.stored > unseen {
            self.check_encoding();
        }
        let comment_fits = found.comments && self.rules.fields == 1;
        if found.record_ends > 0 && (comment_fits || !self.take_regular_rows(found.record_ends)) {
            while let Some(next) = self.take_next_record(unseen) {
                unseen = next;
            }
        }
        if self.stored > self.first + self.rules.fields + 1 {
            self.drop_extra_separators();
        }
        found.stray_text
    }

    /// Keeps just one of the pending record's separators beyond those of a row: the last within the size limit.
    fn drop_extra_separators(&mut self) {
        let extra = &mut self.index.separators[self.first + self.rules.fields..self.stored];
        let limit = self.index.consumed + self.rules.max_record_size;
        extra[0] = extra[extra.partition_point(|&at| at as usize <= limit).saturating_sub(1)];
        self.dropped += extra.len() - 1;
        self.stored -= extra.len() - 1;
    }

    /// Checks as far as the last separator, which no character straddles.
    fn check_encoding(&mut self) {
        let end = self.index.separators[self.stored - 1] as usize;
        if self.invalid_at.is_none() && self.checked < self.unusual_until {
            self.invalid_at =
                find_invalid(self.window.slice(self.checked..end), self.rules.instructions).map(|at| self.checked + at);
        }
        self.checked = end;
    }

    /// Takes `count` records, if nearly all are ordinary rows. It looks only at the separator that should end each
    /// row, and the count then proves that no line end was missed.
    fn take_regular_rows(&mut self, count: usize) -> bool {
        let (rules, index) = (self.rules, &*self.index);
        if self.invalid_at.is_some() || self.searched - index.consumed > rules.max_record_size {
            return false;
        }
        let before = (self.first, self.dropped, self.records, index.consumed, index.short_rows);
        let (rows_before, flawed_before, goal) = (index.rows.len(), index.flawed.len(), self.records + count as u64);
        let push_rows = if index.forms.returns { push_rows::<true> } else { push_rows::<false> };
        for _ in 0..=count / ROWS_PER_ODD_RECORD {
            let Index { rows, separators, consumed, .. } = self.index;
            let (model, known) =
                (Row { start: *consumed as u32, first: self.first as u32, fields: rules.fields as u32 }, rows.len());
            let next =
                push_rows(self.window, &separators[self.first..self.stored], rules.dialect.delimiter, model, rows);
            *consumed = next.min(self.window.len());
            self.first += (rows.len() - known) * rules.fields;
            self.records += (rows.len() - known) as u64;
            if self.records == goal || self.take_next_record(self.first).is_none() {
                break;
            }
        }
        let index = &mut *self.index;
        let is_bare = |row: &Row| index.bytes(*row).len() + 1 == rules.fields;
        let skips_bare = rules.empty_rows == EmptyRows::Skip && rules.fields > 1;
        if self.records == goal && !(skips_bare && index.rows[rows_before..].iter().any(is_bare)) {
            return true;
        }
        (self.first, self.dropped, self.records, index.consumed, index.short_rows) = before;
        index.rows.truncate(rows_before);
        index.flawed.truncate(flawed_before);
        false
    }

    /// Takes the record that ends at the first line end from separator `unseen` on, unless it is too long.
    /// Returns the separator after it.
    #[inline]
    fn take_next_record(&mut self, unseen: usize) -> Option<usize> {
        let bytes = self.window.bytes();
        let ends_record = |&end: &u32| bytes.get(end as usize).is_none_or(|&byte| is_line_end(byte));
        let last = unseen + self.index.separators[unseen..self.stored].iter().position(ends_record)?;
        (self.index.separators[last] as usize <= self.index.consumed + self.rules.max_record_size).then(|| {
            self.take_record(last + 1);
            self.records += 1;
            last + 1
        })
    }

    fn take_unterminated_record(&mut self) {
        self.index.separators[self.stored] = self.window.len() as u32;
        self.stored += 1;
        self.check_encoding();
        self.take_record(self.stored);
    }

    /// Takes the record whose separators are `self.first..next`.
    #[inline]
    fn take_record(&mut self, next: usize) {
        let Builder { index, rules, .. } = self;
        let ends = &index.separators[self.first..next];
        let (start, end) = (index.consumed, ends[ends.len() - 1] as usize);
        let found = ends.len() + std::mem::take(&mut self.dropped);
        let record = self.window.slice(start..end);
        let invalid_at = self.invalid_at.take_if(|at| *at < end);
        let left_out = match found {
            1 if rules.dialect.starts_comment(&record) => true,
            1 => rules.fields > 1 && record.iter().all(|&byte| byte == b' '),
            _ => rules.empty_rows == EmptyRows::Skip && record.len() == found - 1,
        };
        let fits = match rules.ragged_rows {
            RaggedRows::Error => found == rules.fields,
            RaggedRows::Pad => found <= rules.fields,
            RaggedRows::Fit => true,
        };
        let flaw = match invalid_at {
            Some(at) => {
                let field = ends.partition_point(|&end| (end as usize) < at).min(rules.fields);
                Some(Flaw::Encoding { field, offset: at.saturating_sub(start) })
            }
            None => (!fits).then_some(Flaw::FieldCount { found }),
        };
        match flaw {
            _ if left_out => {}
            Some(flaw) => index.flawed.push(Flawed { flaw, bytes: start..end, rows_before: index.rows.len() }),
            None => {
                index.short_rows |= found < rules.fields;
                index.rows.push(Row { start: start as u32, first: self.first as u32, fields: ends.len() as u32 });
            }
        }
        (index.consumed, self.first) = (after_line_end(&self.window, end), next);
        if invalid_at.is_some() {
            self.invalid_at =
                find_invalid(self.window.slice(end..self.checked), self.rules.instructions).map(|at| end + at);
        }
    }

    /// In a file that is being written, an open quote may yet be closed, unless it has swallowed what look like rows.
    fn cannot_be_closed(&self, ending: Ending) -> bool {
        let later_lines = self.window[self.index.consumed..].split_inclusive(|&byte| is_line_end(byte)).skip(1);
        let looks_like_row = |line: &[u8]| {
            let delimiters = memchr_iter(self.rules.dialect.delimiter, line).count();
            line.len() > 1 && line.last().copied().is_some_and(is_line_end) && delimiters + 1 == self.rules.fields
        };
        ending == Ending::Final || ending == Ending::Unfinished && { later_lines }.any(looks_like_row)
    }

    /// Gives up on the pending record and goes on from its second line. Returns false if there is none to go on from.
    fn abandon_record(&mut self, fault: QuoteFault, ending: Ending) -> bool {
        let Builder { index, rules, window, .. } = self;
        let (start, rows_before) = (index.consumed, index.rows.len());
        let allowed = window.slice(start..start + rules.max_record_size + 1);
        let line_end = find_line_end(&allowed).map(|at| start + at);
        if line_end.is_none() && allowed.len() > rules.max_record_size {
            index.flawed.push(Flawed { flaw: Flaw::TooLong, bytes: start..start + allowed.len(), rows_before });
            index.halted = true;
            return false;
        }
        let Some(end) = line_end.or((ending == Ending::Final).then_some(window.len())) else { return false };
        let ends = &index.separators[self.first..self.stored];
        let fields_before = |offset: usize| ends.partition_point(|&separator| (separator as usize) < offset);
        let field = fields_before(end).min(rules.fields);
        // A field that spans lines and then ends properly is no accident.
        index.halted = self.searched > end && fields_before(start + allowed.len()) > fields_before(end);
        index.quoted_line_breaks |= index.halted;
        index.flawed.push(Flawed { flaw: Flaw::Quote { field, fault }, bytes: start..end, rows_before });

        let (next, ended) = (after_line_end(window, end), u64::from(line_end.is_some()));
        index.lines = index.lines.saturating_sub(count_lines(&window.slice(start..self.searched))) + ended;
        self.records += ended;
        (index.consumed, self.searched, self.checked) = (next, next, next);
        (self.stored, self.dropped, self.invalid_at, self.carry) = (self.first, 0, None, Carry::RECORD_START);
        true
    }
}

/// Makes a row of each `model.fields` of `ends`, the first of them `model`, until one would end at a delimiter.
/// Returns where the text after the rows starts.
fn push_rows<const RETURNS: bool>(window: Text, ends: &[u32], delimiter: u8, model: Row, rows: &mut Vec<Row>) -> usize {
    let (Row { mut start, mut first, fields }, mut count) = (model, rows.len());
    rows.reserve(ends.len() / fields as usize);
    for (row, ends) in rows.spare_capacity_mut().iter_mut().zip(ends.chunks_exact(fields as usize)) {
        let end = ends[fields as usize - 1];
        let line_end = window.slice(end as usize..usize::MAX).window::<2>();
        if line_end[0] == delimiter {
            break;
        }
        row.write(Row { start, first, fields });
        (start, first, count) = (end + 1 + u32::from(RETURNS && line_end == b"\r\n"), first + fields, count + 1);
    }
    // SAFETY: the loop has written each row that it counted.
    unsafe { rows.set_len(count) };
    start as usize
}
