"""A database made by any release updates to this version, and its tables read as before."""

import re
import subprocess
from pathlib import Path

import pytest

from checkout import ROOT, option_scopes
from support import program, unique_name

RELEASES = sorted(Path(__file__).with_name("released").glob("*.sql"))

OBJECTS = """
SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name),
       pg_get_functiondef(p.oid), p.proacl,
       fdwhandler::regproc, fdwvalidator::regproc, fdwoptions, fdwacl, srvoptions, srvacl
FROM pg_depend
JOIN pg_extension e ON (refobjid, deptype) = (e.oid, 'e') AND extname = 'csvfdw'
LEFT JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid)
LEFT JOIN pg_foreign_data_wrapper w ON (classid, objid) = (w.tableoid, w.oid)
LEFT JOIN pg_foreign_server s ON (classid, objid) = (s.tableoid, s.oid)
ORDER BY 1"""
VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'csvfdw'"
OPTIONS_IN_USE = """
SELECT option_name FROM (
  SELECT ftoptions FROM pg_foreign_table UNION SELECT srvoptions FROM pg_foreign_server
  UNION SELECT attfdwoptions FROM pg_attribute
) AS lists (options), pg_options_to_table(options)"""

CONTENT = """Title
Nr;Artikel;Preis;Tag;Zeit;;Notiz
-;-;EUR;-;-;-;-
# a comment
1; Tür ;1.234,50€;02.01.2025;2025|01|02 10;'nil';nil
;;;;;;
bad;x;1;02.01.2025;2025|01|02 10;a;b
2;'it\\'s';NA
Total
3;unfinish"""
COLUMNS = [
    ("id", "int", {"column_name": "Nr"}),
    ("item", "text", {"column_aliases": "{Artikel}", "trim": True}),
    ("preis", "numeric", {"currency_symbol": "€", "null_values": "{NA}"}),
    ("tag", "date"),
    ("zeit", "timestamptz", {"date_format": "%Y|%m|%d %H", "timezone": "Europe/Berlin"}),
    ("unnamed", "text", {"column_position": 6, "force_null": True}),
    ("notiz", "text", {"force_not_null": True}),
    ("absent", "text"),
    ("line", "int", {"meta": "line"}),
]
SERVER = """CREATE SERVER german FOREIGN DATA WRAPPER csvfdw
    OPTIONS (delimiter ';', decimal_separator ',', thousands_separator '.', date_order 'DMY')"""
TABLE = {
    "format": "csv",
    "header": True,
    "quote": "'",
    "escape": "\\",
    "encoding": "WIN1252",
    "null": "nil",
    "comment": "#",
    "skip": 1,
    "skip_after_header": 1,
    "skip_footer": 1,
    "empty_rows": "skip",
    "allow_empty": True,
    "growing": True,
    "ragged_rows": "pad",
    "missing_columns": "null",
    "on_error": "ignore",
    "reject_limit": 5,
    "log_verbosity": "silent",
    "max_record_size": "1MB",
}
ROWS = [
    ("1", "Tür", "1234.50", "2025-01-02", "2025-01-02 09:00:00+00", None, "nil", None, "5"),
    ("2", "it's", None, None, None, None, None, None, "8"),
]


@pytest.fixture(params=RELEASES, ids=lambda release: release.stem)
def old(request, database, cleanup):
    """A session in a database that has the extension as a release defined it.

    The release's DDL is installed under an alias, from which an empty script leads to its real
    version. So an update always runs, and goes on through whatever scripts were installed.
    """
    release, alias = request.param, unique_name("released")
    shared = subprocess.check_output([program("pg_config"), "--sharedir"], text=True).strip()
    for versions, sql in [(alias, release.read_text()), (f"{alias}--{release.stem}", "")]:
        script = Path(shared, "extension", f"csvfdw--{versions}.sql")
        script.write_text(sql)
        cleanup.callback(script.unlink)
    db = database(extension=False)
    db.run(f"CREATE EXTENSION csvfdw VERSION '{alias}'")
    return db


def test_every_release_is_kept():
    listed = re.findall(r"^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert listed and set(listed) == {release.stem for release in RELEASES}


def test_update_gives_the_objects_of_a_fresh_install(old, database):
    fresh = database()
    assert old.value(VERSION) != fresh.value(VERSION)
    old.run("ALTER EXTENSION csvfdw UPDATE")
    assert old.value(VERSION) == fresh.value(VERSION)
    assert "server csvfdw" in [name for name, *_ in fresh.rows(OBJECTS)]
    assert old.rows(OBJECTS) == fresh.rows(OBJECTS), "sql/csvfdw.sql needs an upgrade script"


def test_tables_with_every_option_read_the_same(old):
    old.run(SERVER)
    old.table(COLUMNS, CONTENT.encode("cp1252"), server="german", **TABLE)
    old.table("n int", name="piped", program="echo n; echo 7")
    assert set(old.column(OPTIONS_IN_USE)) == set(option_scopes())

    def check():
        assert old.rows("SELECT * FROM t") == ROWS
        assert old.column("SELECT line FROM csvfdw_rejects('t')") == ["7"]
        assert old.column("SELECT n FROM piped") == ["7"]

    check()
    old.run("ALTER EXTENSION csvfdw UPDATE")
    check()
