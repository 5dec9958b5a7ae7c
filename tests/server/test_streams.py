"""Input that cannot be mapped: gzip, zstd, programs, pipes and /proc."""

import gzip
import os
from functools import partial

import pytest
import zstandard

from backend import (
    BIG_COLUMNS,
    BIG_ROWS,
    DEADLINE,
    MB,
    big_content,
    eventually,
    has_ended,
    in_background,
    memory_growth_under,
)
from reading import BAD_FORMAT, COLUMNS, ROWS, Fault, case, cases, check

PLAIN = b"id,city\n1,Ash\n2,Elm\n"
NUMBERED = b"id,city\n" + b"".join(b"%d,Ash\n" % n for n in range(2000))

each_codec = pytest.mark.parametrize(
    "compress",
    [
        partial(gzip.compress, compresslevel=1),
        zstandard.ZstdCompressor(write_checksum=True).compress,
    ],
    ids=["gzip", "zstd"],
)


def flip(data, position):
    damaged = bytearray(data)
    damaged[position] ^= 0x55
    return bytes(damaged)


@each_codec
def test_compression_is_recognised_by_content(db, compress):
    check(db, case(compress(PLAIN), ROWS))
    check(db, case(compress(PLAIN[:11]) + compress(b"") + compress(PLAIN[11:]), ROWS))
    check(db, case(compress(b""), [], allow_empty=True))
    check(db, case(compress(PLAIN + b"total"), ROWS, skip_footer=1))
    check(db, case(compress(b"id,city\n1,\x80\n"), [(1, "€")], encoding="WIN1252"))
    check(db, case(compress(NUMBERED + b"1\n"), Fault(BAD_FORMAT, 2002)))
    check(db, case(None, ROWS, filename=db.write("plain.csv.gz", PLAIN)))


