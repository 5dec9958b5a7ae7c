//! Chooses the files that a scan reads.

use std::path::PathBuf;
use std::rc::Rc;

use csvfdw_engine::options::Meta;
use csvfdw_engine::run::file_constant;
use csvfdw_engine::source::Stamp;
use pgrx::pg_sys;

use super::convert::Converters;
use crate::pg::eval::{Conditions, Context};
use crate::pg::node::Node;
use crate::pg::slot::Slot;
use crate::pg::{self, Result};
use crate::table::ForeignTable;

/// The conditions that a file passes or fails as a whole.
pub struct FileFilter {
    conditions: Conditions,
    columns: Vec<usize>,
    converters: Converters,
}

impl FileFilter {
    /// `None` if there are no conditions. `memory` must outlive the result.
    pub fn new(table: &Rc<ForeignTable>, conditions: &[Node], memory: pg_sys::MemoryContext) -> Option<Self> {
        let vars = conditions.iter().flat_map(|condition| condition.vars());
        let columns = vars.filter_map(|var| table.column_of(var.varattno)).collect();
        (!conditions.is_empty()).then(|| Self {
            conditions: Conditions::new(conditions),
            columns,
            converters: Converters::new(table.clone(), true, memory),
        })
    }

    /// Drops the files that can have no wanted row, without opening them. `row` is scratch space.
    pub fn apply(&mut self, files: Vec<PathBuf>, context: Context, row: Slot) -> Result<Vec<PathBuf>> {
        let table = self.converters.table.clone();
        let columns: Vec<_> = self.columns.iter().map(|&number| (number, &table.engine.columns[number])).collect();
        let readings: Vec<_> = columns.iter().map(|(_, column)| column.reading(false, false)).collect();
        let needs_time = columns.iter().any(|(_, column)| column.options.meta == Some(Meta::Modified));
        let mut kept = Vec::new();
        for path in files {
            pg::check_for_interrupts();
            context.row_memory().reset();
            let stamp = needs_time.then(|| Stamp::of(&path)).transpose()?;
            let mut is_readable = true;
            for (&(number, column), reading) in columns.iter().zip(&readings) {
                let text = file_constant(column, &path, stamp);
                let locate = |error: csvfdw_engine::error::Error| error.file(&path.to_string_lossy());
                match self.converters.convert(number, reading.as_ref(), text.as_deref().map(str::as_bytes), locate)? {
                    Ok(value) => row.set(table.slot_index(number), value),
                    // The scan will report it, or pass over it, row by row.
                    Err(_) => is_readable = false,
                }
            }
            if !is_readable || context.holds(&self.conditions, row)? {
                kept.push(path);
            }
        }
        Ok(kept)
    }
}
