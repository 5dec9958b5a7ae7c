"""Scans that end early: interrupts, errors, injected faults, and what they leave behind."""

import psycopg
import pytest

from backend import (
    BIG_COLUMNS,
    BIG_ROWS,
    DEADLINE,
    MB,
    big_content,
    big_table,
    descriptors,
    endless_table,
    eventually,
    has_ended,
    in_background,
    is_idle,
    mappings,
    private_memory,
    start_scanning,
    worker_threads,
)
from reading import COLUMNS, Fault, words

CANCELLED = "57014"
LONG_QUERIES = [
    "SELECT count(*) FROM t",
    "SELECT * FROM t WHERE id < 0",
    "SELECT * FROM t WHERE id + random() < 0",
    "SELECT kind, sum(id) FROM t GROUP BY kind",
    "SELECT * FROM t ORDER BY id LIMIT 1",
    "SELECT count(*) FROM csvfdw_rejects('t')",
]


def count_first_rows(db):
    return db.value("SELECT count(*) FROM (SELECT FROM t LIMIT 100000) first")


@pytest.mark.parametrize("threads", [1, 4])
def test_cancel_and_timeout(db, admin, cleanup, threads):
    endless_table(db, admin, cleanup)
    db.set({"csvfdw.max_threads": threads})
    for query in LONG_QUERIES:
        scan = start_scanning(db, db.error, query)
        admin.run(f"SELECT pg_cancel_backend({db.pid})")
        assert scan.result(DEADLINE).sqlstate == CANCELLED, query
        timed = in_background(db.error, f"SET LOCAL statement_timeout = 50; {query}")
        assert timed.result(DEADLINE).sqlstate == CANCELLED, query
    eventually(lambda: is_idle(db.pid))
    assert count_first_rows(db) == "100000"


def test_terminate(db, admin, cleanup, connect):
    endless_table(db, admin, cleanup)
    for query in LONG_QUERIES:
        victim = connect()
        victim.set({"csvfdw.max_threads": 4, "csvfdw.enable_summaries": False})
        scan = start_scanning(victim, victim.run, query)
        admin.run(f"SELECT pg_terminate_backend({victim.pid})")
        assert isinstance(scan.exception(DEADLINE), psycopg.errors.AdminShutdown), query
        eventually(lambda pid=victim.pid: has_ended(pid))
    assert count_first_rows(db) == "100000"


def test_disconnect_with_a_scan_open(db, connect):
    big_table(db)
    leaver = connect()
    leaver.run("BEGIN; DECLARE c CURSOR FOR SELECT * FROM t; MOVE 50000 FROM c")
    leaver.close()
    eventually(lambda: has_ended(leaver.pid))
    assert count_first_rows(db) == "100000"


@pytest.mark.parametrize(
    ("query", "sqlstate"),
    [("SELECT 1 / (id - 50000) FROM t", "22012"), ("SELECT * FROM t WHERE id + 1 < 0", CANCELLED)],
)
def test_abort_in_a_parallel_worker(db, admin, cleanup, query, sqlstate):
    endless_table(db, admin, cleanup)
    force = "debug_parallel_query" if db.version >= 16 else "force_parallel_mode"
    with db.settings({force: True, "csvfdw.max_threads": 1}):
        assert db.explain(query).nodes("Gather")
        timeout = "500" if sqlstate == CANCELLED else "0"
        scan = in_background(db.error, f"SET LOCAL statement_timeout = {timeout}; {query}")
        assert scan.result(DEADLINE).sqlstate == sqlstate
    assert count_first_rows(db) == "100000"


@pytest.fixture
def faulty(db):
    """A session, with no thread yet, that can inject faults into scans of the big table."""
    big_table(db)
    if db.value("SELECT current_setting('csvfdw.inject_fault', true)") is None:
        pytest.skip("csvfdw was built without the feature fault_injection")
    return db


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("fault", ["worker_panic", "worker_error"])
def test_fault_in_a_worker(faulty, fault, threads):
    faulty.set({"csvfdw.max_threads": threads})
    with faulty.settings({"csvfdw.inject_fault": fault}):
        for query in LONG_QUERIES:
            assert "inject" in words(in_background(faulty.error, query).result(DEADLINE)), query
    assert faulty.value("SELECT count(*) FROM t") == str(BIG_ROWS)


def test_failed_spawn_leaves_the_scan_to_the_backend(faulty):
    with faulty.settings({"csvfdw.inject_fault": "spawn_failure"}):
        assert faulty.value("SELECT count(*) FROM t") == str(BIG_ROWS)
        assert faulty.column(f"SELECT id FROM t WHERE id = {BIG_ROWS}") == [str(BIG_ROWS)]
        assert worker_threads(faulty.pid) == []
    assert faulty.value("SELECT count(*) FROM t") == str(BIG_ROWS)
    assert worker_threads(faulty.pid)


