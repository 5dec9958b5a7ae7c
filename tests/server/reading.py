"""Tests of file reading as data: a file, a table over it, and the rows or the fault to expect."""

import re
from dataclasses import dataclass

import pytest

from support import identifier, literal, options_clause, unique_name

BAD_FORMAT = "22P04"
BAD_BYTES = "22021"
DENIED = "42501"
INTERNAL_ERROR = "XX000"

COLUMNS = "id int, city text"
ROWS = [(1, "Ash"), (2, "Elm")]


def words(report):
    """All that a client is told in an error or a notice."""
    return f"{report.message}\n{report.detail}\n{report.hint}\n{report.context}"


@dataclass(frozen=True)
class Fault:
    """What an error must say. `sqlstate` may be a prefix; `says` may stand in any part."""

    sqlstate: str = ""
    line: int | None = None
    column: str | None = None
    text: str | None = None
    hint: str = ""
    says: str | tuple[str, ...] = ()

    def check(self, report, path=None):
        assert report.sqlstate.startswith(self.sqlstate), report
        assert report.sqlstate != INTERNAL_ERROR, report
        assert self.hint in report.hint, report
        for phrase in (self.says,) if isinstance(self.says, str) else self.says:
            assert phrase in words(report), report
        if path is not None:
            assert str(path) in words(report), report
        if self.line is not None:
            assert re.search(rf'file "[^"]+", line {self.line}\b', report.context), report
            assert report.hint, report
        if self.column is not None:
            assert f"column {self.column}" in report.context, report
        if self.text is not None:
            assert f': "{self.text}"' in report.context, report


@dataclass(frozen=True)
class Case:
    content: str | bytes | None
    expected: list[tuple] | Fault
    columns: str | list
    options: dict


def case(content, expected, columns=COLUMNS, **options):
    return Case(content, expected, columns, options)


def column(type_, spellings, separator=",", **options):
    """A file with one row for each of `spellings`, which maps a field to its value or Fault."""
    fields = enumerate(spellings, start=1)
    content = f"n{separator}v\n" + "".join(f"{n}{separator}{field}\n" for n, field in fields)
    expected = list(enumerate(spellings.values(), start=1))
    for n, value in expected:
        if isinstance(value, Fault):
            fault = Fault(value.sqlstate, n + 1, "v", value.text, value.hint, value.says)
            return case(content, fault, f"n int, v {type_}", **options)
    return case(content, expected, f"n int, v {type_}", **options)


def cases(**named):
    """Runs a test once for each keyword, whose value becomes the argument `example`."""
    return pytest.mark.parametrize("example", named.values(), ids=named.keys())


def as_text(rows):
    return [tuple(None if value is None else str(value) for value in row) for row in rows]


def check(db, example):
    """Reads the case as table `t`, in chunks large and tiny and through every kind of pushdown."""
    db.run("SET LOCAL client_min_messages = warning; DROP FOREIGN TABLE IF EXISTS t")
    path = db.table(example.columns, example.content, **example.options)
    tiny = 1 + len(example.content or "") // 500
    for chunk_size in (262144, 7 * tiny, tiny):
        with db.settings({"csvfdw.chunk_size": chunk_size}):
            if isinstance(example.expected, Fault):
                check_fault(db, example.expected, None if example.content is None else path)
            else:
                assert db.rows("SELECT * FROM t") == as_text(example.expected), chunk_size
                assert db.value("SELECT count(*) FROM t") == str(len(example.expected)), chunk_size
    if not isinstance(example.expected, Fault):
        check_pushdown(db, as_text(example.expected))


def check_fault(db, fault, path):
    report = db.error("SELECT * FROM t")
    fault.check(report, path)
    # count(*) must meet every fault but a bad value, which only its own column's count must.
    counted = identifier(fault.column) if fault.column else "*"
    assert db.error(f"SELECT count({counted}) FROM t") == report


def check_pushdown(db, rows):
    """Each column alone, filtered, grouped and sorted agrees with the rows of SELECT *."""
    for position, field in enumerate(db.run("SELECT * FROM t LIMIT 0").description):
        name, values = identifier(field.name), [row[position] for row in rows]
        present = [value for value in values if value is not None]
        assert db.column(f"SELECT {name} FROM t") == values
        assert db.value(f"SELECT count({name}) FROM t") == str(len(present))
        for query in (
            f"SELECT * FROM {{}} WHERE {name} = {literal(present[-1] if present else None)}",
            f"SELECT count(*) FROM {{}} WHERE {name} IS NULL",
            f"SELECT {name}, count(*) FROM {{}} GROUP BY 1 ORDER BY 1",
            f"SELECT {name} FROM {{}} ORDER BY 1 LIMIT 1",
        ):
            fenced = query.replace("{}", "(SELECT * FROM t OFFSET 0) t", 1)
            assert db.rows(query.replace("{}", "t", 1)) == db.rows(fenced), query


def create_server(db, cleanup, **options):
    name = unique_name("server")
    db.run(f"CREATE SERVER {name} FOREIGN DATA WRAPPER csvfdw{options_clause(options)}")
    cleanup.callback(db.run, f"DROP SERVER {name} CASCADE")
    return name
