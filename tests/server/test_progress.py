"""What pg_stat_progress_copy shows of a scan."""

import pytest

from backend import BIG_ROWS, DEADLINE, big_table, endless_table, eventually, in_background

# Waits for an advisory lock at the middle row of the big table.
PAUSING = f"SELECT CASE WHEN id = {BIG_ROWS // 2} THEN pg_advisory_xact_lock(1) END FROM t"


def progress(admin, db, columns):
    return admin.rows(f"SELECT {columns} FROM pg_stat_progress_copy WHERE pid = {db.pid}")


def progress_midway(admin, db, sql, columns):
    admin.run("SELECT pg_advisory_lock(1)")
    scan = in_background(db.run, sql)
    eventually(lambda: admin.rows(f"SELECT FROM pg_locks WHERE pid = {db.pid} AND NOT granted"))
    seen = progress(admin, db, columns)
    admin.run("SELECT pg_advisory_unlock(1)")
    scan.result(DEADLINE)
    assert progress(admin, db, "pid") == []
    return seen


def test_bytes_done_and_total(db, admin):
    size = big_table(db).stat().st_size
    ((done, total),) = progress_midway(admin, db, PAUSING, "bytes_processed, bytes_total")
    assert int(total) == size
    assert size // 4 < int(done) < size


def test_enclosing_copy_keeps_its_own(db, admin):
    big_table(db)
    sql = f"COPY ({PAUSING}) TO '/dev/null'"
    seen = progress_midway(admin, db, sql, "command, tuples_processed, bytes_total")
    assert seen == [("COPY TO", str(BIG_ROWS // 2 - 1), "0")]


def test_aggregate_over_a_glob(db, admin, cleanup):
    endless_table(db, admin, cleanup)
    size = sum(path.stat().st_size for path in db.folder.glob("endless/*.csv"))
    scan = in_background(db.error, "SELECT count(*) FROM t")
    eventually(
        lambda: progress(admin, db, "bytes_processed > 0, bytes_total") == [("t", str(size))]
    )
    admin.run(f"SELECT pg_cancel_backend({db.pid})")
    assert scan.result(DEADLINE).sqlstate == "57014"
    assert progress(admin, db, "pid") == []


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM t LIMIT 100000",
        "DO $$ BEGIN PERFORM 1 / (id - 100000) FROM t; EXCEPTION WHEN division_by_zero THEN END $$",
    ],
)
def test_nothing_is_left_by_a_scan_that_ends_early(db, admin, sql):
    big_table(db)
    db.run(f"BEGIN; {sql}")
    assert progress(admin, db, "pid") == []
