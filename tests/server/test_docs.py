"""The manual's examples run and print what it shows, and its reference is complete.

A page's `sql` blocks run in order, in one database. A `text` block right after one is the end of
its output. A `csv` block under a line that names a path is that file.
"""

import gzip
import re
import subprocess

import pytest

from checkout import ROOT, option_scopes
from support import program

# test_sharding.py runs that page, which takes three servers.
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```sql" in page.read_text() and page.name != "sharding.md"
]
REFERENCE = (ROOT / "docs/reference.md").read_text()

EXAMPLE = re.compile(r"```sql\n([^`]*)```\n(?:\n```text\n([^`]*)```)?")
SHOWN_FILE = re.compile(r"`/(\S+)`:\n\n```csv\n([^`]*)```")

# The files and tables that pages use without showing them.
SALES = "day,region,customer,amount\n2025-01-06,north,1,120.50\n2025-01-07,south,2,80.00\n"
TRIPS = "pickup,fare,total\n08/01/2024 09:30,12.50,14.00\n"
FILES = {
    "data/sales.csv": SALES,
    "data/2025/january.csv": SALES,
    "data/trips/january.csv.gz": gzip.compress(TRIPS.encode()),
}
TABLES = """
CREATE SCHEMA stage;
CREATE SCHEMA given;
CREATE TABLE given.customers AS SELECT 1 AS id, 'Ada' AS name;
SELECT csvfdw_create_table('given.sales', '/data/sales.csv');
SELECT csvfdw_create_table('given.trips', '/data/trips/*.csv.gz', '{"date_order": "DMY"}');
"""


def psql(db, sql):
    """Whether `sql` succeeded, and all that psql printed. Paths lead into the scratch folder."""
    sql = re.sub(r"'(?=/(data|tmp)\b)", f"'{db.folder}", sql)
    done = subprocess.run(
        [program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-P", "footer=off", db.dbname],
        input=f"SET search_path = public, given; SET client_encoding = UTF8;\n{sql}",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    return done.returncode == 0, done.stdout.replace(str(db.folder), "")


def lines(output):
    """Without padding, whose width depends on the scratch folder's name."""
    return [re.sub(r"([ -])\1+", r"\1", line.strip()) for line in output.strip().splitlines()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(database, role, page):
    text = page.read_text()
    db, analyst = database(extension=page.name != "README.md"), role()
    for name, content in (FILES | dict(SHOWN_FILE.findall(text))).items():
        db.write(name, content)
    (db.folder / "tmp").mkdir()
    (db.folder / "tmp").chmod(0o777)
    examples = EXAMPLE.findall(text)
    assert len(examples) == text.count("```sql")
    if page.name != "README.md":
        examples.insert(0, (TABLES, ""))
    for sql, shown in examples:
        succeeded, output = psql(db, sql.replace("analyst", analyst))
        assert succeeded != shown.startswith("ERROR"), f"{sql}\n{output}"
        if shown:
            assert lines(output)[-len(lines(shown)) :] == lines(shown), sql


def test_every_option_is_documented_with_its_places():
    places = {"Source": "T", "File": "S T", "Value": "S T C", "Column": "C"}
    documented = dict(re.findall(r"^\| `(\w+)` \| ([STC ]+) \|", REFERENCE, re.MULTILINE))
    assert "filename" in documented
    assert documented == {name: places[scope] for name, scope in option_scopes().items()}


def test_every_function_is_documented_and_has_a_comment(db):
    functions = db.rows("""
        SELECT proname, replace(pg_get_function_arguments(p.oid), '::jsonb', ''),
               obj_description(p.oid, 'pg_proc')
        FROM pg_proc p
        JOIN pg_depend ON (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e')
        JOIN pg_extension e ON e.oid = refobjid AND extname = 'csvfdw'""")
    documented = set(re.findall(r"`(csvfdw_\w+)\(([^`]*)\)`", REFERENCE))
    assert documented and documented == {(name, arguments) for name, arguments, _ in functions}
    assert [name for name, _, comment in functions if not comment] == []


def test_every_setting_is_documented():
    # pg_settings leaves out the hidden ones. No release build has inject_fault.
    source = (ROOT / "src/fdw/settings.rs").read_text()
    settings = set(re.findall(r'c"(csvfdw\.\w+)"', source)) - {"csvfdw.inject_fault"}
    documented = set(re.findall(r"^\| `(csvfdw\.\w+)` \|", REFERENCE, re.MULTILINE))
    assert documented and documented == settings


def test_every_line_of_explain_is_documented():
    labels = set(re.findall(r'\bc"([A-Z][^"]+)"', (ROOT / "src/fdw/explain.rs").read_text()))
    section = REFERENCE.split("\n## EXPLAIN\n")[1].split("\n## ")[0]
    assert labels and labels == set(re.findall(r"`([A-Z][^`]+)`", section))
