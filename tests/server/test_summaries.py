"""Block summaries as a user sees them: later scans skip work, and no answer ever changes."""

import contextlib
import os
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from backend import DEADLINE, in_background
from reading import BAD_FORMAT, Fault, cases
from support import Session, program

COLUMNS = "id int, at timestamptz, note text"
ROWS = 60_000
MIDDLE = ROWS // 2
OUTLIER = 9_999_999
NARROW = "SELECT count(*) FROM t WHERE id BETWEEN 100 AND 199"
OUTLIERS = f"SELECT count(*) FROM t WHERE id = {OUTLIER}"
SETTLING_SECONDS = 2.1


def line(n):
    moment = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(1704067200 + n))
    return f"{n:07},{moment},{'x' * 99}\n".encode()


def log(first=0):
    """7 MB in order of id and of time, one row a second from the start of 2024."""
    return b"id,at,note\n" + b"".join(map(line, range(first, first + ROWS)))


def with_middle_id(content, text):
    return content.replace(b"\n%07d," % MIDDLE, b"\n%s," % text)


def with_outlier(path):
    return with_middle_id(path.read_bytes(), b"%d" % OUTLIER)


def edit_keeping_size_and_time(path):
    before, content = path.stat(), with_outlier(path)
    with path.open("r+b") as file:
        file.write(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def rename_twin_over(path):
    twin = path.with_suffix(".twin")
    twin.write_bytes(with_outlier(path))
    shutil.copystat(path, twin)
    twin.replace(path)


def append(path):
    with path.open("ab") as file:
        file.write(line(OUTLIER))


def rewrite(path):
    path.write_bytes(with_outlier(path))


def delete_and_create(path):
    content = with_outlier(path)
    path.unlink()
    path.write_bytes(content)


def truncate(path):
    os.truncate(path, path.stat().st_size - len(line(0)))


# Each change, and the numbers of rows and of outliers that it leaves.
CHANGES = {
    edit_keeping_size_and_time: (ROWS, 1),
    rename_twin_over: (ROWS, 1),
    append: (ROWS + 1, 1),
    rewrite: (ROWS, 1),
    delete_and_create: (ROWS, 1),
    truncate: (ROWS - 1, 0),
}


@pytest.fixture(scope="module")
def aged():
    """A folder of files old enough to be summarised, made at once so that all share one wait."""
    content = log()
    files = {f"{change.__name__}.csv": content for change in CHANGES} | {
        "log.csv": content,
        "part-0.csv": content,
        "part-1.csv": log(ROWS),
        "part-2.csv": log(2 * ROWS),
        "small.csv": content[: content.index(b"\n0020000") + 1],
        "bad_value.csv": with_middle_id(content, b"x"),
        "ragged.csv": with_middle_id(content, b"1,2"),
        "null.csv": with_middle_id(content, b""),
        "rare_spelling.csv": with_middle_id(content, b"\x0b+%d" % OUTLIER),
        "quoted.csv": content.replace(b"x" * 99, b'"' + b"7,2024-01-01,x\n" * 6 + b'"'),
    }
    with tempfile.TemporaryDirectory(prefix="csvfdw-test-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        for file, data in files.items():
            (folder / file).write_bytes(data)
        time.sleep(SETTLING_SECONDS)
        yield folder


@pytest.fixture(autouse=True)
def store(admin):
    """The folder of summaries, which each test finds absent."""
    folder = Path(admin.value("SHOW data_directory")) / "pgsql_tmp_csvfdw"
    if folder.exists():
        shutil.rmtree(folder)
    return folder


def summaries(store):
    return [path for path in store.rglob("*") if path.is_file() and path.stat().st_size]


def skipped(db, query):
    return db.explain(query, "ANALYZE").scan["Blocks Skipped"]


def warm(db, query):
    """The query's only value, which must be the same once it is answered from summaries."""
    cold = db.value(query)
    assert skipped(db, query) > 0
    assert db.value(query) == cold
    return int(cold)


def test_another_session_skips_most_of_the_file(db, connect, aged, store):
    size = db.table(COLUMNS, filename=aged / "log.csv").stat().st_size
    assert skipped(db, NARROW) == 0
    other, query = connect(), "SELECT id FROM t WHERE id >= 59998"
    scan = other.explain(query, "ANALYZE").scan
    assert scan["Blocks Skipped"] > 0
    assert scan["Bytes Read"] < size / 2 < scan["Bytes Skipped"]
    assert other.column(query) == ["59998", "59999"]
    assert 0 < sum(path.stat().st_size for path in summaries(store)) < size / 1000
    assert not [path for path in summaries(store) if b"xxxxxxxx" in path.read_bytes()]


def test_count_and_estimate_come_from_row_counts(db, connect, aged):
    size = db.table(COLUMNS, filename=aged / "log.csv").stat().st_size
    assert db.value("SELECT count(*) FROM t") == str(ROWS)
    other = connect()
    assert other.explain("SELECT count(*) FROM t", "ANALYZE").scan["Bytes Read"] < size / 10
    assert other.value("SELECT count(*) FROM t") == str(ROWS)
    assert other.explain("SELECT * FROM t").scan["Plan Rows"] == ROWS


def test_whole_files_of_a_glob_are_skipped(db, aged):
    db.table(COLUMNS, filename=aged / "part-*.csv")
    query = f"SELECT count(*) FROM t WHERE id BETWEEN {ROWS + 10} AND {ROWS + 19}"
    assert warm(db, query) == 10
    scan = db.explain(query, "ANALYZE").scan
    assert (scan["Files Read"], scan["Files Skipped"]) == (1, 2)


def test_scans_resume_at_a_record_and_know_its_line(db, aged):
    db.table(f"{COLUMNS}, n bigint OPTIONS (meta 'line')", filename=aged / "quoted.csv")
    assert warm(db, "SELECT n FROM t WHERE id = 50000") == 2 + 7 * 50000
    db.set({"csvfdw.chunk_size": 5000})
    assert warm(db, "SELECT count(*) FROM t WHERE id = 7") == 1


def test_null_counts(db, aged):
    db.table(COLUMNS, filename=aged / "null.csv")
    assert warm(db, "SELECT count(*) FROM t WHERE id IS NULL") == 1
    assert db.value("SELECT count(id) FROM t") == str(ROWS - 1)
    assert db.value("SELECT count(*) FROM t WHERE id >= 0") == str(ROWS - 1)
    assert db.value(f"SELECT count(*) FROM t WHERE id IS DISTINCT FROM {OUTLIER}") == str(ROWS)


def test_a_value_left_to_postgresql_is_not_skipped(db, aged):
    db.table(COLUMNS, filename=aged / "rare_spelling.csv")
    assert warm(db, OUTLIERS) == 1


def test_a_scan_that_stops_early_vouches_for_no_more(db, aged):
    db.table(COLUMNS, filename=aged / "log.csv")
    assert db.value("SELECT id FROM t WHERE id > 20000 LIMIT 1") == "20001"
    assert db.value("SELECT count(*) FROM t") == str(ROWS)
    assert db.value("SELECT count(*) FROM t WHERE id > 59000") == "999"


def test_no_change_goes_unnoticed(db, aged):
    def outliers(change):
        return OUTLIERS.replace("FROM t", f"FROM {change.__name__}")

    def answers(change):
        rows = db.value(f"SELECT count(*) FROM {change.__name__}")
        return int(rows), int(db.value(outliers(change)))

    for change, expected in CHANGES.items():
        path = db.table(COLUMNS, name=change.__name__, filename=aged / f"{change.__name__}.csv")
        assert warm(db, outliers(change)) == 0
        change(path)
        assert answers(change) == expected, change
    # Once the change is no longer recent, only the summary's key can tell the versions apart.
    time.sleep(SETTLING_SECONDS)
    assert {change: answers(change) for change in CHANGES} == CHANGES


@pytest.mark.parametrize(
    ("condition", "change"),
    [
        ("id IS NULL", f"ALTER FOREIGN TABLE t OPTIONS (null '{MIDDLE:07}')"),
        ("id IS NULL", f"ALTER FOREIGN TABLE t ALTER id OPTIONS (null_values '{{{MIDDLE:07}}}')"),
        ("id >= 0", "ALTER FOREIGN TABLE t OPTIONS (comment '003')"),
        ("id >= 0", "ALTER FOREIGN TABLE t OPTIONS (skip_footer '5')"),
        ("id >= 0", "ALTER FOREIGN TABLE t OPTIONS (skip_after_header '5')"),
        ("id = '0000001'", "ALTER FOREIGN TABLE t ALTER id TYPE text"),
        ("id = 0", "ALTER FOREIGN TABLE t ALTER id TYPE numeric(2,-5)"),
        ("id = 60001", "ALTER FOREIGN TABLE t ALTER id OPTIONS (meta 'line')"),
        ("at < '2024-01-01 00:00+00'", "SET TimeZone = 'Asia/Tokyo'"),
        ("at < '2024-01-01 00:00+00'", "ALTER FOREIGN TABLE t OPTIONS (timezone 'Asia/Tokyo')"),
    ],
)
def test_another_way_of_reading_has_its_own_summary(db, aged, condition, change):
    db.table(COLUMNS, filename=aged / "log.csv")
    assert warm(db, "SELECT count(*) FROM t WHERE id < 0") == 0
    assert warm(db, "SELECT count(*) FROM t WHERE at < '2000-01-01'") == 0
    db.run(change)
    queries = [f"SELECT count(*) FROM t WHERE {condition}", "SELECT count(*) FROM t"]
    with db.settings({"csvfdw.enable_summaries": False}):
        expected = [db.value(query) for query in queries]
    assert expected[0] != "0"
    assert [db.value(query) for query in queries * 2] == expected * 2


@cases(
    bad_value=("bad_value.csv", Fault("22P02", MIDDLE + 2, "id", "x")),
    ragged=("ragged.csv", Fault(BAD_FORMAT, MIDDLE + 2)),
)
def test_same_errors(db, aged, example):
    name, fault = example
    path = db.table(COLUMNS, filename=aged / name)
    db.table(COLUMNS, name="lenient", filename=path, on_error="ignore")
    for _ in range(3):
        fault.check(db.error(NARROW), path)
        db.notices.clear()
        assert db.value(NARROW.replace("FROM t", "FROM lenient")) == "100"
        assert db.value("SELECT count(*) FROM lenient") == str(ROWS - 1)
        assert len(db.notices) == 2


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

    def run(name, *arguments):
        command = [program(name), "-D", data, *arguments]
        subprocess.run(
            command, user=owner.st_uid, group=owner.st_gid, cwd=home, check=True, timeout=120
        )

    run("pg_basebackup", "--checkpoint=fast", "--no-sync")
    assert not (data / store.name).exists()
    (data / "standby.signal").touch()
    run("pg_ctl", "start", "--log", home / "log", "--options", f"-k {home} -c listen_addresses=")
    cleanup.callback(run, "pg_ctl", "stop", "--mode=immediate")
    with contextlib.closing(Session(None, db.schema, host=str(home))) as standby:
        assert standby.value("SELECT pg_is_in_recovery()") == "t"
        assert [standby.value(NARROW), standby.value(NARROW)] == ["100", "100"]
