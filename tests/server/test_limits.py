"""Input past the limits is refused in bounded memory, and input within them works."""

import gzip
import hashlib
import os

import pytest

from backend import DEADLINE, MB, in_background, memory_growth_under
from reading import BAD_FORMAT, COLUMNS, Fault, as_text, words

# A stream must hold one record of max_record_size, 64 MB, and may hold it twice as its buffer grows.
MEMORY_CAP = 256 * MB
TOO_LONG = Fault(hint="max_record_size")


def huge_file(db, start, filler):
    """1 GB. Past 100 MB, where no scan should get, it is a hole that reads as NULs."""
    path = db.write("huge.csv", start.encode() + filler.encode() * (100 * MB // len(filler)))
    os.truncate(path, 1024 * MB)
    return {"filename": path}


def huge_output(db, start, filler):
    repeat = f"yes {filler.strip()}" if filler.endswith("\n") else f"tr '\\0' {filler} < /dev/zero"
    return {"program": f"cat {db.write('start', start)}; {repeat} | head -c {1024 * MB}"}


def huge_archive(db, start, filler):
    megabyte = gzip.compress(filler.encode() * (MB // len(filler)))
    return {"filename": db.write("huge.csv.gz", gzip.compress(start.encode()) + megabyte * 1024)}


def refusal(db, query):
    with memory_growth_under(db, MEMORY_CAP):
        report = in_background(db.error, query).result(DEADLINE)
    assert len(words(report)) < 10_000
    return report


@pytest.mark.parametrize("source", [huge_file, huge_output, huge_archive])
@pytest.mark.parametrize(
    ("start", "filler", "line"),
    [("", "x", 1), ("id,city\n1,Ash\n2,", "x", 3), ('id,city\n1,Ash\n2,"Elm\n', "3,Oak\n", 3)],
    ids=["one_line", "long_field", "unclosed_quote"],
)
def test_endless_record(db, source, start, filler, line):
    db.table(COLUMNS, **source(db, start, filler))
    report = refusal(db, "SELECT count(*) FROM t")
    TOO_LONG.check(report)
    assert f"line {line}" in report.context


@pytest.mark.parametrize(
    ("before", "fault"),
    [("id,city\n1,Ash", Fault(BAD_FORMAT, 2, says="extra data")), ("a", Fault())],
    ids=["in_a_row", "in_place_of_the_header"],
)
def test_a_million_delimiters(db, before, fault):
    path = db.table(COLUMNS, before + ",x" * 1_000_000 + "\n2,Elm\n")
    for query in ("SELECT * FROM t", "SELECT count(*) FROM t"):
        fault.check(refusal(db, query), path)


def test_1600_columns(db):
    names = [f"c{n}" for n in range(1600)]
    rows = as_text([range(first, first + 1600) for first in range(100)])
    content = "".join(",".join(reversed(row)) + "\n" for row in [names, *rows])
    db.table([(name, "int" if n % 2 else "text") for n, name in enumerate(names)], content)
    with memory_growth_under(db, 64 * MB):
        assert db.rows("SELECT * FROM t") == rows
    assert db.rows("SELECT count(*), max(c1) FROM t WHERE c1599 < 1609") == [("10", "10")]


@pytest.mark.parametrize("piece", ["0123456789", '1,"a"\n2,é'], ids=["plain", "quoted"])
def test_50_mb_field(db, piece):
    value = piece * 5_000_000
    field = '"' + value.replace('"', '""') + '"' if '"' in piece else value
    db.table(COLUMNS, f"id,city\n1,Ash\n2,{field}\n3,Oak\n")
    digests = [hashlib.md5(text.encode()).hexdigest() for text in ("Ash", value, "Oak")]
    assert db.column("SELECT md5(city) FROM t") == digests
    assert db.value("SELECT count(*) FROM t") == "3"
