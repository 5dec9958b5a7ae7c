"""The engines under comparison. Each gets declared column types and every core."""

import csv
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psycopg

from tables import OPENERS, Table, literal

Rows = Sequence[Sequence[Any]]
Settings = dict[str, str]


class Engine(ABC):
    def __init__(self) -> None:
        self.declared: set[str] = set()

    def prepare(self, tables: list[Table], settings: Settings) -> None:
        """Get ready for a query, untimed. Only PostgreSQL has settings."""
        for table in tables:
            if table.name not in self.declared:
                self.declare(table)
                self.declared.add(table.name)

    @abstractmethod
    def declare(self, table: Table) -> None: ...

    @abstractmethod
    def run(self, sql: str) -> Rows: ...


class Postgres(Engine):
    """`kind` is csvfdw, file_fdw, or heap: ordinary tables loaded beforehand."""

    def __init__(self, kind: str, dsn: str, defaults: Settings) -> None:
        super().__init__()
        self.kind = kind
        self.db = psycopg.connect(dsn, autocommit=True, prepare_threshold=None)
        schema = f"yardstick_{kind}"
        self.run(f"DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}")
        if kind != "heap":
            self.run(f"CREATE EXTENSION IF NOT EXISTS {kind}; LOAD '{kind}'")
            self.run(f"CREATE SERVER IF NOT EXISTS {kind} FOREIGN DATA WRAPPER {kind}")
        self.defaults = {"search_path": f"{schema}, public", **defaults}
        self.settings: Settings = {}

    def prepare(self, tables: list[Table], settings: Settings) -> None:
        self.apply(self.defaults)
        super().prepare(tables, settings)
        self.apply(self.defaults | settings)

    def apply(self, settings: Settings) -> None:
        if settings == self.settings:
            return
        self.run("RESET ALL")
        self.settings = {}
        for name, value in settings.items():
            # SET would take a misspelt name for a new setting; current_setting refuses it.
            self.db.execute("SELECT current_setting(%s)", [name])
            self.db.execute("SELECT set_config(%s, %s, false)", [name, value])
        self.settings = settings

    def declare(self, table: Table) -> None:
        if "create_type" in table.spec:
            self.run(table.spec["create_type"])
        definition = f"TABLE {table.name} ({table.definition})"
        if self.kind == "heap":
            self.run(f"CREATE UNLOGGED {definition}")
            self.run(f"COPY {table.name} FROM {literal(table.path)} (FORMAT csv, HEADER)")
            self.run(f"VACUUM ANALYZE {table.name}")
            return
        options = {"filename": table.path, "format": "csv", "header": "true"}
        options |= table.spec.get("options", {})
        listed = ", ".join(f"{name} {literal(value)}" for name, value in options.items())
        self.run(f"CREATE FOREIGN {definition} SERVER {self.kind} OPTIONS ({listed})")

    def run(self, sql: str) -> Rows:
        try:
            cursor = self.db.execute(sql)
        except psycopg.errors.QueryCanceled as error:
            raise TimeoutError(error) from error
        return cursor.fetchall() if cursor.description else []

    def private_megabytes(self) -> float:
        """The backend's resident memory, less shared memory and mapped files."""
        status = Path(f"/proc/{self.db.info.backend_pid}/status").read_text()
        return int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) / 1024


class DuckDB(Engine):
    def __init__(self) -> None:
        import duckdb

        super().__init__()
        self.db = duckdb.connect()

    def declare(self, table: Table) -> None:
        columns = dict(table.columns) | table.spec.get("duckdb_types", {})
        self.run(
            f"CREATE VIEW {table.name} AS FROM read_csv({literal(table.path)}, header = true, "
            f"auto_detect = false, quote = '\"', escape = '\"', columns = {columns}"
            + "".join(f", {option}" for option in table.spec.get("duckdb_options", []))
            + ")"
        )

    def run(self, sql: str) -> Rows:
        rows: Rows = self.db.execute(sql).fetchall()
        return rows


class Polars(Engine):
    def __init__(self) -> None:
        import polars as pl

        super().__init__()
        self.context = pl.SQLContext()

    def declare(self, table: Table) -> None:
        import polars as pl

        types = {
            "smallint": pl.Int32, "int": pl.Int64, "bigint": pl.Int64, "float8": pl.Float64,
            "text": pl.String, "boolean": pl.Boolean, "date": pl.Date, "timestamp": pl.Datetime,
        }  # fmt: skip
        # Decimals are read as floats, which is Polars' default and its fastest way.
        schema = {name: types.get(kind, pl.Float64) for name, kind in table.columns}
        self.context.register(table.name, pl.scan_csv(table.path, schema=schema))

    def run(self, sql: str) -> Rows:
        rows: Rows = self.context.execute(sql).collect(engine="streaming").rows()
        return rows


class ClickHouse(Engine):
    def __init__(self) -> None:
        from chdb.session import Session

        super().__init__()
        self.db = Session()

    def declare(self, table: Table) -> None:
        types = {"float8": "Float64", "timestamp": "DateTime"}
        structure = ", ".join(f"{name} {types.get(kind, kind)}" for name, kind in table.columns)
        file = f"file({literal(table.path)}, CSVWithNames, '{structure}')"
        self.db.query(f"CREATE OR REPLACE VIEW {table.name} AS SELECT * FROM {file}")

    def run(self, sql: str) -> Rows:
        text = self.db.query(sql + " SETTINGS use_cache_for_count_from_files = 0", "CSV").data()
        return list(csv.reader(io.StringIO(text)))


class Decompress(Engine):
    """Inflates a table on one core and does no more. Its query is the table's name."""

    def __init__(self) -> None:
        super().__init__()
        self.paths: dict[str, Path] = {}

    def declare(self, table: Table) -> None:
        self.paths[table.name] = table.path

    def run(self, sql: str) -> Rows:
        path, buffer = self.paths[sql], bytearray(256 * 1024)
        with OPENERS[path.suffix](path, "rb") as file:
            while file.readinto(buffer):
                pass
        return []


PEERS: dict[str, type[Engine]] = {"duckdb": DuckDB, "polars": Polars, "clickhouse": ClickHouse}
POSTGRES = ["csvfdw", "file_fdw", "heap"]


def connect(name: str, dsn: str, csvfdw_settings: Settings) -> Engine:
    if name in POSTGRES:
        return Postgres(name, dsn, csvfdw_settings if name == "csvfdw" else {})
    return Decompress() if name == "decompress" else PEERS[name]()
