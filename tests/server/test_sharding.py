"""The recipe of docs/sharding.md, on three servers of the test's own: a coordinator and two nodes."""

import contextlib
import os
import re
import socket
import tempfile
from functools import partial
from pathlib import Path

import twins
from checkout import ROOT
from support import Session, literal, run_on_cluster

PAGE = ROOT / "docs/sharding.md"
REGIONS = ["east", "west"]
ROWS = """SELECT (ARRAY['east', 'west'])[id % 2 + 1] AS region, date '2024-01-01' + id % 90 AS day,
    'p' || id % 7 AS product, nullif(id % 100, 0) * 0.25 AS amount FROM generate_series(1, 9000) id"""
# Each server logs the plans that it runs.
SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
fsync = off
shared_buffers = 16MB
session_preload_libraries = auto_explain
auto_explain.log_min_duration = 0
"""


def recipe(heading):
    """The first SQL block under a heading of the page."""
    return re.search(
        rf"^#+ {heading}\n.*?```sql\n(.*?)```", PAGE.read_text(), re.DOTALL | re.MULTILINE
    )[1]


@contextlib.contextmanager
def server(owner, folder):
    """Starts a cluster on loopback, and yields a session and the path of its log."""
    with tempfile.TemporaryDirectory(prefix="csvfdw-node-") as name, socket.socket() as probe:
        os.chown(name, owner.st_uid, owner.st_gid)
        data, log = Path(name, "data"), Path(name, "log")
        run = partial(run_on_cluster, owner, data)
        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        with (data / "postgresql.conf").open("a") as file:
            file.write(f"{SETTINGS}port = {port}\n")
        run("pg_ctl", "--log", log, "--wait", "start")
        try:
            session = Session(
                folder, host="127.0.0.1", port=port, user="postgres", dbname="postgres"
            )
            with contextlib.closing(session):
                yield session, log
        finally:
            run("pg_ctl", "--mode", "immediate", "--wait", "stop")


def test_the_recipe(db, scratch, cleanup):
    owner = os.stat(db.value("SHOW data_directory"))
    coordinator, _ = cleanup.enter_context(server(owner, scratch))
    coordinator.run(f"CREATE TABLE r AS {ROWS}")
    setup, logs = recipe("On the coordinator"), []
    for region in REGIONS:
        node, log = cleanup.enter_context(server(owner, scratch))
        logs.append(log)
        for half, test in enumerate(["<", ">="]):
            rows = f"SELECT * FROM r WHERE region = '{region}' AND day {test} '2024-02-01'"
            coordinator.export(f"{region}/{half}.csv", rows)
        node.run(recipe("On each node").replace("/data/sales", str(scratch / region)))
        node.run(recipe("Totals on each node"))
        address = f"host '127.0.0.1', port {literal(node.connection.info.port)}"
        setup = setup.replace(f"host '{region}.example.com'", address)
    assert "example.com" not in setup
    coordinator.run(setup)
    coordinator.run("CREATE VIEW f AS TABLE sales")

    def on_nodes(sql):
        """The rows, and the plan that each node ran for them."""
        starts = [log.stat().st_size for log in logs]
        rows = coordinator.rows(sql)
        return rows, [
            log.read_bytes()[start:].decode() for log, start in zip(logs, starts, strict=True)
        ]

    def check(sql, shown, nodes=(True, True)):
        twins.same(coordinator, sql)
        _, plans = on_nodes(sql.replace("@", "f"))
        assert tuple(shown in plan for plan in plans) == nodes, plans

    filtered = "SELECT * FROM @ WHERE amount > 24 AND day < '2024-02-01'"
    check(filtered, "Pushed Filter")
    scans = coordinator.explain(filtered.replace("@", "f")).nodes("Foreign Scan")
    assert [scan["Async Capable"] for scan in scans] == [True, True]
    check(f"{filtered} AND region = 'west'", "Foreign Scan", nodes=(False, True))
    check("SELECT region, product, avg(amount), count(*) FROM @ GROUP BY 1, 2", "Pushed Aggregates")
    across = "SELECT product, sum(amount), avg(amount) FROM @ WHERE day >= '2024-03-01' GROUP BY 1"
    check(across, "Pushed Aggregates", nodes=(False, False))

    coordinator.run(recipe("Totals on the coordinator"))
    rows, plans = on_nodes(recipe("Querying the totals"))
    assert sorted(rows) == sorted(coordinator.rows(across.replace("@", "r")))
    assert all("Pushed Aggregates" in plan and "Pushed Filter" in plan for plan in plans), plans
