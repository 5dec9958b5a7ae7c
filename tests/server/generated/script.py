"""Runs generated queries, and keeps the SQL that led to them so that a failure can be replayed."""

import collections
import json
import os

import psycopg
import pytest

from support import PARALLEL, Plan, literal

from .verdicts import PUSHED, plan_fault, same_groups

SWITCHES = [f"csvfdw.enable_{name}_pushdown" for name in ("filter", "aggregate", "topn")]
REPLAY_FOLDER = "/tmp/csvfdw-replay"
WRITE_FILE = """CREATE FUNCTION write_file(path text, content bytea) RETURNS void LANGUAGE plpgsql AS
  'DECLARE o oid := lo_from_bytea(0, content); BEGIN PERFORM lo_export(o, path), lo_unlink(o); END'"""


class Script:
    """Compares the foreign table `f` with the ordinary table `r`."""

    def __init__(self, db, rng):
        self.db = db
        self.rng = rng
        self.statements = []
        self.pushed = collections.Counter()
        # The server writes the files, so that plain SQL can do so again.
        os.chmod(db.folder, 0o777)
        self.run("SET max_parallel_workers_per_gather = 0; SET jit = off")
        self.run(WRITE_FILE)

    def run(self, sql):
        self.statements.append(sql)
        self.db.run(sql)

    def write(self, name, content):
        text = content.decode(errors="replace")
        readable = not set(text) & set("\0\r\ufffd")
        data = f"convert_to({literal(text)}, 'UTF8')" if readable else f"'\\x{content.hex()}'"
        path = literal(self.db.folder / name)
        self.run(f"SELECT write_file({path}, {data})")

    def fail(self, problem, *statements):
        lines = [
            f"\\! rm -rf {REPLAY_FOLDER}; mkdir -m 777 {REPLAY_FOLDER}",
            "\\encoding UTF8",
            "CREATE EXTENSION IF NOT EXISTS csvfdw;",
            "DROP SCHEMA IF EXISTS replay CASCADE; CREATE SCHEMA replay; SET search_path = replay;",
            "SET DateStyle = 'ISO, MDY';",
            *(f"{sql};" for sql in self.statements),
            *(f"BEGIN; {sql}; COMMIT;" for sql in statements),
        ]
        script = "\n".join(lines).replace(str(self.db.folder), REPLAY_FOLDER)
        pytest.fail(f"{problem}\n\n-- To reproduce, run this in psql:\n{script}", pytrace=False)

    def outcome(self, sql):
        """The rows, or the Report of the error."""
        try:
            return self.db.outcome(sql)
        except psycopg.OperationalError as error:
            return self.fail(f"the connection was lost: {error}", sql)

    def random_settings(self, file_size):
        rng = self.rng
        chunk_size = rng.choice([1, 2, 7, 63, 64, 65, 200, 1000, 4096, 262144])
        return {
            "csvfdw.max_threads": rng.choice([1, 2, 3, 8]),
            "csvfdw.chunk_size": chunk_size + file_size // 300,
            "csvfdw.instruction_set": rng.choice(["auto", "avx512", "avx2", "sse2", "neon"]),
            "plan_cache_mode": rng.choice(["force_generic_plan", "force_custom_plan"]),
        }

    def check(self, query, file_size, variants=({},), parallel=False):
        """Runs `query` with pushdown on under each variant's settings, then with some or all off.

        Returns the statement of the first run.
        """
        rng = self.rng
        reference = query.statements(query.reference, "r")
        expected = self.outcome(reference)
        if not isinstance(expected, list) and expected.sqlstate not in ("22003", "22012"):
            self.fail(f"the generator wrote a bad query: {expected}", reference)
        off = dict.fromkeys(rng.choice([SWITCHES, SWITCHES, rng.sample(SWITCHES, 1)]), False)
        runs = [*variants, off] + [PARALLEL] * (parallel and not query.in_file_order)
        runs = [local(self.random_settings(file_size) | settings) for settings in runs]
        for settings in runs:
            self.compare(query, settings + query.statements(query.sql, "f"), reference, expected)
        self.check_plan(query, runs[0] + query.statements(query.sql, "f", "EXPLAIN (FORMAT JSON) "))
        return runs[0] + query.statements(query.sql, "f")

    def compare(self, query, sql, reference, expected):
        got = self.outcome(sql)
        if isinstance(got, list) and isinstance(expected, list):
            arrange = list if query.ordered else collections.Counter
            if arrange(got) == arrange(expected):
                return
            witness = query.witness and self.db.rows(query.statements(query.witness, "r"))
            if witness and same_groups(query, got, witness):
                return
            if not query.ordered:
                got, expected = sorted(got, key=repr), sorted(expected, key=repr)
            start = len(os.path.commonprefix([list(map(repr, got)), list(map(repr, expected))]))
            got, expected = (
                f"{len(rows)} rows, from row {start + 1}: {rows[start : start + 5]}"
                for rows in (got, expected)
            )
        elif getattr(got, "sqlstate", None) == getattr(expected, "sqlstate", None):
            return
        problem = f"csvfdw:   {str(got)[:2000]}\nordinary: {str(expected)[:2000]}"
        self.fail(problem, sql, reference)

    def check_plan(self, query, explain):
        rows = self.outcome(explain)
        if not isinstance(rows, list):
            self.fail(f"EXPLAIN raised {rows}", explain)
        plan = Plan(json.loads(rows[0][0])[0]["Plan"])
        if fault := plan_fault(query, plan):
            self.fail(fault, explain.replace("(FORMAT JSON)", "(VERBOSE)"))
        self.pushed.update(name for node in plan.nodes() for name in PUSHED if name in node)


def local(settings):
    return "".join(f"SET LOCAL {name} = {literal(value)}; " for name, value in settings.items())
