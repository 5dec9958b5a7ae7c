"""Values that an engine would naturally compare, add or convert otherwise than PostgreSQL does."""

import pytest

import twins
from support import CREATE_CASELESS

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
            "SELECT count(x), count(*) FROM @ WHERE id > 1": "filter -aggregate",
        },
    ),
    "what threads build is counted": (
        "jsonb",
        "1|null||[]|1e99",
        {"SELECT id % 2, count(x), sum(id) FROM @ GROUP BY 1": "aggregate"},
    ),
    "a row of NULLs is counted": ("pair", '"(,)"|"(1,)"|', {"SELECT count(x) FROM @": ""}),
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
        db.run(CREATE_CASELESS)
    db.run("CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TYPE pair AS (a int, b int)")
    db.set({"csvfdw.chunk_size": chunk_size})
    rows = "".join(f"{n + 1},{value}\n" for n, value in enumerate(values.split("|")))
    twins.load(db, f"id int, x {type_}", "id,x\n" + rows)
    for sql, expected in queries.items():
        twins.check(db, sql if sql[0].isupper() else f"SELECT id FROM @ WHERE {sql}", expected)


@pytest.mark.parametrize(
    ("type_", "values"),
    [("numeric", ["1.0", "1.00"]), ("float8", ["-0", "0"]), ("bpchar", ["a ", "a"])],
)
def test_a_value_that_stands_for_equal_ones_is_among_them(db, type_, values):
    db.table(f'x {type_}, y text COLLATE "C"', "x,y\n" + "".join(f"{v},y\n" for v in values))
    ((key, low, high, count),) = db.rows("SELECT x, min(x), max(x), count(*) FROM t GROUP BY x")
    assert {key, low, high} <= set(values)
    assert count == "2"


def test_like_on_a_constant_outside_utf8(database):
    db = database("LATIN1")
    twins.load(db, "id int, x text", "id,x\n1,\n2,ab\n")
    for constant in ("£", "Ã©"):
        twins.same(db, f"SELECT id FROM @ WHERE coalesce(x, '{constant}') LIKE '_'")


def test_rows_are_counted_under_on_error_with_a_built_type(db):
    db.table("a int, j jsonb", "a,j\n1,1\n2,{\n3,\nx,4\n", name="f", on_error="ignore")
    assert db.rows("SELECT count(*), count(j) FROM f") == [("2", "1")]
    assert twins.pushed(db, "SELECT count(*), count(j) FROM @") == {"aggregate"}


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
