//! The backend's part of a pushed aggregate: undecided rows in, finished groups out.

use csvfdw_engine::run::Sink;
use csvfdw_engine::sink::aggregate::Function;
use csvfdw_engine::sink::{Cell, RowBatch};
use csvfdw_engine::value::{Type, Value};
use pgrx::pg_sys::{self, Datum};

use super::reader::Reader;
use crate::pg::eval::{Context, Prepared};
use crate::pg::input::InputFunction;
use crate::pg::slot::Slot;
use crate::pg::{Result, text, types};
use crate::plan::Plan;

pub struct Groups {
    keys: Vec<Prepared>,
    args: Vec<Option<Prepared>>,
    /// For each output, whether it is a sum and a count that make an average.
    is_quotient: Vec<bool>,
    numeric_input: InputFunction,
    batch: RowBatch,
    next_row: usize,
}

impl Groups {
    /// `None` if the plan returns rows. `memory` must outlive the result.
    pub fn new(plan: &Plan, memory: pg_sys::MemoryContext) -> Option<Self> {
        let (Some(grouping), Sink::Aggregate { spec, .. }) = (&plan.grouping, &plan.query.sink) else { return None };
        let quotients = spec
            .calls
            .iter()
            .map(|call| call.function == Function::Avg && !matches!(call.input, Type::Float4 | Type::Float8));
        Some(Self {
            keys: plan.nodes(&grouping.keys).into_iter().map(Prepared::new).collect(),
            args: grouping.args.iter().map(|arg| arg.map(|arg| Prepared::new(plan.node(arg)))).collect(),
            is_quotient: spec.keys.iter().map(|_| false).chain(quotients).collect(),
            numeric_input: InputFunction::of_type((pg_sys::NUMERICOID, -1), memory),
            batch: RowBatch::default(),
            next_row: 0,
        })
    }

    pub fn forget_results(&mut self) {
        (self.batch, self.next_row) = (RowBatch::default(), 0);
    }

    /// Counts a row that PostgreSQL has converted and found to pass the filter.
    pub fn add(&self, reader: &mut Reader, context: Context, row: Slot) -> Result<()> {
        let keys: Vec<_> = self.keys.iter().map(|key| context.value(key, row)).collect::<Result<_>>()?;
        let args: Vec<_> = self
            .args
            .iter()
            .map(|arg| arg.as_ref().map_or(Ok(Value::Null), |arg| context.value(arg, row)))
            .collect::<Result<_>>()?;
        reader.scan.add_settled_row(&keys, &args, &mut reader.spill);
        Ok(())
    }

    /// Puts the next group in `out`, once the reader has ended. Returns false if there is none.
    pub fn next(&mut self, reader: &mut Reader, out: Slot) -> Result<bool> {
        while self.next_row == self.batch.len() {
            let Some(batch) = reader.scan.next_groups(&mut reader.spill)? else { return Ok(false) };
            (self.batch, self.next_row) = (batch, 0);
        }
        let (datums, cells) = self.batch.row(self.next_row);
        self.next_row += 1;
        let mut place = 0;
        out.fill(|values, nulls| {
            for ((value, null), &is_quotient) in values.iter_mut().zip(nulls).zip(&self.is_quotient) {
                let mut result = match cells[place] {
                    Cell::Datum => Some(Datum::from(datums[place])),
                    Cell::Null => None,
                    Cell::Raw => self.numeric_input.call(text::c_string(self.batch.raw(datums[place])))?,
                };
                if is_quotient {
                    // SAFETY: the sum of an exact average is a numeric, and NULL if the count is 0.
                    result = result.and_then(|sum| unsafe { types::average(sum, datums[place + 1] as i64) });
                }
                (*value, *null) = (result.unwrap_or(Datum::from(0)), result.is_none());
                place += 1 + usize::from(is_quotient);
            }
            Ok(true)
        })
    }
}
