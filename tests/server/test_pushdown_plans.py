"""Shapes of queries and plans in which pushdown must hold back, or take care."""

import pytest

import twins
from backend import DEADLINE, start_until_blocked

# On the table of `test_planner`. A query alone may be pushed or not.
PLANS = {
    "SELECT count(*) FROM @ WHERE now() IS NULL": "",
    "SELECT count(*) FROM @ WHERE (SELECT false) GROUP BY k": "",
    "SELECT count(*) FROM @ WHERE (SELECT true) AND x > 3": "filter",
    "SELECT id FROM @ WHERE (SELECT false) ORDER BY id LIMIT 2": "",
    "SELECT count(*) FROM @ HAVING (SELECT false)": "",
    "SELECT count(@.*), max(@::text) FROM @ WHERE x > 3": "filter",
    "SELECT count(*) FROM @ WHERE x > 3 AND md5(s) < '8'": "filter -aggregate",
    "SELECT id FROM @ WHERE md5(s) < '8' ORDER BY x, id LIMIT 3": "-top",
    "SELECT id FROM @ WHERE md5(s) < '8' LIMIT 3": "",
    "SELECT id FROM @ WHERE x > random() - 2": "-filter",
    "SELECT k, s, count(*) FROM @ GROUP BY ROLLUP (k, s)": "-aggregate",
    "SELECT k, grouping(k), count(*) FROM @ GROUP BY GROUPING SETS (k, ())": "-aggregate",
    "SELECT k, grouping(k), count(*) FROM @ GROUP BY k": "",
    "SELECT count(*) FILTER (WHERE x > 3), count(DISTINCT x) FROM @": "aggregate",
    "SELECT count(*) FILTER (WHERE md5(s) < '8') FROM @": "-aggregate",
    "SELECT sum(DISTINCT x), avg(DISTINCT x) FROM @": "",
    "SELECT string_agg(s, '' ORDER BY id DESC) FROM @": "-aggregate",
    "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY x) FROM @": "-aggregate",
    "SELECT rank(3) WITHIN GROUP (ORDER BY x) FROM @": "-aggregate",
    "SELECT k FROM @ GROUP BY k HAVING sum(x) > 45 AND min(id) < 3": "aggregate",
    "SELECT k + 1, sum(x) / count(*) FROM @ GROUP BY k HAVING md5(max(id)::text) < '8'": "aggregate",
    "SELECT k, s, count(*) FROM @ WHERE k = 1 GROUP BY k, s": "aggregate",
    "SELECT k, id, count(*) FROM @ WHERE k = id GROUP BY k, id, k": "aggregate",
    "SELECT (SELECT 7), count(*) FROM @ GROUP BY 1, k": "",
    "SELECT k, (SELECT sum(x)), (SELECT k + 1) FROM @ GROUP BY k": "",
    "SELECT k, rank() OVER (ORDER BY sum(x), k) FROM @ GROUP BY k ORDER BY k": "aggregate",
    "SELECT DISTINCT count(*) FROM @ GROUP BY k": "aggregate",
    "SELECT DISTINCT k FROM @ ORDER BY k LIMIT 2": "",
    "SELECT DISTINCT ON (k) k, id FROM @ ORDER BY k, id DESC LIMIT 2": "-top",
    "SELECT id, count(*) OVER () FROM @ ORDER BY id LIMIT 2": "-top",
    "SELECT id, generate_series(1, x - 5) FROM @ ORDER BY id LIMIT 3": "-top",
    "SELECT k FROM @ ORDER BY k FETCH FIRST 2 ROWS WITH TIES": "",
    "SELECT id FROM @ ORDER BY x, id LIMIT 2 FOR UPDATE": "-top",
    "SELECT id, s FROM @ ORDER BY x DESC, id LIMIT 3 OFFSET 11": "top",
    "SELECT id FROM @ ORDER BY id LIMIT NULL OFFSET 38": "",
    f"SELECT id FROM @ ORDER BY id LIMIT {2**63 - 2} OFFSET 1": "",
    "SELECT id FROM @ ORDER BY id LIMIT -1": "",
    "SELECT id FROM @ ORDER BY id USING > LIMIT 2": "top",
    "SELECT a.id FROM @ a JOIN @ b ON a.x = b.id + 4 ORDER BY a.id LIMIT 3": "-top",
    "SELECT count(*) FROM @ WHERE tableoid = '@'::regclass": "-aggregate",
    "SELECT tableoid = '@'::regclass, count(*) FROM @ GROUP BY tableoid": "-aggregate",
    "SELECT tableoid = '@'::regclass FROM @ ORDER BY id LIMIT 2": "",
    "SELECT n, c FROM generate_series(1, 3) n, LATERAL (SELECT count(*) + n c FROM @) q": "",
    "SELECT * FROM generate_series(1, 3) n LEFT JOIN LATERAL"
    " (SELECT id, n AS m FROM @ WHERE id < 3) q ON q.id = n": "filter",
    "SELECT n, (SELECT sum(x * n) FROM @ WHERE k = n) FROM generate_series(0, 3) n": "aggregate",
    "SELECT generate_series(1, 3), count(*) FROM @ GROUP BY 1": "-aggregate",
    "SELECT k, generate_series(1, count(*) / 5) FROM @ GROUP BY k": "aggregate",
    "SELECT count(*) FROM (SELECT count(*) FROM @) q": "",
    "SELECT * FROM (SELECT 1 c, id FROM @ UNION ALL SELECT 0, id FROM @) q ORDER BY c, id LIMIT 2": "",
    "SELECT id FROM @ ORDER BY k, md5(s), id LIMIT 3": "top",
    # A condition that may raise still thins the rows, but raises only after those before it.
    "SELECT id FROM @ WHERE x::text <> '0' AND 10 / x + 1 + 1 + 1 > 5": "filter",
    "SELECT id FROM @ WHERE x::text <> '1' AND 10 / x + 1 + 1 + 1 > 5": "filter",
    "SELECT count(*) FROM @ WHERE x::text <> '0' AND 10 / x + 1 + 1 + 1 > 5": "filter -aggregate",
    # What is the same for every row raises only if a row reaches it.
    "SELECT id FROM @ WHERE CASE WHEN x > 99 THEN x = (SELECT id FROM r) ELSE x > 8 END": "-filter",
    "SELECT sum(coalesce(x, (SELECT id FROM r))) FROM @": "-aggregate",
    "SELECT sum(x * (SELECT id FROM r)) FILTER (WHERE x > 99) FROM @": "-aggregate",
    "SELECT count(*) FILTER (WHERE x > (SELECT 5)) FROM @": "aggregate",
    "SELECT count(*) FROM @ WHERE (SELECT false) AND x = (SELECT id FROM r)": "aggregate",
    "SELECT id FROM @ WHERE x < 99 OR x * current_user::text::int > 0": "filter",
    "SELECT id FROM @ WHERE x < 9 OR x * current_user::text::int > 0": "filter",
    "SELECT sum(CASE WHEN x > 99 THEN current_user::text::int END) FROM @": "aggregate",
    "SELECT sum(CASE WHEN x > 9 THEN current_user::text::int END) FROM @": "aggregate",
    "SELECT n, (SELECT count(*) FROM @ WHERE n = 0 OR x > 9.0 / n) FROM generate_series(0, 3) n": "aggregate",
    # Subqueries that run once, in each clause.
    "SELECT x / (SELECT 3), sum(id * (SELECT 2)) FROM @ WHERE k < (SELECT 3)"
    " GROUP BY 1 HAVING count(*) > (SELECT 6)": "filter aggregate",
    "SELECT id FROM @ ORDER BY x * (SELECT -1), id LIMIT (SELECT 3) OFFSET (SELECT 2)": "top",
    "SELECT n, ARRAY(SELECT id FROM @ WHERE k = (SELECT n) ORDER BY x, id LIMIT (SELECT n))"
    " FROM generate_series(0, 3) n": "filter top",
    "WITH RECURSIVE w (n) AS (SELECT 0::int8 UNION SELECT (SELECT count(*) FROM @ WHERE x > n) % 11"
    " FROM w) SELECT * FROM w": "",
}


