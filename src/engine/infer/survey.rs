//! Scans every row, and profiles each column.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::candidates::Candidates;
use super::columns::Field;
use super::profile::Profile;
use super::request::{Options, Request};
use crate::error::Error;
use crate::pool::lock;
use crate::run::{Inputs, Job, Observer, Query, Scan, Settings, Sink, Table};
use crate::scan::Row;
use crate::value::{Batch, Column, Origin, Type};

/// No part of it depends on how rows were shared among threads.
#[derive(Clone)]
pub struct Survey {
    pub candidates: Arc<Candidates>,
    pub profiles: Vec<Profile>,
    pub rows: usize,
    /// How many of those repeat the header.
    pub header_copies: usize,
    /// Whether every row has one field too many, and nothing in it.
    pub all_rows_end_in_delimiter: bool,
    pub all_rows_lack_last_field: bool,
}

struct Surveyor {
    blank: Survey,
    header_line: Option<String>,
    /// A thread takes one for each batch and puts it back.
    parts: Mutex<Vec<Survey>>,
}

impl Survey {
    pub fn take(
        request: &Request,
        options: &Options,
        fields: &[Field],
        paths: &[PathBuf],
        header_line: Option<&str>,
    ) -> Result<Self, Error> {
        let column = |field: &Field| {
            // Any type but text, so that a NULL marker counts within quotes too.
            let (name, base_type) = (field.name.clone(), Some(Type::Int8));
            Ok(Column {
                name,
                base_type,
                is_domain: false,
                builder: None,
                options: options.of_column(&field.options)?,
                zone: None,
            })
        };
        let columns = fields.iter().map(column).collect::<Result<_, Error>>()?;
        let table = Table { options: options.of_table()?, columns };
        let candidates = Arc::new(Candidates::new(options, request.settings.instructions)?);
        let profiles = vec![Profile::new(&candidates); fields.len()];
        let surveyor = Arc::new(Surveyor {
            blank: Self {
                candidates,
                profiles,
                rows: 0,
                header_copies: 0,
                all_rows_end_in_delimiter: true,
                all_rows_lack_last_field: true,
            },
            header_line: header_line.map(str::to_owned),
            parts: Mutex::default(),
        });
        let query = Query { filter: Vec::new(), sink: Sink::Rows { columns: (0..fields.len()).collect(), top: None } };
        let settings = Settings { ascii_only: false, ..request.settings.clone() };
        let mut job = Job::new(table.into(), query.into(), Vec::new(), Inputs::Files(paths.to_vec()), settings);
        job.observer = Some(surveyor.clone());
        Scan::new(job).run_to_end()?;
        let parts = std::mem::take(&mut *lock(&surveyor.parts));
        Ok(parts.iter().fold(surveyor.blank.clone(), Self::merged))
    }

    fn merged(mut self, other: &Self) -> Self {
        self.profiles.iter_mut().zip(&other.profiles).for_each(|(profile, other)| profile.merge(other));
        self.rows += other.rows;
        self.header_copies += other.header_copies;
        self.all_rows_end_in_delimiter &= other.all_rows_end_in_delimiter;
        self.all_rows_lack_last_field &= other.all_rows_lack_last_field;
        self
    }
}

impl Observer for Surveyor {
    fn observe(&self, batch: &Batch, width: usize) {
        let part = lock(&self.parts).pop();
        let mut part = part.unwrap_or_else(|| self.blank.clone());
        for (column, profile) in part.profiles.iter_mut().enumerate() {
            if !profile.is_text() && matches!(batch.reader(column).origin, Origin::Field(_)) {
                let (texts, nulls) = batch.texts(column, batch.all_rows());
                profile.add(&self.blank.candidates, texts, nulls, batch.arena);
            }
        }
        let (text, index) = (batch.window.text, batch.window.index);
        let rows = &index.rows[batch.rows.clone()];
        let is_long = |&row: &Row| row.fields as usize == width + 1 && index.field(text, row, width).is_empty();
        part.all_rows_end_in_delimiter &= rows.iter().all(is_long);
        part.all_rows_lack_last_field &= rows.iter().all(|row| row.fields as usize + 1 == width);
        if let Some(header) = self.header_line.as_deref().map(str::as_bytes) {
            let is_copy = |&&row: &&Row| {
                let line = &text[index.bytes(row)];
                line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line) == header
            };
            part.header_copies += rows.iter().filter(is_copy).count();
        }
        part.rows += batch.rows.len();
        lock(&self.parts).push(part);
    }
}
