"""Files as the partitions of a table."""

import pytest

import twins
from support import PARALLEL, literal

COLUMNS = "part int, id int, k int, big bigint, x numeric"
ROWS = """SELECT id % 4 AS part, id, id % 7 AS k, id * 1000000000000 AS big, id * 0.25 AS x
  FROM generate_series(1, 4000) id"""


def partition_sql(n, path):
    return f"""CREATE FOREIGN TABLE f{n} PARTITION OF f FOR VALUES IN ({n})
        SERVER csvfdw OPTIONS (filename {literal(path)})"""


@pytest.fixture
def paths(db):
    db.run(f"CREATE TABLE r AS {ROWS}; CREATE TABLE f ({COLUMNS}) PARTITION BY LIST (part)")
    paths = [db.export(f"{n}.csv", f"SELECT * FROM r WHERE part = {n}") for n in range(4)]
    db.run("; ".join(partition_sql(n, path) for n, path in enumerate(paths)))
    return paths


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM @ WHERE part = 1",
        "SELECT count(*) FROM @ WHERE part = (SELECT 1)",
        "SET plan_cache_mode = force_generic_plan;"
        " PREPARE @ AS SELECT count(*) FROM @ WHERE part = $1; EXECUTE @ (1)",
    ],
    ids=["planning", "execution", "start"],
)
def test_pruned_files_are_not_opened(db, paths, sql):
    for n in (0, 2, 3):
        paths[n].unlink()
    assert twins.same(db, sql) == [("1000",)]


def test_filters_reach_every_partition(db, paths):
    scans = db.explain("SELECT id FROM f WHERE k = 1").nodes("Foreign Scan")
    assert ["Pushed Filter" in scan for scan in scans] == [True] * 4
    twins.same(db, "SELECT id FROM @ WHERE k = 1")
    twins.same(db, "SELECT id FROM @ ORDER BY x DESC LIMIT 5 OFFSET 2")


def test_parallel_append(db, paths):
    db.set(PARALLEL)
    sql = "SELECT k, count(*), sum(x) FROM @ WHERE md5(id::text) < '8' GROUP BY k"
    (append,) = db.explain(sql.replace("@", "f")).nodes("Append")
    assert append["Parallel Aware"]
    twins.same(db, sql)


def test_partitionwise_aggregates_are_pushed(db, paths):
    db.set({"enable_partitionwise_aggregate": True})
    sql = "SELECT part, k, avg(x), sum(big), count(DISTINCT id) FROM @ GROUP BY 1, 2 HAVING min(id) > 9"
    plan = db.explain(sql.replace("@", "f"))
    assert ["Pushed Aggregates" in scan for scan in plan.nodes("Foreign Scan")] == [True] * 4
    assert not plan.nodes("Aggregate")
    twins.same(db, sql)


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    "aggregates", ["count(*), min(x), sum(id)", "sum(big), sum(x), avg(id), avg(x)"]
)
def test_groups_that_span_partitions(db, paths, aggregates, parallel):
    db.set({"enable_partitionwise_aggregate": True} | (PARALLEL if parallel else {}))
    twins.same(db, f"SELECT {aggregates} FROM @")
    twins.same(db, f"SELECT k, {aggregates} FROM @ GROUP BY k HAVING count(*) > 571")


@pytest.mark.parametrize(
    "order", ["", "ORDER BY part", "GROUP BY part"], ids=["scan", "sorted", "aggregate"]
)
def test_a_thousand_partitions_are_not_all_open(db, scratch, order):
    db.run("CREATE TABLE f (part int, id int) PARTITION BY LIST (part)")
    paths = [db.write(f"{n}.csv", f"part,id\n{n},1\n{n},2\n") for n in range(1000)]
    db.run("; ".join(partition_sql(n, path) for n, path in enumerate(paths)))
    db.set({"enable_partitionwise_aggregate": True, "jit": False})
    db.run(f"BEGIN; DECLARE c CURSOR FOR SELECT part FROM f {order}")
    parts = []
    for step in ("1", "900", "ALL"):
        parts += db.column(f"FETCH {step} FROM c")
        # The backend looks for itself, since the tests may run as another user.
        assert int(db.value("SELECT count(*) FROM pg_ls_dir('/proc/self/fd')")) < 200
        assert db.value("SELECT pg_read_file('/proc/self/maps')").count(str(scratch)) < 20
    assert len(parts) == (1000 if "GROUP" in order else 2000)
    assert set(parts) == set(map(str, range(1000)))
    db.run("COMMIT")
