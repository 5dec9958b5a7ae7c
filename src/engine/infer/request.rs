//! What the user asks for, and the options that inference adds to it.

use crate::error::Error;
use crate::options::{self, ColumnOptions, Pairs, Place, TableOptions};
use crate::run::Settings;
use crate::value::Type;

pub struct Request<'a> {
    /// A file or a glob.
    pub path: &'a str,
    pub server_options: &'a Pairs,
    pub options: &'a Pairs,
    pub types: &'a [GivenType],
    /// Whether a word cannot name a column without quotes.
    pub is_reserved: fn(&str) -> bool,
    pub settings: Settings,
}

pub struct GivenType {
    /// The column's name in the table or in the header.
    pub column: String,
    /// As SQL.
    pub name: String,
    /// The type, or the one under the domain, if the engine knows it.
    pub base: Option<Type>,
}

#[derive(Clone)]
pub(super) struct Options {
    server: Vec<(String, String)>,
    pub table: Vec<(String, String)>,
}

impl Options {
    pub fn given(request: &Request) -> Result<Self, Error> {
        if let Some((name, _)) = request.options.iter().find(|(name, _)| name == "filename" || name == "program") {
            return Err(Error::new("HV00D", format!("invalid option \"{name}\""))
                .hint("Inference reads only the files that its path or directory names."));
        }
        let table: Vec<_> = [pair("filename", request.path)].iter().chain(request.options).cloned().collect();
        options::validate(Place::Table, &table)?;
        Ok(Self { server: request.server_options.to_vec(), table })
    }

    pub fn has(&self, name: &str) -> bool {
        self.server.iter().chain(&self.table).any(|(set, _)| set == name)
    }

    /// Sets an option unless it is set already, and says whether it did.
    pub fn decide(&mut self, name: &str, value: impl ToString) -> bool {
        let is_open = !self.has(name);
        if is_open {
            self.table.push(pair(name, value));
        }
        is_open
    }

    pub fn of_table(&self) -> Result<TableOptions, Error> {
        TableOptions::parse(&self.server, &self.table)
    }

    pub fn of_column(&self, own: &Pairs) -> Result<ColumnOptions, Error> {
        ColumnOptions::parse(&self.server, &self.table, own)
    }
}

pub(super) fn pair(name: &str, value: impl ToString) -> (String, String) {
    (name.to_owned(), value.to_string())
}
