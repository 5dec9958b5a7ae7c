"""What EXPLAIN tells, and the settings that change it."""

import pytest

import twins

ROWS = "SELECT id, id % 5 AS k, id * 0.5 AS x, 'w' || id AS s FROM generate_series(1, 5000) id"
COUNTERS = ["Files Read", "Files Skipped", "Bytes Read", "Bytes Skipped", "Blocks Skipped"]
COUNTERS += ["Rows Read", "Rows Skipped", "Rows Rejected", "Rows Undecided", "Bytes Spilled"]
SWITCHES = {
    "filter": "SELECT id FROM @ WHERE k = 1",
    "aggregate": "SELECT k, sum(x) FROM @ GROUP BY k",
    "topn": "SELECT id FROM @ ORDER BY x DESC LIMIT 3",
}


@pytest.fixture
def path(db):
    return twins.load_query(db, "id int, k int, x numeric, s text", ROWS)


def test_names_the_file_and_its_size(db, path):
    scan = db.explain("TABLE f").scan
    assert scan["Foreign File"] == str(path)
    assert scan["Foreign File Size"] == path.stat().st_size
    assert not [key for key in scan if key in COUNTERS or "Pushed" in key]
    assert "Foreign File Size" not in db.explain("TABLE f", "COSTS off").scan


def test_names_the_program_and_does_not_run_it(db, scratch):
    scratch.chmod(0o777)
    command = f"touch {scratch}/ran; echo a"
    db.table("a int", program=command)
    assert db.explain("TABLE t").scan["Foreign Program"] == command
    assert not (scratch / "ran").exists()


@pytest.mark.parametrize(
    ("sql", "shown", "nodes"),
    [
        ("SELECT id FROM f WHERE k = 1 AND x > 2.5", {"Pushed Filter": ["k = 1", "x > 2.5"]}, []),
        (
            "SELECT count(*) FROM f WHERE k = 1",
            {"Pushed Filter": ["k = 1"], "Pushed Aggregates": ["count(*)"]},
            [],
        ),
        (
            "SELECT k + 1, sum(x), max(id) FROM f GROUP BY 1",
            {"Pushed Group Key": ["k + 1"], "Pushed Aggregates": ["sum(x)", "max(id)"]},
            [],
        ),
        ("SELECT DISTINCT k FROM f", {"Pushed Group Key": ["k"]}, []),
        (
            "SELECT s FROM f ORDER BY x DESC LIMIT 3",
            {"Pushed Top-N": ["x DESC"]},
            ["Limit", "Sort"],
        ),
    ],
)
def test_shows_what_is_pushed_as_sql(db, path, sql, shown, nodes):
    plan = db.explain(sql)
    assert [node["Node Type"] for node in plan.nodes()] == [*nodes, "Foreign Scan"]
    assert "Filter" not in plan.scan
    text = "\n".join(db.column(f"EXPLAIN {sql}"))
    for name, parts in shown.items():
        assert f"{name}: " in text
        for part in parts:
            assert part in str(plan.scan[name]).replace("f.", "")


@pytest.mark.parametrize(
    ("sql", "expression", "reason"),
    [
        ("SELECT id FROM f WHERE k = 1 AND md5(s) = 'a'", "md5(", ""),
        ("SELECT id FROM f WHERE s ILIKE 'a'", "~~*", ""),
        ("SELECT id FROM f WHERE s < 'a' COLLATE \"und-x-icu\"", "<", "collat"),
        ("SELECT sum(k::real) FROM f", "sum(", ""),
        ("SELECT stddev(x) FROM f", "stddev(", ""),
        ("SELECT DISTINCT ON (k) k, x FROM f", "DISTINCT", "more than the keys"),
        ("SELECT count(*) FROM f GROUP BY x / 3", "/", ""),
        ("SELECT id FROM f ORDER BY md5(s) LIMIT 1", "md5(", ""),
        ("SELECT id FROM f ORDER BY id LIMIT 1 FOR UPDATE", "LIMIT", "row lock"),
        ("SELECT DISTINCT sum(x) FROM f GROUP BY k ORDER BY 1 LIMIT 1", "LIMIT", "DISTINCT"),
        ("SELECT k FROM f GROUP BY k HAVING sum(x) > 1 ORDER BY 1 LIMIT 1", "LIMIT", "HAVING"),
        ("SELECT sum(k) FROM (SELECT k FROM f UNION ALL SELECT 1) q", "aggregation", "one part"),
    ],
)
def test_verbose_says_why_not(db, path, sql, expression, reason):
    if "icu" in sql and not db.has_collation("und-x-icu"):
        pytest.skip("the server was built without ICU")
    entries = [entry.partition(": ") for entry in db.explain(sql, "VERBOSE").scan["Not Pushed"]]
    assert [why for what, _, why in entries if expression in what and why and reason in why], (
        entries
    )
    assert "Not Pushed" not in db.explain(sql).scan


