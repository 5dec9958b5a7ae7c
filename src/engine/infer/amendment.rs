//! Other ways to read files that fail under the usual rules. One is adopted only if it reads every row and loses none.

use std::path::PathBuf;

use super::request::{Options, Request};
use super::survey::Survey;
use super::{Attempt, Notice};
use crate::error::{BAD_FILE_FORMAT, Error, LIMIT_EXCEEDED};
use crate::scan::{TEXT_AFTER_QUOTE, UNTERMINATED_QUOTE};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Amendment {
    BackslashEscapes,
    Comments,
    QuotesAreData,
    DelimiterAfterRows,
    DelimiterAfterHeader,
    EmptyRows,
}

use Amendment::*;

impl Amendment {
    /// `None` if it cannot mend this error, or would overrule the user.
    fn applied(self, mut options: Options, error: &Error) -> Option<Options> {
        let is_about_quotes = [TEXT_AFTER_QUOTE, UNTERMINATED_QUOTE].contains(&error.message.as_str())
            || error.sqlstate == LIMIT_EXCEEDED;
        let is_about_fields = error.sqlstate == BAD_FILE_FORMAT && !is_about_quotes;
        let applies = match self {
            BackslashEscapes => (is_about_quotes || is_about_fields) && options.decide("escape", '\\'),
            Comments => is_about_fields && options.decide("comment", '#'),
            QuotesAreData => is_about_quotes && !options.has("escape") && options.decide("quote", ""),
            DelimiterAfterRows => is_about_fields && options.decide("ragged_rows", "fit"),
            DelimiterAfterHeader => is_about_fields && options.decide("ragged_rows", "pad"),
            EmptyRows => is_about_fields && options.decide("empty_rows", "skip"),
        };
        applies.then_some(options)
    }

    /// Whether an attempt that reads is also right, rather than blind to damage.
    fn holds(self, request: &Request, attempt: &Attempt, paths: &[PathBuf], mended: &Error) -> bool {
        let Attempt { agreement, columns, survey } = attempt;
        match self {
            BackslashEscapes | EmptyRows => true,
            // A line that starts with # but has the fields of a row may be one.
            Comments => {
                let mut options = agreement.options.clone();
                options.table.retain(|(name, _)| name != "comment");
                options.decide("on_error", "ignore");
                Survey::take(request, &options, columns, paths, None).is_ok_and(|all| all.rows == survey.rows)
            }
            // Among commas and semicolons quoting is the rule, so a broken quote is damage.
            QuotesAreData => {
                let is_usual =
                    agreement.delimiters == b"\t" || agreement.delimiters == b"|" && mended.message == TEXT_AFTER_QUOTE;
                is_usual && !agreement.has_quoted_fields
            }
            DelimiterAfterRows => survey.all_rows_end_in_delimiter,
            DelimiterAfterHeader => {
                let ends_unnamed = |header: &Vec<String>| header.last().is_some_and(|name| name.trim().is_empty());
                survey.all_rows_lack_last_field && agreement.headers.iter().all(ends_unnamed)
            }
        }
    }

    fn notice(self) -> Option<Notice> {
        let (message, hint) = match self {
            BackslashEscapes => return None,
            Comments => ("lines that start with # are left out", "The option comment says so."),
            QuotesAreData => ("quotes are read as data", "If they do enclose fields, the file is damaged."),
            EmptyRows => ("lines of bare delimiters are left out", "The option empty_rows says so."),
            DelimiterAfterHeader => (
                "the header ends in a delimiter that the rows lack",
                "The option ragged_rows 'pad' makes the last column NULL.",
            ),
            DelimiterAfterRows => (
                "each row ends in a delimiter that the header lacks",
                "The option ragged_rows 'fit' drops the empty field after it.",
            ),
        };
        Some(Notice::new(message, hint))
    }
}

/// Fails with the fault that the best reading of the files runs into.
pub fn first_that_reads(request: &Request, mut options: Options, paths: &[PathBuf]) -> Result<Attempt, Error> {
    let mut error = match Attempt::make(request, options.clone(), paths) {
        Err(error) if error.line.is_some() => error,
        outcome => return outcome,
    };
    for amendment in [BackslashEscapes, Comments, QuotesAreData, DelimiterAfterRows, DelimiterAfterHeader, EmptyRows] {
        let Some(amended) = amendment.applied(options.clone(), &error) else { continue };
        match Attempt::make(request, amended.clone(), paths) {
            Ok(mut attempt) if amendment.holds(request, &attempt, paths, &error) => {
                attempt.agreement.notices.extend(amendment.notice());
                return Ok(attempt);
            }
            // This one needs no proof, so it can stay while others are tried. Files are read in sorted order.
            Err(later) if amendment == BackslashEscapes && (&later.file, later.line) > (&error.file, error.line) => {
                (options, error) = (amended, later);
            }
            _ => {}
        }
    }
    Err(error)
}
