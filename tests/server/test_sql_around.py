"""The scan inside the rest of SQL: cached plans, rescans, cursors, table shapes and dumps."""

import subprocess

import pytest

import twins
from backend import DEADLINE, start_until_blocked
from support import literal, program

COLUMNS = "id int, k int, x numeric, s text"
ROWS = """SELECT id, nullif(id % 7, 0) AS k, id * 0.25 AS x, repeat(E'a\\n"', id % 4) || id AS s
  FROM generate_series(1, 3000) id"""
SHAPES = [
    "SELECT * FROM @ WHERE k > 2",
    "SELECT id % 50, sum(x), max(id) FROM @ GROUP BY 1 ORDER BY 1",
    "SELECT * FROM @ ORDER BY x DESC LIMIT 50",
]
OUTER = "(VALUES (1), (NULL), (3), (3), (99), (1)) o (n)"


@pytest.fixture
def path(db):
    db.set({"csvfdw.chunk_size": 4096})
    return twins.load_query(db, COLUMNS, ROWS)


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT n, (SELECT count(*) FROM @ WHERE k = n) FROM {OUTER}",
        f"SELECT n, (SELECT sum(x) FILTER (WHERE k <= n) FROM @) FROM {OUTER}",
        f"SELECT n, (SELECT s FROM @ WHERE k = n ORDER BY x DESC LIMIT 1) FROM {OUTER}",
        f"SELECT n, (SELECT s FROM @ WHERE k = n LIMIT 1) FROM {OUTER}",
        f"SELECT n, (SELECT count(*) FROM @ WHERE n > 1) FROM {OUTER}",
        f"SELECT n, (SELECT count(*) FROM @ WHERE k = ANY (ARRAY[n, 2])) FROM {OUTER}",
        f"SELECT n, (SELECT count(*) FROM @ WHERE s LIKE '%' || n) FROM {OUTER}",
        f"SELECT n, EXISTS (SELECT FROM @ WHERE k > n), n NOT IN (SELECT k FROM @) FROM {OUTER}",
        f"SELECT * FROM {OUTER}, LATERAL (SELECT id FROM @ ORDER BY id DESC LIMIT n) q ORDER BY 1, 2",
        f"SELECT * FROM {OUTER}, LATERAL (SELECT k, n, count(*) FROM @ WHERE k < n GROUP BY k) q",
        f"SELECT * FROM {OUTER} LEFT JOIN LATERAL (SELECT s FROM @ WHERE id = n OFFSET 0) q ON true",
        f"SELECT n, @ FROM {OUTER} LEFT JOIN @ ON id = n WHERE k IS NULL OR k > 1",
        "SELECT count(*) FROM @ a WHERE x > (SELECT avg(x) FROM @) AND k IN (SELECT id FROM @)",
        "SELECT a.s, b.s FROM @ a FULL JOIN @ b ON a.id = b.id + 2990 WHERE a.id > 2985",
        "SELECT k, count(*) FROM (SELECT k FROM @ UNION ALL SELECT id FROM @ WHERE id < 9) u GROUP BY k",
        "WITH RECURSIVE w (n) AS (SELECT 1 UNION SELECT id FROM w, @ WHERE id = n * 2) TABLE w",
        "SELECT @, to_jsonb(@) FROM @ WHERE id < 9",
        "SELECT @ FROM @ ORDER BY x DESC LIMIT 3",
        "SELECT count(*) FROM @ WHERE @ IS NOT NULL",
        "SELECT FROM @ WHERE k = 1",
        "SELECT s, lag(s, 100) OVER (), array_agg(x) OVER (ROWS 1 PRECEDING) FROM @",
    ],
)
def test_same_answer(db, path, sql):
    assert isinstance(twins.same(db, sql), list)


@pytest.mark.parametrize("mode", ["force_generic_plan", "force_custom_plan"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a, b FROM t WHERE a > $1",
        "SELECT min(a), min(b) FROM t WHERE a > $1",
        "SELECT a, b FROM t WHERE a > $1 ORDER BY a LIMIT 1",
    ],
)
def test_a_cached_plan_holds_nothing_of_the_file(db, mode, sql):
    path = db.table("a int, b int", "a,b\n1,10\n2,20\n")
    db.run(f"SET plan_cache_mode = {mode}; PREPARE q (int) AS {sql}")
    for _ in range(7):
        assert db.rows("EXECUTE q (1)") == [("2", "20")]
    assert db.rows("EXECUTE q (NULL)") in ([], [(None, None)])
    path.write_text("Title\nextra;b;a\n" + "x;0;0\n" * 100_000 + "x;70;7\n")
    assert db.rows("EXECUTE q (1)") == [("7", "70")]
    path.unlink()
    assert db.error("EXECUTE q (1)").sqlstate == "58P01"
    other = db.write("other.csv", "a,b\n3,30\n")
    db.run(f"ALTER FOREIGN TABLE t OPTIONS (SET filename {literal(other)})")
    assert db.rows("EXECUTE q (1)") == [("3", "30")]


