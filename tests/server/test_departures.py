"""Where csvfdw departs from file_fdw on purpose, and the neighbouring cases where it does not."""

import pytest

from reading import BAD_FORMAT, ROWS, Fault, case, cases, check, column

BLANK_IS_NULL = (
    "smallint int bigint real float8 numeric date time timestamp timestamptz boolean uuid"
)


@cases(
    inch_marks=case('id,city\n1,24" oak\n2,30" elm\n', [(1, '24" oak'), (2, '30" elm')]),
    one_inch_mark=case('id,city\n1,24"\n2,Elm\n', [(1, '24"'), (2, "Elm")]),
    inner_quotes_hide_no_delimiter=case('id,city\n1,a"b,c"d\n', Fault(BAD_FORMAT, 2)),
    inner_quotes_are_not_undoubled=case('id,city\n1,a""b\n', [(1, 'a""b')]),
    inch_mark_then_quoted=case('id,city\n1,5" x\n2,"a\nb"\n', [(1, '5" x'), (2, "a\nb")]),
    doubled=case('id,city\n1,"a ""b"", c"\n2,""""\n', [(1, 'a "b", c'), (2, '"')]),
    quoted_empty_text=case('id,city\n1,""\n2,\n', [(1, ""), (2, None)]),
    spaces_before_quote=case('id,city\n1,  "Ash, Upper"\n', [(1, "Ash, Upper")]),
    spaces_after_quote=case('id,city\n"1" ,"Ash"  \n2,"Elm" ', ROWS),
    text_after_quote=case('id,city\n1,Ash\n2,"a "b" c"\n', Fault(BAD_FORMAT, 3)),
    text_after_quote_and_space=case('id,city\n1,"a" b\n', Fault(BAD_FORMAT, 2)),
    text_after_quote_in_undeclared_field=case('id,city,x\n1,Ash,"a"b\n', Fault(BAD_FORMAT, 2)),
)
def test_quotes(db, example):
    check(db, example)


@cases(
    utf8_mark=case("\ufeff1,Ash\n2,Elm\n", ROWS, header="false"),
    mark_before_quote=case('\ufeff"id",city\n1,Ash\n2,Elm\n', ROWS),
    mark_inside_is_data=case("id,city\n1,\ufeffAsh\n", [(1, "\ufeffAsh")]),
    utf16_little=case("\ufeffid,city\r\n1,Łódź 🌳\r\n".encode("utf-16-le"), [(1, "Łódź 🌳")]),
    utf16_big=case("\ufeffid,city\n1,上海\n".encode("utf-16-be"), [(1, "上海")]),
    crlf=case("id,city\r\n1,Ash\r\n2,Elm\r\n", ROWS),
    cr=case("id,city\r1,Ash\r2,Elm\r", ROWS),
    mixed=case('id,city\r\n1,"Ash"\r2,Elm\n', ROWS),
    quoted_line_ends_are_kept=case('id,city\n1,"a\r\nb\rc\n\nd"\r\n', [(1, "a\r\nb\rc\n\nd")]),
    mixed_lines_are_counted=case("id,city\r\n1,Ash\r2,Elm\n\r\n3\n", Fault(BAD_FORMAT, 5)),
    backslash_dot=case("v\na\n\\.\nb\n", [("a",), ("\\.",), ("b",)], "v text"),
    control_z=case("id,city\n1,a\x1ab\n", [(1, "a\x1ab")]),
)
def test_marks_and_line_ends(db, example):
    check(db, example)


@cases(
    blank=case("\nid,city\n\n1,Ash\n\r\n\n2,Elm\n\n\n", ROWS),
    spaces=case("id,city\n  \n1,Ash\n \r\n2,Elm\n   ", ROWS),
    one_column_empty_is_null=case("v\na\n\nb\n\n", [("a",), (None,), ("b",), (None,)], "v text"),
    one_column_crlf=case("v\r\na\r\n\r\nb\r\n", [("a",), (None,), ("b",)], "v text"),
    one_column_spaces_are_data=case("v\na\n  \nb\n", [("a",), ("  ",), ("b",)], "v text"),
    one_declared_of_two=case("id,city\n1,Ash\n\n2,Elm\n", [(1,), (2,)], "id int"),
    bare_at_end=case("id,city\n1,Ash\n2,Elm\n,\n,\r\n\n,", ROWS),
    many_bare_at_end=case("id;city\n1;Ash\n2;Elm\n" + ";\n" * 5000, ROWS),
    only_bare=case("id,city\n,\n,\n", []),
    bare_in_the_middle=case("id,city\n,\n,\n1,Ash\n,\n", [(None, None), (None, None), (1, "Ash")]),
    quoted_empty_is_not_bare=case('id,city\n1,Ash\n,""\n', [(1, "Ash"), (None, "")]),
    keep=case(
        "id,city\n,\n1,Ash\n,\n", [(None, None), (1, "Ash"), (None, None)], empty_rows="keep"
    ),
    skip=case("id,city\n,\n1,Ash\n,\n2,Elm\n,\n", ROWS, empty_rows="skip"),
    skip_looks_at_undeclared_fields=case("id,city,x\n,,a\n,,\n", [(None, None)], empty_rows="skip"),
)
def test_empty_lines(db, example):
    check(db, example)


