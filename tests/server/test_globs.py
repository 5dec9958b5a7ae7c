"""Many files as one table, meta columns, and files skipped without being opened."""

import gzip
import os

import pytest

from backend import descriptors
from reading import BAD_FORMAT, COLUMNS, Fault, case, check

TREE = [
    "b.csv",
    "a.csv",
    "ab.csv",
    "[a].csv",
    "a.txt",
    ".hidden.csv",
    "d/c.csv",
    "d/e/f.csv",
    ".git/g.csv",
    "x.csv/h.txt",
]
META = (
    "id int, file text OPTIONS (meta 'filename'), at timestamptz OPTIONS (meta 'modified'),"
    " year int OPTIONS (meta 'partition')"
)
NEW_YEARS = {2022: 1640995200, 2023: 1672531200, 2024: 1704067200}


def glob(db, pattern, expected, columns=COLUMNS, **options):
    check(db, case(None, expected, columns, filename=db.folder / pattern, **options))


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("*.csv", "[a].csv a.csv ab.csv b.csv"),
        ("?.csv", "a.csv b.csv"),
        ("a*", "a.csv a.txt ab.csv"),
        ("[a].csv", "[a].csv"),
        ("[a]*", "[a].csv"),
        ("*/*.csv", "d/c.csv"),
        ("d/**/*.csv", "d/c.csv d/e/f.csv"),
        ("**/?.csv", "a.csv b.csv d/c.csv d/e/f.csv"),
        (".git/*.csv", ".git/g.csv"),
        (".hidden.csv", ".hidden.csv"),
    ],
)
def test_patterns(db, pattern, matches):
    for name in TREE:
        db.write(name, f"name\n{name}\n")
    glob(db, pattern, [(name,) for name in matches.split()], "name text")


def test_links_stay_inside_the_fixed_folder(db):
    outside = db.write("outside/o.csv", "id,city\n9,Out\n")
    inside = db.write("data/a.csv", "id,city\n1,Ash\n")
    inside.with_name("b.csv").symlink_to("a.csv")
    inside.with_name("c.csv").symlink_to(outside)
    inside.with_name("folder").symlink_to(outside.parent)
    inside.with_name("dangling.csv").symlink_to("nowhere")
    (db.folder / "alias").symlink_to("data")
    for pattern in ("data/*.csv", "data/**/*.csv", "alias/*.csv"):
        glob(db, pattern, [(1, "Ash")] * 2)
    glob(db, "data/c.csv", [(9, "Out")])


def test_a_loop_of_links_ends(db):
    db.write("data/a.csv", "id,city\n1,Ash\n").with_name("again").symlink_to(".")
    glob(db, "data/**/*.csv", [(1, "Ash")])


def test_each_file_binds_its_own_header(db):
    db.write("1.csv", "id,city\n1,Ash")
    db.write("2.csv", "Report\nCity;x;ID\r\nElm;;2\r\n")
    db.write("3.csv", "id,city\n")
    db.write("4.csv", gzip.compress("\ufeffid\tcity\n3\tOak\n".encode("utf-16-le")))
    glob(db, "*.csv", [(1, "Ash"), (2, "Elm"), (3, "Oak")])


def test_layout_options_apply_to_each_file(db):
    for n in (1, 2):
        db.write(f"{n}.csv", f"a,b\nid,city\nint,text\n{n},Ash\ntotal\n")
    glob(db, "*.csv", [(1, "Ash"), (2, "Ash")], skip=1, skip_after_header=1, skip_footer=1)


def test_columns_that_come_and_go(db):
    db.write("1.csv", "id,town\n1,Ash\n")
    db.write("2.csv", "id\n2\n")
    db.write("3.csv", "city,id\nOak,3\n")
    columns = "id int, city text OPTIONS (column_aliases '{town}')"
    glob(db, "*.csv", Fault(says=("2.csv", "missing_columns")), columns)
    glob(db, "*.csv", [(1, "Ash"), (2, None), (3, "Oak")], columns, missing_columns="null")


def test_the_first_faulty_file_is_reported(db):
    db.write("1.csv", "id,city\n" + "1,Ash\n" * 500)
    db.write("2.csv", "id,city\n" + "1,Ash\n" * 500 + '2,"Elm\n')
    db.write("3.csv", 'no header"\n')
    glob(db, "*.csv", Fault(BAD_FORMAT, 502, says="2.csv"))
    assert len(db.rows("SELECT * FROM t LIMIT 1000")) == 1000


def test_nothing_to_read(db):
    glob(db, "*.csv", Fault(hint="allow_empty", says=str(db.folder / "*.csv")))
    glob(db, "*.csv", [], allow_empty=True)
    db.write("1.csv", "")
    db.write("2.csv", "id,city\n1,Ash\n")
    glob(db, "*.csv", Fault(hint="allow_empty", says="1.csv"))
    glob(db, "*.csv", [(1, "Ash")], allow_empty=True)


