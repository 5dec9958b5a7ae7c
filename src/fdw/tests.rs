//! Tests that run inside a backend, to compare the engine with PostgreSQL's own routines.

#[pgrx::pg_schema]
#[allow(clippy::module_inception)] // pgrx looks for tests in a schema of this name
mod tests {
    use std::io::Write;

    use pgrx::{FromDatum, IntoDatum, Spi, pg_sys, pg_test};
    use tempfile::NamedTempFile;

    use crate::pg::zone::TimeZone;

    fn run(sql: &str) {
        Spi::run(sql).unwrap();
    }

    fn one<T: FromDatum + IntoDatum>(sql: &str) -> T {
        Spi::get_one(sql).unwrap().unwrap()
    }

    /// Creates the table `t`, whose file lasts as long as the result.
    fn table(columns: &str, content: &str) -> NamedTempFile {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(content.as_bytes()).unwrap();
        let path = pgrx::spi::quote_literal(file.path().to_string_lossy());
        run(&format!("CREATE FOREIGN TABLE t ({columns}) SERVER csvfdw OPTIONS (filename {path})"));
        file
    }

    /// The engine must convert each text that `texts` selects, to the very bytes that the input function gives.
    fn check_datums(ty: &str, texts: &str) {
        let rows: String = one(&format!("SELECT string_agg(s || ',' || s, E'\\n') FROM ({texts}) texts (s)"));
        let _file = table(&format!("x {ty}, s text"), &format!("x,s\n{rows}\n"));
        // `*=` compares stored bytes.
        let differs = format!("NOT ROW(x)::record *= ROW(s::{ty})::record");
        let wrong: String = one(&format!("SELECT coalesce(string_agg(s, ' '), '') FROM t WHERE {differs}"));
        assert_eq!(wrong, "", "as {ty}");
        let plan: pgrx::Json = one("EXPLAIN (ANALYZE, FORMAT JSON) SELECT x FROM t");
        let scan = &plan.0[0]["Plan"];
        assert_eq!(scan["Rows Read"], rows.lines().count(), "as {ty}");
        assert_eq!(scan["Rows Undecided"], 0, "as {ty}");
        run("DROP FOREIGN TABLE t");
    }

    #[pg_test]
    fn a_file_is_queried_with_no_option_but_its_name() {
        let _file = table(
            "day date, region text, amount numeric",
            "Region,Day,Amount\nnorth,2024-01-05,10.50\n\"south, east\",2024-01-06,7\nnorth,2024-02-01,0.25\nnorth,2023-12-31,99\n",
        );
        let totals = "SELECT region, sum(amount) FROM t WHERE day >= '2024-01-01' GROUP BY region";
        let answer: String =
            one(&format!("SELECT string_agg(region || '=' || sum, ';' ORDER BY region) FROM ({totals}) q"));
        assert_eq!(answer, "north=10.75;south, east=7");
        let plan: pgrx::Json = one(&format!("EXPLAIN (FORMAT JSON) {totals}"));
        assert_eq!(plan.0[0]["Plan"]["Pushed Aggregates"], "sum(amount)");
    }

    #[pg_test]
    fn numerics_are_those_of_the_input_function() {
        // Each length on either side of the point, with zeros at each place of the four-digit groups.
        let decimals = "SELECT sign || left(digits, whole) || rtrim('.' || right(digits, scale), '.')
            FROM unnest('{\"\",-}'::text[]) sign, generate_series(1, 18) whole, generate_series(0, 12) scale,
            unnest(ARRAY[repeat('0', 18), repeat('9', 18), rpad('1', 18, '0'), lpad('1', 18, '0'), '120000340000000567']) digits";
        for ty in ["numeric", "numeric(30,2)", "numeric(30,9)", "numeric(25,-3)"] {
            check_datums(ty, decimals);
        }
    }

    #[pg_test]
    fn other_datums_are_those_of_the_input_functions() {
        let each = |text: &str| format!("SELECT ({text})::text FROM generate_series(-300, 300) n");
        let moment = "timestamp '2000-01-01' + n * interval '37 days 01:02:03.456789'";
        for (types, text) in [
            (&["int2", "int4", "int8"][..], "n * 109"),
            (&["float4", "float8"], "round(n / 7.0, 4)"),
            (&["bool"], "n % 3 = 0"),
            (&["text", "varchar(400)", "char(400)"], "repeat('x', abs(n)) || n"),
            (&["uuid"], "md5(n::text)::uuid"),
            (&["date"], "date '2000-01-01' + n * 97"),
            (&["time", "time(2)"], &format!("({moment})::time")),
            (&["timestamp", "timestamp(0)", "timestamptz", "timestamptz(3)"], moment),
        ] {
            types.iter().for_each(|ty| check_datums(ty, &each(text)));
        }
    }

    #[pg_test]
    fn exported_time_zones_agree_with_postgresql() {
        const HOUR: i64 = 3_600_000_000;
        const YEAR: i64 = 8766 * HOUR;
        // Every half hour of 2011, in which Apia skipped a day, and a sample of 1810 to 2190.
        let dense = (11 * YEAR..12 * YEAR).step_by(HOUR as usize / 2);
        let times: Vec<_> = dense.chain((-190 * YEAR..190 * YEAR).step_by(1009 * HOUR as usize)).collect();
        for name in ["UTC", "America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "Pacific/Apia", "<+05>-05"] {
            run(&format!("SET TimeZone = '{name}'"));
            let zone = TimeZone::of_session().exported();
            for &time in &times {
                // SAFETY: each function takes one kind of timestamp and returns the other, both 64-bit integers.
                let cast = |function| unsafe { pgrx::direct_function_call::<i64>(function, &[time.into_datum()]) };
                assert_eq!(
                    zone.to_local(time),
                    cast(pg_sys::timestamptz_timestamp as unsafe fn(_) -> _),
                    "{time} to {name}"
                );
                assert_eq!(zone.to_utc(time), cast(pg_sys::timestamp_timestamptz), "{time} from {name}");
            }
        }
    }
}
