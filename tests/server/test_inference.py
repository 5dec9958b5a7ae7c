"""csvfdw_infer, csvfdw_create_table and IMPORT FOREIGN SCHEMA."""

import gzip
import json
import os
import random

import pytest

from case_files import ENTRIES, copy_files, each, expected_rows
from reading import BAD_FORMAT, Fault, as_text, create_server
from support import Report, identifier, literal


def call(path, name="t", function="csvfdw_create_table", **options):
    return f"SELECT {function}({literal(name)}, {literal(path)}, {literal(json.dumps(options))})"


def columns(db, table="t"):
    return db.rows(
        "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
        f" WHERE attrelid = {literal(table)}::regclass AND attnum > 0 ORDER BY attnum"
    )


def import_sql(db, clause="", server="csvfdw", directory=None, more=""):
    return (
        f"IMPORT FOREIGN SCHEMA x {clause} FROM SERVER {server} INTO {db.schema}"
        f" OPTIONS (directory {literal(directory or db.folder)}{more})"
    )


def tables(db):
    return db.column(
        f"SELECT relname FROM pg_class WHERE relnamespace = '{db.schema}'::regnamespace ORDER BY 1"
    )


@each(ENTRIES)
def test_case(db, entry):
    path, hint, options = copy_files(db, entry), entry.get("hint"), {}
    if "error" in entry:
        Fault(BAD_FORMAT, entry["error"]["line"]).check(db.error(call(path)), path)
        return
    if hint in ("encoding", "date_order"):  # No file settles these, and inference must say so.
        outcome = db.outcome(call(path, function="csvfdw_infer"))
        assert hint in (outcome if isinstance(outcome, Report) else db.notices[0]).hint
        options = {hint: entry["options"][hint]}
    db.run(call(path, **options))
    assert db.rows("TABLE t") == as_text(expected_rows(entry))
    kind = {"int": "number", "bigint": "number", "numeric": "number"}
    found = [kind.get(type_, type_) for _, type_ in columns(db)]
    assert found == [kind.get(type_, type_) for _, type_ in entry["columns"]]


def test_infer_gives_the_statement_and_creates_nothing(db):
    path = db.write("a.csv", "Stock list\n\nItem;Price\nbolt;0,35\nnut;NA\n")
    statement = db.value(call(path, function="csvfdw_infer"))
    assert statement == (
        "CREATE FOREIGN TABLE t (\n"
        "    item text,\n"
        "    price numeric OPTIONS (decimal_separator ',', null_values '{NA}')\n"
        f") SERVER csvfdw OPTIONS (filename '{path}', delimiter ';', skip '2');"
    )
    assert [notice.message for notice in db.notices] == ["left out 2 lines of title at the top"]
    assert tables(db) == []
    db.run(statement)
    assert db.rows("TABLE t") == [("bolt", "0.35"), ("nut", None)]


def test_each_type(db):
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    row = f'"£1,183.23",7,TRUE,13/02/2024,9:30 PM,2024-05-01T10:00,2024-05-01 10:00+02,{uuid},1e-40'
    db.run(call(db.write("a.csv", f"a,b,c,d,e,f,g,h,i\n{row}\n")))
    assert db.value("SELECT t FROM t") == (
        '(1183.23,7,t,2024-02-13,21:30:00,"2024-05-01 10:00:00","2024-05-01 08:00:00+00",'
        f"{uuid},0.{'0' * 39}1)"
    )


@pytest.mark.parametrize("name", ["Plain", '"Mixed ""Case"""', "{schema}.t", '"a; DROP TABLE b"'])
def test_the_name_is_read_as_a_regclass(db, name):
    name = name.format(schema=db.schema)
    made = db.value(call(db.write("a.csv", "a\n1\n"), name))
    assert made == db.value(f"SELECT {literal(name)}::regclass")
    assert db.rows(f"TABLE {made}") == [("1",)]


def test_the_result_is_the_new_table_even_if_hidden(db):
    db.run("CREATE TEMP TABLE t ()")
    assert db.value(call(db.write("a.csv", "a\n1\n"))) == f"{db.schema}.t"