def test_parameters_are_read_at_each_execution(db, path):
    sql = "SELECT count(*) FROM @ WHERE $1 AND k = current_setting('my.k')::int"
    db.run("SET plan_cache_mode = force_generic_plan")
    db.run("; ".join(f"PREPARE {t} (bool) AS {sql.replace('@', t)}" for t in "fr"))
    for k, gate in [(1, "true"), (6, "true"), (6, "false"), (6, "NULL"), (9, "true")]:
        twins.same(db, f"SET my.k = {k}; EXECUTE @ ({gate})")


@pytest.mark.parametrize("sql", SHAPES)
@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        ("NO SCROLL CURSOR", ["FETCH 1"] * 5 + ["MOVE 10", "FETCH ALL", "FETCH 1"]),
        ("SCROLL CURSOR", ["FETCH 9", "FETCH BACKWARD 3", "FETCH LAST", "FETCH ABSOLUTE 2"]),
        ("SCROLL CURSOR", ["FETCH 9", "MOVE ABSOLUTE 0", "FETCH ALL"]),
        ("CURSOR WITH HOLD", ["FETCH 3", "COMMIT", "FETCH 3", "FETCH ALL"]),
        ("SCROLL CURSOR WITH HOLD", ["FETCH 3", "COMMIT", "FETCH PRIOR", "FETCH ALL"]),
        ("CURSOR", ["SAVEPOINT s", "FETCH 3", "ROLLBACK TO s", "FETCH ALL"]),
    ],
)
def test_cursors(db, path, sql, kind, steps):
    db.run("BEGIN; " + "; ".join(f"DECLARE {t} {kind} FOR {sql.replace('@', t)}" for t in "fr"))
    for step in steps:
        if step.startswith(("FETCH", "MOVE")):
            assert isinstance(twins.same(db, f"{step} FROM @"), list)
        else:
            db.run(step)


def test_a_held_cursor_outlives_its_file(db, path):
    db.run("DECLARE f CURSOR WITH HOLD FOR TABLE f; DECLARE r CURSOR WITH HOLD FOR TABLE r")
    path.write_text("")
    assert len(twins.same(db, "FETCH ALL FROM @")) == 3000


def test_idle_cursors_do_not_starve_another_scan(db, path):
    db.run("BEGIN")
    for n in range(20):
        assert db.value(f"DECLARE c{n} CURSOR FOR SELECT id FROM f; FETCH c{n}") == "1"
    twins.same(db, SHAPES[1])
    assert [db.value(f"FETCH c{n}") for n in range(20)] == ["2"] * 20


@pytest.mark.parametrize(
    ("header", "first_line"), [(None, "a,c\n"), ("false", ""), ("match", "a,c\n")]
)
def test_dropped_and_generated_columns_take_no_field(db, header, first_line):
    columns = "a int, gone text, g int GENERATED ALWAYS AS (a * 2) STORED, c text"
    db.table(columns, first_line + "1,x\n2,y\n", header=header)
    db.run("ALTER FOREIGN TABLE t DROP gone")
    assert db.rows("SELECT *, t FROM t WHERE c = 'y'") == [("2", None, "y", "(2,,y)")]
    assert db.rows("SELECT count(g), sum(a) FROM t WHERE g IS NULL AND c = 'y'") == [("0", "2")]
    assert db.rows("SELECT c FROM t ORDER BY g, a DESC LIMIT 1") == [("y",)]


def test_virtual_columns_are_computed(db):
    if db.version < 18:
        pytest.skip("virtual generated columns came in PostgreSQL 18")
    db.table("a int, g int GENERATED ALWAYS AS (a * 2) VIRTUAL", "a\n1\n2\n")
    assert db.value("SELECT sum(g) FROM t WHERE g > 2") == "4"


@pytest.mark.parametrize(
    ("parent", "attach"),
    [
        ("", "ALTER TABLE t INHERIT p"),
        ("PARTITION BY RANGE (a)", "ALTER TABLE p ATTACH PARTITION t DEFAULT"),
    ],
)
def test_a_child_has_its_own_column_order(db, parent, attach):
    db.table("gone int, b text, a int", "x,1\ny,2\n", header="false")
    db.run(f"ALTER TABLE t DROP gone; CREATE TABLE p (a int, b text) {parent}; {attach}")
    assert db.rows("SELECT *, p, tableoid::regclass FROM p WHERE a = 2") == [
        ("2", "y", "(2,y)", "t")
    ]
    assert db.rows("SELECT b, sum(a) FROM p GROUP BY b ORDER BY b") == [("x", "1"), ("y", "2")]
    assert db.value("SELECT b FROM p ORDER BY a DESC LIMIT 1") == "y"


def test_a_foreign_parent_includes_its_children(db):
    db.table("a int", "a\n1\n2\n")
    db.run("CREATE TABLE child () INHERITS (t); INSERT INTO child VALUES (10)")
    assert db.rows("SELECT count(*), sum(a) FROM t") == [("3", "13")]
    assert db.value("SELECT a FROM t ORDER BY a DESC LIMIT 1") == "10"
    assert db.value("SELECT sum(a) FROM ONLY t") == "3"