def test_each_scan_expands_the_pattern(db):
    db.table(COLUMNS, filename=db.folder / "*.csv")
    db.run("PREPARE total AS SELECT sum(id) FROM t")
    for n, total in [(1, "1"), (2, "3")]:
        db.write(f"{n}.csv", f"id,city\n{n},Ash\n")
        assert db.value("EXECUTE total") == total


def test_thousands_of_files_hold_few_descriptors(db, admin):
    for n in range(3000):
        db.write(f"{n:04}.csv", f"id,city\n{n},Ash\n")
    db.table(COLUMNS, filename=db.folder / "*.csv")
    before = descriptors(admin, db.pid)
    db.run("BEGIN; DECLARE c CURSOR FOR SELECT id FROM t")
    first = db.column("FETCH 1500 FROM c")
    assert descriptors(admin, db.pid) < before + 64
    assert first + db.column("FETCH ALL FROM c") == [str(n) for n in range(3000)]


def test_line_column(db):
    content = 'Title\nid,city\n1,"a\nb"\r\n\n#\nx,bad\n2,Elm\r3,Oak'
    columns = "id int, n bigint OPTIONS (meta 'line')"
    check(db, case(content, [(1, 3), (2, 8), (3, 9)], columns, comment="#", on_error="ignore"))


def test_meta_columns_take_no_field(db):
    columns = "n int OPTIONS (meta 'line'), id int, city text"
    check(db, case("7,Ash\n", [(1, 7, "Ash")], columns, header=False))
    check(db, case("id,city\n7,Ash\n", [(2, 7, "Ash")], columns, header="match"))
    check(db, case("id,city,n\n7,Ash,9\n", [(2, 7, "Ash")], columns))


def write_years(db):
    paths = {year: db.write(f"year={year}/part.csv", f"id,x\n{year % 10},\n") for year in NEW_YEARS}
    for year, path in paths.items():
        os.utime(path, (NEW_YEARS[year], NEW_YEARS[year]))
    return paths


def test_file_meta_columns(db):
    rows = [(y % 10, path, f"{y}-01-01 00:00:00+00", y) for y, path in write_years(db).items()]
    glob(db, "*/*.csv", rows, META)


def test_partition_values(db):
    db.write("region=north/fiscal_year=1/year=2024/a.csv", "id\n1\n")
    columns = "id int, region text OPTIONS (meta 'partition'), year int OPTIONS (meta 'partition')"
    glob(db, "**/*.csv", [(1, "north", 2024)], columns)
    db.write("region=south/year=soon/a.csv", "id\n2\n")
    Fault("22P02", says=("soon", "a.csv")).check(db.error("SELECT * FROM t"))


@pytest.fixture
def only_2023_is_readable(db):
    paths = write_years(db)
    paths[2022].chmod(0)
    paths[2024].chmod(0)
    db.table(META, filename=db.folder / "*" / "*.csv")
    assert db.error("SELECT * FROM t").sqlstate == "42501"


@pytest.mark.usefixtures("only_2023_is_readable")
@pytest.mark.parametrize(
    "condition",
    [
        "year = 2023",
        "year IN (2023, 2025) AND id > 0",
        "year > 2022 AND NOT year >= 2024",
        "year = (SELECT 2023)",
        "file LIKE '%=2023/%'",
        "at BETWEEN '2022-06-01' AND '2023-06-01'",
    ],
)
def test_filters_skip_files_unopened(db, condition):
    for target, expected in [("id", "3"), ("count(*)", "1"), ("sum(id)", "3")]:
        query = f"SELECT {target} FROM t WHERE {condition}"
        assert db.value(query) == expected
        scan = db.explain(query, "ANALYZE").scan
        assert (scan["Files Read"], scan["Files Skipped"]) == (1, 2)


@pytest.mark.usefixtures("only_2023_is_readable")
def test_parameters_skip_files_unopened(db):
    db.set({"plan_cache_mode": "force_generic_plan"})
    db.run("PREPARE q (int) AS SELECT count(*) FROM t WHERE year = $1")
    assert [db.value(f"EXECUTE q ({year})") for year in (2023, 1999, "NULL")] == ["1", "0", "0"]
    assert db.error("EXECUTE q (2022)").sqlstate == "42501"
    each = "SELECT (SELECT id FROM t WHERE year = y) FROM unnest('{1999,2023,2025}'::int[]) y"
    assert db.column(each) == [None, "3", None]


def test_a_filter_that_also_reads_fields_skips_nothing(db):
    write_years(db)
    db.table(META, filename=db.folder / "*" / "*.csv")
    assert db.column("SELECT id FROM t WHERE year = 2023 OR id = 4") == ["3", "4"]