def test_awkward_names_need_no_quotes_and_keep_their_fields(db):
    names = ["select", "xmin", "a", "a", "A", "", "2nd", "'); DROP TABLE t; --", 'x"y\\', "user"]
    names += ["time", "é" * 40, "é" * 41, "%", "#", "two\nlines", "column_6"]
    values = tuple(f"v{n}" for n in range(len(names)))
    content = ",".join(map(identifier, names)) + "\n" + ",".join(values) + "\n"
    db.run(call(db.write("it's \\ here.csv", content)))
    found = [name for name, _ in columns(db)]
    assert found[:2] == ["select_", "xmin_"] and "time" in found
    assert db.rows(f"SELECT {', '.join(found)} FROM t") == [values]


def test_given_options_and_types(db):
    path = db.write("a.csv", 'Zip Code,n,d\n00501,"1,000",01/02/2024\n7,none yet,\n')
    types = {"Zip Code": "int4", "n": "decimal(6, 1)"}
    db.run(call(path, types=types, date_order="MDY", null_values=["none yet"], skip=0, trim=True))
    assert columns(db) == [("zip_code", "integer"), ("n", "numeric(6,1)"), ("d", "date")]
    assert db.rows("TABLE t") == [("501", "1000.0", "2024-01-02"), ("7", None, None)]


def test_a_given_type_that_does_not_fit_makes_no_table(db):
    path = db.write("a.csv", "n,host\n1,10.0.0.1\n2.5,nowhere\n")
    for column, type_ in [("n", "int"), ("host", "inet")]:
        Fault("22P02", 3, column).check(db.error(call(path, types={column: type_})), path)
    assert tables(db) == []


def test_import_names_the_table_to_leave_out(db):
    db.write("good.csv", "a\n1\n")
    db.write("No Rows.csv", "")
    assert "EXCEPT (no_rows)" in db.error(import_sql(db)).hint
    db.run(import_sql(db, "EXCEPT (no_rows)"))
    assert tables(db) == ["good"]


def test_joined_files_read_without_their_headers(db):
    db.run(call(db.write("a.csv", "Day,Sum\n2024-01-02,$1.50\nDay,Sum\n2024-01-03,($2.00)\n")))
    assert [notice.message for notice in db.notices] == ["left out 1 line repeating the header"]
    assert db.rows("TABLE t") == [("2024-01-02", "1.50"), ("2024-01-03", "-2.00")]


@pytest.mark.parametrize(
    ("arguments", "sqlstate"),
    [
        ({"name": "a b"}, "42602"),
        ({"name": ""}, "42602"),
        ({"name": "absent.t"}, "3F000"),
        ({"filename": "b.csv"}, "HV00D"),
        ({"delimeter": ";"}, "HV00D"),
        ({"skip": {}}, "22023"),
        ({"date_format": "%Q"}, "22023"),
        ({"types": ["int"]}, "22023"),
        ({"types": {"b": "int"}}, "42703"),
        ({"types": {"a": "absent"}}, "42704"),
        ({"types": {"a": "int, b int"}}, "42601"),
    ],
)
def test_bad_arguments(db, arguments, sqlstate):
    assert db.error(call(db.write("a.csv", "a\n1\n"), **arguments)).sqlstate == sqlstate
    assert tables(db) == []


def test_paths_with_nothing_to_infer_from(db):
    db.write("empty.csv", "")
    os.mkfifo(db.folder / "fifo")
    expected = {"absent": "58P01", "*.tsv": "58P01", "empty.csv": BAD_FORMAT, "fifo": "42809"}
    assert {name: db.error(call(db.folder / name)).sqlstate for name in expected} == expected


def test_an_existing_table_is_kept(db):
    db.run("CREATE TABLE t AS SELECT 5")
    assert db.error(call(db.write("a.csv", "a\n1\n"))).sqlstate == "42P07"
    assert db.value("TABLE t") == "5"


