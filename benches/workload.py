"""Reads workloads/*.toml into queries. README.md lists the keys."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engines import PEERS, POSTGRES, Settings
from tables import Table, literal

Spec = dict[str, Any]

QUERY_DEFAULTS: Spec = {"engines": [*POSTGRES, *PEERS], "reference": {"engine": "file_fdw"}}
# The method of the yardstick's own classes.
YARDSTICK_CLASSES: dict[str, Spec] = {
    "rows": {"engines": POSTGRES},
    "latency": {"engines": POSTGRES, "more_runs": 10},
    "repeat": {"files": "kept"},
}


@dataclass(frozen=True)
class Entrant:
    """One engine's way of running a query. Only `sql` is timed."""

    engine: str
    sql: str
    before: str
    check: str  # gives the answer, for a statement that returns none
    settings: Settings
    tables: list[Table]


@dataclass(frozen=True)
class Query:
    workload: str
    name: str
    spec: Spec
    catalog: dict[str, Table]

    def entrant(self, role: str) -> Entrant:
        """`role` is an engine's name, "baseline" or "reference"."""
        engine = "csvfdw" if role == "baseline" else role
        spec = {"engine": engine, **self.spec, **self.spec.get(role, {})}
        texts = [spec.get(key, "") for key in ("sql", "before", "check")]
        named = spec.get("table", "")
        words = re.findall(
            r"\w+", " ".join(texts).replace("{table}", named).replace("{path}", named)
        )
        if named:
            path = literal(self.catalog[named].path)
            texts = [text.replace("{table}", named).replace("{path}", path) for text in texts]
        tables = [table for name, table in self.catalog.items() if name in words]
        sql, before, check = texts
        return Entrant(spec["engine"], sql, before, check, spec.get("settings", {}), tables)

    def entrants(self, engines: list[str]) -> dict[str, Entrant]:
        """Those of `engines` that take part, and the baseline if there is one and csvfdw does."""
        roles = [name for name in engines if name in self.spec["engines"]]
        if "baseline" in self.spec and "csvfdw" in roles:
            roles.append("baseline")
        return {role: self.entrant(role) for role in roles}


def load_queries(workloads: Path, data: Path) -> list[Query]:
    """Every workload's queries, the yardstick's first. Tables are shared among workloads."""
    paths = sorted(workloads.glob("*.toml"), key=lambda path: (path.stem != "yardstick", path))
    documents = {path.stem: tomllib.loads(path.read_text(encoding="utf-8")) for path in paths}
    specs = {n: spec for doc in documents.values() for n, spec in doc.get("tables", {}).items()}

    def table(name: str) -> Table:
        spec = specs[name]
        if "like" in spec:
            spec = specs[spec["like"]] | spec
        return Table(name, data, spec, table(spec["from"]) if "from" in spec else None)

    catalog = {name: table(name) for name in specs}
    queries = []
    for workload, document in documents.items():
        classes = document.get("classes", YARDSTICK_CLASSES)
        for name, entry in document["queries"].items():
            own = {"sql": entry} if isinstance(entry, str) else entry
            spec = QUERY_DEFAULTS | classes.get(name.split(".")[0], {}) | own
            queries.append(Query(workload, name, spec, catalog))
    return queries
