"""A client's view of the server under test: sessions, files, plans and errors."""

import contextlib
import functools
import os
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

import psycopg

# Settings under which the planner takes a parallel plan wherever there is one.
PARALLEL = {
    "max_parallel_workers_per_gather": 2,
    "parallel_setup_cost": 0,
    "parallel_tuple_cost": 0,
    "min_parallel_table_scan_size": 0,
}

CREATE_CASELESS = (
    "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
)


def literal(value):
    """`value` as an SQL string constant; None is NULL."""
    if value is None:
        return "NULL"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return "'" + text.replace("'", "''") + "'"


def identifier(name):
    return '"' + name.replace('"', '""') + '"'


def options_clause(options):
    """`OPTIONS (...)`, or nothing. Options whose value is None are left out."""
    pairs = [f"{identifier(k)} {literal(v)}" for k, v in options.items() if v is not None]
    return f" OPTIONS ({', '.join(pairs)})" if pairs else ""


def foreign_table_sql(name, columns, options, server="csvfdw"):
    """`columns` is SQL text, or a list of SQL texts and (name, type[, options]) tuples."""

    def column_sql(name, type_, options=None):
        # OPTIONS stands between the type and its collation.
        base, keyword, collation = type_.partition(" COLLATE ")
        return f"{identifier(name)} {base}{options_clause(options or {})}{keyword}{collation}"

    if not isinstance(columns, str):
        columns = ", ".join(c if isinstance(c, str) else column_sql(*c) for c in columns)
    return f"CREATE FOREIGN TABLE {name} ({columns}) SERVER {server}{options_clause(options)}"


def unique_name(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


@functools.cache
def program(name):
    """The path of a PostgreSQL program that belongs to the server under test."""
    pg_config = os.environ.get("PG_CONFIG", "pg_config")
    return Path(subprocess.check_output([pg_config, "--bindir"], text=True).strip()) / name


def run_on_cluster(owner, data, name, *arguments):
    """Runs a PostgreSQL program on the data folder `data`. It refuses root, so `owner` runs it."""
    account = {"user": owner.st_uid, "group": owner.st_gid} if os.geteuid() == 0 else {}
    command = [program(name), "-D", data, *arguments]
    subprocess.run(command, cwd=data.parent, check=True, timeout=120, **account)


@dataclass(frozen=True)
class Report:
    """An error or a notice. Absent parts are empty strings."""

    sqlstate: str
    message: str
    detail: str
    hint: str
    context: str

    @classmethod
    def of(cls, diag):
        parts = diag.sqlstate, diag.message_primary, diag.message_detail, diag.message_hint
        return cls(*(part or "" for part in (*parts, diag.context)))


class Plan(dict):
    """A node of EXPLAIN (FORMAT JSON)."""

    def nodes(self, node_type=None):
        """This node and all below it, top first; only those of `node_type` if given."""
        found = [self] if node_type in (None, self["Node Type"]) else []
        return found + [n for child in self.get("Plans", []) for n in Plan(child).nodes(node_type)]

    @property
    def scan(self):
        """The plan's only Foreign Scan."""
        scans = self.nodes("Foreign Scan")
        assert len(scans) == 1, self
        return scans[0]


class Session:
    """An autocommit connection whose results are text, as psql prints it. NULL is None."""

    def __init__(self, folder, schema="public", **connect):
        self.folder = folder
        self.schema = schema
        self.notices = []
        self.connection = psycopg.connect(
            **{"dbname": os.environ.get("PGDATABASE", "postgres"), **connect},
            autocommit=True,
            prepare_threshold=None,
            client_encoding="UTF8",
            options=f"-c search_path={schema},public -c TimeZone=UTC -c DateStyle=ISO,MDY"
            " -c statement_timeout=300s",
        )
        self.connection.add_notice_handler(lambda diag: self.notices.append(Report.of(diag)))
        self.dbname = self.connection.info.dbname
        self.pid = self.connection.info.backend_pid
        self.version = self.connection.info.server_version // 10000

    def close(self):
        self.connection.close()

    def run(self, sql):
        """Runs one or more statements; returns the cursor, at the last result."""
        cursor = self.connection.execute(sql)
        while cursor.nextset():
            pass
        return cursor

    def rows(self, sql):
        return self.text_rows(self.run(sql).pgresult)

    def text_rows(self, result):
        encoding, get, fields = self.connection.info.encoding, result.get_value, result.nfields
        return [
            tuple(None if (v := get(r, f)) is None else v.decode(encoding) for f in range(fields))
            for r in range(result.ntuples)
        ]

    def column(self, sql):
        return [value for (value,) in self.rows(sql)]

    def value(self, sql):
        (value,) = self.column(sql)
        return value

    def outcome(self, sql):
        """The rows of `sql`, or the Report of its error. A lost connection is raised."""
        try:
            return self.rows(sql)
        except psycopg.Error as error:
            if self.connection.broken or error.sqlstate is None:
                raise
            return Report.of(error.diag)

    def error(self, sql):
        """The Report of the error that `sql` must raise."""
        outcome = self.outcome(sql)
        assert isinstance(outcome, Report), f"no error from {sql}\nfirst rows: {outcome[:10]}"
        return outcome

    def explain(self, sql, *options):
        """The top Plan node, as in `explain(sql, "ANALYZE", "VERBOSE")`."""
        (document,) = self.run(f"EXPLAIN ({', '.join(['FORMAT JSON', *options])}) {sql}").fetchone()
        return Plan(document[0]["Plan"])

    def set(self, settings):
        self.run("; ".join(f"SET {name} = {literal(v)}" for name, v in settings.items()))

    @contextlib.contextmanager
    def settings(self, settings):
        """Sets them for the block, then resets them."""
        self.set(settings)
        yield
        self.run("; ".join(f"RESET {name}" for name in settings))

    def write(self, name, content):
        """Writes text (as UTF-8, line ends untouched) or bytes into the scratch folder."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def table(self, columns, content=None, name="t", server="csvfdw", **options):
        """Creates a foreign table over `content` and returns the file's path.

        Without `content`, pass `filename` or `program`. For `columns`, see `foreign_table_sql`.
        """
        if content is not None:
            options["filename"] = self.write(f"{name}.csv", content)
        self.run(foreign_table_sql(name, columns, options, server))
        return options.get("filename")

    def export(self, name, query, header=True):
        """Writes the result of `query` to a CSV file in the scratch folder, as COPY does."""
        path = self.write(name, b"")
        statement = f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER {header})"
        with path.open("wb") as file, self.connection.cursor().copy(statement) as copy:
            file.writelines(copy)
        return path

    def has_collation(self, name):
        return self.value(f"SELECT to_regcollation({literal(identifier(name))})") is not None
