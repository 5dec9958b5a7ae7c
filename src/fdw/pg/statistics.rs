//! Statistics in the forms that PostgreSQL takes them in.

use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum};

/// The size of a relation of this many bytes. It is never 0, which ANALYZE of a parent takes for no rows.
pub fn pages(bytes: f64) -> pg_sys::BlockNumber {
    (bytes / f64::from(pg_sys::BLCKSZ)).ceil().clamp(1.0, i32::MAX.into()) as pg_sys::BlockNumber
}

/// Answers the planner with a row of `pg_statistic` that has these figures, and no values.
pub fn supply(out: &mut pg_sys::VariableStatData, null_fraction: f64, distinct: f64) {
    #[pg_guard]
    unsafe extern "C-unwind" fn free(row: pg_sys::HeapTuple) {
        // SAFETY: it is the row made below.
        unsafe { pg_sys::heap_freetuple(row) };
    }

    const COLUMNS: usize = pg_sys::Natts_pg_statistic as usize;
    let mut values = [Datum::from(0); COLUMNS];
    let mut nulls: [bool; COLUMNS] = std::array::from_fn(|at| at + 1 >= pg_sys::Anum_pg_statistic_stanumbers1 as usize);
    for (column, figure) in
        [(pg_sys::Anum_pg_statistic_stanullfrac, null_fraction), (pg_sys::Anum_pg_statistic_stadistinct, distinct)]
    {
        values[column as usize - 1] = (figure as f32).to_bits().into();
    }
    // SAFETY: every column that is not NULL is passed by value, and the catalog is open while it describes the row.
    unsafe {
        let catalog = pg_sys::table_open(pg_sys::StatisticRelationId, pg_sys::AccessShareLock as i32);
        out.statsTuple = pg_sys::heap_form_tuple((*catalog).rd_att, values.as_mut_ptr(), nulls.as_mut_ptr());
        pg_sys::table_close(catalog, pg_sys::AccessShareLock as i32);
    }
    out.freefunc = Some(free);
    out.acl_ok = false;
}

/// A number below `bound`, from PostgreSQL's generator.
pub fn random_below(bound: u64) -> u64 {
    // SAFETY: only the backend's thread uses the generator.
    unsafe { pg_sys::pg_prng_uint64_range(&raw mut pg_sys::pg_global_prng_state, 0, bound - 1) }
}
