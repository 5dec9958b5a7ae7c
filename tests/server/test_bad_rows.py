"""on_error, reject_limit, log_verbosity and csvfdw_rejects."""

import re

import pytest

from reading import BAD_BYTES, BAD_FORMAT, COLUMNS, ROWS, Fault, case, cases, check, column, words

# Lines 3, 5 and 6 are bad, each in its own way.
MIXED = "id,city\n1,Ash\nx,Oak\n2,Elm\n3\n4,Yew,z\n"
THREE_BAD_VALUES = "id,city\nx,a\n1,Ash\ny,b\nz,c\n2,Elm\n"
QUERIES = [
    "SELECT * FROM t",
    "SELECT city FROM t",
    "SELECT count(*) FROM t",
    "SELECT count(*) FROM t WHERE city = 'Ash'",
    "SELECT city, count(*) FROM t GROUP BY city",
    "SELECT city FROM t ORDER BY city LIMIT 1",
]


def numbers_in(report):
    return re.findall(r"\b\d+\b", report.message)


@cases(
    stop=case(MIXED, Fault("22P02", 3, "id", "x"), on_error="stop"),
    ignore=case(MIXED, ROWS, on_error="ignore"),
    ignore_all=case("id,city\nx,a\ny,b\n", [], on_error="ignore"),
    ignore_typmod=case(
        "id,city\n1,Ash\n3,Alder\n2,Elm\n", ROWS, "id int, city varchar(3)", on_error="ignore"
    ),
    ignore_other_type=case(
        "id,v\n1,{1}\n2,{x}\n3,{3}\n",
        [(1, "{1}"), (3, "{3}")],
        "id int, v int[]",
        on_error="ignore",
    ),
    ignore_keeps_rare_spellings=case(
        "id,v\n1,Infinity\n2,x\n3,1e2\n",
        [(1, "Infinity"), (3, 100)],
        "id int, v numeric",
        on_error="ignore",
    ),
    ignore_text_after_quote=case('id,city\n1,Ash\n3,"a"b\n2,Elm\n', ROWS, on_error="ignore"),
    ignore_unclosed_quote=case('id,city\n3,"Oak\n1,Ash\n2,Elm\n', ROWS, on_error="ignore"),
    ignore_quote_closed_by_a_later_row=case(
        'id,city\n3,"Oak\n1,Ash\n2,"Elm"\n', ROWS, on_error="ignore"
    ),
    ignore_invents_no_rows=case(
        'id,city\n1,"a\nb"\n2,"c\n9,fake\nd"e\n3,Oak\n', Fault(BAD_FORMAT, 4), on_error="ignore"
    ),
    ignore_quote_open_past_the_limit=case(
        'id,city\n3,"Oak\n1,Ash\n2,"Elm"\n', ROWS, on_error="ignore", max_record_size=10
    ),
    ignore_invents_no_rows_from_a_long_field=case(
        'id,city\n1,"a\n8,fake\n9,fake"\n2,Elm\n',
        Fault("54000", 2, says="max_record_size"),
        on_error="ignore",
        max_record_size=10,
    ),
    ignore_still_needs_a_header=case(
        "no,town\n1,Ash\n", Fault(says="column_name"), on_error="ignore"
    ),
    ignore_with_pad=case(MIXED, [*ROWS, (3, None)], on_error="ignore", ragged_rows="pad"),
    set_null=case(
        "id,city\nx,Ash\n2,Alder\n",
        [(None, "Ash"), (2, None)],
        "id int, city varchar(3)",
        on_error="set_null",
    ),
    set_null_other_type=column("int[]", {"{x}": None, "{1}": "{1}"}, on_error="set_null"),
    set_null_ragged=case("id,city\n1,Ash\n2\n", Fault(BAD_FORMAT, 3), on_error="set_null"),
    set_null_broken_quote=case('id,city\n1,"a"b\n', Fault(BAD_FORMAT, 2), on_error="set_null"),
    set_null_bad_bytes=case(b"id,city\n1,\xff\n", Fault(BAD_BYTES, 2), on_error="set_null"),
    limit_reached=case(THREE_BAD_VALUES, ROWS, on_error="ignore", reject_limit=3),
    limit_passed=case(THREE_BAD_VALUES, Fault("22P02", 5), on_error="ignore", reject_limit=2),
)
def test_on_error(db, example):
    check(db, example)


def test_ignore_honours_domains(db):
    db.run("CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0)")
    content = "id,city\n1,Ash\n0,Oak\n,Yew\n2,Elm\n"
    check(db, case(content, ROWS, "id positive, city text", on_error="ignore"))


def test_ignore_does_not_swallow_a_timeout(db):
    db.run("CREATE DOMAIN slow AS int CHECK (pg_sleep(VALUE) IS NOT NULL)")
    db.table("v slow", "v\n60\n", on_error="ignore")
    db.set({"statement_timeout": "100ms"})
    assert db.error("SELECT * FROM t").sqlstate == "57014"