def test_files_of_several_layouts_are_one_table(db):
    db.write("1.csv", "\ufeffProvince/State,Seen,Lat\nAsh,1/22/20 17:00,1.5\n")
    db.write("2.csv.gz", gzip.compress(b"Seen;Latitude;Province_State\n2020-03-01T10:13;2;Elm\n"))
    db.run(call(db.folder / "*"))
    assert [name for name, _ in columns(db)] == ["province_state", "seen", "lat", "latitude"]
    assert db.rows("TABLE t") == [
        ("Ash", "2020-01-22 17:00:00", "1.5", None),
        ("Elm", "2020-03-01 10:13:00", None, "2"),
    ]


def test_another_database_encoding(database):
    db = database("LATIN1")
    db.run(call(db.write("é.csv", 'Größe,Preis\né,"£1,5"\n'), "é"))
    assert db.rows("SELECT größe, preis FROM é") == [("é", "1.5")]


def test_whatever_is_inferred_reads(db):
    pieces = ["1", "0", "25", "250", "2024", ",", ".", "-", "/", ":", " ", "e", "$", "NA", "Z", "'"]
    values = ["1.250", "1,5", "NA", "", " ", "13/02/2024", "2024-05-01 10:00", "true", "1 234", "7"]
    chance, typed = random.Random(1), 0
    for number in range(300):
        delimiter = chance.choice(",;\t|")

        def cell():
            odd = "".join(chance.choices(pieces, k=chance.randint(1, 5)))
            return chance.choice(['"{}"', '"{}"', "{}"]).format(chance.choice([odd, *values]))

        rows = [delimiter.join(cell() for _ in "abc") for _ in range(chance.randint(1, 2))]
        content = "\n".join([delimiter.join("abc"), *rows])
        outcome = db.outcome(call(db.write("a.csv", content), f"t{number}"))
        if isinstance(outcome, Report):
            assert outcome.sqlstate == BAD_FORMAT and "line" in outcome.context, content
        else:
            assert not isinstance(db.outcome(f"TABLE t{number}"), Report), content
            typed += sum(type_ != "text" for _, type_ in columns(db, f"t{number}"))
    assert typed > 200


def test_import(db):
    db.write("Sales 2024.csv", "a,b\n1,x\n")
    db.write("sales-2024.TSV.gz", gzip.compress(b"a\tb\n2\ty\n"))
    db.write("order.csv", "a\n3\n")
    db.write("it's [1].csv", "a\n4\n")
    for other in ("notes.txt", ".hidden.csv", "below/deep.csv"):
        db.write(other, "a\n5\n")
    db.run(import_sql(db))
    found = {table: db.value(f"SELECT a FROM {table}") for table in tables(db)}
    assert found == {"sales_2024": "1", "sales_2024_2": "2", "order_": "3", "it_s_1": "4"}


@pytest.mark.parametrize("clause", ["LIMIT TO (good)", "EXCEPT (bad, what)"])
def test_import_does_not_read_what_it_leaves_out(db, clause):
    db.write("good.csv", "a\n1\n")
    bad = db.write("bad.csv", "a,b\n1,2,3\n")
    db.write("what?.csv", "a\n1\n")
    Fault(BAD_FORMAT, 2).check(db.error(import_sql(db)), bad)
    assert "EXCEPT (what)" in db.error(import_sql(db, "EXCEPT (bad)")).hint
    db.run(import_sql(db, clause))
    assert tables(db) == ["good"]


def test_import_takes_its_own_options_and_the_servers(db, cleanup):
    server = create_server(db, cleanup, delimiter=":")
    db.write("a.csv", "n:d\n1:01/02/2024\n")
    db.run(import_sql(db, server=server, more=", date_order 'DMY'"))
    assert db.rows("TABLE a") == [("1", "2024-02-01")]


def test_import_needs_a_folder(db):
    expected = {"absent": "58P01", db.write("a.csv", "a\n1\n").name: "42809", "*": "22023"}
    found = {n: db.error(import_sql(db, directory=db.folder / n)).sqlstate for n in expected}
    assert found == expected
    bare = db.error(f"IMPORT FOREIGN SCHEMA x FROM SERVER csvfdw INTO {db.schema}")
    assert "directory" in bare.message
