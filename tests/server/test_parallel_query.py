"""PostgreSQL's workers share one file or glob."""

import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import twins
from support import PARALLEL, literal

COUNT = 120_000
COLUMNS = "id int, s text"
# Most line ends are inside quotes, and what follows them looks like a row.
ROWS = f"""SELECT id, CASE WHEN id % 3 > 0 THEN repeat(E'\\n7,"x"\\n8,y', id % 11) END AS s
  FROM generate_series(1, {COUNT}) id"""
# Unpushed expressions, which give the workers something to do.
DIGEST = "SELECT count(*), sum(id), sum(hashtext(id || s)) FROM @ WHERE md5(id::text) <> ''"


@pytest.fixture(autouse=True)
def prefer_parallel_plans(db):
    db.set(PARALLEL | {"csvfdw.max_threads": 1, "jit": False})


def parallel_plan(db, sql, *options):
    plan = db.explain(sql.replace("@", "f"), *options)
    assert any(scan["Parallel Aware"] for scan in plan.nodes("Foreign Scan")), plan
    return plan


@pytest.mark.parametrize("leader", [True, False])
@pytest.mark.parametrize("chunk_size", [997, 262144])
def test_every_row_once(db, chunk_size, leader):
    twins.load_query(db, COLUMNS, ROWS)
    db.set({"csvfdw.chunk_size": chunk_size, "parallel_leader_participation": leader})
    (gather,) = parallel_plan(db, DIGEST, "ANALYZE").nodes("Gather")
    assert gather["Workers Launched"] > 0
    for sql in (
        DIGEST,
        f"{DIGEST} AND id % 7 = 1 AND s LIKE '%y'",
        "SELECT * FROM @ WHERE md5(id::text) < '01' ORDER BY id",
        "SELECT count(*), sum(length(a.s)) FROM @ a JOIN @ b ON a.id = b.id * 2",
    ):
        parallel_plan(db, sql)
        twins.same(db, sql)


def test_no_worker_is_to_be_had(db):
    twins.load_query(db, COLUMNS, ROWS)
    db.set({"max_parallel_workers": 0})
    (gather,) = parallel_plan(db, DIGEST, "ANALYZE").nodes("Gather")
    assert gather["Workers Launched"] == 0
    twins.same(db, DIGEST)


def test_a_quoted_field_that_spans_many_chunks(db):
    rows = "SELECT id, repeat(E'1,a\\n', id % 2 * 400000) AS s FROM generate_series(1, 12) id"
    twins.load_query(db, COLUMNS, rows)
    parallel_plan(db, f"{DIGEST} AND md5(s) <> ''")
    twins.same(db, f"{DIGEST} AND md5(s) <> ''")


def test_a_glob_of_unlike_files(db, scratch):
    db.run(f"CREATE TABLE r AS {ROWS}")
    parts = ["id, s FROM r WHERE id < 9", "s, id FROM r WHERE id >= 20000", "* FROM r WHERE false"]
    for n, part in enumerate(parts):
        db.export(f"part{n}.csv", f"SELECT {part}")
    zipped = db.export("part9.csv", "SELECT * FROM r WHERE id BETWEEN 9 AND 19999")
    zipped.write_bytes(gzip.compress(zipped.read_bytes()))
    db.table(COLUMNS, name="f", filename=scratch / "part*.csv")
    parallel_plan(db, DIGEST)
    twins.same(db, DIGEST)


def test_rescans_under_gather(db):
    twins.load_query(db, COLUMNS, ROWS)
    db.set({"enable_material": False, "enable_hashjoin": False, "enable_mergejoin": False})
    sql = f"SELECT * FROM (VALUES (1), (2), (3)) v LEFT JOIN ({DIGEST}) q ON true"
    (gather,) = parallel_plan(db, sql, "ANALYZE").nodes("Gather")
    assert gather["Actual Loops"] == 3
    twins.same(db, sql)


def numbered(count):
    """Rows of two lines each: row n starts on line 2n."""
    return [f'{n},"a\n{n},b"\n' for n in range(1, count + 1)]


