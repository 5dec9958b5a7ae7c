//! What a file means, worked out a byte at a time. It shares no code with the scanner.

use csvfdw_engine::options::{ColumnOptions, EmptyRows, HeaderMode, OnError, RaggedRows, TableOptions};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Row(u64, Vec<Option<String>>),
    Rejected(u64, Fault),
    Failed(u64, Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    FieldCount,
    Encoding,
    TextAfterQuote,
    OpenQuote,
    TooLong,
    /// A broken quote in a file with quoted line breaks.
    Uncertain,
    /// No header fits the table. The oracle leaves those to the cases.
    Header,
}

/// Reads a table of `width` text columns. A header, if there is one, is sound and is the first record.
pub struct Oracle<'a> {
    pub table: &'a TableOptions,
    pub column: &'a ColumnOptions,
    pub delimiter: u8,
    pub width: usize,
}

#[derive(Default)]
struct Field {
    value: Vec<u8>,
    quoted: bool,
}

struct Record<'t> {
    line: u64,
    /// Without its line end. After a broken quote, only its first line.
    text: &'t [u8],
    fields: Vec<Field>,
    broken: Option<Fault>,
    /// Why nothing after it can be read, whatever `on_error` says.
    fatal: Option<Fault>,
    /// The line on which a quote that was open past the size limit is closed properly.
    closing_line: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unquoted,
    Quoted,
    Closed,
    Comment,
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

fn first_line(text: &[u8]) -> &[u8] {
    &text[..text.iter().position(is_line_end).unwrap_or(text.len())]
}

/// Moves past `length` bytes and the line end after them, counting lines.
fn advance(text: &mut &[u8], line: &mut u64, length: usize) {
    let line_end = if text[length..].starts_with(b"\r\n") { 2 } else { 1 };
    let (passed, rest) = text.split_at(text.len().min(length + line_end));
    *line +=
        (0..passed.len()).filter(|&at| is_line_end(&passed[at]) && !passed[at..].starts_with(b"\r\n")).count() as u64;
    *text = rest;
}

