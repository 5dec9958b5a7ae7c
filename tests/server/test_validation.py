"""Options that are unknown, misplaced, malformed or contradictory fail at CREATE and at ALTER."""

import pytest

from reading import Fault, create_server
from support import foreign_table_sql, options_clause

UNKNOWN_OPTION = "HV00D"

BAD_FOR_TABLE = {
    "format": ["CSV", "json"],
    "header": ["1", "t", "yes", ""],
    "delimiter": ["", "ab", "\n", "\r", "é"],
    "quote": ["ab"],
    "escape": ["ab"],
    "encoding": ["klingon", ""],
    "skip": ["-1", "x", "1.5", "9" * 30],
    "skip_after_header": ["-1", "x"],
    "skip_footer": ["-1", "x"],
    "comment": ["\n"],
    "empty_rows": ["drop"],
    "allow_empty": ["maybe"],
    "growing": ["maybe"],
    "ragged_rows": ["cut"],
    "missing_columns": ["skip"],
    "on_error": ["skip"],
    "log_verbosity": ["loud"],
    "max_record_size": ["0", "-1", "big"],
}
BAD_FOR_BOTH = {
    "null": ["a\nb"],
    "null_values": ["NA", "{NA", '{"NA}'],
    "trim": ["maybe"],
    "decimal_separator": ["", "5", ",,"],
    "thousands_separator": ["5"],
    "date_order": ["DYM", ""],
    "date_format": ["%Y-%"],
    "timezone": ["Mars/Olympus"],
}
BAD_FOR_COLUMN = {
    "force_null": ["maybe"],
    "force_not_null": ["maybe"],
    "column_aliases": ["a,b"],
    "column_position": ["0", "-1", "x"],
    "meta": ["size"],
}


def each_value(options):
    return pytest.mark.parametrize(("name", "value"), [(k, v) for k in options for v in options[k]])


def refused_on_table(db, options, fault):
    fault.check(db.error(foreign_table_sql("t", "a text", {"filename": "t.csv", **options})))
    db.table("a text", filename="t.csv")
    fault.check(db.error(f"ALTER FOREIGN TABLE t{options_clause(options)}"))


def refused_on_column(db, options, fault):
    fault.check(db.error(foreign_table_sql("t", [("a", "text", options)], {"filename": "t.csv"})))
    db.table("a text", filename="t.csv")
    fault.check(db.error(f"ALTER FOREIGN TABLE t ALTER a{options_clause(options)}"))


@each_value(BAD_FOR_TABLE | BAD_FOR_BOTH)
def test_bad_table_option(db, name, value):
    refused_on_table(db, {name: value}, Fault(says=name))


@each_value(BAD_FOR_COLUMN | BAD_FOR_BOTH)
def test_bad_column_option(db, name, value):
    refused_on_column(db, {name: value}, Fault(says=name))


@pytest.mark.parametrize("format_", ["text", "binary"])
def test_other_formats_are_file_fdws(db, format_):
    refused_on_table(db, {"format": format_}, Fault(says="file_fdw"))


def test_file_fdws_default_gets_a_way_out(db):
    fault = Fault(UNKNOWN_OPTION, hint="COALESCE", says=('"default"', "file_fdw"))
    refused_on_table(db, {"default": "\\D"}, fault)


@pytest.mark.parametrize(
    "options",
    [
        {"program": "true"},
        {"delimiter": '"'},
        {"delimiter": ";", "quote": ";"},
        {"delimiter": ";", "null": "a;b"},
        {"decimal_separator": ",", "thousands_separator": ","},
        {"reject_limit": 1},
        {"on_error": "ignore", "reject_limit": 0},
        {"on_error": "ignore", "reject_limit": "x"},
    ],
    ids=str,
)
def test_contradictions(db, options):
    refused_on_table(db, options, Fault(says=list(options)[-1]))


def test_a_table_needs_a_source(db):
    fault = Fault("HV002", says=("filename", "program"))
    fault.check(db.error(foreign_table_sql("t", "a text", {})))
    db.table("a text", filename="t.csv")
    fault.check(db.error("ALTER FOREIGN TABLE t OPTIONS (DROP filename)"))


@pytest.mark.parametrize(
    ("refused", "typo", "nearest"),
    [
        (refused_on_table, "delimeter", "delimiter"),
        (refused_on_table, "headers", "header"),
        (refused_on_table, "skipfooter", "skip_footer"),
        (refused_on_column, "colum_name", "column_name"),
    ],
)
def test_unknown_option_gets_the_nearest_name(db, refused, typo, nearest):
    refused(db, {typo: "1"}, Fault(UNKNOWN_OPTION, hint=nearest, says=typo))


@pytest.mark.parametrize(
    ("refused", "name", "value"),
    [
        (refused_on_table, "column_name", "a"),
        (refused_on_table, "force_null", "true"),
        (refused_on_table, "meta", "line"),
        (refused_on_column, "delimiter", ";"),
        (refused_on_column, "on_error", "ignore"),
        (refused_on_column, "filename", "t.csv"),
        (refused_on_column, "program", "true"),
    ],
)
def test_misplaced_option(db, refused, name, value):
    refused(db, {name: value}, Fault(UNKNOWN_OPTION, says=name))


@pytest.mark.parametrize("name", ["filename", "program", "directory"])
@pytest.mark.parametrize(
    "statement",
    [
        "CREATE SERVER other FOREIGN DATA WRAPPER csvfdw",
        "ALTER SERVER {server}",
        "CREATE USER MAPPING FOR PUBLIC SERVER {server}",
        "ALTER FOREIGN DATA WRAPPER csvfdw",
    ],
)
def test_sources_stand_only_on_tables(db, cleanup, statement, name):
    statement = statement.format(server=create_server(db, cleanup)) + options_clause({name: "x"})
    with db.connection.transaction(force_rollback=True):
        Fault(UNKNOWN_OPTION, says=name).check(db.error(statement))


def test_server_options_are_validated(db, cleanup):
    server = create_server(db, cleanup)
    Fault(says="delimiter").check(db.error(f"ALTER SERVER {server} OPTIONS (delimiter 'ab')"))


def test_contradiction_between_server_and_table(db, cleanup):
    """No validator sees both lists, so the scan must notice."""
    db.table("a text", "a\nx\n", server=create_server(db, cleanup, quote=";"), delimiter=";")
    Fault(says="delimiter").check(db.error("SELECT * FROM t"))