def test_column_privileges(db, connect, role):
    db.table("a int, b int", "a,b\n1,10\n2,20\n")
    user = role()
    db.run(f"GRANT SELECT (a) ON t TO {user}")
    reader = connect(user=user)
    assert reader.rows("SELECT count(*), sum(a) FROM t") == [("2", "3")]
    for sql in (
        "sum(b) FROM t",
        "count(*) FROM t WHERE b > 1",
        "a FROM t ORDER BY b LIMIT 1",
        "t FROM t",
    ):
        assert reader.error(f"SELECT {sql}").sqlstate == "42501"


@pytest.mark.parametrize(
    "guard",
    [
        """CREATE TABLE v (tenant text, n int, s text) PARTITION BY LIST (tenant);
           ALTER TABLE v ATTACH PARTITION t DEFAULT; ALTER TABLE v ENABLE ROW LEVEL SECURITY;
           CREATE POLICY own ON v USING ({})""",
        "CREATE VIEW v WITH (security_barrier) AS SELECT * FROM t WHERE {}",
    ],
    ids=["row security", "barrier view"],
)
@pytest.mark.parametrize("condition", ["tenant = 'me'", "md5(tenant) = md5('me')"])
def test_hidden_rows_stay_hidden(db, connect, role, guard, condition):
    # `+0` with spaces is an unusual spelling, so that the backend settles that row.
    db.table("tenant text, n int, s text", "tenant,n,s\nyou,0,secret\nme,5,mine\nyou, +0 ,secret\n")
    user = role()
    db.run(f"{guard.format(condition)}; GRANT SELECT ON v TO {user}")
    reader = connect(user=user)
    reader.run("""SET enable_partitionwise_aggregate = on;
        CREATE FUNCTION show(text) RETURNS bool COST 0.0001 LANGUAGE plpgsql
          AS 'BEGIN RAISE NOTICE ''%'', $1; RETURN true; END'""")
    assert reader.column("SELECT s FROM v WHERE show(s)") == ["mine"]
    assert [notice.message for notice in reader.notices] == ["mine"]
    assert reader.column("SELECT s FROM v WHERE 10 / n = 2") == ["mine"]
    assert reader.rows("SELECT count(*), sum(10 / n) FROM v GROUP BY tenant") == [("1", "2")]
    assert reader.column("SELECT s FROM v ORDER BY 10 / n DESC LIMIT 1") == ["mine"]


@pytest.mark.parametrize(
    ("source", "change", "expected"),
    [
        ("t WHERE t.id = target.id AND t.add > 0", "total = 100", "105"),
        ("t WHERE t.id = target.id AND t.add > target.total", "total = 100", "100"),
        ("t WHERE t.id = target.id AND t.add > 0", "id = 2", "0"),
        (
            "(SELECT id, sum(add) AS add FROM t GROUP BY id) t WHERE t.id = target.id",
            "total = 100",
            "105",
        ),
        (
            "LATERAL (SELECT * FROM t ORDER BY id LIMIT 1) t WHERE t.id = target.id",
            "total = 100",
            "105",
        ),
    ],
)
def test_update_from_rechecks_a_row_changed_meanwhile(db, connect, source, change, expected):
    db.table("id int, add int", "id,add\n1,5\n2,7\n")
    db.run("CREATE TABLE target AS SELECT 1 AS id, 0 AS total")
    other = connect()
    other.run(f"BEGIN; UPDATE target SET {change}")
    update = start_until_blocked(
        db, other, f"UPDATE target SET total = total + t.add FROM {source}"
    )
    other.run("COMMIT")
    update.result(DEADLINE)
    assert db.value("SELECT total FROM target") == expected


@pytest.mark.parametrize("sql", ["INSERT INTO t VALUES (1)", "DELETE FROM t", "TRUNCATE t"])
def test_tables_are_read_only(db, sql):
    path = db.table("a int", "a\n1\n")
    assert db.error(sql).sqlstate == "0A000"
    assert path.read_text() == "a\n1\n"


def test_dump_and_restore(database):
    source, target = database(), database(extension=False)
    source.run("CREATE SERVER eu FOREIGN DATA WRAPPER csvfdw OPTIONS (decimal_separator ',')")
    columns = [
        ("it's", "numeric", {"column_name": "Net \\ 'due'", "null_values": "{NA}"}),
        "b text",
    ]
    source.table(columns, "Net \\ 'due';b\n1,5;x\nNA;y\n", name="prices", server="eu")
    source.table("a int, b int", "a\tb\n1\t2\n", delimiter="\\t")
    source.run("CREATE MATERIALIZED VIEW m AS SELECT sum(a) FROM t")
    dump = subprocess.check_output([program("pg_dump"), "--format=custom", source.dbname])
    restore = [program("pg_restore"), "--exit-on-error", "--dbname", target.dbname]
    subprocess.run(restore, input=dump, check=True)
    assert target.rows("TABLE prices") == [("1.5", "x"), (None, "y")]
    assert target.rows("SELECT * FROM t, m") == [("1", "2", "1")]
