//! Copies of the header among the rows, as files have that were joined end to end.

use std::path::PathBuf;

use super::agreement::counted;
use super::columns::Field;
use super::request::{Options, Request};
use super::survey::Survey;
use super::{Attempt, Notice};

/// Tells of the copies, and leaves them out if that can be proved to be all that changes.
pub fn leave_out(request: &Request, mut attempt: Attempt, paths: &[PathBuf]) -> Attempt {
    if attempt.survey.header_copies == 0 {
        return attempt;
    }
    let copies = counted(attempt.survey.header_copies, "line");
    let notice = match as_comments(request, &attempt, paths) {
        Some(reading) => {
            (attempt.agreement.options, attempt.columns, attempt.survey) = reading;
            Notice::new(
                format!("left out {copies} repeating the header"),
                "The option comment leaves out every header, so columns bind by position. To keep all, set header 'true'.",
            )
        }
        None => Notice::new(
            format!("kept {copies} repeating the header among the rows"),
            "If files were joined, name them with a glob instead. Otherwise give \"types\" and set on_error 'ignore'.",
        ),
    };
    attempt.agreement.notices.push(notice);
    attempt
}

fn as_comments(request: &Request, attempt: &Attempt, paths: &[PathBuf]) -> Option<(Options, Vec<Field>, Survey)> {
    let Attempt { agreement, columns, survey: before } = attempt;
    let (mut options, line) = (agreement.options.clone(), agreement.header_line.as_deref()?);
    let is_simple =
        agreement.headers.len() == 1 && !options.has("skip_after_header") && !options.has("missing_columns");
    if !(is_simple && options.decide("header", false) && options.decide("comment", line)) {
        return None;
    }
    // Only a header can say that spaces are padding.
    if agreement.headers[0].iter().skip(1).all(|name| line.contains(&format!(" {name}"))) {
        options.decide("trim", true);
    }
    let unbound =
        |field: &Field| Field { name: field.name.clone(), heading: field.heading.clone(), options: Vec::new() };
    let columns: Vec<_> = columns.iter().map(unbound).collect();
    let after = Survey::take(request, &options, &columns, paths, None).ok()?;
    // Where all is text, the first line may be a row that merely recurs.
    let has_values = after.profiles.iter().any(|profile| profile.has_values && !profile.is_text());
    (has_values && after.rows + before.header_copies == before.rows).then_some((options, columns, after))
}
