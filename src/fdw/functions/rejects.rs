//! `csvfdw_rejects`: every fault in a table's files.

use std::rc::Rc;
use std::sync::Arc;

use csvfdw_engine::error::{Error, printable};
use csvfdw_engine::expr::{Argument, Expr};
use csvfdw_engine::options::{ColumnOptions, Meta, OnError};
use csvfdw_engine::run::{Job, Query, Sink};
use csvfdw_engine::value::{Column, Type, Value};
use pgrx::pg_sys::{self, Oid};

use crate::executor::{Reader, Step};
use crate::pg::eval::RowMemory;
use crate::pg::slot::ResultSet;
use crate::pg::{self, Result, catalog, session, text};
use crate::settings;
use crate::table::ForeignTable;

pg::sql_function!(csvfdw_rejects, pg_finfo_csvfdw_rejects, |call| {
    let table = open(call.oid_argument(0))?;
    let out = Listing { rows: call.result_set(), shows_records: session::may_read_files() };
    // SAFETY: only the backend's thread sets it.
    let memory = unsafe { pg_sys::CurrentMemoryContext };
    RowMemory::temporary(|row_memory| list_faults(table, &out, memory, row_memory).map_err(|failure| failure.error))?;
    Ok(0.into())
});

fn open(oid: Oid) -> Result<ForeignTable> {
    let name = catalog::relation_name(oid).unwrap_or_else(|| oid.to_u32().to_string());
    if !catalog::is_ours(oid) {
        return Err(Error::new("42809", format!("\"{name}\" is not a csvfdw foreign table")).into());
    }
    if !session::may_select(oid, None) {
        return Err(Error::new("42501", format!("permission denied for foreign table {name}")).into());
    }
    ForeignTable::load(oid)
}

struct Listing {
    rows: ResultSet,
    shows_records: bool,
}

impl Listing {
    fn add(&self, fault: &Error, column: Option<&str>, record: &[u8]) {
        let reason = fault.detail.iter().fold(fault.message.clone(), |message, detail| format!("{message}. {detail}"));
        let row = [
            fault.file.as_deref().map(text::datum),
            fault.line.map(Into::into),
            column.map(text::datum),
            Some(text::datum(&reason)),
            self.shows_records.then(|| text::datum(&printable(record))),
        ];
        // SAFETY: these are the columns in sql/csvfdw.sql.
        unsafe { self.rows.push(row) };
    }
}

/// Scans as `on_error 'ignore'` would, with a filter that no row passes, so that only doubtful rows come back.
fn list_faults(
    mut table: ForeignTable,
    out: &Listing,
    memory: pg_sys::MemoryContext,
    row_memory: RowMemory,
) -> Result<()> {
    let engine = Arc::make_mut(&mut table.engine);
    engine.options.on_error = OnError::Ignore;
    let options = ColumnOptions { meta: Some(Meta::Record), ..ColumnOptions::default() };
    engine.columns.push(Column {
        name: String::new(),
        base_type: None,
        is_domain: false,
        builder: None,
        options,
        zone: None,
    });
    let sink = Sink::Rows { columns: vec![engine.columns.len() - 1], top: None };
    let query = Arc::new(Query { filter: vec![Expr::Argument(0, Type::Bool)], sink });
    let inputs = table.inputs(table.files()?);
    let job = Job::new(table.engine.clone(), query, vec![Argument::Value(Value::Int(0))], inputs, settings::for_scan());
    let mut reader = Reader::new(Rc::new(table), job, memory);
    loop {
        row_memory.reset();
        match reader.step()? {
            Step::Rejected(record) => out.add(&reader.error_of(&record), None, &record.text),
            Step::Unsettled(row) => {
                for place in 1..reader.carried.len() {
                    if let Err(failure) = reader.value(row, place)? {
                        let record = reader.batch().raw(reader.batch().row(row.row as usize).0[0]);
                        out.add(&failure.error, failure.error.column.as_deref(), record);
                    }
                }
            }
            Step::Ready(_) => {}
            Step::End => break,
        }
    }
    reader.close();
    Ok(())
}
