"""The troublesome files of tests/cases, and what their expected.json says of each."""

import json

import pytest

from checkout import ROOT

FOLDER = ROOT / "tests/cases"
ENTRIES = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def each(entries):
    return pytest.mark.parametrize("entry", entries, ids=[entry["files"] for entry in entries])


def copy_files(db, entry):
    """Copies them into the scratch folder, and returns their path or glob there."""
    for path in FOLDER.glob(entry["files"]):
        db.write(path.name, path.read_bytes())
    return db.folder / entry["files"]


def expected_rows(entry):
    return entry["rows"][:1] * entry.get("repeat_first_row", 1) + entry["rows"][1:]
