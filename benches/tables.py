"""The workloads' tables, and the generation of their CSV files."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import zstandard
from zlib_ng import gzip_ng

MACROS = """
CREATE MACRO h(i, k, n) AS (hash(hash(i) // 7 + k * 1000003) % n)::bigint;
CREATE MACRO pick(i, k, items) AS items[1 + h(i, k, len(items))];
CREATE MACRO skewed(i, k, digits) AS h(i, k, 100000000) % pow(10, h(i, k + 100, digits))::bigint;
CREATE MACRO cents(i, k, n) AS (h(i, k, n) * 0.01)::decimal(8, 2);
"""
OPENERS: dict[str, Callable[[Path, str], Any]] = {
    ".csv": lambda path, mode: open(path, mode, buffering=0),
    ".gz": gzip_ng.open,
    ".zst": zstandard.open,
}
LINES_PER_BLOCK = 100_000


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


@dataclass(frozen=True)
class Table:
    """`spec` is the table's entry in a workload; README.md lists the keys."""

    name: str
    folder: Path
    spec: dict[str, Any]
    source: "Table | None" = None  # the table whose file this one's is rewritten from

    @property
    def suffix(self) -> str:
        return str(self.spec.get("suffix", ".csv"))

    @property
    def location(self) -> Path:
        """The file, or the folder of a table in parts."""
        return self.folder / (self.name + ("" if "parts" in self.spec else self.suffix))

    @property
    def path(self) -> Path:
        """The file, or the glob of a table in parts."""
        return self.location / f"*{self.suffix}" if "parts" in self.spec else self.location

    @property
    def files(self) -> list[Path]:
        return sorted(self.path.parent.glob(self.path.name))

    def widened(self, key: str) -> str:
        """The spec's `key`, repeated `width` times with {n} counting."""
        width = self.spec.get("width", 1)
        return ", ".join(self.spec[key].replace("{n}", str(n)) for n in range(width))

    @property
    def definition(self) -> str:
        return self.source.definition if self.source else self.widened("columns")

    @property
    def columns(self) -> list[tuple[str, str]]:
        """(name, PostgreSQL type) for each column."""
        return re.findall(r"(\w+)\s+(\w+(?:\([\d,]+\))?(?:\[\])?)", self.definition)

    def generate(self, scale: float) -> None:
        """Write the files unless they exist. They appear whole or not at all."""
        if self.location.exists():
            return
        if self.source:
            self.source.generate(scale)
        print(f"writing {self.path}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            draft = Path(scratch, self.location.name)
            if self.source:
                self.rewrite(self.source.path, draft)
            elif "tpch" in self.spec:
                self.write_tpch(draft, scale)
            else:
                self.write_rows(draft, scale)
            draft.rename(self.location)

    def write_tpch(self, path: Path, scale: float) -> None:
        tool = Path(sys.executable).with_name("tpchgen-cli")
        flags = [f"-s{self.spec['tpch'] * scale}", f"--tables={self.name}"]
        subprocess.run([tool, "csv", *flags, f"--output-dir={path.parent}"], check=True)

    def write_rows(self, path: Path, scale: float) -> None:
        rows = int(self.spec["rows"] * (1 if self.spec.get("fixed_size") else scale))
        names = ", ".join(name for name, _ in self.columns)
        options = ["HEADER"]
        if "quote" in self.spec:
            options.append(f"FORCE_QUOTE ({', '.join(self.spec['quote'])})")
        if self.spec.get("crlf"):
            options.append(r"NEW_LINE '\r\n'")
        source = f"(SELECT {self.widened('select')} FROM range({rows}) r(i)) t({names})"
        copy = f"COPY (FROM {source}) TO {literal(path)} ({', '.join(options)})"
        duckdb.connect().execute(MACROS + copy)

    def rewrite(self, original: Path, path: Path) -> None:
        """Only a file with no line breaks in its fields can be cut into parts."""
        with original.open(encoding="utf-8", newline="\n") as lines:
            if "parts" not in self.spec:
                blocks = iter(lambda: "".join(islice(lines, LINES_PER_BLOCK)), "")
                self.write_text(path, blocks)
                return
            header, *records = lines
        path.mkdir()
        parts, total = self.spec["parts"], len(records)
        for part in range(parts):
            share = records[total * part // parts : total * (part + 1) // parts]
            self.write_text(path / f"{part:06}{self.suffix}", iter([header + "".join(share)]))

    def write_text(self, path: Path, blocks: Iterator[str]) -> None:
        with OPENERS[path.suffix](path, "wb") as file:
            for block in blocks:
                for pattern, replacement in self.spec.get("replace", []):
                    block = re.sub(pattern, replacement, block, flags=re.MULTILINE)
                data = block.encode(self.spec.get("encoding", "utf-8"))
                step = self.spec.get("write_size", len(data))
                for start in range(0, len(data), step):
                    file.write(data[start : start + step])