@pytest.mark.parametrize("sql", PLANS)
def test_planner(db, sql):
    rows = (
        "SELECT id, id % 4 AS k, id % 11 AS x, chr(97 + id % 7) AS s FROM generate_series(1, 40) id"
    )
    twins.load_query(db, "id int, k int, x int, s text", rows)
    twins.check(db, sql, PLANS[sql])


def test_functions_are_known_by_identity_not_by_name(db):
    twins.load(db, "x int", "x\n1\n2\n3\n")
    db.run(f"""
        CREATE FUNCTION differs(int, int) RETURNS bool IMMUTABLE LANGUAGE plpgsql
          AS 'BEGIN RETURN $1 <> $2; END';
        CREATE OPERATOR = (leftarg = int, rightarg = int, function = differs);
        CREATE AGGREGATE sum(int) (sfunc = int4mul, stype = int);
        SET search_path = {db.schema}, pg_catalog""")
    assert twins.same(db, "SELECT x FROM @ WHERE x = 1") == [("2",), ("3",)]
    assert twins.same(db, "SELECT sum(x + 1) FROM @") == [("24",)]


@pytest.mark.parametrize(
    "wrapper",
    [
        "WITH q AS MATERIALIZED ({}) SELECT q.* FROM r, q",
        "SELECT (SELECT array_agg(q ORDER BY q) FROM ({}) q) FROM r",
        "CREATE TEMP VIEW v@ WITH (security_barrier) AS {}; SELECT v@.* FROM r, v@",
        "CREATE FUNCTION g@() RETURNS TABLE (a int, b numeric) STABLE LANGUAGE sql AS $$ {} $$;"
        " SELECT g@.* FROM r, g@()",
        "CREATE FUNCTION g@(low int) RETURNS TABLE (a int, b numeric) LANGUAGE plpgsql"
        " AS $$ BEGIN RETURN QUERY {}; END $$; SELECT g@.* FROM generate_series(0, 9) n, g@(n)",
    ],
    ids=["cte", "subquery", "view", "sql", "plpgsql"],
)
@pytest.mark.parametrize(
    "query",
    [
        "SELECT k + 1, sum(x * 2) FROM @ WHERE x > low GROUP BY 1",
        "SELECT k, x FROM @ WHERE x > low ORDER BY x, k LIMIT 3",
    ],
)
def test_undecided_rows_deep_in_a_plan(db, wrapper, query):
    """There the table has another place in the range table than it had when it was planned."""
    twins.load(db, "k int, x numeric", f"k,x\n1,5\n2,{'9' * 50}\n1,-{'9' * 50}\n1,7.{'1' * 50}\n")
    query = query if "plpgsql" in wrapper else query.replace("low", "(SELECT 0)")
    sql = wrapper.replace("ORDER BY", "order by").format(query.replace("ORDER BY", "order by"))
    assert isinstance(twins.same(db, sql), list)


