"""Random queries on random files give what they give on an ordinary table."""

import math
import random

import pytest

from generated import QUERIES, SEED
from generated.dialects import FEATURES, Dialect, copy_csv
from generated.queries import Queries
from generated.script import Script
from generated.tables import define, random_table
from generated.values import ZONES
from generated.verdicts import PUSHED
from support import foreign_table_sql, literal

QUERIES_PER_TABLE = 50
TABLES_PER_BATCH = 10
BATCHES = math.ceil(QUERIES / (QUERIES_PER_TABLE * TABLES_PER_BATCH))


def check_table(script, collations, number):
    rng, folder = script.rng, script.db.folder
    # Every other table has a dialect, and the features take turns so that none is missed.
    features = set()
    if number % 2:
        features = {FEATURES[number // 2 % len(FEATURES)], *rng.sample(FEATURES, rng.randint(0, 5))}
    dialect = Dialect(rng, features)
    row_count = rng.choices([0, 1, 4, 25, 100, 2500], [2, 2, 10, 50, 34, 2])[0]
    table = random_table(rng, collations, row_count, dialect.codec)
    files = dialect.files(table)
    for part, content in enumerate(files):
        script.write(f"{number}-{part}.csv", content)
    script.write("copy.csv", copy_csv(table.rows))
    options = {
        "filename": folder / f"{number}-{'*' if len(files) > 1 else 0}.csv"
    } | dialect.options
    columns = [(c.name, c.declared_type, c.options) for c in table.columns]
    zone = rng.choice(ZONES)
    script.run(
        f"CREATE TABLE r ({table.definition}); SET TimeZone = {literal(dialect.zone or zone)}"
    )
    script.run(f"COPY r FROM {literal(folder / 'copy.csv')} (FORMAT csv, ENCODING 'UTF8')")
    script.run(f"SET TimeZone = {literal(zone)}; {foreign_table_sql('f', columns, options)}")
    is_slow = not all(c.type.fast or c.type.name in ("mood", "jsonb") for c in table.columns)
    table.is_checked_by_postgresql = is_slow and options.get("on_error", "stop") != "stop"
    for _ in range(QUERIES_PER_TABLE):
        # Before 17 a parallel plan has no subtransactions, which on_error needs for other types.
        parallel = not table.is_checked_by_postgresql and rng.random() < 0.03
        script.check(Queries(rng, table).query(), sum(map(len, files)), parallel=parallel)
    script.run("DROP TABLE r; DROP FOREIGN TABLE f")


@pytest.mark.parametrize("batch", range(BATCHES))
def test_same_answers(db, batch):
    script = Script(db, random.Random(f"{SEED}/{batch}"))
    collations = define(script)
    shared = len(script.statements)
    for number in range(batch * TABLES_PER_BATCH, (batch + 1) * TABLES_PER_BATCH):
        check_table(script, collations, number)
        del script.statements[shared:]
    assert set(script.pushed) == set(PUSHED)
