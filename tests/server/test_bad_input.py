"""Damaged input: the error, where it points, its hint, and which queries must meet it."""

import io
import zipfile

import pytest

from reading import BAD_BYTES, BAD_FORMAT, COLUMNS, Fault, case, cases, check, column

GOOD_LINES = "1,Ash\n" * 3000


def zip_of(member):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr(zipfile.ZipInfo(member), "id,city\n1,Ash\n")
    return archive.getvalue()


@cases(
    short=case(
        "id,city\n1,Ash\n2\n3,Oak\n",
        Fault(BAD_FORMAT, 3, hint="ragged_rows", says='missing data for column "city"'),
    ),
    long=case(
        "id,city\n1,Ash,x\n2,Elm\n",
        Fault(BAD_FORMAT, 2, says="extra data after last expected column"),
    ),
    trailing_delimiter=case("id,city\n1,Ash,\n", Fault(BAD_FORMAT, 2)),
    short_then_long=case("id,city\n1\n2,Elm,x\n", Fault(BAD_FORMAT, 2)),
    short_of_undeclared_field=case("id,city,x\n1,Ash\n2,Elm,y\n", Fault(BAD_FORMAT, 2)),
    short_last_line=case(
        "id,city\n1,Ash\ntotal\n", Fault(BAD_FORMAT, 3, hint="skip_footer"), "id text, city text"
    ),
    unclosed_quote=case(
        'id,city\n1,Ash\n2,"Elm\n3,Oak\n',
        Fault(BAD_FORMAT, 3, says="unterminated CSV quoted field"),
    ),
    line_is_where_the_record_starts=case(
        'id,city\n1,"a\nb\r\nc"\n2,"d\ne",x\n', Fault(BAD_FORMAT, 5)
    ),
    bad_value_in_long_record=case('city,id\n"a\nb",x\n', Fault("22P02", 2, "id", "x")),
    first_of_many=case(
        "id,city\n" + GOOD_LINES + "2\n" + '3,"a"b\n' * 3000,
        Fault(BAD_FORMAT, 3002, says="missing data"),
    ),
    bad_value_before_ragged_row=case(
        "id,city\n" + GOOD_LINES + "x,Elm\n3\n", Fault("22P02", 3002, "id", "x")
    ),
    ragged_row_before_bad_bytes=case(b"id,city\n1\n2,\xff\n", Fault(BAD_FORMAT, 2)),
)
def test_structure(db, example):
    check(db, example)


@cases(
    latin1=case(
        b"id,city\n1,Ash\n2,Orl\xe9ans\n",
        Fault(BAD_BYTES, 3, hint="encoding", says='for encoding "UTF8": 0xe9'),
    ),
    in_undeclared_field=case(b"id,city,x\n1,Ash,\xff\n", Fault(BAD_BYTES, 2, hint="encoding")),
    in_header=case(b"id,city,\xe9t\xe9\n1,Ash,x\n", Fault(BAD_BYTES, 1, hint="encoding")),
    cut_character=case(b"id,city\n1,\xe2\x82", Fault(BAD_BYTES, 2)),
    surrogate=case(b"id,city\n1,\xed\xa0\x80\n", Fault(BAD_BYTES, 2)),
    overlong=case(b"id,city\n1,\xc0\xac\n", Fault(BAD_BYTES, 2)),
    before_other_faults_of_its_record=case(b"id,city\n1,a,b,\xff\n", Fault(BAD_BYTES, 2)),
    nul=case(b"id,city\n1,Ash\n2,E\0lm\n", Fault(BAD_BYTES, 3, says="0x00")),
    nul_in_latin1=case(b"id,city\n1,\0\n", Fault(BAD_BYTES, 2), encoding="LATIN1"),
    sjis=case(b"id,city\n1,Ash\n2,\x81\n", Fault("22", 3, hint="encoding"), encoding="SJIS"),
    utf16_lone_surrogate=case(
        "\ufeffid,city\n1,\ud800x\n".encode("utf-16-le", "surrogatepass"), Fault(BAD_BYTES, 2)
    ),
    utf16_odd_length=case("\ufeffid,city\n1,Ash".encode("utf-16-le")[:-1], Fault(BAD_BYTES, 2)),
    utf16_without_mark=case("id,city\n1,Ash\n".encode("utf-16-le"), Fault(hint="encoding")),
    zip_file=case(zip_of("a.csv"), Fault(says="zip")),
    xlsx=case(zip_of("[Content_Types].xml"), Fault(says="spreadsheet")),
    xls=case(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504), Fault(says="spreadsheet")),
)
def test_bytes(db, example):
    check(db, example)