@each_codec
@cases(
    cut_in_its_header=lambda data: data[:5],
    cut_in_the_middle=lambda data: data[: len(data) // 2],
    cut_in_the_checksum=lambda data: data[:-1],
    second_member_cut=lambda data: data + data[:8],
    wrong_checksum=lambda data: flip(data, -4),
    corrupt=lambda data: flip(data, len(data) // 2),
    trailing_text=lambda data: data + b"3,Oak\n" * 5,
)
def test_damaged_archive_is_never_a_short_result(db, compress, example):
    path = db.table(COLUMNS, example(compress(NUMBERED)), on_error="ignore")
    for query in ("SELECT * FROM t", "SELECT count(*) FROM t"):
        assert str(path) in str(db.error(query))


@each_codec
def test_large_archive_streams_in_bounded_memory(db, compress):
    header, _, body = big_content().partition(b"\n")
    db.table(BIG_COLUMNS, compress(header + b"\n") + compress(body) * 6)
    query = "SELECT count(*), max(id) FROM t WHERE kind = 0"
    with memory_growth_under(db, 64 * MB):
        assert db.rows(query) == [(str(BIG_ROWS * 6 // 10), str(BIG_ROWS))]
    assert {"Pushed Filter", "Pushed Aggregates"} <= db.explain(query).scan.keys()
    assert "Pushed Top-N" in db.explain("SELECT * FROM t ORDER BY id DESC LIMIT 1").scan


@cases(
    rows=case(None, ROWS, program=r"printf 'city;id\nAsh;1\nElm;2'"),
    pipeline=case(None, [(1,), (2,)], "n int", program="seq 5 | head -n 2", header=False),
    standard_error_is_not_data=case(
        None, [(1,)], "n int", program="echo x >&2; echo 1", header=False
    ),
    no_output=case(None, [], program="true", header=False),
    failure=case(
        None, Fault("38000", says=('program "exit 3" failed', "exit code 3")), program="exit 3"
    ),
    failure_after_rows=case(None, Fault("38000"), program=r"printf 'id,city\n1,Ash\n'; exit 1"),
    failure_is_not_ignored=case(
        None, Fault("38000"), program="echo id,city; exit 1", on_error="ignore"
    ),
    killed=case(None, Fault("38000", says="signal"), program="echo id,city; kill -KILL $$"),
    not_found=case(None, Fault("38000"), program="csvfdw-no-such-program"),
    bad_row=case(None, Fault(BAD_FORMAT, says="line 2"), program=r"printf 'id,city\n1\n'"),
)
def test_program(db, example):
    check(db, example)


@pytest.mark.parametrize(
    ("output", "place"),
    [
        ("", "line 1"),
        ("no,town", "line 1"),
        (r"id,city\n1", "line 2"),
        (r"id,city\nx,Ash", 'line 2, column id: "x"'),
    ],
)
def test_errors_name_the_program(db, output, place):
    command = f"printf '{output}'"
    db.table(COLUMNS, program=command)
    report = db.error("SELECT * FROM t")
    assert report.context.startswith(f'program "{command}", {place}')
    assert "file" not in report.message


def test_notices_name_the_program(db):
    command = r"printf 'id,city\n1\nx,Ash'"
    db.table(COLUMNS, program=command, on_error="ignore", log_verbosity="verbose")
    assert db.rows("SELECT * FROM t") == []
    named = [notice.context.partition(", line")[0] for notice in db.notices[:-1]]
    assert named == [f'program "{command}"'] * 2


def test_only_a_scan_runs_the_program(db):
    log = db.write("runs", "")
    log.chmod(0o666)
    db.table("n int", program=f"echo run >> {log}; echo 1", header=False)
    assert "echo run" in db.explain("SELECT * FROM t").scan["Foreign Program"]
    db.run("ANALYZE t")
    assert log.read_text() == ""
    assert db.value("SELECT * FROM t") == "1"
    assert log.read_text() == "run\n"


def test_program_inherits_no_signal_mask_and_no_file(db):
    path = db.table(COLUMNS, NUMBERED)
    db.run("BEGIN; DECLARE c CURSOR FOR SELECT * FROM t; FETCH c")
    command = "grep SigBlk /proc/self/status; ls -l /proc/self/fd"
    db.table("line text", name="child", program=command, header=False, delimiter="|")
    mask, *open_files = db.column("SELECT * FROM child")
    assert int(mask.split()[1], 16) == 0
    assert open_files
    assert not [line for line in open_files if str(path) in line]


def table_over_child(db, command):
    """Makes `command` a child of the program's shell. Returns a function that gives its pid."""
    note = db.write("pid", "")
    note.chmod(0o666)
    db.table(COLUMNS, program=f"sh -c 'echo $$ > {note}; exec {command}'; true", header=False)
    return lambda: int(eventually(note.read_text))


@pytest.mark.parametrize("command", ["sleep 100", "yes 1,Ash"])
def test_cancel_ends_the_program(db, admin, command):
    child = table_over_child(db, command)
    scan = in_background(db.error, "SELECT count(*) FROM t")
    pid = child()
    admin.run(f"SELECT pg_cancel_backend({db.pid})")
    assert scan.result(DEADLINE).sqlstate == "57014"
    eventually(lambda: has_ended(pid))


def test_terminate_ends_the_program(db, admin, connect):
    child = table_over_child(db, "sleep 100")
    victim = connect()
    scan = in_background(victim.rows, "SELECT count(*) FROM t")
    pid = child()
    admin.run(f"SELECT pg_terminate_backend({victim.pid})")
    assert scan.exception(DEADLINE).sqlstate == "57P01"
    eventually(lambda: has_ended(pid))


def test_limit_ends_the_program(db):
    child = table_over_child(db, "yes 1,Ash")
    assert in_background(db.rows, "SELECT * FROM t LIMIT 2").result(DEADLINE) == [("1", "Ash")] * 2
    eventually(lambda: has_ended(child()))


@pytest.fixture
def fifo(db, cleanup):
    path = db.table(COLUMNS, filename=db.folder / "fifo.csv")
    os.mkfifo(path, 0o644)
    # Frees whoever still waits for the other end, so that a failure does not hang the suite.
    cleanup.callback(lambda: os.close(os.open(path, os.O_RDWR)))
    return path


def test_fifo(db, fifo):
    assert in_background(db.explain, "SELECT * FROM t").result(DEADLINE).scan
    writer = in_background(fifo.write_bytes, NUMBERED)
    assert in_background(db.value, "SELECT count(*) FROM t").result(DEADLINE) == "2000"
    assert writer.result(DEADLINE) == len(NUMBERED)


@pytest.mark.parametrize("has_writer", [False, True])
def test_waiting_on_a_fifo_can_time_out(db, cleanup, fifo, has_writer):
    if has_writer:
        cleanup.enter_context(fifo.open("r+b", buffering=0)).write(PLAIN)
    db.set({"statement_timeout": "200ms"})
    assert in_background(db.error, "SELECT count(*) FROM t").result(DEADLINE).sqlstate == "57014"


@cases(
    proc=case(None, [("Linux",)], "name text", filename="/proc/sys/kernel/ostype", header=False),
    null_device=case(None, [], filename="/dev/null", header=False),
)
def test_size_zero_does_not_say_what_a_file_holds(db, example):
    check(db, example)