@pytest.mark.parametrize("content", ["x\n", "x\n1\n2\n"], ids=["empty", "rows"])
@pytest.mark.parametrize("condition", ["$1 = '' OR x = $1::int", "$1 <> '' AND x = $1::int"])
@pytest.mark.parametrize("target", ["x", "count(*)"])
def test_a_parameter_is_cast_only_if_a_row_needs_it(db, content, condition, target):
    twins.load(db, "x int", content)
    db.set({"plan_cache_mode": "force_generic_plan"})
    for table in "fr":
        db.run(f"PREPARE {table} (text) AS SELECT {target} FROM {table} WHERE {condition}")
    for value in ("", "2", "two", ""):
        twins.same(db, f"EXECUTE @ ('{value}')")


def test_an_error_in_an_argument_keeps_its_context(db):
    db.table("x int", "x\n1\n")
    db.run("""CREATE FUNCTION refuse() RETURNS int STABLE LANGUAGE plpgsql
              AS $$ BEGIN RAISE 'no' USING DETAIL = 'why', HINT = 'how'; END $$""")
    assert db.error("SELECT * FROM t WHERE x = (SELECT refuse())") == db.error("SELECT refuse()")
    lazy = "SELECT CASE WHEN x > 1 THEN refuse() ELSE 7 END FROM t GROUP BY 1"
    assert db.value(lazy) == "7"


def test_a_pushed_aggregate_runs_again_for_a_row_that_was_updated_meanwhile(db, connect):
    twins.load(db, "k int", "k\n1\n2\n2\n")
    db.run("CREATE TABLE target AS SELECT 1 AS k, 0 AS n")
    other = connect()
    update = "UPDATE target SET n = (SELECT count(*) FROM f WHERE f.k = target.k) RETURNING k, n"
    with db.connection.transaction():
        db.run("UPDATE target SET k = 2")
        result = start_until_blocked(other, db, update)
    assert result.result(DEADLINE) == [("2", "2")]


@pytest.mark.parametrize("sql", ["SELECT DISTINCT x, y FROM @", "SELECT x, y FROM @ GROUP BY x, y"])
def test_groups_are_pushed_even_if_they_must_be_sorted(db, sql):
    twins.load_query(db, "x int, y int", "SELECT x, -x AS y FROM generate_series(1, 150) x")
    twins.check(db, sql + " ORDER BY 1 DESC, 2", "aggregate")


@pytest.mark.parametrize(("one_in", "sign"), [(2, "-"), (1000, "")])
def test_postgresql_takes_over_if_it_must_convert_many_values(db, one_in, sign):
    wide = f"CASE id % {one_in} WHEN 0 THEN 1e45 ELSE id END"
    rows = f"SELECT id, {wide} AS x FROM generate_series(1, 2e5) id"
    twins.load_query(db, "id int, x numeric", rows)
    twins.check(db, "SELECT sum(x) FROM @", f"{sign}aggregate")
    twins.check(db, "SELECT x FROM @ ORDER BY x DESC LIMIT 2", f"{sign}top")
    twins.check(db, "SELECT sum(id) FROM @", "aggregate")
    twins.check(db, "SELECT x FROM @ ORDER BY id LIMIT 2", "top")


def test_a_cached_plan_follows_the_time_zone(db):
    twins.load(db, "d date, z timestamptz", "d,z\n2024-01-01,2024-01-01 03:00+00\n")
    sql = "SELECT count(*) FILTER (WHERE d < z), min(z::date), max(extract(hour FROM z)) FROM @"
    db.run(f"PREPARE f AS {sql.replace('@', 'f')}; PREPARE r AS {sql.replace('@', 'r')}")
    answers = [twins.same(db, f"SET TimeZone = '{zone}'; EXECUTE @") for zone in ("UTC", "EST5EDT")]
    assert answers[0] != answers[1]


def test_system_columns(db):
    db.table("a int", "a\n1\n")
    assert db.rows("SELECT tableoid::regclass, ctid FROM t") == [("t", "(4294967295,0)")]
    assert db.value("SELECT count(ctid) FROM t") == "1"
