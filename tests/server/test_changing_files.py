"""A scan reads the bytes that the file had when it was opened, or fails and harms nothing."""

import os
import random
import time

import pytest

from backend import (
    BIG_COLUMNS,
    BIG_LINE,
    BIG_ROWS,
    DEADLINE,
    big_content,
    big_line,
    big_table,
    in_background,
)
from reading import Fault, cases

ALL_IDS = [str(n) for n in range(1, BIG_ROWS + 1)]
each_thread_count = pytest.mark.parametrize("threads", [1, 4])


def write_at(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset, os.SEEK_SET if offset >= 0 else os.SEEK_END)
        file.write(data)


def append(path, data):
    write_at(path, path.stat().st_size, data)


def rename_over(path):
    other = path.with_name("other")
    other.write_text("id,kind,note\n0,0,x\n")
    other.replace(path)


def begin_scan(db, threads=4):
    """Leaves cursor `c` open near the top of table `t`, and returns the ids so far."""
    db.set({"csvfdw.max_threads": threads})
    db.run("BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT id FROM t")
    return db.column("FETCH 10 FROM c")


@each_thread_count
@cases(
    append=lambda path: append(path, big_line(0).encode() * 1000),
    append_damage=lambda path: append(path, b'"\xff'),
    rename_over=rename_over,
    rename_away=lambda path: path.rename(path.with_name("rotated")),
    delete=lambda path: path.unlink(),
    change_mode=lambda path: path.chmod(0),
)
def test_harmless_change(db, threads, example):
    path = big_table(db)
    first = begin_scan(db, threads)
    example(path)
    assert first + db.column("FETCH ALL FROM c") == ALL_IDS


@each_thread_count
@cases(
    truncate=lambda path: os.truncate(path, 0),
    truncate_at_a_line_end=lambda path: os.truncate(path, len(big_content()) - 1000 * BIG_LINE),
    truncate_within_the_last_page=lambda path: os.truncate(path, len(big_content()) - 3),
    overwrite_one_digit=lambda path: write_at(path, -BIG_LINE, b"9"),
    rewrite=lambda path: path.write_bytes(big_content().replace(b"x", b"y")),
    rewrite_longer=lambda path: path.write_bytes(big_content().replace(b"x\n", b"xx\n")),
    longer_with_another_start=lambda path: (write_at(path, 0, b"ID"), append(path, b"0,0,x\n")),
    longer_with_another_end=lambda path: write_at(path, -2, b"y\n0,0,x\n"),
)
def test_harmful_change(db, threads, example):
    path = big_table(db)
    begin_scan(db, threads)
    example(path)
    report = db.error("MOVE ALL FROM c")
    Fault().check(report, path)
    assert not report.sqlstate.startswith("22"), "the change was blamed on the data"
    db.run("ROLLBACK")
    path.write_bytes(big_content())
    assert db.value("SELECT count(*) FROM t") == str(BIG_ROWS)


def test_truncation_is_not_a_bad_row_to_ignore(db):
    path = big_table(db, on_error="ignore")
    begin_scan(db)
    os.truncate(path, len(big_content()) // 2)
    Fault().check(db.error("MOVE ALL FROM c"), path)


def test_no_row_comes_from_a_truncated_page(db):
    path = big_table(db)
    db.run("""
        CREATE FUNCTION check_rows(c refcursor) RETURNS void LANGUAGE plpgsql AS $$
        DECLARE note text;
        BEGIN LOOP
            FETCH c INTO note;
            EXIT WHEN NOT FOUND;
            ASSERT note = repeat('x', 117);
        END LOOP; END $$""")
    db.run("BEGIN; DECLARE c CURSOR FOR SELECT note FROM t; FETCH c")
    os.truncate(path, 0)
    report = db.error("SELECT check_rows('c')")
    assert report.sqlstate != "P0004", report
    Fault().check(report, path)


@pytest.mark.parametrize(
    ("appended", "ids"), [(b"", ALL_IDS), (b"x\n", ALL_IDS[:-1])], ids=["still", "grown"]
)
def test_last_line_without_line_end(db, appended, ids):
    path = db.table(BIG_COLUMNS, big_content()[:-1])
    first = begin_scan(db)
    append(path, appended)
    assert first + db.column("FETCH ALL FROM c") == ids


def test_truncation_spares_other_open_scans(db):
    path = big_table(db)
    big_table(db, name="other")
    begin_scan(db)
    db.run("DECLARE spared CURSOR FOR SELECT id FROM other; MOVE 10 FROM spared; SAVEPOINT s")
    os.truncate(path, 0)
    Fault().check(db.error("MOVE ALL FROM c"), path)
    db.run("ROLLBACK TO s")
    assert db.column("FETCH ALL FROM spared") == ALL_IDS[10:]


def test_truncation_under_running_counts(db):
    """Unlike a cursor's idle workers, these are reading the pages as they vanish."""
    path = big_table(db)
    lost = BIG_ROWS * 9 // 10
    kept = len(big_content()) - lost * BIG_LINE
    count_until_truncated = f"""
        DO $$ DECLARE n bigint; BEGIN LOOP
            SELECT count(*) INTO n FROM t;
            EXIT WHEN n = {BIG_ROWS - lost};
            ASSERT n = {BIG_ROWS}, n;
        END LOOP; RAISE 'between scans'; END $$"""
    delays, failed = random.Random(0), 0
    for _ in range(30):
        scans = in_background(db.error, count_until_truncated)
        time.sleep(delays.uniform(0.01, 0.05))
        os.truncate(path, kept)
        report = scans.result(DEADLINE)
        if report.message != "between scans":
            Fault().check(report, path)
            failed += 1
        append(path, big_content()[kept:])
    assert failed > 0


def test_a_scan_writes_nothing_beside_the_file(db):
    path = big_table(db)
    db.folder.chmod(0o777)
    before = path.stat().st_ctime_ns
    db.run("RESET csvfdw.enable_summaries; SELECT count(*) FROM t WHERE id < 5; ANALYZE t")
    assert list(db.folder.iterdir()) == [path]
    assert path.stat().st_ctime_ns == before
