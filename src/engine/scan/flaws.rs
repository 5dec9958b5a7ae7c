//! Tells the user what is wrong with a record, and which option would read it.

use super::header::DELIMITERS;
use super::index::{Flaw, QuoteFault};
use super::layout::Layout;
use crate::error::{BAD_FILE_FORMAT, Error, INVALID_ENCODING, LIMIT_EXCEEDED, excerpt};
use crate::options::{HeaderMode, TableOptions};

pub const TEXT_AFTER_QUOTE: &str = "text after the closing quote of a CSV field";
pub const UNTERMINATED_QUOTE: &str = "unterminated CSV quoted field";

const NUL_HINT: &str = "Text cannot hold a NUL byte. If the file is UTF-16, set encoding 'UTF-16LE' or 'UTF-16BE'; \
    if it is a tar archive, read it with the option program 'tar -xOf FILE'.";

/// A flawed record, with what its error needs to know.
#[derive(Clone, Debug)]
pub struct BadRecord {
    pub flaw: Flaw,
    pub line: u64,
    /// The record, or its start if it is very long.
    pub text: Vec<u8>,
    /// The bytes at which an encoding flaw starts.
    invalid: [u8; 4],
    /// Whether only flawed records follow it.
    pub is_last: bool,
}

impl BadRecord {
    const MOST_TEXT: usize = 64 << 10;

    pub fn new(flaw: Flaw, line: u64, record: &[u8], is_last: bool) -> Self {
        let mut invalid = [b' '; 4];
        if let Flaw::Encoding { offset, .. } = flaw {
            invalid.iter_mut().zip(record.iter().skip(offset)).for_each(|(to, from)| *to = *from);
        }
        Self { flaw, line, text: record[..record.len().min(Self::MOST_TEXT)].to_vec(), invalid, is_last }
    }

    /// `layout` is `None` above the first row.
    pub fn error(&self, options: &TableOptions, layout: Option<&Layout>) -> Error {
        let column_at = |field| layout?.column_at(field);
        let error = match self.flaw {
            Flaw::FieldCount { found } => self.field_count_error(found, options, layout),
            Flaw::Encoding { field, .. } => self.encoding_error(options).column(column_at(field)),
            Flaw::Quote { field, fault } => self.quote_error(fault, options).column(column_at(field)),
            Flaw::TooLong => too_long(options)
                .hint("Raise max_record_size if records really are this long. Otherwise the file may not be CSV."),
        };
        error.line(self.line).contents(format!("The record is \"{}\".", excerpt(&self.text)))
    }

    fn field_count_error(&self, found: usize, options: &TableOptions, layout: Option<&Layout>) -> Error {
        let Some(layout) = layout else {
            return Error::new(LIMIT_EXCEEDED, format!("the header has too many fields ({found})"))
                .hint("Check the delimiter option, and that the file has line ends.");
        };
        let expected = layout.rules.fields;
        let missing = (found..expected).find_map(|field| layout.column_at(field));
        let message = match missing {
            Some(column) => format!("missing data for column \"{column}\""),
            None if found < expected => format!("missing data for field {}", found + 1),
            None => "extra data after last expected column".to_owned(),
        };
        let splits = |&delimiter: &u8| self.text.iter().filter(|&&byte| byte == delimiter).count() + 1 == expected;
        let other_delimiter =
            DELIMITERS.into_iter().filter(|_| found == 1 && options.header != HeaderMode::Find).find(splits);
        let hint = match other_delimiter {
            Some(delimiter) => format!("The file may use another delimiter: set delimiter '{}'.", delimiter.escape_ascii()),
            None if found > expected => "A value that holds the delimiter must be quoted. \
                To drop extra fields set ragged_rows 'fit'; to leave such rows out set on_error 'ignore'."
                .to_owned(),
            None if self.is_last => "If the file ends in a footer, set skip_footer to its number of records. \
                To fill short rows with NULLs set ragged_rows 'pad'; if the file is still being written set growing 'true'."
                .to_owned(),
            None if self.text.starts_with(b"#") => "If this line is a comment, set comment '#'.".to_owned(),
            None => "To fill short rows with NULLs set ragged_rows 'pad'; to leave them out set on_error 'ignore'.".to_owned(),
        };
        let (plural, standard) =
            (if found == 1 { "" } else { "s" }, if layout.has_header { "header" } else { "table" });
        Error::new(BAD_FILE_FORMAT, message)
            .detail(format!("Line {} has {found} field{plural}, the {standard} has {expected}.", self.line))
            .column(missing)
            .hint(hint)
    }

