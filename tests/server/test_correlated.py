"""A subquery that is repeated for each outer row looks its rows up, and reads the file a few times only."""

import gzip
import re

import pytest

import twins

COLUMNS = "id int, k int, s text, x numeric, c char(6)"
ROWS = """SELECT id, nullif(id % 5000, 7) AS k, repeat(E'a"\\n,', id % 4) || id % 3000 AS s,
    round(id % 4000 * 0.5, id % 3 + 1) AS x, (id % 6000)::char(6) AS c
  FROM generate_series(1, 40000) id"""
OUTER = "(SELECT nullif(n * 7, 70) AS n FROM generate_series(-2, 60) n) o"


def bytes_read(db, sql):
    return db.explain(sql, "ANALYZE").scan["Bytes Read"]


@pytest.mark.parametrize(
    "subquery",
    [
        "SELECT sum(x) FROM @ WHERE k = n",
        "SELECT count(*) FROM @ WHERE n::bigint = k AND id > n * 50",
        "SELECT string_agg(id || s, '' ORDER BY id) FROM @ WHERE x = n",
        "SELECT count(*) FROM @ WHERE s = n::text AND k = n",
        "SELECT max(id) FROM @ WHERE c = (n || '  ')::bpchar",
        "SELECT id FROM @ WHERE k = n ORDER BY id DESC LIMIT 1 OFFSET 2",
        "SELECT sum(id) FROM @ WHERE k = n AND id > 9000 AND s LIKE '%' || n % 10",
        "SELECT sum(id) FROM @ WHERE k = n AND id % 3 = ANY (ARRAY[n % 3, 2]) AND x > 50",
        "SELECT count(*) FROM @ WHERE k = n AND md5(s) < '8'",
    ],
)
def test_rows_are_looked_up(db, subquery):
    twins.load_query(db, COLUMNS, ROWS)
    sql = f"SELECT n, ({subquery}) FROM {OUTER}"
    twins.same(db, sql)
    once = bytes_read(db, "SELECT sum(id) FROM f")
    assert bytes_read(db, sql.replace("@", "f")) < 6 * once


@pytest.mark.parametrize(
    ("setting", "values", "condition"),
    [
        ("my.flag", "'0', '1'", "flag = current_setting('my.flag')::int"),
        ("TimeZone", "'UTC', 'Asia/Tokyo'", "moment::date = '2024-01-01'"),
    ],
)
def test_a_setting_may_change_between_scans(db, setting, values, condition):
    rows = """SELECT k, 0 AS flag, timestamptz '2024-01-01 20:00+00' AS moment
      FROM generate_series(1, 20000) k"""
    twins.load_query(db, "k int, flag int, moment timestamptz", rows)
    db.run("SET my.flag = 0")
    # Whichever value is in force when the records are noted, one of the two orders then shows it.
    for first in (0, 1):
        change = f"set_config('{setting}', (ARRAY[{values}])[1 + (n + {first}) % 2], true)"
        subquery = f"SELECT count(*) FROM @ WHERE k = n AND {condition}"
        found = twins.same(db, f"SELECT {change}, ({subquery}) FROM generate_series(1, 12) n")
        assert sum(int(count) for _, count in found) == 6


def test_a_glob_keeps_its_order_and_lines(db, scratch):
    for part in range(3):
        rows = "".join(f'{k},"x\r\ny"\r\n\r\n' for k in range(20_000))
        db.write(f"{part}.csv", "title\r\n" * part + "k,s\r\n" + rows + "end")
    columns = ["k int, s text", ("line", "bigint", {"meta": "line"})]
    db.table(columns, filename=scratch / "*.csv", skip_footer=1)
    sql = "SELECT array(SELECT line FROM t WHERE k = n) FROM generate_series(19950, 19999) n"
    lines = [3 * n + 2 for n in range(19950, 20000)]
    assert db.column(sql) == [f"{{{line},{line + 1},{line + 2}}}" for line in lines]
    assert bytes_read(db, sql) < 6 * bytes_read(db, "SELECT sum(k) FROM t")


def test_a_bad_value_keeps_its_line(db):
    rows = "".join(f"{k},{'bad' if k == 40 else k}\n" for k in range(1, 50_000))
    db.table("k int, v int", "k,v\n" + rows)
    error = db.error("SELECT (SELECT v FROM t WHERE k = n) FROM generate_series(1, 50) n")
    assert error.sqlstate == "22P02"
    assert "line 41, column v" in error.context


