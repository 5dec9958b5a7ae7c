"""Random queries on a large sorted file, cold and warm, with the file edited in between."""

import math
import random
from datetime import datetime, timedelta

import pytest

from generated import QUERIES, SEED
from generated.dialects import copy_csv
from generated.queries import Queries
from generated.script import Script
from generated.tables import Column, Table, define, random_table
from generated.values import BASE_TYPES, ZONES
from support import foreign_table_sql, literal

ROWS = 6000
PADDING = 1400
RUNS = 24  # the random columns hold one value for each run of rows, so that blocks differ
QUERIES_PER_FILE = 20
START = datetime.fromisoformat("2024-03-09 00:00:00")  # a day before New York's clocks change


def sorted_columns(rng):
    places = rng.sample(range(ROWS), 30)
    return [
        Column("k", BASE_TYPES["int4"], [str(p) for p in places]),
        Column("amount", BASE_TYPES["numeric"], [f"{p / 4:.2f}" for p in places]),
        Column(
            "seen", BASE_TYPES["timestamptz"], [str(START + timedelta(minutes=p)) for p in places]
        ),
    ]


def rows_sql(names, first, count, shift):
    """Any `shift` gives the same values, and so the same size, in a rotated order."""
    return f"""SELECT id, k, (k / 4.0)::numeric(9,2) AS amount,
        timestamp '{START}' + k * interval '1 minute' AS seen, {names}, repeat('x', {PADDING}) AS padding
      FROM generate_series({first}, {first + count - 1}) id, mod(id + {shift}, {ROWS}) k
      JOIN runs ON run = k * {RUNS} / {ROWS} ORDER BY id"""


@pytest.mark.parametrize("number", range(math.ceil(QUERIES / 20_000)))
def test_same_answers_cold_and_warm(db, number):
    rng = random.Random(f"{SEED}/summaries/{number}")
    script = Script(db, rng)
    runs = random_table(rng, define(script), RUNS)
    focus = sorted_columns(rng)
    table = Table([runs.columns[0], *focus, *runs.columns[1:]], [])
    names = [c.name for c in runs.columns[1:]]
    path = db.folder / "log.csv"
    script.write("runs.csv", copy_csv(runs.rows))
    script.run(f"CREATE TABLE runs (run int, {', '.join(f'{name} text' for name in names)})")
    script.run(f"COPY runs FROM {literal(db.folder / 'runs.csv')} (FORMAT csv, ENCODING 'UTF8')")
    script.run(f"CREATE TABLE loaded ({table.definition}, padding text)")
    script.run(f"CREATE TABLE r ({table.definition})")
    script.run(foreign_table_sql("f", table.definition, {"filename": path}))

    def write(command, shift, first=0, count=ROWS):
        rows = rows_sql(", ".join(names), first, count, shift)
        options = f"FORMAT csv, ENCODING 'UTF8', HEADER {first == 0}"
        command = literal(f"umask 022; cd {db.folder} && {command}")
        return f"COPY ({rows}) TO PROGRAM {command} ({options})"

    zones = rng.sample(ZONES, 2)
    steps = [
        f"SET TimeZone = {literal(zones[0])}; " + write("cat > log.csv", 0),
        write("touch -r log.csv stamp && cat 1<> log.csv && touch -r stamp log.csv", ROWS // 2),
        write("cat >> log.csv", 0, first=ROWS, count=500),
        write("cat > new.csv && touch -r log.csv new.csv && mv new.csv log.csv", ROWS // 3),
        f"SET TimeZone = {literal(zones[1])}",
    ]
    queries = [
        Queries(rng, table, [c.name for c in focus]).query() for _ in range(QUERIES_PER_FILE)
    ]
    probe = "SELECT sum(id) FROM f WHERE k BETWEEN 100 AND 110"
    for step in steps:
        script.run(step)
        script.run(
            f"TRUNCATE loaded, r; COPY loaded FROM {literal(path)} (FORMAT csv, HEADER, ENCODING 'UTF8');"
            f" INSERT INTO r SELECT {', '.join(c.name for c in table.columns)} FROM loaded"
        )
        size = path.stat().st_size
        # First with whatever was recorded before the step, then on a file old enough to record.
        for query in queries:
            script.check(query, size)
        script.run(
            "SELECT pg_sleep_until(change + interval '3.1 seconds')"
            f" FROM pg_stat_file({literal(path)})"
        )
        for query in queries:
            variants = [{}, {}, {"csvfdw.enable_summaries": False}]
            script.statements.append(f"BEGIN; {script.check(query, size, variants)}; COMMIT")
        script.run(probe)
        if not db.explain(probe, "ANALYZE").scan.get("Blocks Skipped"):
            script.fail("a repeated range skipped no block", f"EXPLAIN ANALYZE {probe}")
