"""The troublesome files of tests/cases, against their expected.json."""

from case_files import ENTRIES, FOLDER, copy_files, each, expected_rows
from reading import BAD_FORMAT, Fault, case, check


def case_of(db, entry, expected, options, column_options):
    columns = [(name, type_, column_options.get(name)) for name, type_ in entry["columns"]]
    if "*" not in entry["files"]:
        return case((FOLDER / entry["files"]).read_bytes(), expected, columns, **options)
    return case(None, expected, columns, filename=copy_files(db, entry), **options)


@each(ENTRIES)
def test_case(db, entry):
    if "error" in entry:
        expected = Fault(BAD_FORMAT, entry["error"]["line"])
    else:
        expected = expected_rows(entry)
    check(
        db, case_of(db, entry, expected, entry.get("options", {}), entry.get("column_options", {}))
    )


@each([entry for entry in ENTRIES if "hint" in entry])
def test_hint_names_the_missing_option(db, entry):
    bare = case_of(db, entry, None, {}, {})
    path = db.table(bare.columns, bare.content)
    Fault("22", hint=entry["hint"]).check(db.error("SELECT * FROM t"), path)