def test_line_columns(db):
    columns = [COLUMNS, ("line", "bigint", {"meta": "line"})]
    db.table(columns, "id,s\n" + "".join(numbered(300_000)), name="f")
    sql = "SELECT count(*) FROM f WHERE md5(line::text) = md5((id * 2)::text)"
    parallel_plan(db, sql)
    assert db.value(sql) == "300000"


@pytest.mark.parametrize(
    ("bad", "sqlstate"), [("x,y\n", "22P02"), ("1,2,3\n", "22P04"), ('1,"a"b\n', "22P04")]
)
def test_errors_keep_their_line(db, bad, sqlstate):
    rows = numbered(300_000)
    rows[250_000 - 1] = bad
    path = db.table(COLUMNS, "id,s\n" + "".join(rows), name="f")
    parallel_plan(db, DIGEST)
    error = db.error(DIGEST.replace("@", "f"))
    assert error.sqlstate == sqlstate
    assert f'file "{path}", line 500000' in error.context


def test_the_first_fault_is_the_one_reported(db):
    rows = numbered(300_000)
    rows[150_000 - 1 :: 500] = ["x,y\n"] * len(rows[150_000 - 1 :: 500])
    db.table(COLUMNS, "id,s\n" + "".join(rows), name="f")
    parallel_plan(db, DIGEST)
    for _ in range(5):
        assert "line 300000," in db.error(DIGEST.replace("@", "f")).context


def test_workers_read_the_same_bytes_of_a_growing_file(db):
    first = 300_000
    path = db.table(COLUMNS, "id,s\n" + "".join(numbered(first)), name="f", growing=True)
    sql = "SELECT count(*), max(id), sum(id) FROM f WHERE md5(id::text) <> ''"
    parallel_plan(db, sql)
    done = threading.Event()

    def append():
        with path.open("ab", buffering=0) as file:
            n = first
            while not done.wait(0.0005):
                n += 1
                file.write(f"{n},plain\n".encode())

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(append)
        try:
            answers = [tuple(map(int, db.rows(sql)[0])) for _ in range(6)]
        finally:
            done.set()
        writer.result()
    for count, last, total in answers:
        assert (count, total) == (last, last * (last + 1) // 2)
    assert first <= answers[0][0] < answers[-1][0]


def test_a_replaced_file_is_never_mixed_with_the_old(db, scratch):
    versions = [
        db.write(f"{n}.csv", "id,s\n" + f"{n},abcdefghijklmnop\n" * 300_000) for n in (1, 2)
    ]
    path, link = scratch / "f.csv", scratch / "next"
    path.hardlink_to(versions[0])
    db.run(f"CREATE FOREIGN TABLE f ({COLUMNS}) SERVER csvfdw OPTIONS (filename {literal(path)})")
    sql = "SELECT count(*), max(id) - min(id) FROM f WHERE md5(s) <> ''"
    parallel_plan(db, sql)
    with ThreadPoolExecutor(1) as pool:
        for _ in range(5):
            query = pool.submit(db.outcome, sql)
            while not query.done():
                versions.reverse()
                link.hardlink_to(versions[0])
                link.replace(path)
            outcome = query.result()
            assert outcome == [("300000", "0")] or str(path) in outcome.message + outcome.context


def test_workers_do_not_multiply_threads(db):
    twins.load_query(db, COLUMNS, ROWS)
    db.set({"csvfdw.max_threads": 2})
    plan = parallel_plan(db, f"{DIGEST} AND md5(md5(md5(s))) <> ''", "ANALYZE")
    assert plan.scan["Threads"] == 1


def test_a_pushed_aggregate_needs_no_workers(db):
    twins.load_query(db, COLUMNS, ROWS)
    db.run("; ".join(f"RESET {name}" for name in [*PARALLEL, "csvfdw.max_threads"]))
    assert db.explain("SELECT count(*) FROM f WHERE id > 5")["Node Type"] == "Foreign Scan"


def test_a_program_runs_once(db, scratch):
    scratch.chmod(0o777)
    db.table("id int", name="f", header=False, program=f"echo >> {scratch}/runs; seq {COUNT}")
    assert db.value("SELECT count(*) FROM f WHERE md5(id::text) <> ''") == str(COUNT)
    assert (scratch / "runs").read_text() == "\n"
