//! Counts and reports the faults that `on_error` passes over.

use csvfdw_engine::error::{Error, SUCCESS};
use csvfdw_engine::options::{LogVerbosity, OnError};

use crate::pg::{self, Failure, Result, session};
use crate::table::ForeignTable;

#[derive(Default)]
pub struct Tally {
    /// Rows with a fault in this pass over the files, and the most in any pass.
    in_pass: u64,
    pub most: u64,
    is_reported: bool,
}

impl Tally {
    pub fn start_pass(&mut self) {
        self.in_pass = 0;
    }

    /// Passes over a fault, or returns it if the options say so. `column` is the one with a bad value, and
    /// `is_new_row` is false for a row's second fault.
    pub fn pass_over(
        &mut self,
        table: &ForeignTable,
        failure: Failure,
        column: Option<usize>,
        is_new_row: bool,
    ) -> Result<()> {
        let options = table.options();
        if options.on_error == OnError::Stop {
            return Err(failure);
        }
        self.in_pass += u64::from(is_new_row);
        self.most = self.most.max(self.in_pass);
        let exceeded = options.reject_limit.filter(|&limit| self.in_pass > limit);
        if exceeded.is_none() && (options.log_verbosity != LogVerbosity::Verbose || self.is_reported) {
            return Ok(());
        }

        // Every column is checked, including those that this user may not read.
        let mut fault = failure.error;
        if column.is_some_and(|column| !session::may_select(table.oid, Some(table.attributes[column].number))) {
            (fault.message, fault.value, fault.hint) = ("the value does not fit its column".to_owned(), None, None);
        }
        let line = fault.line.unwrap_or_default();
        let (sqlstate, message) = match (exceeded, options.on_error) {
            (Some(limit), _) => (
                "22P02",
                format!("skipped more than reject_limit ({limit}) rows due to data type incompatibility or format"),
            ),
            (None, OnError::SetNull) => (SUCCESS, format!("setting a value at line {line} to NULL: {}", fault.message)),
            (None, _) => (SUCCESS, format!("skipping row at line {line}: {}", fault.message)),
        };
        let reason = std::mem::replace(&mut fault.message, message);
        fault.sqlstate = sqlstate.to_owned();
        if exceeded.is_some() {
            return Err(fault
                .detail(format!("The last fault: {reason}."))
                .hint(format!("Raise reject_limit, or see {}.", listing(table)))
                .into());
        }
        pg::notice(fault);
        Ok(())
    }

    /// Gives the count, once however often the scan is repeated.
    pub fn report(&mut self, table: &ForeignTable) {
        if self.most == 0
            || table.options().log_verbosity == LogVerbosity::Silent
            || std::mem::replace(&mut self.is_reported, true)
        {
            return;
        }
        let (count, rows) = (self.most, if self.most == 1 { "row" } else { "rows" });
        let message = match table.options().on_error {
            OnError::SetNull => format!("{count} {rows} had bad values set to NULL"),
            _ => format!(
                "{count} {rows} {} skipped due to bad values or format",
                if count == 1 { "was" } else { "were" }
            ),
        };
        pg::notice(Error::new(SUCCESS, message).hint(format!("To list them, see {}.", listing(table))));
    }
}

fn listing(table: &ForeignTable) -> String {
    format!("csvfdw_rejects() of table \"{}\"", pg::catalog::relation_name(table.oid).unwrap_or_default())
}
