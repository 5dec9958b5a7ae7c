"""The troublesome files of tests/cases, against their expected.json."""

import json
from pathlib import Path

import pytest

from reading import BAD_FORMAT, Fault, case, check

FOLDER = Path(__file__).parent.parent / "cases"
ENTRIES = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def each(entries):
    return pytest.mark.parametrize("entry", entries, ids=[entry["files"] for entry in entries])


def case_of(db, entry, expected, options, column_options):
    columns = [(name, type_, column_options.get(name)) for name, type_ in entry["columns"]]
    if "*" not in entry["files"]:
        return case((FOLDER / entry["files"]).read_bytes(), expected, columns, **options)
    for path in FOLDER.glob(entry["files"]):
        db.write(path.name, path.read_bytes())
    return case(None, expected, columns, filename=db.folder / entry["files"], **options)


@each(ENTRIES)
def test_case(db, entry):
    if "error" in entry:
        expected = Fault(BAD_FORMAT, entry["error"]["line"])
    else:
        expected = entry["rows"][:1] * entry.get("repeat_first_row", 1) + entry["rows"][1:]
    check(
        db, case_of(db, entry, expected, entry.get("options", {}), entry.get("column_options", {}))
    )


@each([entry for entry in ENTRIES if "hint" in entry])
def test_hint_names_the_missing_option(db, entry):
    bare = case_of(db, entry, None, {}, {})
    path = db.table(bare.columns, bare.content)
    Fault("22", hint=entry["hint"]).check(db.error("SELECT * FROM t"), path)
