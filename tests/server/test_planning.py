"""Estimates without ANALYZE, the plans that follow from them, and ANALYZE itself."""

import gzip
import json

import pytest

import twins

COUNT = 100_000
COLUMNS = "id int, k int, day date, s text, x numeric"
# Sorted by id and day, with rows that grow longer: the file's start is no fair sample.
ROWS = f"""SELECT id, id % 10 AS k, date '2020-01-01' + id / 100 AS day,
    CASE WHEN id % 4 > 0 THEN repeat('w', id / 2000) || E'\\n' || id % 3 END AS s, id % 1000 * 0.1 AS x
  FROM generate_series(1, {COUNT}) id"""


@pytest.fixture
def path(db):
    db.set({"max_parallel_workers_per_gather": 0})
    return db.table(COLUMNS, filename=db.export("t.csv", ROWS))


def estimate(db, condition="true"):
    """In a join, since the planner need not look at the file where it has no choice to make."""
    sql = f"SELECT t.id FROM t JOIN generate_series(1, 1000) g ON g = t.id + 1 WHERE {condition}"
    return db.explain(sql).scan["Plan Rows"]


def test_row_count_follows_the_file(db, path):
    assert estimate(db) == pytest.approx(COUNT, rel=0.25)
    body = path.read_bytes().partition(b"\n")[2]
    with path.open("ab") as file:
        file.write(body * 2)
    assert estimate(db) == pytest.approx(3 * COUNT, rel=0.25)
    db.run("ANALYZE t")
    with path.open("ab") as file:
        file.write(body * 3)
    assert estimate(db) == pytest.approx(6 * COUNT, rel=0.25)


def test_row_count_of_an_archive(db):
    text = "id,k\n" + "".join(f"{n * 7919 % 1000003},{n % 10}\n" for n in range(COUNT))
    db.table("id int, k int", gzip.compress(text.encode()))
    assert estimate(db) == pytest.approx(COUNT, rel=0.25)


def test_row_count_of_a_glob(db, scratch):
    for n in range(40):
        db.write(f"part{n:02}.csv", "id,k\n" + "12345,1\n" * (100 * n))
    db.table("id int, k int", filename=scratch / "part*.csv")
    assert estimate(db) == pytest.approx(100 * sum(range(40)), rel=0.25)


def test_selectivity_is_within_a_factor_of_two(db, path):
    for condition in [
        "k = 3",
        "k <> 3",
        "k IN (1, 2, 3, 4)",
        "id > 75000",
        "day BETWEEN '2020-06-01' AND '2021-06-01'",
        "s IS NULL",
        "s LIKE '%1'",
        "x < 20 OR k = 0",
        "k < 5 AND id % 10 < 5",
    ]:
        actual = int(db.value(f"SELECT count(*) FROM t WHERE {condition}"))
        assert actual / 2 <= estimate(db, condition) <= actual * 2, condition
    assert estimate(db, "id = 17") < COUNT / 100


def test_the_smaller_side_is_hashed(db, path):
    db.table(
        "k int, name text", "k,name\n" + "".join(f"{k},n{k}\n" for k in range(10)), name="small"
    )
    for tables in ("t JOIN small", "small JOIN t"):
        (hashed,) = db.explain(f"SELECT id, name FROM {tables} USING (k)").nodes("Hash")
        assert hashed.scan["Relation Name"] == "small"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM few JOIN t ON t.id = few.n",
        "SELECT * FROM few LEFT JOIN t ON t.id = few.n AND t.s = 'rare'",
        "SELECT * FROM few JOIN t ON t.id < few.n WHERE t.k = 1",
        "SELECT * FROM few WHERE EXISTS (SELECT FROM t WHERE t.id = few.n)",
        "SELECT * FROM t a JOIN t b ON a.id = b.id WHERE a.id % 5000 = 7 AND b.id % 1000 = 7",
        "SELECT * FROM few JOIN t ON t.id < few.n WHERE few.n + 0 = few.n AND few.n * 1 = few.n",
    ],
)
def test_a_large_file_is_not_read_for_each_outer_row(db, path, sql):
    db.run("CREATE TABLE few AS SELECT generate_series(1, 20) n; ANALYZE few")
    scans = db.explain(sql, "ANALYZE").nodes("Foreign Scan")
    assert {scan["Actual Loops"] for scan in scans} == {1}


