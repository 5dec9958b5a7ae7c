//! A foreign table, in the engine's terms and in PostgreSQL's.

use std::path::PathBuf;
use std::sync::Arc;

use csvfdw_engine::options::{ColumnOptions, Meta, TableOptions, no_source};
use csvfdw_engine::run::{Inputs, Table};
use csvfdw_engine::source;
use csvfdw_engine::value::{Builder, Column, Type};
use pgrx::pg_sys::Oid;

use crate::pg::catalog::{self, Attribute};
use crate::pg::zone::TimeZone;
use crate::pg::{self, Result, types};

pub struct ForeignTable {
    pub oid: Oid,
    pub owner: Oid,
    pub engine: Arc<Table>,
    /// One for each of the engine's columns.
    pub attributes: Vec<Attribute>,
    /// The zone of each column's timestamps: its own, or the session's when the table was loaded.
    pub zones: Vec<TimeZone>,
}

impl ForeignTable {
    pub fn load(oid: Oid) -> Result<Self> {
        let catalog::Description { owner, server_options, options, attributes } = catalog::describe(oid);
        let (mut columns, mut zones) = (Vec::new(), Vec::new());
        for attribute in &attributes {
            let options = ColumnOptions::parse(&server_options, &options, &attribute.options)?;
            let zone = options.timezone.as_deref().map_or_else(|| Ok(TimeZone::of_session()), TimeZone::named)?;
            let own_type = types::fast_type(attribute.sql_type);
            let base_type = own_type.or_else(|| types::fast_type(types::base_type(attribute.sql_type)));
            let builder = base_type.is_none().then(|| types::builder(attribute.sql_type)).flatten();
            let is_zoned =
                matches!(own_type.or(builder.as_ref().and_then(Builder::element)), Some(Type::TimestampTz(_)));
            columns.push(Column {
                name: attribute.name.clone(),
                base_type,
                is_domain: own_type != base_type,
                builder,
                options,
                zone: is_zoned.then(|| zone.exported()),
            });
            zones.push(zone);
        }
        let engine = Arc::new(Table { options: TableOptions::parse(&server_options, &options)?, columns });
        Ok(Self { oid, owner, engine, attributes, zones })
    }

    pub fn options(&self) -> &TableOptions {
        &self.engine.options
    }

    /// The engine's number for an attribute, unless that is a system, dropped or generated one.
    pub fn column_of(&self, attribute: i16) -> Option<usize> {
        self.attributes.binary_search_by_key(&attribute, |known| known.number).ok()
    }

    /// A column's place in a row of the table.
    pub fn slot_index(&self, column: usize) -> usize {
        self.attributes[column].number as usize - 1
    }

    /// Whether a column is the same in all of a file's rows, and known without opening it.
    pub fn describes_file(&self, column: usize) -> bool {
        matches!(self.engine.columns[column].options.meta, Some(Meta::Filename | Meta::Modified | Meta::Partition))
    }

    /// Its program if it has one, and otherwise `files`.
    pub fn inputs(&self, files: Vec<PathBuf>) -> Inputs {
        self.options().program.as_ref().map_or(Inputs::Files(files), |command| Inputs::Program(command.into()))
    }

    /// The files that it has now, in order; none if it reads a program.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let Some(pattern) = &self.options().filename else {
            return self.options().program.as_ref().map(|_| Vec::new()).ok_or_else(|| no_source().into());
        };
        let files = source::expand(pattern, pg::check_for_interrupts)?;
        if files.is_empty() && !self.options().allow_empty {
            let error = source::no_match(pattern);
            return Err(error
                .hint("Paths are the server's. To read no files as no rows, set allow_empty 'true'.")
                .into());
        }
        Ok(files)
    }
}
