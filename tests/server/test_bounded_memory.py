"""Groups beyond the memory limit spill, whatever the planner expected.

CSVFDW_DISTINCT_KEYS chooses how many keys there are.
"""

import os
import tempfile

import pytest

from backend import MB, memory_under

KEYS = int(os.environ.get("CSVFDW_DISTINCT_KEYS", "4000000"))
REPEATED = KEYS // 4
# 64 MB for the groups, as much for the scan, and some for the backend itself.
MEMORY_BOUND = 160 * MB
TOTAL = KEYS * (KEYS - 1) // 2

CASES = {
    "integer keys": (
        "SELECT count(*), sum(n), sum(k), sum(total) FROM"
        " (SELECT k, count(*) AS n, sum(k) AS total FROM t GROUP BY k) groups",
        (KEYS, KEYS + REPEATED, TOTAL, TOTAL + REPEATED * (REPEATED - 1) // 2),
    ),
    "text keys": (
        "SELECT count(*), count(*) FILTER (WHERE n = 2), sum(low) FROM"
        " (SELECT count(*) AS n, min(k) AS low FROM t GROUP BY s) groups",
        (KEYS, REPEATED, TOTAL),
    ),
    "select distinct": ("SELECT count(*) FROM (SELECT DISTINCT s FROM t) groups", (KEYS,)),
    "count distinct": ("SELECT count(DISTINCT k), count(DISTINCT s) FROM t", (KEYS, KEYS)),
    "count distinct by group": (
        "SELECT count(*), sum(n) FROM (SELECT count(DISTINCT s) AS n FROM t GROUP BY k % 3) groups",
        (3, KEYS),
    ),
}


@pytest.fixture(scope="module")
def keys_file():
    """Every key once, then the first quarter again, so that groups meet across spills."""
    with tempfile.NamedTemporaryFile("w", prefix="csvfdw-test-", suffix=".csv") as file:
        os.chmod(file.name, 0o644)
        file.write("k,s\n")
        file.writelines(f"{n % KEYS},customer-{n % KEYS:020}\n" for n in range(KEYS + REPEATED))
        file.flush()
        yield file.name


@pytest.fixture
def table(db, keys_file):
    db.table("k bigint, s text", filename=keys_file)
    db.set({"work_mem": "4MB", "max_parallel_workers_per_gather": 0, "jit": False})
    db.set({"csvfdw.max_threads": 4})


@pytest.mark.parametrize("name", CASES)
def test_many_keys(db, table, name):
    sql, expected = CASES[name]
    # One run gives the answer, the counters and the memory.
    statement = f"CREATE TABLE answer ({', '.join('abcd'[: len(expected)])}) AS {sql}"
    with memory_under(db, MEMORY_BOUND):
        plan = db.explain(statement, "ANALYZE", "TIMING off")
    assert db.rows("TABLE answer") == [tuple(map(str, expected))]
    assert plan.scan["Bytes Spilled"] > 0
    assert db.rows(f"SELECT name FROM pg_ls_tmpdir() WHERE name LIKE 'pgsql_tmp{db.pid}.%'") == []


def test_a_higher_work_mem_avoids_the_spill(db, table):
    db.set({"work_mem": f"{KEYS // 10}kB", "hash_mem_multiplier": 4})
    scan = db.explain("SELECT k, count(*) FROM t GROUP BY k", "ANALYZE", "TIMING off").scan
    assert scan["Actual Rows"] == KEYS
    assert not scan.get("Bytes Spilled")


def test_a_spill_obeys_temp_file_limit(db, table):
    db.set({"temp_file_limit": "1MB"})
    assert db.error("SELECT count(DISTINCT s) FROM t").sqlstate == "53400"
    assert db.value("SELECT count(*) FROM t") == str(KEYS + REPEATED)


def test_top_n_keeps_only_candidates(db, table):
    sql = "SELECT k, s FROM t ORDER BY k DESC LIMIT 2"
    with memory_under(db, MEMORY_BOUND // 2):
        rows = db.rows(sql)
    assert [int(k) for k, _ in rows] == [KEYS - 1, KEYS - 2]


def test_top_n_on_long_keys(db):
    keys = (f"{n * 7919 % 50_000:05}" * 800 for n in range(50_000))
    db.table('s text COLLATE "C"', "s\n" + "\n".join(keys))
    db.set({"max_parallel_workers_per_gather": 0, "csvfdw.max_threads": 2})
    # PostgreSQL 18's own sort of a lone column outgrows work_mem here.
    with memory_under(db, MEMORY_BOUND // 2):
        assert db.rows("SELECT s, 1 FROM t ORDER BY s LIMIT 1 OFFSET 49998") == [
            ("49998" * 800, "1")
        ]