    fn encoding_error(&self, options: &TableOptions) -> Error {
        let (name, hint) = match options.encoding {
            _ if self.invalid[0] == 0 => ("UTF8", NUL_HINT),
            Some(encoding) if self.invalid[0] == 0xFF => {
                let message = format!("invalid byte sequence for encoding \"{}\"", encoding.name());
                return Error::new(INVALID_ENCODING, message).hint("Check that the encoding option fits the file.");
            }
            _ => ("UTF8", "If the file is not UTF-8, set its encoding, such as encoding 'WIN1252'."),
        };
        let length = self.invalid[0].leading_ones() as usize;
        let sequence = &self.invalid[..if (2..=4).contains(&length) { length } else { 1 }];
        // Only bytes outside ASCII are shown after the first, as the rest may belong to an undeclared field.
        let shown = sequence.iter().enumerate().take_while(|&(nth, byte)| nth == 0 || !byte.is_ascii());
        let bytes: Vec<_> = shown.map(|(_, byte)| format!("0x{byte:02x}")).collect();
        Error::new(INVALID_ENCODING, format!("invalid byte sequence for encoding \"{name}\": {}", bytes.join(" ")))
            .hint(hint)
    }

    fn quote_error(&self, fault: QuoteFault, options: &TableOptions) -> Error {
        let backslashed = options.escape.is_none()
            && self.text.windows(2).any(|pair| pair[0] == b'\\' && Some(pair[1]) == options.quote);
        let advice = if backslashed {
            "If quotes are escaped with a backslash, set escape '\\'."
        } else {
            "A quote inside a quoted field must be doubled, or marked with the escape option. \
            If quotes are plain data in this file set quote ''; to leave the record out set on_error 'ignore'."
        };
        let opened = format!("The quote opened on line {}", self.line);
        match fault {
            QuoteFault::TextAfterClosing => Error::new(BAD_FILE_FORMAT, TEXT_AFTER_QUOTE)
                .detail(format!("{opened} is not closed at the end of a field."))
                .hint(advice),
            QuoteFault::NeverClosed => Error::new(BAD_FILE_FORMAT, UNTERMINATED_QUOTE)
                .detail(format!("{opened} is never closed."))
                .hint(format!("The file may have been cut off. {advice}")),
            QuoteFault::OpenTooLong => too_long(options)
                .detail(format!("{opened} may never be closed."))
                .hint(format!("Raise max_record_size if records really are this long. {advice}")),
        }
    }
}

fn too_long(options: &TableOptions) -> Error {
    Error::new(LIMIT_EXCEEDED, format!("record is longer than max_record_size ({} bytes)", options.max_record_size))
}

/// A record that was taken for a broken quote, until its quote was closed after all.
pub fn sound_but_too_long(options: &TableOptions, line: u64) -> Error {
    too_long(options)
        .detail("It has line breaks inside quotes, so leaving it out would turn its other lines into rows.")
        .hint("Raise max_record_size.")
        .line(line)
}

/// A broken quote that `on_error` may not pass over.
pub fn uncertain_resumption(line: u64) -> Error {
    Error::new(BAD_FILE_FORMAT, "cannot tell where the record with a broken quote ends")
        .detail("The file has line breaks inside quotes, so the next line may be part of this record.")
        .hint("Mend the quote in the file, or check the quote and escape options.")
        .line(line)
}
