"""Block summaries as a user sees them: later scans skip work, and no answer ever changes."""

import os
import shutil
import time

import pytest

from reading import BAD_FORMAT, Fault, cases
from summarised import (
    COLUMNS,
    NARROW,
    ROWS,
    SETTLING_SECONDS,
    aged_folder,
    line,
    log,
    skipped,
    summaries,
    warm,
)

pytestmark = pytest.mark.usefixtures("store")

MIDDLE = ROWS // 2
OUTLIER = 9_999_999
OUTLIERS = f"SELECT count(*) FROM t WHERE id = {OUTLIER}"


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
    content = log()
    files = {f"{change.__name__}.csv": content for change in CHANGES} | {
        "log.csv": content,
        "part-0.csv": content,
        "part-1.csv": log(ROWS),
        "part-2.csv": log(2 * ROWS),
        "bad_value.csv": with_middle_id(content, b"x"),
        "ragged.csv": with_middle_id(content, b"1,2"),
        "null.csv": with_middle_id(content, b""),
        "rare_spelling.csv": with_middle_id(content, b"\x0b+%d" % OUTLIER),
        "quoted.csv": content.replace(b"x" * 99, b'"' + b"7,2024-01-01,x\n" * 6 + b'"'),
    }
    with aged_folder(files) as folder:
        yield folder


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