@cases(
    integer=column(
        "int",
        {
            "1": 1,
            "abc": Fault("22P02", text="abc", says='invalid input syntax for type integer: "abc"'),
        },
    ),
    overflow=column("smallint", {"32768": Fault("22003", text="32768")}),
    float_overflow=column("float8", {"1e400": Fault("22003")}),
    precision=column("numeric(3,2)", {"9.995": Fault("22003")}),
    too_long=column("varchar(2)", {"abc": Fault("22001", text="abc")}),
    date=column("date", {"2023-02-29": Fault("22008")}),
    boolean=column("boolean", {"o": Fault("22P02")}),
    other_type=column("inet", {"x": Fault("22P02", text="x")}),
    text_is_cut=column("int", {"é" * 80: Fault("22P02", text="é" * 50 + "...")}),
    percent_signs=column("int", {"%s%n%": Fault("22P02", text="%s%n%")}),
    decimal_comma=column("numeric", {"12,5": Fault("22P02", hint="decimal_separator")}, ";"),
    thousands=column("numeric", {'"1,234,567.50"': Fault("22P02", hint="thousands_separator")}),
    currency=column("numeric", {"£12.50": Fault("22P02", hint="currency_symbol")}),
    null_marker=column("numeric", {"n/a": Fault("22P02", hint="null_values")}),
    null_marker_in_date=column("date", {"NULL": Fault("22", hint="null_values")}),
)
def test_values(db, example):
    check(db, example)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(id) FROM t",
        "SELECT sum(id) FROM t",
        "SELECT id, count(*) FROM t GROUP BY id",
        "SELECT city FROM t ORDER BY id LIMIT 1",
        "SELECT count(*) FROM t WHERE id > 5",
        "SELECT count(*) FROM t WHERE id IS NULL",
    ],
)
def test_a_value_that_is_used_is_converted(db, query):
    path = db.table(COLUMNS, "id,city\n1,Ash\nx,Elm\n")
    Fault("22P02", 3, "id", "x").check(db.error(query), path)


def test_unused_columns_are_not_converted(db):
    db.table(COLUMNS, "id,city\n1,Ash\nx,Elm\n")
    assert db.column("SELECT city FROM t") == ["Ash", "Elm"]
    assert db.value("SELECT count(*) FROM t") == "2"


@pytest.mark.parametrize("damage", [b"x,Elm\n", b"2\n", b'2,"Elm\n', b"2,\xff\n"])
@pytest.mark.parametrize("chunk_size", [5, 262144])
def test_no_fault_beyond_a_satisfied_limit(db, damage, chunk_size):
    db.set({"csvfdw.chunk_size": chunk_size})
    db.table(COLUMNS, b"id,city\n" + b"1,Ash\n" * 50 + damage)
    assert db.rows("SELECT * FROM t LIMIT 50") == [("1", "Ash")] * 50
    Fault("22", 52).check(db.error("SELECT * FROM t LIMIT 51"))


def test_missing_file(db):
    path = db.table(COLUMNS, filename=db.folder / "absent.csv", allow_empty=True)
    assert db.explain("SELECT * FROM t").scan["Foreign File"] == str(path)
    for query in ("SELECT * FROM t", "SELECT count(*) FROM t"):
        report = db.error(query)
        Fault("58P01", says="could not open file").check(report, path)
        assert report.hint
    db.write("absent.csv", "id,city\n1,Ash\n")
    assert db.rows("SELECT * FROM t") == [("1", "Ash")]


def test_unreadable_file(db):
    path = db.table(COLUMNS, "id,city\n")
    path.chmod(0)
    report = db.error("SELECT * FROM t")
    Fault("42501", says="could not open file").check(report, path)
    assert report.hint


def test_directory(db):
    db.table(COLUMNS, filename=db.folder)
    report = db.error("SELECT * FROM t")
    Fault("42809", says="is a directory").check(report, db.folder)
    assert report.hint


def test_relative_paths_start_at_the_data_directory(db):
    db.table("version int", filename="PG_VERSION", header=False)
    assert db.value("SELECT * FROM t") == str(db.version)


def test_database_of_another_encoding(database):
    db = database("LATIN1")
    check(db, case("id,Cité\n1,Orléans\n", [(1, "Orléans")], 'id int, "cité" text'))
    assert db.value('SELECT octet_length("cité") FROM t') == "7"
    check(db, case("id,city\n1,Orléans\n".encode("cp1252"), [(1, "Orléans")], encoding="WIN1252"))
    check(db, column("text", {"Łódź": Fault("22P05")}))
    check(db, column("int", {"é": Fault("22P02", text="é", says='integer: "é"')}))


def test_domain_constraints(db):
    db.run("CREATE DOMAIN positive AS int NOT NULL CONSTRAINT above_zero CHECK (VALUE > 0)")
    check(db, column("positive", {"1": 1, "": Fault("23502")}))
    check(db, column("positive", {"1": 1, "0": Fault("23514", text="0", says="above_zero")}))


@pytest.mark.parametrize(
    ("amount", "options", "expected"),
    [
        ("$1,250.50", {}, "1250.50"),
        ("1,50", {}, None),
        ("1,250", {"decimal_separator": ","}, None),
    ],
)
def test_money_does_not_drop_a_decimal_comma(db, amount, options, expected):
    db.set({"lc_monetary": "C"})
    db.table("id int, amount money", f"id;amount\n1;{amount}\n", **options)
    query = "SELECT amount::numeric FROM t"
    if expected:
        assert db.value(query) == expected
    else:
        assert "decimal_separator" in db.error(query).hint
