"""Places where an engine's natural behaviour is not PostgreSQL's."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import twins

INT8_MAX = 2**63 - 1
FLOATS = "NaN|Infinity|-Infinity|-0|0|1|nan||-nan"
WORDS = "a|B|A|é|z|ab|"

# name: the type of x, its values, then each query and what must or must not (-) be pushed.
# A query that starts with a lower-case letter or a digit is a filter.
VALUES = {
    "C collation orders bytes": (
        'text COLLATE "C"',
        WORDS,
        {
            "x < 'a'": "filter",
            "SELECT min(x), max(x) FROM @": "aggregate",
            "SELECT x FROM @ ORDER BY x LIMIT 3": "top",
        },
    ),
    "libc C.utf8 is not C": (
        'text COLLATE "C.utf8"',
        WORDS,
        {"x < 'a'": "-filter", "x = 'é'": "filter"},
    ),
    "ICU has byte equality only": (
        'text COLLATE "en-x-icu"',
        WORDS,
        {
            "x < 'b'": "-filter",
            "x = 'a' OR x LIKE 'é%'": "filter",
            "x < 'a' COLLATE \"C\"": "filter",
            "SELECT x, count(*) FROM @ GROUP BY x": "aggregate",
            "SELECT min(x), max(x) FROM @": "-aggregate",
            "SELECT x FROM @ ORDER BY x LIMIT 3": "-top",
        },
    ),
    "the operator's collation wins": (
        'text COLLATE "C"',
        WORDS,
        {
            "x < 'b' COLLATE \"en-x-icu\"": "-filter",
            "x = 'b' COLLATE caseless": "-filter",
            "SELECT count(*) FROM @ GROUP BY x COLLATE caseless": "-aggregate",
            'SELECT x FROM @ ORDER BY x COLLATE "en-x-icu" LIMIT 3': "-top",
        },
    ),
    "nondeterministic collation": (
        "text COLLATE caseless",
        WORDS,
        {
            "x = 'a'": "-filter",
            "x IN ('b', 'Z')": "-filter",
            "x LIKE 'A%'": "-filter",
            "SELECT count(DISTINCT x) FROM @": "-aggregate",
            "SELECT count(*) FROM @ GROUP BY x": "-aggregate",
        },
    ),
    "LIKE counts characters": (
        "text",
        "é|ab|😀|a_|a%|a\\|aé|Ab|",
        {
            "x LIKE '_'": "filter",
            "x LIKE '%__'": "filter",
            "x LIKE 'a\\_' OR x LIKE '%\\\\'": "filter",
            "x LIKE 'a!%' ESCAPE '!'": "filter",
            "x LIKE 'a\\'": "-filter",
            "x LIKE 'q\\'": "-filter",
            "x LIKE (SELECT 'a\\')": "",
            "x LIKE (SELECT 'q\\')": "",
            "x ILIKE 'ab'": "-filter",
        },
    ),
    "char ignores padding except in LIKE": (
        'char(4) COLLATE "C"',
        "a|a  |ab|a\t| a|",
        {
            "x = 'a '": "filter",
            "x > 'a'": "filter",
            "x LIKE 'a'": "filter",
            "x LIKE 'a___'": "filter",
            "x::text = 'a '": "",
            "x::text LIKE 'a'": "",
            "SELECT x, count(*) FROM @ GROUP BY x": "aggregate",
        },
    ),
    "varchar is relabelled and cut": (
        "varchar(4)",
        "abc      |abc |abc|",
        {"x = 'abc '": "filter", "SELECT x, count(*) FROM @ GROUP BY x": "aggregate"},
    ),
    "typmod comes before the filter": (
        "numeric(4,2)",
        "2.675|2.68|2.674|-2.675",
        {"x = 2.68": "filter", "SELECT x, sum(x) FROM @ GROUP BY x": "aggregate"},
    ),
    "NaN and negative zero": (
        "float8",
        FLOATS,
        {
            "x = 'NaN'": "filter",
            "x > 'Infinity'": "filter",
            "x = 0": "filter",
            "x < 0": "filter",
            "x IN ('NaN', '-0')": "filter",
            "SELECT count(*) FROM @ GROUP BY x": "aggregate",
            "SELECT count(DISTINCT x), min(x), max(x) FROM @": "aggregate",
            "SELECT id FROM @ ORDER BY x DESC NULLS LAST, id LIMIT 7": "top",
        },
    ),
    "equal decimals are one group": (
        "numeric",
        "1.0|1.00|1|10e-1|0|-0.0|NaN|1." + "0" * 45,
        {
            "SELECT count(*), sum(x) FROM @ GROUP BY x": "aggregate",
            "SELECT count(DISTINCT x) FROM @": "aggregate",
        },
    ),
    "a real sum accumulates in real": (
        "real",
        "16777216|1|1|1|1",
        {"SELECT sum(x) FROM @": "-aggregate", "SELECT avg(x) FROM @": ""},
    ),
    "a float sum overflows": ("float8", "1e308|1e308", {"SELECT sum(x) FROM @": "aggregate"}),
    "a float average tracks squares": (
        "float8",
        "1e200|-1e200",
        {"SELECT avg(x) FROM @": "aggregate", "SELECT sum(x) FROM @": "aggregate"},
    ),
    "a sum of negative zeros": ("float8", "-0|-0", {"SELECT sum(x), avg(x) FROM @": "aggregate"}),
    "float products underflow": ("float8", "1e-200", {"x * x > 0": "filter"}),
    "int sums widen": (
        "int",
        "2147483647|2147483647|-2147483648",
        {
            "SELECT sum(x), avg(x), pg_typeof(sum(x)) FROM @": "aggregate",
            "SELECT sum(x + 1) FROM @": "aggregate",
            "x / -1 > 0": "filter",
            "x % -1 = 0": "filter",
            "x / (id - 2) > 0": "filter",
            "SELECT sum(CASE WHEN id <> 2 THEN 10 / (id - 2) END) FROM @": "aggregate",
            "SELECT sum(10 / (id - 2)) FILTER (WHERE id <> 2) FROM @": "aggregate",
        },
    ),
    "bigint sums are numeric": (
        "bigint",
        f"{INT8_MAX}|{INT8_MAX}|{INT8_MAX}",
        {"SELECT sum(x), avg(x), pg_typeof(sum(x)) FROM @": "aggregate"},
    ),
    "decimal sums outgrow 128 bits": (
        "numeric",
        "|".join(["9" * 37] * 40 + ["0.001", "9" * 60]),
        {"SELECT sum(x), avg(x), sum(x * x), max(x) FROM @": "aggregate"},
    ),
    "the scale of sums and averages": (
        "numeric",
        "1|2|1.5|0.250|300000|1",
        {
            "SELECT sum(x), avg(x), avg(id) FROM @ GROUP BY id / 2": "aggregate",
            "SELECT sum(x / 3) FROM @": "-aggregate",
        },
    ),
    "empty input": (
        "int",
        "1|2",
        {
            "SELECT count(*), sum(x), avg(x), min(x), bool_or(x > 0) FROM @ WHERE x > 2": "aggregate",
            "SELECT count(*) FROM @ WHERE x > 2 GROUP BY x": "aggregate",
            "SELECT count(*) FROM @ WHERE x > 2 GROUP BY 1 + 1": "",
            "SELECT count(*) FROM @ WHERE x = 3 GROUP BY x": "",
        },
    ),
    "integers widen to compare": (
        "smallint",
        "1|2|-1",
        {
            "x = 65537": "filter",
            "x < 4294967296": "filter",
            "x = 1.5": "filter",
            "x > 1.5": "filter",
        },
    ),
    "real against a decimal": (
        "real",
        "0.1|0.2|0.5",
        {"x = 0.1": "filter", "x IN (0.1, 0.2)": "filter"},
    ),
    "casts round differently": (
        "float8",
        "0.5|1.5|2.5|-2.5|0.1",
        {
            "SELECT x::int, count(*) FROM @ GROUP BY 1": "aggregate",
            "SELECT (id * 0.5)::int, count(*) FROM @ GROUP BY 1": "aggregate",
            "SELECT sum(x::numeric) FROM @": "-aggregate",
        },
    ),
    "NULL logic": (
        "int",
        "1|2|",
        {
            "x NOT IN (2, NULL)": "filter",
            "x IN (2, NULL)": "filter",
            "x <> ALL ('{}')": "",
            "not (x = ANY ('{}'))": "",
            "not (x = ANY (NULL::int[]))": "",
            "not (x = 1 AND id = 1)": "filter",
            "x IS DISTINCT FROM 1": "filter",
        },
    ),
    "a domain is not its base type": (
        "positive",
        "1|2|",
        {
            "x = 1": "-filter",
            "SELECT sum(x) FROM @": "-aggregate",
            "SELECT count(x), count(*) FROM @ WHERE id > 1": "filter aggregate",
            "SELECT count(x), sum(id) FROM @": "-aggregate",
        },
    ),
    "any type is counted": ("jsonb", "1|null||[]", {"SELECT count(x) FROM @": "aggregate"}),
    "a row of NULLs is counted": ("pair", '"(,)"|"(1,)"|', {"SELECT count(x) FROM @": "aggregate"}),
}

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
    f"SELECT id FROM @ ORDER BY id LIMIT {INT8_MAX - 1} OFFSET 1": "",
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


@pytest.mark.parametrize("chunk_size", [5, 262144])
@pytest.mark.parametrize("name", VALUES)
def test_values(db, name, chunk_size):
    type_, values, queries = VALUES[name]
    words = type_ + "".join(queries)
    for collation in ("C.utf8", "en-x-icu"):
        if collation in words.replace("caseless", "en-x-icu") and not db.has_collation(collation):
            pytest.skip(f"the server has no collation {collation}")
    if "caseless" in words:
        db.run(
            "CREATE COLLATION caseless"
            " (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    db.run("CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TYPE pair AS (a int, b int)")
    db.set({"csvfdw.chunk_size": chunk_size})
    rows = "".join(f"{n + 1},{value}\n" for n, value in enumerate(values.split("|")))
    twins.load(db, f"id int, x {type_}", "id,x\n" + rows)
    for sql, expected in queries.items():
        twins.check(db, sql if sql[0].isupper() else f"SELECT id FROM @ WHERE {sql}", expected)


@pytest.mark.parametrize("sql", PLANS)
def test_planner(db, sql):
    rows = (
        "SELECT id, id % 4 AS k, id % 11 AS x, chr(97 + id % 7) AS s FROM generate_series(1, 40) id"
    )
    twins.load_query(db, "id int, k int, x int, s text", rows)
    twins.check(db, sql, PLANS[sql])


@pytest.mark.parametrize(
    ("type_", "values"),
    [("numeric", ["1.0", "1.00"]), ("float8", ["-0", "0"]), ("bpchar", ["a ", "a"])],
)
def test_a_value_that_stands_for_equal_ones_is_among_them(db, type_, values):
    db.table(f'x {type_}, y text COLLATE "C"', "x,y\n" + "".join(f"{v},y\n" for v in values))
    ((key, low, high, count),) = db.rows("SELECT x, min(x), max(x), count(*) FROM t GROUP BY x")
    assert {key, low, high} <= set(values)
    assert count == "2"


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


def test_like_on_a_constant_outside_utf8(database):
    db = database("LATIN1")
    twins.load(db, "id int, x text", "id,x\n1,\n2,ab\n")
    for constant in ("£", "Ã©"):
        twins.same(db, f"SELECT id FROM @ WHERE coalesce(x, '{constant}') LIKE '_'")


def test_rows_are_counted_under_on_error_with_any_type(db):
    db.table("a int, j jsonb", "a,j\n1,1\n2,{\n3,\nx,4\n", name="f", on_error="ignore")
    assert db.rows("SELECT count(*), count(j) FROM f") == [("2", "1")]
    assert twins.pushed(db, "SELECT count(*), count(j) FROM @") == {"aggregate"}


def test_a_pushed_aggregate_runs_again_for_a_row_that_was_updated_meanwhile(db, connect):
    twins.load(db, "k int", "k\n1\n2\n2\n")
    db.run("CREATE TABLE target AS SELECT 1 AS k, 0 AS n")
    other = connect()
    update = "UPDATE target SET n = (SELECT count(*) FROM f WHERE f.k = target.k) RETURNING k, n"
    with ThreadPoolExecutor() as pool:
        with db.connection.transaction():
            db.run("UPDATE target SET k = 2")
            result = pool.submit(other.rows, update)
            while not result.done() and db.value(f"SELECT pg_blocking_pids({other.pid})") == "{}":
                db.run("SELECT pg_sleep(0.01)")
        assert result.result() == [("2", "2")]


def test_a_header_that_does_not_match_is_quoted_to_the_owner(db):
    db.table("a int", "b\n1\n", header="match")
    assert db.error("SELECT * FROM t").message.endswith('field 1: got "b", expected "a"')


@pytest.mark.parametrize("sql", ["SELECT DISTINCT x, y FROM @", "SELECT x, y FROM @ GROUP BY x, y"])
def test_groups_are_pushed_even_if_they_must_be_sorted(db, sql):
    twins.load_query(db, "x int, y int", "SELECT x, -x AS y FROM generate_series(1, 150) x")
    twins.check(db, sql + " ORDER BY 1 DESC, 2", "aggregate")


def test_a_cached_plan_follows_the_time_zone(db):
    twins.load(db, "d date, z timestamptz", "d,z\n2024-01-01,2024-01-01 03:00+00\n")
    sql = "SELECT count(*) FILTER (WHERE d < z), min(z::date), max(extract(hour FROM z)) FROM @"
    db.run(f"PREPARE f AS {sql.replace('@', 'f')}; PREPARE r AS {sql.replace('@', 'r')}")
    answers = [twins.same(db, f"SET TimeZone = '{zone}'; EXECUTE @") for zone in ("UTC", "EST5EDT")]
    assert answers[0] != answers[1]


def test_not_null_is_not_trusted_for_counts(db):
    db.table("a int NOT NULL, b int", "a,b\n1,1\n,2\n")
    assert db.rows("SELECT count(a), count(*) FROM t") == [("1", "2")]


def test_a_domain_checks_nulls(db):
    db.run("CREATE DOMAIN required AS int NOT NULL CHECK (VALUE > 0)")
    db.table("a required, b required", "a,b\n1,1\n,0\n")
    assert db.error("SELECT count(a) FROM t").sqlstate == "23502"
    assert db.error("SELECT b FROM t").sqlstate == "23514"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a FROM t",
        "SELECT count(*) FROM t",
        "SELECT a FROM t, generate_series(1, 1) ORDER BY a",
    ],
)
def test_only_needed_columns_are_converted(db, sql):
    db.table("a int, b int", "a,b\n1,bad\n")
    assert db.value(sql) == "1"
    assert db.error("SELECT t FROM t").sqlstate == "22P02"


def test_system_columns(db):
    db.table("a int", "a\n1\n")
    assert db.rows("SELECT tableoid::regclass, ctid FROM t") == [("t", "(4294967295,0)")]
    assert db.value("SELECT count(ctid) FROM t") == "1"