def test_an_anti_join_is_not_taken_for_one_row(db, path):
    sql = """SELECT a.id FROM t a WHERE EXISTS (SELECT FROM t b WHERE b.id = a.id AND b.k <> a.x)
        AND NOT EXISTS (SELECT FROM t c WHERE c.id = a.id AND c.k <> a.k)"""
    assert not db.explain(sql).nodes("Nested Loop")


@pytest.mark.parametrize(("key", "groups"), [("k", 10), ("day", 1000), ("x", 1000), ("id", COUNT)])
def test_distinct_values_are_within_a_factor_of_two(db, path, key, groups):
    estimated = db.explain(f"SELECT {key} FROM t GROUP BY 1")["Plan Rows"]
    assert groups / 2 <= estimated <= groups * 2


@pytest.mark.parametrize(
    "content",
    [
        None,
        b"",
        b"other,names\n1,2\n",
        b'id,k\n1,"open\n' + b"2,2\n" * 100_000,
        b"id,k\n" + b"x,y,z\n\xff\x00\n" * 10_000,
        b"id,k\n" + b"bad,0\n1,0\n" * 10_000,
        gzip.compress(b"id,k\n" + b"1,2\n" * 100_000)[:60],
    ],
    ids=["missing", "empty", "wrong header", "open quote", "garbage", "bad values", "cut archive"],
)
def test_planning_survives_a_damaged_file(db, scratch, content):
    db.table("id int, k int", content, filename=scratch / "missing.csv")
    assert estimate(db, "id / k > 1") >= 1
    assert db.notices == []


def statistics(db, table):
    rows = db.rows(f"""SELECT to_jsonb(s) - 'tablename' FROM pg_stats s
        WHERE schemaname = current_schema AND tablename = '{table}' ORDER BY attname""")
    return {column["attname"]: column for column in (json.loads(text) for (text,) in rows)}


def test_analyze_of_a_small_file_is_exact(db):
    twins.load_query(db, COLUMNS, f"{ROWS} LIMIT 5000")
    db.run("ANALYZE f, r")
    assert len(statistics(db, "f")) == 5
    assert statistics(db, "f") == statistics(db, "r")


def test_analyze_samples_uniformly(db, path):
    db.run("SET default_statistics_target = 20; ANALYZE t")
    rows = float(db.value("SELECT reltuples FROM pg_class WHERE oid = 't'::regclass"))
    assert rows == pytest.approx(COUNT, rel=0.05)
    found = statistics(db, "t")
    # Six standard deviations of a quantile of 6,000 rows.
    quantiles = [COUNT * n / 20 for n in range(21)]
    assert found["id"]["histogram_bounds"] == pytest.approx(quantiles, abs=COUNT * 0.04)
    assert found["k"]["n_distinct"] == 10
    assert found["s"]["null_frac"] == pytest.approx(0.25, abs=0.04)


def test_analyze_of_a_parent_reads_globs_and_archives(db, scratch):
    db.write("a.csv", "id\n" + "1\n" * 300)
    db.write("b.csv", gzip.compress(b"id\n" + b"2\nbad\n" * 100))
    db.table("id int", filename=scratch / "*.csv", on_error="ignore")
    db.run(
        "CREATE TABLE p (id int) PARTITION BY LIST (id); ALTER TABLE p ATTACH PARTITION t DEFAULT"
    )
    db.run("ANALYZE p")
    for table in ("p", "t"):
        assert statistics(db, table)["id"]["most_common_freqs"] == [0.75, 0.25]


def test_analyze_reports_a_bad_value(db):
    db.table("id int", "id\n1\nbad\n")
    error = db.error("ANALYZE t")
    assert error.sqlstate == "22P02"
    assert "line 3" in error.context
