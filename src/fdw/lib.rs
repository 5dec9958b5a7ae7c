//! The PostgreSQL side of csvfdw: it plans, hands the work to the engine, and settles what the engine cannot.

mod analyze;
mod executor;
mod explain;
mod functions;
mod options;
mod pg;
mod plan;
mod planner;
mod pushdown;
mod settings;
mod table;
#[cfg(any(test, feature = "pg_test"))]
mod tests;

use pgrx::{PgBox, pg_guard, pg_sys};

pgrx::pg_module_magic!(name, version);
pgrx::extension_sql_file!("../../sql/csvfdw.sql");

#[pg_guard]
pub extern "C-unwind" fn _PG_init() {
    settings::define();
    planner::hooks::install();
}

pg::sql_function!(csvfdw_handler, pg_finfo_csvfdw_handler, |_| {
    // SAFETY: the node is zeroed, and a missing callback is a null pointer.
    let mut routine = unsafe { PgBox::<pg_sys::FdwRoutine>::alloc_node(pg_sys::NodeTag::T_FdwRoutine) };
    routine.GetForeignRelSize = Some(planner::get_rel_size);
    routine.GetForeignPaths = Some(planner::get_paths);
    routine.GetForeignUpperPaths = Some(planner::get_upper_paths);
    routine.GetForeignPlan = Some(planner::get_plan);
    routine.IsForeignScanParallelSafe = Some(planner::is_parallel_safe);
    routine.BeginForeignScan = Some(executor::begin);
    routine.IterateForeignScan = Some(executor::iterate);
    routine.ReScanForeignScan = Some(executor::rescan);
    routine.EndForeignScan = Some(executor::end);
    routine.EstimateDSMForeignScan = Some(executor::parallel::estimate_memory);
    routine.InitializeDSMForeignScan = Some(executor::parallel::create_memory);
    routine.ReInitializeDSMForeignScan = Some(executor::parallel::reset_memory);
    routine.InitializeWorkerForeignScan = Some(executor::parallel::attach_memory);
    routine.ShutdownForeignScan = Some(executor::parallel::shut_down);
    routine.AnalyzeForeignTable = Some(analyze::prepare);
    routine.ExplainForeignScan = Some(explain::explain);
    routine.ImportForeignSchema = Some(functions::import_schema);
    Ok(routine.into_pg().into())
});

/// What `cargo pgrx test` asks of the crate.
#[cfg(test)]
pub mod pg_test {
    pub fn setup(_options: Vec<&str>) {}

    pub fn postgresql_conf_options() -> Vec<&'static str> {
        vec!["fsync = off"]
    }
}