@pytest.mark.parametrize(
    ("last", "pack", "options"),
    [
        ("\v30\n", bytes, {}),
        ("1,2\n30\n", bytes, {"on_error": "ignore"}),
        ("30\n", lambda text: gzip.compress(text, 0), {}),
    ],
    ids=["a key for PostgreSQL to read", "a flaw", "an archive"],
)
def test_other_files_are_scanned_each_time(db, last, pack, options):
    text = "k\n" + "".join(f"{k}\n" for k in range(70_000)) + last
    db.table("k int", pack(text.encode()), **options)
    sql = "SELECT (SELECT count(*) FROM t WHERE k = n) FROM generate_series(1, 30) n"
    assert db.column(sql) == ["1"] * 29 + ["2"]


# As a condition, it runs for each row of `a` that reaches it.
COSTLY = "a.x >= (SELECT avg(b.x) FROM r b WHERE b.id = a.id / 2)"


@pytest.mark.parametrize(
    ("source", "is_probed"),
    [
        ("o JOIN @ a ON a.k = o.n WHERE {costly}", True),
        (
            "o JOIN @ a ON a.k = o.n::bigint + 1 AND a.id > o.n * 50 WHERE a.s > '1' AND {costly}",
            True,
        ),
        ("o JOIN @ a ON a.c = o.n::char(6) AND a.x < 1500 WHERE {costly}", True),
        ("o LEFT JOIN @ a ON a.k = o.n AND {costly}", True),
        (
            "o JOIN o p ON p.n = o.n + 7 LEFT JOIN @ a ON a.k = p.n AND a.id > o.n AND {costly}",
            True,
        ),
        ("@ a WHERE a.k IN (SELECT n FROM o) AND {costly}", True),
        ("@ a LEFT JOIN o ON a.k = o.n WHERE {costly}", False),
        ("o JOIN @ a ON a.k + o.n = 70 WHERE {costly}", False),
        ("o JOIN @ a ON a.k = o.n WHERE a.x > 5", False),
    ],
)
def test_a_join_spares_the_subquery_of_rows_that_it_drops(db, source, is_probed):
    twins.load_query(db, COLUMNS, ROWS)
    db.run(f"CREATE TABLE o AS SELECT n FROM {OUTER}; CREATE INDEX ON r (id); ANALYZE o, r")
    sql = f"SELECT count(*), sum(a.id) FROM {source.format(costly=COSTLY)}"
    ((count, _),) = twins.same(db, sql)
    assert int(count) > 0
    scan = db.explain(sql.replace("@", "f"), "ANALYZE").scan
    assert (scan["Actual Loops"] > 9) == is_probed
    assert scan["Bytes Read"] < 6 * bytes_read(db, "SELECT sum(id) FROM f")


def test_a_probe_finds_keys_that_only_postgresql_can_read(db):
    twins.load_query(
        db, "id int, x numeric", "SELECT id, 1e40 + id AS x FROM generate_series(1, 9999) id"
    )
    db.run("CREATE TABLE o AS SELECT 1e40 + n AS n FROM generate_series(1, 9) n; ANALYZE o")
    db.run("CREATE INDEX ON r (id); ANALYZE r")
    sql = f"SELECT a.id FROM o JOIN @ a ON a.x = o.n WHERE {COSTLY}"
    assert len(twins.same(db, sql)) == 8
    assert db.explain(sql.replace("@", "f"), "ANALYZE").scan["Actual Loops"] == 9


def test_line_numbers_may_be_keys_and_conditions(db):
    rows = "".join(f"{n}\n" for n in range(1, 200_001))
    db.table(["id int", ("line", "bigint", {"meta": "line"})], "id\n" + rows)
    outer = "FROM generate_series(150001, 150009) n"
    expected = [str(n) for n in range(150_000, 150_009)]
    assert db.column(f"SELECT (SELECT id FROM t WHERE line = n) {outer}") == expected
    assert (
        db.column(f"SELECT (SELECT line - 2 FROM t WHERE id = n AND line > 99999) {outer}")
        == expected
    )


@pytest.mark.parametrize(
    "outer",
    [
        "generate_series(1, 9) o (n)",
        "(SELECT n FROM generate_series(1, 9) n OFFSET 0) o",
        "(VALUES (1), (2)) o (n)",
        "(SELECT 1 UNION ALL SELECT 2) o (n)",
    ],
)
def test_explain_shows_the_key_of_a_probe(db, outer):
    twins.load_query(db, COLUMNS, ROWS)
    join = f"SELECT a.id FROM {outer} JOIN f a ON a.k = o.n WHERE {COSTLY}"
    for sql in (join, f"WITH q AS MATERIALIZED ({join}) SELECT * FROM r JOIN q USING (id)"):
        assert re.fullmatch(
            r"\((k = \S+|\S+ = k)\)", db.explain(sql, "VERBOSE").scan["Pushed Filter"]
        )
