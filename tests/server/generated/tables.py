"""Random tables: columns, collations and rows."""

import math
from dataclasses import dataclass, field

from support import CREATE_CASELESS, identifier

from .values import BASE_TYPES, CASELESS, DEFINITIONS, SLOW_TYPES, TYPES, Type


@dataclass(frozen=True)
class Collation:
    name: str
    bytewise: bool | None  # whether it orders as C does; None where either answer is sound
    deterministic: bool = True


def define(script):
    """Creates the types, collation and function that tables use; returns the server's collations."""
    db = script.db
    script.run(DEFINITIONS)
    provider, locale = db.rows(
        "SELECT datlocprovider, datcollate FROM pg_database WHERE datname = current_database()"
    )[0]
    default = None if provider == "b" else provider == "c" and locale in ("C", "POSIX")
    found = 2 * [Collation("default", default), Collation("C", True)] + [Collation("POSIX", True)]
    names = ["C.utf8", "en_US.utf8", "en-x-icu", "sv-x-icu"]
    found += [Collation(name, False) for name in names if db.has_collation(name)]
    if db.has_collation("und-x-icu"):
        script.run(CREATE_CASELESS)
        found.append(Collation("caseless", False, deterministic=False))
    return found


@dataclass
class Column:
    name: str
    type: Type
    samples: list  # the values that it draws from
    tame: bool = True
    collation: Collation | None = None
    options: dict = field(default_factory=dict)

    @property
    def bound(self):
        return self.type.bound if self.tame else math.inf

    @property
    def declared_type(self):
        collate = f" COLLATE {identifier(self.collation.name)}" if self.collation else ""
        return self.type.name + collate


@dataclass
class Table:
    """The first column, `id`, numbers the rows in file order."""

    columns: list
    rows: list
    is_checked_by_postgresql: bool = False  # on_error meets a type that only it converts

    @property
    def definition(self):
        return ", ".join(f"{c.name} {c.declared_type}" for c in self.columns)


def random_column(rng, name, type_, collations, codec):
    tame = rng.random() < 0.45
    samples = [type_.tame(rng) for _ in range(rng.choice([2, 5, 12, 60]))]
    if not tame:
        samples += rng.choices(type_.edges, k=rng.choice([1, 4, 20]))
    collation = rng.choice(collations) if type_.family == "text" else None
    if collation and not collation.deterministic:
        samples = CASELESS
    samples = [s for s in samples if s.encode(codec, "replace").decode(codec) == s] or ["a"]
    return Column(name, type_, samples, tame, collation)


def random_table(rng, collations, row_count, codec="utf-8"):
    types = rng.choices(TYPES, k=rng.randint(2, 6))
    types += rng.choices(types, k=rng.randint(0, 2))  # so that columns can be compared
    types += rng.choices(SLOW_TYPES, k=rng.choice([0, 0, 1]))
    columns = [random_column(rng, f"c{n}", t, collations, codec) for n, t in enumerate(types)]
    ids = [str(n) for n in range(row_count)]
    cells = [ids]
    for column in columns:
        nulls = rng.choices([0, 0.1, 0.5, 1], [6, 10, 3, 1])[0]
        cells.append([None if rng.random() < nulls else rng.choice(column.samples) for _ in ids])
    first = Column("id", BASE_TYPES["int4"], ids or ["0"])
    return Table([first, *columns], [list(row) for row in zip(*cells, strict=True)])
