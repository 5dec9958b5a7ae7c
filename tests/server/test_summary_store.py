"""The folder of summaries: what is recorded in it, and that nothing done to it harms a query."""

import contextlib
import os
import random
import time
from functools import partial
from pathlib import Path

import pytest

from backend import DEADLINE, in_background
from summarised import COLUMNS, NARROW, ROWS, aged_folder, log, skipped, summaries, warm
from support import Session, run_on_cluster

pytestmark = pytest.mark.usefixtures("store")


@pytest.fixture(scope="module")
def aged():
    content = log()
    files = {
        "log.csv": content,
        "part-1.csv": log(ROWS),
        "small.csv": content[: content.index(b"\n0020000") + 1],
    }
    with aged_folder(files) as folder:
        yield folder


def test_a_recent_file_is_not_recorded(db, store):
    content = log()
    path = db.table(COLUMNS, content)
    os.utime(path, (0, 0))  # Its change time is still recent.
    assert db.value(NARROW) == "100"
    if time.time() - path.stat().st_ctime > 2:
        pytest.skip("the machine is too busy to scan a file while it is recent")
    assert summaries(store) == []


def test_a_small_file_is_not_recorded(db, aged, store):
    db.table(COLUMNS, filename=aged / "small.csv")
    assert db.value(NARROW) == "100"
    assert summaries(store) == []


def test_the_switch(db, aged, store):
    db.table(COLUMNS, filename=aged / "log.csv")
    with db.settings({"csvfdw.enable_summaries": False}):
        db.run(NARROW)
    assert summaries(store) == []
    assert warm(db, NARROW) == 100
    db.set({"csvfdw.enable_summaries": False})
    assert skipped(db, NARROW) == 0


def test_damaged_summaries_are_ignored_and_replaced(db, connect, aged, store):
    db.table(COLUMNS, name="other", filename=aged / "part-1.csv")
    db.run(NARROW.replace("FROM t", "FROM other"))
    (foreign,) = summaries(store)
    db.table(COLUMNS, filename=aged / "log.csv")
    db.run(NARROW)
    (own,) = set(summaries(store)) - {foreign}
    good, noise = own.read_bytes(), random.Random(0)
    damaged = [
        b"",
        good[:-1],
        good[: len(good) // 2],
        noise.randbytes(len(good)),
        b"\xff" * len(good),
        foreign.read_bytes(),
    ]
    for position in [*range(8), *noise.sample(range(len(good)), 8)]:
        damaged.append(good[:position] + bytes([good[position] ^ 1]) + good[position + 1 :])
    for content in damaged:
        own.write_bytes(content)
        with contextlib.closing(connect()) as session:
            assert skipped(session, NARROW) == 0, content
            assert warm(session, NARROW) == 100


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch], ids=["folder", "file_in_its_place"])
def test_an_unwritable_store_fails_no_query(db, cleanup, aged, store, make):
    make(store, mode=0o555)
    cleanup.callback(store.rmdir if store.is_dir() else store.unlink)
    db.table(COLUMNS, filename=aged / "log.csv")
    assert [db.value(NARROW), db.value(NARROW)] == ["100", "100"]
    assert db.notices == []


def test_concurrent_writers(db, connect, aged, store):
    db.table(COLUMNS, filename=aged / "log.csv")
    queries = [NARROW, "SELECT count(*) FROM t WHERE at < '2024-01-01 00:01:40'"]
    sessions = [connect() for _ in range(6)]
    for _ in range(3):
        for path in summaries(store):
            path.unlink()
        scans = [in_background(session.value, queries[n % 2]) for n, session in enumerate(sessions)]
        assert [scan.result(DEADLINE) for scan in scans] == ["100"] * 6
        assert [warm(db, query) for query in queries] == [100, 100]


def test_summaries_are_private_to_the_server(db, aged, store):
    db.table(COLUMNS, filename=aged / "log.csv")
    assert warm(db, NARROW) == 100
    assert [path for path in [store, *summaries(store)] if path.stat().st_mode & 0o007] == []


def test_base_backup_leaves_them_out_and_a_standby_works(db, cleanup, aged, store):
    db.table(COLUMNS, filename=aged / "log.csv")
    assert warm(db, NARROW) == 100
    home, owner = db.folder / "standby", store.stat()
    home.mkdir(mode=0o700)
    os.chown(home, owner.st_uid, owner.st_gid)
    data = home / "data"
    run = partial(run_on_cluster, owner, data)
    run("pg_basebackup", "--checkpoint=fast", "--no-sync")
    assert not (data / store.name).exists()
    (data / "standby.signal").touch()
    run("pg_ctl", "start", "--log", home / "log", "--options", f"-k {home} -c listen_addresses=")
    cleanup.callback(run, "pg_ctl", "stop", "--mode=immediate")
    with contextlib.closing(Session(None, db.schema, host=str(home))) as standby:
        assert standby.value("SELECT pg_is_in_recovery()") == "t"
        assert [standby.value(NARROW), standby.value(NARROW)] == ["100", "100"]
