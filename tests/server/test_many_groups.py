"""Enough groups for the threads to share their tables, and top-N over them."""

import pytest

import twins

COLUMNS = 'id int, k int, s text COLLATE "C", c char(7), n numeric, x float8, d date, b bool'
# A key has few rows. Every column has NULLs, and a few numbers are too wide for threads.
ROWS = """
    SELECT id, nullif(k, 7) k,
      CASE WHEN k % 97 > 0 THEN repeat('key ', k::int % 3 * 3) || k END s,
      CASE WHEN k % 89 > 0 THEN k::text END c,
      CASE WHEN id % 50021 = 0 THEN 1e45 + id WHEN id % 13 > 0 THEN id % 1000 * 0.25 END n,
      CASE WHEN id % 11 > 0 THEN id % 64 / 8.0 END x,
      CASE WHEN id % 7 > 0 THEN date '2020-01-01' + id % 2000 END d,
      CASE WHEN id % 5 > 0 THEN id % 3 = 0 END b
    FROM generate_series(1, {rows}) id, mod(id * 7919::int8, {keys}) k"""
EVERY_KIND = (
    "count(*), count(s), sum(id), sum(n), avg(n), avg(x), min(s), max(d), max(n), bool_or(b)"
)
GROUPINGS = [
    f"SELECT k, {EVERY_KIND} FROM @ GROUP BY k",
    f"SELECT s, c, {EVERY_KIND} FROM @ GROUP BY s, c",
    "SELECT k, count(DISTINCT d), count(DISTINCT s), sum(x) FILTER (WHERE b) FROM @ GROUP BY k",
    "SELECT b, count(DISTINCT k), count(DISTINCT s) FROM @ GROUP BY b",
    "SELECT DISTINCT n, d, k FROM @",
]
RANKINGS = {
    "k, count(*) FROM @ GROUP BY k ORDER BY 2 DESC, 1 LIMIT 5": "top",
    "k, count(*) FROM @ GROUP BY k ORDER BY 1 DESC LIMIT 3 OFFSET 20": "top",
    "s, max(d) FROM @ GROUP BY s ORDER BY 2 NULLS FIRST, 1 DESC LIMIT 5": "top",
    "s FROM @ GROUP BY s ORDER BY avg(x) DESC NULLS LAST, s LIMIT 5": "top",
    "k, sum(n) FROM @ GROUP BY k ORDER BY 2 DESC NULLS LAST, 1 LIMIT 9": "top",
    "k FROM @ GROUP BY k ORDER BY count(DISTINCT d), sum(id) % 7, k LIMIT 5": "top",
    "count(*) FROM @ GROUP BY d ORDER BY 1 FETCH FIRST 1 ROW WITH TIES": "top",
    "k FROM @ GROUP BY k ORDER BY min(s) DESC, k LIMIT (SELECT 4)": "top",
    "DISTINCT d, k FROM @ ORDER BY d, k DESC LIMIT 5": "top",
    "k FROM @ GROUP BY k HAVING min(id) > 100 ORDER BY min(id) LIMIT 5": "-top",
    "k FROM @ GROUP BY k ORDER BY avg(n), k LIMIT 5": "-top",
    "k FROM @ GROUP BY k ORDER BY -sum(id), k LIMIT 5": "-top",
    'c FROM @ GROUP BY c ORDER BY c COLLATE "C" LIMIT 5': "-top",
    "k FROM @ GROUP BY k ORDER BY k LIMIT 2 OFFSET 100000": "-top",
    "DISTINCT count(*) FROM @ GROUP BY k ORDER BY 1 DESC LIMIT 2": "-top",
    "k, count(*) OVER () FROM @ GROUP BY k ORDER BY k LIMIT 2": "-top",
    "k, generate_series(1, k - 5) FROM @ WHERE k < 9 GROUP BY k ORDER BY 1, 2 LIMIT 2": "-top",
}


def load(db, rows, keys):
    twins.load_query(db, COLUMNS, ROWS.format(rows=rows, keys=keys))


@pytest.mark.parametrize("threads", [1, 8])
def test_groups(db, threads):
    load(db, 300_000, 200_003)
    db.set({"csvfdw.max_threads": threads})
    for sql in GROUPINGS:
        digest = f"SELECT count(*), sum(hashtextextended(g::text, 0)) FROM ({sql}) g"
        twins.check(db, digest, "aggregate")


@pytest.mark.parametrize(("rows", "keys"), [(300, 101), (300_000, 120_011)])
def test_leading_groups(db, rows, keys):
    load(db, rows, keys)
    for sql, expected in RANKINGS.items():
        twins.check(db, f"SELECT {sql}", f"aggregate {expected}")


def test_few_groups_leave_the_scan(db):
    load(db, 300_000, 120_011)
    sql = "SELECT k, sum(id) FROM f GROUP BY k ORDER BY 2 DESC LIMIT 5"
    assert db.explain(sql, "ANALYZE").scan["Actual Rows"] < 5000


def test_a_group_that_does_not_lead_still_raises(db):
    rows = "".join(f"{k},{k}\n" for k in range(5000))
    twins.load(db, "k int, x float8", f"k,x\n{rows}9999,-1e308\n9999,-1e308\n")
    sql = "SELECT k, sum(x) FROM @ GROUP BY k ORDER BY 2 DESC LIMIT 1"
    assert twins.same(db, sql) == "22003"
