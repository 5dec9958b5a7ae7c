//! What EXPLAIN shows of a scan.

use csvfdw_engine::source::{self, Stamp};
use pgrx::pg_sys;

use crate::executor::{self, Execution, Statistics};
use crate::pg::explaining::Explaining;
use crate::pg::guard;
use crate::plan::{NodeId, Plan, Subject};
use crate::table::ForeignTable;

pub unsafe extern "C-unwind" fn explain(node: *mut pg_sys::ForeignScanState, state: *mut pg_sys::ExplainState) {
    // SAFETY: PostgreSQL calls this with its own node and state.
    unsafe {
        guard(|| {
            let (scan, table_number) = executor::scan_of(node);
            let plan = Plan::from_list(scan.fdw_private);
            let out = Explaining::new(state, (*node).ss.ps.plan, table_number as i32 - plan.planned_as as i32);
            show_source(&out, &ForeignTable::load(plan.table.into())?);
            show_pushed(&out, &plan);
            executor::execution(node)
                .filter(|_| out.options().analyze)
                .into_iter()
                .for_each(|execution| show_work(&out, execution));
            Ok(())
        })
    }
}

fn show_source(out: &Explaining, table: &ForeignTable) {
    table.options().program.iter().for_each(|program| out.text(c"Foreign Program", program));
    if let Some(filename) = &table.options().filename {
        out.text(c"Foreign File", filename);
        if let Some(stamp) =
            (out.options().costs && !source::is_glob(filename)).then(|| Stamp::of(filename.as_ref()).ok()).flatten()
        {
            out.number(c"Foreign File Size", Some(c"b"), stamp.size);
        }
    }
}

fn show_pushed(out: &Explaining, plan: &Plan) {
    let sql = |ids: &[NodeId]| plan.nodes(ids).into_iter().map(|node| out.sql(node)).collect::<Vec<_>>();
    let show =
        |label, parts: Vec<String>, separator| (!parts.is_empty()).then(|| out.text(label, &parts.join(separator)));
    show(c"Pushed Filter", [sql(&plan.filter), sql(&plan.rechecked)].concat(), " AND ");
    if let Some(grouping) = &plan.grouping {
        show(c"Pushed Group Key", sql(&grouping.keys), ", ");
        show(c"Pushed Aggregates", sql(&grouping.aggregates), ", ");
    }
    if let Some(top) = plan.query.sink.top() {
        let keys =
            sql(&plan.sort_keys).into_iter().zip(&top.keys).map(|(sql, key)| match (key.descending, key.nulls_first) {
                (false, false) => sql,
                (false, true) => sql + " NULLS FIRST",
                (true, true) => sql + " DESC",
                (true, false) => sql + " DESC NULLS LAST",
            });
        show(c"Pushed Top-N", keys.collect(), ", ");
    }
    if out.options().verbose {
        let entries = plan.refusals.iter().map(|(subject, refusal)| match subject {
            Subject::Expression(id) => format!("{}: {}", out.sql(plan.node(*id)), refusal.reason()),
            Subject::Clause(clause) => format!("{clause}: {}", refusal.reason()),
        });
        out.list(c"Not Pushed", &entries.collect::<Vec<_>>());
    }
}

fn show_work(out: &Explaining, execution: &Execution) {
    let Statistics { totals, spilled_bytes, threads, instructions } = execution.statistics();
    let is_text = out.options().format == pg_sys::ExplainFormat::EXPLAIN_FORMAT_TEXT;
    for (label, count, is_always_shown) in [
        (c"Files Read", totals.files, true),
        (c"Files Skipped", totals.skipped_files, false),
        (c"Bytes Read", totals.bytes, true),
        (c"Bytes Skipped", totals.passed.bytes, false),
        (c"Blocks Skipped", totals.passed.blocks, false),
        (c"Rows Read", totals.rows, true),
        (c"Rows Skipped", totals.passed.rows, false),
        (c"Rows Rejected", execution.tally.most, false),
        (c"Rows Undecided", totals.undecided_rows, false),
        (c"Bytes Spilled", spilled_bytes, false),
        (c"Threads", threads as u64, true),
    ] {
        if is_always_shown || count > 0 || !is_text {
            out.number(label, None, count);
        }
    }
    instructions.into_iter().for_each(|name| out.text(c"Instruction Set", name));
}
