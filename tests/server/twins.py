"""A foreign table `f` beside an ordinary table `r` with the same rows. In SQL, `@` is either."""

from support import Report, literal


def load(db, columns, content, **options):
    """Creates both tables from CSV text with a header, and returns the file's path."""
    path = db.table(columns, content, name="f", **options)
    db.run(f"CREATE TABLE r ({columns})")
    db.run(f"COPY r FROM {literal(path)} (FORMAT csv, HEADER, ENCODING 'UTF8')")
    return path


def load_query(db, columns, query, **options):
    return load(db, columns, db.export("f.csv", query).read_bytes(), **options)


def same(db, sql):
    """Checks that both give the same rows, or the same SQLSTATE, and returns that."""

    def outcome(table):
        result = db.outcome(sql.replace("@", table))
        if isinstance(result, Report):
            return result.sqlstate
        return result if "ORDER BY" in sql else sorted(result, key=repr)

    got, expected = outcome("f"), outcome("r")
    assert got == expected, f"{sql}\ncsvfdw:   {str(got)[:2000]}\nordinary: {str(expected)[:2000]}"
    assert expected not in ("42601", "42703", "42883", "42P01"), f"a mistake in the test: {sql}"
    return got


def pushed(db, sql):
    """Which of "filter", "aggregate" and "top" the plan for the foreign table pushes down."""
    kinds = {
        "Pushed Filter": "filter",
        "Pushed Aggregates": "aggregate",
        "Pushed Group Key": "aggregate",
        "Pushed Top-N": "top",
    }
    scans = db.explain(sql.replace("@", "f")).nodes("Foreign Scan")
    return {kind for name, kind in kinds.items() for scan in scans if name in scan}


def check(db, sql, expected):
    """Checks the answer, and the pushdown: "filter -top" needs the first and forbids the second."""
    same(db, sql)
    found = pushed(db, sql) if expected else set()
    for kind in expected.split():
        assert (kind.lstrip("-") in found) != kind.startswith("-"), f"{sql}: {kind}, but {found}"