impl Oracle<'_> {
    pub fn read(&self, file: &[u8]) -> Vec<Event> {
        let (mut records, unread_line) = self.records(file);
        let mut spaced = false;
        if self.table.header != HeaderMode::Absent {
            let header = records.remove(0);
            spaced =
                self.width > 1 && header.text.split(|&byte| byte == self.delimiter).skip(1).all(|name| name[0] == b' ');
        }
        let skippable = records.iter().take_while(|record| record.fatal.is_none()).count();
        if skippable < records.len() && skippable < self.table.skip_after_header as usize {
            return vec![Event::Failed(records[skippable].line, records[skippable].broken.expect("fatal is broken"))];
        }
        records.drain(..skippable.min(self.table.skip_after_header as usize));
        let mut lines: Vec<_> = records.iter().map(|record| record.line).collect();
        if records.last().is_none_or(|last| last.fatal.is_none()) {
            self.drop_trailing_bare_lines(&mut records);
            records.truncate(records.len().saturating_sub(self.table.skip_footer));
            self.drop_trailing_bare_lines(&mut records);
        }

        lines.push(unread_line);
        let end_line = lines[records.len()];

        let (mut events, mut broken_line, mut quoted_line_breaks) = (Vec::new(), None, false);
        let mut sound: Option<(u64, u64)> = None;
        for record in records {
            let is_read =
                |closing| closing < record.line || closing == record.line && record.fatal != Some(Fault::TooLong);
            if sound.is_some_and(|(_, closing)| is_read(closing)) {
                break;
            }
            sound = sound.or(record.closing_line.map(|closing| (record.line, closing)));
            let fault = record.broken.or_else(|| self.fault(&record));
            broken_line = broken_line.or(record.broken.map(|_| record.line));
            quoted_line_breaks |= record.text.iter().any(is_line_end) || record.fatal == Some(Fault::Uncertain);
            events.push(match (fault, broken_line) {
                (Some(fault), _) if self.table.on_error != OnError::Ignore => Event::Failed(record.line, fault),
                _ if record.fatal == Some(Fault::TooLong) => Event::Failed(record.line, Fault::TooLong),
                (_, Some(line)) if quoted_line_breaks => Event::Failed(line, Fault::Uncertain),
                (Some(fault), _) => Event::Rejected(record.line, fault),
                (None, _) => {
                    let value = |nth| self.value(record.fields.get(nth)?, spaced && nth > 0);
                    Event::Row(record.line, (0..self.width).map(value).collect())
                }
            });
            if matches!(events.last(), Some(Event::Failed(..))) {
                return events;
            }
        }
        events.extend(
            sound.filter(|&(_, closing)| closing < end_line).map(|(line, _)| Event::Failed(line, Fault::TooLong)),
        );
        events
    }

    /// All but the skipped lines, comments and blank lines; and the first line that was not read.
    fn records<'t>(&self, file: &'t [u8]) -> (Vec<Record<'t>>, u64) {
        let (mut text, mut line) = (file.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(file), 1);
        for _ in 0..self.table.skip {
            let length = first_line(text).len();
            advance(&mut text, &mut line, length);
        }
        let mut records = Vec::new();
        while !text.is_empty() {
            let Some(record) = self.record(text, line) else { break };
            advance(&mut text, &mut line, record.text.len());
            let is_blank = self.width > 1 && record.fields.len() == 1 && record.text.iter().all(|&byte| byte == b' ');
            let is_skipped = self.table.empty_rows == EmptyRows::Skip && self.is_bare(&record);
            if record.fatal.is_some() {
                records.push(record);
                break;
            } else if !(is_blank || is_skipped || self.is_comment(record.text)) {
                records.push(record);
            }
        }
        (records, if text.is_empty() { u64::MAX } else { line })
    }

    /// The record at the start of `text`, or `None` if it is still being written.
    fn record<'t>(&self, text: &'t [u8], line: u64) -> Option<Record<'t>> {
        let TableOptions { quote, escape, growing, max_record_size, .. } = *self.table;
        let (mut fields, mut field) = (Vec::new(), Field::default());
        let mut state = if self.is_comment(text) { State::Comment } else { State::Unquoted };
        let (mut at, mut last_delimiter) = (0, 0);
        let broken = loop {
            let (byte, next) = (text.get(at).copied(), text.get(at + 1).copied());
            match (state, byte) {
                _ if at > max_record_size => break Some(Fault::TooLong),
                (State::Quoted, None) if growing && !self.swallows_rows(text) => return None,
                (State::Quoted, None) => break Some(Fault::OpenQuote),
                (State::Quoted, _) if byte == escape.or(quote) && (next == quote || next == byte) => {
                    field.value.extend(next);
                    at += 1;
                }
                (State::Quoted, _) if byte == quote => state = State::Closed,
                (State::Quoted, _) => field.value.extend(byte),
                (_, None | Some(b'\r' | b'\n')) => break None,
                (State::Comment, _) => {}
                _ if byte == Some(self.delimiter) => {
                    fields.push(std::mem::take(&mut field));
                    (state, last_delimiter) = (State::Unquoted, at);
                }
                (State::Closed, Some(b' ')) => {}
                (State::Closed, _) => break Some(Fault::TextAfterQuote),
                _ if byte == quote && field.value.iter().all(|&byte| byte == b' ') => {
                    (state, field) = (State::Quoted, Field { value: Vec::new(), quoted: true });
                }
                _ => field.value.extend(byte),
            }
            at += 1;
        };
        fields.push(field);
        let own = if broken.is_some() { first_line(text) } else { &text[..at] };
        let (broken, fatal) = if own.len() > max_record_size {
            (Some(Fault::TooLong), Some(Fault::TooLong))
        } else {
            // A field that spans lines and then ends properly shows that the line break was meant.
            (broken, (last_delimiter > own.len()).then_some(Fault::Uncertain))
        };
        let is_unfinished = growing && own.len() == text.len() && fatal.is_none();
        let closing_line =
            (broken == Some(Fault::TooLong)).then(|| self.closing_line(&text[own.len()..], line)).flatten();
        (!is_unfinished).then_some(Record { line, text: own, fields, broken, fatal, closing_line })
    }

    /// The line on which the quoted field that `text` continues ends properly, if it does.
    fn closing_line(&self, mut text: &[u8], mut line: u64) -> Option<u64> {
        let (quote, escape) = (self.table.quote?, self.table.escape.or(self.table.quote)?);
        loop {
            text = match text {
                [first, next, rest @ ..] if *first == escape && [quote, escape].contains(next) => rest,
                [first, rest @ ..] if *first == quote => {
                    let next = rest.iter().find(|&&byte| byte != b' ');
                    return next.is_none_or(|next| *next == self.delimiter || is_line_end(next)).then_some(line);
                }
                [b'\r', b'\n', rest @ ..] | [b'\r' | b'\n', rest @ ..] => {
                    line += 1;
                    rest
                }
                [_, rest @ ..] => rest,
                [] => return None,
            };
        }
    }

    fn swallows_rows(&self, text: &[u8]) -> bool {
        let mut whole_later_lines = text.split(is_line_end).rev().skip(1).collect::<Vec<_>>();
        whole_later_lines.pop();
        let is_row =
            |line: &&[u8]| !line.is_empty() && line.split(|&byte| byte == self.delimiter).count() == self.width;
        whole_later_lines.iter().any(is_row)
    }

    fn is_comment(&self, text: &[u8]) -> bool {
        self.table.comment.as_ref().is_some_and(|comment| text.starts_with(comment.as_bytes()))
    }

    fn is_bare(&self, record: &Record) -> bool {
        !record.text.is_empty() && record.text.iter().all(|&byte| byte == self.delimiter)
    }

    fn drop_trailing_bare_lines(&self, records: &mut Vec<Record>) {
        while records.pop_if(|last| self.table.empty_rows == EmptyRows::SkipTrailing && self.is_bare(last)).is_some() {}
    }

    fn fault(&self, record: &Record) -> Option<Fault> {
        let fits = match self.table.ragged_rows {
            RaggedRows::Error => record.fields.len() == self.width,
            RaggedRows::Pad => record.fields.len() <= self.width,
            RaggedRows::Fit => true,
        };
        if record.text.contains(&0) || str::from_utf8(record.text).is_err() {
            Some(Fault::Encoding)
        } else {
            (!fits).then_some(Fault::FieldCount)
        }
    }

    fn value(&self, field: &Field, after_padding: bool) -> Option<String> {
        let value = str::from_utf8(&field.value).expect("the record is UTF-8");
        let value = match field.quoted {
            false if self.column.trim => value.trim_matches(' '),
            false if after_padding => value.trim_start_matches(' '),
            _ => value,
        };
        let is_marker = value == self.column.null || self.column.null_values.iter().any(|marker| marker == value);
        let may_be_null = if field.quoted { self.column.force_null } else { !self.column.force_not_null };
        (!(is_marker && may_be_null)).then(|| value.to_owned())
    }
}