@pytest.mark.parametrize("sql", SWITCHES.values())
def test_analyze_counts_the_work(db, path, sql):
    db.set({"csvfdw.max_threads": 2, "csvfdw.chunk_size": 1000})
    scan = db.explain(sql.replace("@", "f"), "ANALYZE").scan
    assert (scan["Files Read"], scan["Rows Read"]) == (1, 5000)
    assert 0 <= path.stat().st_size - scan["Bytes Read"] <= len("id,k,x,s\n")
    assert not any(scan.get(name) for name in ("Rows Rejected", "Rows Undecided", "Bytes Spilled"))
    assert scan["Threads"] == 2


def test_analyze_counts_rejected_and_undecided_rows(db):
    db.table("a int, d date", "a,d\n1,2024-01-01\nx,2024-01-01\n2,J2451187\n", on_error="ignore")
    scan = db.explain("SELECT * FROM t WHERE d > '1990-01-01'", "ANALYZE").scan
    assert (scan["Actual Rows"], scan["Rows Rejected"]) == (2, 1)
    assert scan["Rows Undecided"] >= 1


def test_a_limit_stops_the_scan_early(db):
    path = db.table("a int", "a\n" + "1234567\n" * 8_000_000)
    scan = db.explain("SELECT a FROM t LIMIT 1", "ANALYZE").scan
    assert scan["Bytes Read"] < path.stat().st_size / 4


@pytest.mark.parametrize("form", ["text", "xml", "yaml"])
def test_a_scan_that_never_runs(db, path, form):
    sql = "SELECT count(*) FROM f WHERE k = (SELECT 1) LIMIT 0"
    assert str(path) in "".join(db.column(f"EXPLAIN (ANALYZE, VERBOSE, FORMAT {form}) {sql}"))


@pytest.mark.parametrize("name", SWITCHES)
def test_each_switch_turns_off_its_own_pushdown(db, path, name):
    db.set({f"csvfdw.enable_{name}_pushdown": False})
    for other, sql in SWITCHES.items():
        twins.check(db, sql, "-" * (other == name) + other.removesuffix("n"))


def test_defaults_and_who_may_change_them(db, path):
    db.run("TABLE f")
    found = db.rows("SELECT name, setting, context FROM pg_settings WHERE name LIKE 'csvfdw.%'")
    settings = {name.removeprefix("csvfdw."): (value, context) for name, value, context in found}
    for name in ("filter_pushdown", "aggregate_pushdown", "topn_pushdown", "summaries"):
        assert settings[f"enable_{name}"] == ("on", "user")
    assert 1 <= int(settings["max_threads"][0]) <= 8
    assert db.value("SHOW csvfdw.instruction_set") == "auto"
    assert db.value("SHOW csvfdw.chunk_size") == "262144"


@pytest.mark.parametrize(
    "setting",
    ["max_threads = -1", "chunk_size = 0", "instruction_set = mmx", "enable_summaries = 2"],
)
def test_bad_settings_are_refused(db, path, setting):
    db.run("TABLE f")
    assert db.error(f"SET csvfdw.{setting}").sqlstate == "22023"


def test_one_thread(db, path):
    db.set({"csvfdw.max_threads": 1, "csvfdw.chunk_size": 1000})
    assert db.explain("TABLE f", "ANALYZE").scan["Threads"] == 1


def test_an_instruction_set_is_a_ceiling(db, path):
    def used(name):
        db.set({"csvfdw.instruction_set": name})
        return db.explain("TABLE f", "ANALYZE").scan["Instruction Set"].lower().replace("-", "")

    best, ladder = used("auto"), ["sse2", "avx2", "avx512"]
    for name in ladder:
        assert used(name) == (best if best == "neon" else min(name, best, key=ladder.index))