@pytest.mark.parametrize("kind", BLANK_IS_NULL.split())
def test_blank_values_are_null(db, kind):
    check(db, column(kind, {'""': None, "  ": None, '" "': None, "": None}))


@pytest.mark.parametrize("style", ["ISO, MDY", "ISO, DMY", "ISO, YMD"])
@cases(
    unambiguous=column(
        "date",
        {
            "2024-02-01": "2024-02-01",
            "20240202": "2024-02-02",
            "03-Feb-2024": "2024-02-03",
            '"February 4, 2024"': "2024-02-04",
        },
    ),
    slashes=column("date", {"01/02/2024": Fault(hint="date_order")}),
    day_over_twelve=column("date", {"13/02/2024": Fault(hint="date_order")}),
    points=column("date", {"01.02.2024": Fault(hint="date_order")}),
    short_year=column("date", {"01-Feb-03": Fault(hint="date_order")}),
    timestamp=column("timestamp", {"01/02/2024 10:00": Fault(hint="date_order")}),
    timestamptz=column("timestamptz", {"01/02/2024 10:00+00": Fault(hint="date_order")}),
    dmy=column(
        "date",
        {
            "01/02/2024": "2024-02-01",
            "1.3.2024": "2024-03-01",
            "01-Feb-03": "2003-02-01",
            "2024-05-06": "2024-05-06",
        },
        date_order="DMY",
    ),
    mdy=column(
        "timestamp",
        {"1/2/2024 17:00": "2024-01-02 17:00:00", "1/23/20 7:05": "2020-01-23 07:05:00"},
        date_order="MDY",
    ),
    ymd=column("date", {"01/02/03": "2001-02-03", "01-Feb-04": "2001-02-04"}, date_order="YMD"),
    pivot=column("date", {"1/1/69": "2069-01-01", "1/1/70": "1970-01-01"}, date_order="DMY"),
    order_is_never_swapped=column("date", {"02/13/2024": Fault("22008")}, date_order="DMY"),
    order_by_column=case(
        "a,b\n1/2/2024,1/2/2024\n",
        [("2024-02-01", "2024-01-02")],
        "a date, b date OPTIONS (date_order 'MDY')",
        date_order="DMY",
    ),
)
def test_dates_ignore_datestyle(db, example, style):
    db.run(f"SET DateStyle = '{style}'")
    check(db, example)
    assert db.value("SHOW DateStyle") == style


@cases(
    numeric=column("numeric", {"1.250": Fault(hint="decimal_separator")}, ";"),
    float8=column("float8", {"999.000": Fault(hint="decimal_separator")}, ";"),
    negative=column("numeric", {"-12.250": Fault(hint="decimal_separator")}, ";"),
    unambiguous=column("numeric", {v: v for v in ["0.250", "1.26", "1.2700", "1234.250"]}, ";"),
    text=column("text", {"1.250": "1.250"}, ";"),
    comma_file=column("numeric", {"1.250": "1.250"}),
    tab_file=column("numeric", {"1.250": "1.250"}, "\t"),
    settled_as_point=column("numeric", {"1.250": "1.250"}, ";", decimal_separator="."),
    settled_as_thousands=column(
        "numeric", {"1.250": 1250}, ";", decimal_separator=",", thousands_separator="."
    ),
)
def test_point_in_semicolon_file(db, example):
    check(db, example)


def test_client_encoding_is_not_the_files(db):
    db.run("SET client_encoding = 'LATIN1'")
    check(db, case("id,city\n1,Orléans\n", [(1, "Orléans")]))