def test_exception_block_sees_the_context(db):
    path = db.table(COLUMNS, "id,city\n1,Ash\nx,Elm\n")
    db.run("""
        CREATE FUNCTION caught() RETURNS text LANGUAGE plpgsql AS $$
        DECLARE context text;
        BEGIN
            PERFORM sum(id) FROM t;
        EXCEPTION WHEN invalid_text_representation THEN
            GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
            RETURN context;
        END $$""")
    (context,) = set(db.column("SELECT caught() FROM generate_series(1, 50)"))
    assert context.count(f'file "{path}", line 3, column id: "x"') == 1
    assert "caught()" in context
    assert db.error("SELECT 1 / (length(caught()) * 0)").context == ""


def test_errors_above_the_scan_are_not_blamed_on_the_file(db):
    db.table("id int, v int[]", "id,v\n0,{1}\n")
    assert db.error("SELECT v, random() / id FROM t").context == ""


def test_errors_of_input_functions_keep_their_fields(db):
    db.run("CREATE DOMAIN positive AS int CONSTRAINT above_zero CHECK (VALUE > 0)")
    db.table("v positive", "v\n0\n")
    with pytest.raises(psycopg.errors.CheckViolation) as raised:
        db.run("SELECT * FROM t")
    diag = raised.value.diag
    assert (diag.constraint_name, diag.datatype_name) == ("above_zero", "positive")


def test_input_function_may_scan_another_file(db):
    big_table(db)
    db.run("""
        CREATE FUNCTION known(int) RETURNS boolean LANGUAGE sql
            AS 'SELECT EXISTS (SELECT FROM t WHERE id = $1)';
        CREATE DOMAIN reference AS int CHECK (known(VALUE))""")
    path = db.table("v reference", "v\n7\n9000\n0\n", name="outer_table")
    Fault("23514", 4, "v", "0").check(db.error("SELECT * FROM outer_table"), path)


def test_cursor_survives_failed_scans_in_savepoints(db):
    big_table(db)
    db.table(BIG_COLUMNS, big_content() + b"x\n", name="bad")
    db.run("BEGIN; DECLARE c CURSOR FOR SELECT id FROM t")
    for n in range(5):
        db.run("SAVEPOINT s; DECLARE lost CURSOR FOR SELECT * FROM t; FETCH lost")
        assert db.value("MOVE 9999 FROM c; FETCH c") == str(10000 * (n + 1))
        Fault("22P04", BIG_ROWS + 2).check(db.error("SELECT count(*) FROM bad"))
        db.run("ROLLBACK TO s")
    assert db.run("MOVE ALL FROM c").rowcount == BIG_ROWS - 50000


@pytest.mark.parametrize(
    "sql",
    [
        "DECLARE c CURSOR FOR SELECT * FROM t; MOVE 50000 FROM c",
        "DECLARE c CURSOR FOR SELECT * FROM t WHERE id = 1; FETCH c",
        "DO $$ BEGIN PERFORM 1 / (id - 50000) FROM t; EXCEPTION WHEN division_by_zero THEN END $$",
        "DO $$ BEGIN PERFORM count(*) FROM t; EXCEPTION WHEN query_canceled THEN END $$",
    ],
    ids=["cursor", "filtered_cursor", "caught_error", "caught_timeout"],
)
def test_workers_rest_while_the_transaction_stays_open(db, admin, cleanup, sql):
    endless_table(db, admin, cleanup)
    before = private_memory(db.pid)
    timeout = 200 if "query_canceled" in sql else 0
    db.run(f"BEGIN; SET LOCAL statement_timeout = {timeout}")
    in_background(db.run, sql).result(DEADLINE)
    eventually(lambda: is_idle(db.pid))
    assert private_memory(db.pid) - before < 64 * MB


def test_a_thousand_aborted_scans_leak_nothing(db, admin):
    big_table(db)
    db.table(BIG_COLUMNS, big_content().replace(b"0003000,", b"x,", 1), name="bad")
    db.table(BIG_COLUMNS, name="piped", program=f"cat {db.folder}/bad.csv")
    db.set({"csvfdw.chunk_size": 65536})
    aborts = [
        "SELECT sum(id) FROM bad",
        "SELECT sum(id) FROM piped",
        "SELECT note, 1 / (id - 1000) FROM t OFFSET 1000",
        "DECLARE c CURSOR FOR SELECT * FROM t; MOVE 1000 FROM c; SELECT 1 / 0",
        "DO $$ BEGIN PERFORM id, count(*) FROM bad GROUP BY id; EXCEPTION WHEN others THEN RAISE; END $$",
    ]

    def usage_after(scans):
        for n in range(scans):
            assert db.error(aborts[n % len(aborts)]).sqlstate.startswith("22")
        eventually(lambda: is_idle(db.pid))
        maps = mappings(admin, db.pid)
        assert not [line for line in maps if str(db.folder) in line]
        return (
            len(worker_threads(db.pid)),
            descriptors(admin, db.pid),
            len(maps),
            private_memory(db.pid),
        )

    threads, files, maps, memory = (
        b - a for a, b in zip(usage_after(100), usage_after(1000), strict=True)
    )
    assert threads <= 0
    assert files <= 0
    # The allocator keeps a few arenas and free pages. A leak in one scan out of five is far more.
    assert maps < 50
    assert memory < 16 * MB
    assert admin.value(f"SELECT pg_read_file('/proc/{db.pid}/task/{db.pid}/children')") == ""