@pytest.mark.parametrize("query", QUERIES)
def test_one_notice_gives_the_count(db, query):
    db.set({"csvfdw.chunk_size": 100})
    db.table(COLUMNS, MIXED + MIXED.partition("\n")[2] * 110, on_error="ignore")
    db.run(query)
    (notice,) = db.notices
    assert "333" in numbers_in(notice)
    assert db.explain(query, "ANALYZE").scan["Rows Rejected"] == 333


def test_set_null_gives_the_count(db):
    db.table(COLUMNS, THREE_BAD_VALUES, on_error="set_null")
    db.run("SELECT * FROM t")
    (notice,) = db.notices
    assert "3" in numbers_in(notice)


def test_rows_left_out_before_a_limit_are_reported(db):
    db.table(COLUMNS, THREE_BAD_VALUES, on_error="ignore")
    assert db.column("SELECT id FROM t LIMIT 1") == ["1"]
    (notice,) = db.notices
    assert "1" in numbers_in(notice)


@cases(
    clean=case("id,city\n1,Ash\n2,Elm\n", ROWS, on_error="ignore"),
    silent=case(MIXED, ROWS, on_error="ignore", log_verbosity="silent"),
)
def test_no_notice(db, example):
    check(db, example)
    assert db.notices == []


def test_verbose_tells_of_each_row_in_order(db):
    db.set({"csvfdw.chunk_size": 3})
    db.table(COLUMNS, MIXED, on_error="ignore", log_verbosity="verbose")
    db.run("SELECT count(*) FROM t")
    *each, total = db.notices
    assert [re.search(r"line (\d+)", words(notice))[1] for notice in each] == ["3", "5", "6"]
    assert '"x"' in words(each[0])
    assert "3" in numbers_in(total)


def test_reject_limit_spans_the_files_of_a_glob(db):
    db.write("a.csv", THREE_BAD_VALUES)
    last = db.write("b.csv", THREE_BAD_VALUES)
    db.table(COLUMNS, filename=db.folder / "*.csv", on_error="ignore", reject_limit=4)
    Fault("22P02", 4).check(db.error("SELECT count(*) FROM t"), last)


@pytest.mark.parametrize("on_error", ["stop", "ignore", "set_null"])
@pytest.mark.parametrize("chunk_size", [2, 262144])
def test_rejects_lists_every_fault(db, on_error, chunk_size):
    db.set({"csvfdw.chunk_size": chunk_size})
    path = str(db.table(COLUMNS, MIXED + '5,"a"b\r\n6,Fir\n', on_error=on_error))
    assert db.rows("SELECT filename, line, column_name, record FROM csvfdw_rejects('t')") == [
        (path, "3", "id", "x,Oak"),
        (path, "5", None, "3"),
        (path, "6", None, "4,Yew,z"),
        (path, "7", None, '5,"a"b'),
    ]
    reasons = db.column("SELECT reason FROM csvfdw_rejects('t')")
    for reason, phrase in zip(
        reasons, ["invalid input syntax", "missing data", "extra data", "quote"], strict=True
    ):
        assert phrase in reason


def test_rejects_lists_each_bad_value_of_a_row(db):
    db.table("a int, b date, c int[]", 'a,b,c\nx,y,"z\n"\n', on_error="ignore", reject_limit=1)
    found = db.rows("SELECT line, column_name, record FROM csvfdw_rejects('t')")
    assert found == [("2", name, 'x,y,"z\n"') for name in "abc"]


def test_rejects_returns_valid_text_for_bad_bytes(db):
    db.table(COLUMNS, b"id,city\n1,\xff\n2,Elm\n3,\0\n")
    found = db.rows("SELECT line, left(record, 2), record LIKE '%Elm%' FROM csvfdw_rejects('t')")
    assert found == [("2", "1,", "f"), ("4", "3,", "f")]
    assert all(db.column("SELECT record FROM csvfdw_rejects('t')"))


def test_rejects_spans_files(db):
    paths = [
        db.write(name, text)
        for name, text in [
            ("a.csv", "id,city\nx,a\n"),
            ("b.csv", "id,city\n1,b\n"),
            ("c.csv", "city;id\nc;1\nd;y\n"),
        ]
    ]
    db.table(COLUMNS, filename=db.folder / "*.csv")
    found = db.rows("SELECT filename, line FROM csvfdw_rejects('t')")
    assert found == [(str(paths[0]), "2"), (str(paths[2]), "3")]


def test_rejects_of_a_clean_file(db):
    db.table(COLUMNS, "id,city\n1,Ash\n\n")
    assert db.rows("SELECT * FROM csvfdw_rejects('t')") == []


def test_rejects_refuses_other_tables(db):
    db.run("CREATE TABLE ordinary (id int)")
    Fault("42809", says="ordinary").check(db.error("SELECT * FROM csvfdw_rejects('ordinary')"))
