//! Works out a table from its files.
//!
//! The top and end of each file suggest its layout. A scan of every row then proves that layout, and finds for each
//! column a type and spelling that the reader's own parsers accept throughout.

mod agreement;
mod amendment;
mod appearance;
mod candidates;
mod cell;
mod columns;
mod delimiter;
mod folder;
mod footer;
mod names;
mod outline;
mod profile;
mod repeated_header;
mod request;
mod sample;
mod survey;
#[cfg(test)]
mod tests;
mod verdict;

use std::path::PathBuf;

pub use folder::{Entry, list_folder};
pub use request::{GivenType, Request};

use crate::error::Error;
use crate::source;
use agreement::Agreement;
use request::Options;
use survey::Survey;

/// All that a `CREATE FOREIGN TABLE` statement needs.
#[derive(Clone, Debug)]
pub struct Description {
    pub options: Vec<(String, String)>,
    pub columns: Vec<DescribedColumn>,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug)]
pub struct DescribedColumn {
    pub name: String,
    /// As SQL.
    pub type_name: String,
    /// The user chose the type, so nothing has proved that it reads every value.
    pub is_type_given: bool,
    pub options: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Notice {
    pub message: String,
    pub hint: String,
}

impl Notice {
    fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: hint.into() }
    }
}

pub fn infer(request: &Request) -> Result<Description, Error> {
    let options = Options::given(request)?;
    let paths = source::expand(request.path, request.settings.tick)?;
    if paths.is_empty() {
        return Err(source::no_match(request.path)
            .hint("Paths are the database server's, not the client's. Inference needs at least one file."));
    }
    let attempt = amendment::first_that_reads(request, options, &paths)?;
    let Attempt { mut agreement, columns, survey } = repeated_header::leave_out(request, attempt, &paths);
    let columns = verdict::describe(request, &mut agreement, columns, &survey)?;
    Ok(Description { options: agreement.options.table, columns, notices: agreement.notices })
}

/// A layout under which every row reads.
struct Attempt {
    agreement: Agreement,
    columns: Vec<columns::Field>,
    survey: Survey,
}

impl Attempt {
    fn make(request: &Request, options: Options, paths: &[PathBuf]) -> Result<Self, Error> {
        let mut agreement = Agreement::reach(request, options, paths)?;
        let columns = columns::unite(request, &mut agreement)?;
        let survey = Survey::take(request, &agreement.options, &columns, paths, agreement.header_line.as_deref())?;
        Ok(Self { agreement, columns, survey })
    }
}
