"""Random queries: scans, aggregates and top-N. `@` stands for the table."""

import math
import re
from dataclasses import dataclass, field

from .expressions import Expr, Expressions, both


@dataclass
class Output:
    """A column of a grouped query, and how far its text may differ from the ordinary table's."""

    sql: str
    push: bool | None
    stands_for: Expr | None = None  # any equal value of this expression in the group will do
    rounding: float | None = None  # the size of a float sum's terms
    clause: str = ""  # FILTER


@dataclass
class Query:
    sql: str
    reference: str
    ordered: bool = False
    in_file_order: bool = False
    filters: list = field(default_factory=list)  # whether each conjunct must be pushed
    aggregate_push: bool | None = None
    sort_keys: list = field(default_factory=list)  # whether each may be part of a top-N
    outputs: list = field(default_factory=list)
    key_count: int = 0
    witness: str = ""  # the reference, plus the values that may stand in each output
    parameters: list | None = None

    def statements(self, sql, table, prefix=""):
        """The SQL that runs (or, with a prefix, explains) `sql` on `table`."""
        sql = sql.replace("@", table)
        # Parts that were generated and then dropped leave gaps in the numbering.
        used = sorted({int(n) for n in re.findall(r"\$(\d+)", sql)})
        if not used:
            return prefix + sql
        sql = re.sub(r"\$(\d+)", lambda match: f"${used.index(int(match[1])) + 1}", sql)
        arguments = ", ".join(self.parameters[n - 1] for n in used)
        return f"DEALLOCATE ALL; PREPARE q AS {sql}; {prefix}EXECUTE q({arguments})"


def every(pushes):
    """For separate clauses, where one that cannot be pushed settles the matter."""
    return False if False in pushes else both(*pushes)


def listed(parts):
    return ", ".join(part.sql for part in parts)


class Queries:
    def __init__(self, rng, table, focus=()):
        """Most filters also test one of the columns that `focus` names."""
        self.rng = rng
        self.is_checked_by_postgresql = table.is_checked_by_postgresql
        self.make = make = Expressions(rng, table, prepared=rng.random() < 0.25)
        self.risk = rng.choices([None, "filter", "value"], [85, 4, 11])[0]
        if self.risk == "filter":
            # Alone, so that no other condition can come first and spare it a row.
            self.conditions = [make.comparison(make.risky(), alone=True)]
        else:
            self.conditions = [make.condition() for _ in range(rng.choice([0, 1, 1, 1, 2, 3]))]
            if focus and rng.random() < 0.8:
                column = rng.choice([c for c in make.columns if c.sql in focus])
                self.conditions[1:] = [make.comparison(column)]
        where = " AND ".join(c.sql for c in self.conditions)
        self.source = "FROM @" + (f" WHERE {where}" if where else "")
        self.filters = [c.push for c in self.conditions]

    def query(self):
        query = self.rng.choice([self.scan, self.grouped, self.grouped, self.top])()
        query.filters, query.parameters = self.filters, self.make.parameters
        return query

    def select_list(self):
        if self.rng.random() < 0.3:
            return "*"
        return listed(self.make.scalar() for _ in range(self.rng.randint(1, 3)))

    def limit(self):
        rng = self.rng
        count, offset = rng.choice([1, 1, 2, 5, 10, 100]), rng.choice([0, 0, 0, 1, 7])
        return f" LIMIT {count}" + (f" OFFSET {offset}" if offset else "")

    def direction(self):
        return self.rng.choice(["", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"])

    def scan(self):
        targets = self.make.risky().sql if self.risk == "value" else self.select_list()
        limit = self.limit() if not self.risk and self.rng.random() < 0.25 else ""
        sql = f"SELECT {targets} {self.source}"
        reference = f"{sql} ORDER BY @.id + 0{limit}"
        return Query(sql + limit, reference, ordered=True, in_file_order=True)

    def top(self):
        rng, make = self.rng, self.make
        keys = [make.scalar() for _ in range(rng.choice([1, 1, 2, 3]))]
        if self.risk == "value":
            keys[0] = make.risky()
        # A bare name in ORDER BY would mean an output column, which a cast may have named so.
        terms = [f"@.{k.sql}" if k.sql.isidentifier() else k.sql for k in keys]
        order = ", ".join(term + self.direction() for term in terms)
        pushes = [*(key.ordering_push for key in keys), True]
        pushes[0] = every([*self.filters, pushes[0]])
        if rng.random() < 0.1:
            sql = f"SELECT id {self.source} ORDER BY {order} FETCH FIRST 3 ROWS WITH TIES"
            return Query(sql, sql)
        limit = self.limit()
        if make.parameters is not None and rng.random() < 0.3:
            count = rng.choice([1, 4, None])
            limit, pushes[0] = f" LIMIT {make.bind(count, 'int8')}", None
        order += ", @.id" + self.direction()
        sql = f"SELECT {self.select_list()} {self.source} ORDER BY {order}{limit}"
        return Query(sql, sql, ordered=True, sort_keys=pushes)

    def aggregate(self, argument=None):
        rng, make = self.rng, self.make
        name = rng.choice(["count", "count", "distinct", "sum", "sum", "avg", "min", "max", "bool"])
        if argument is None and name == "count" and rng.random() < 0.6:
            output = Output("count(*)", True)
        elif argument is None and name == "bool":
            test = make.test()
            output = Output(f"{rng.choice(['bool_and', 'bool_or'])}({test.sql})", test.push)
        else:
            argument = argument or (make.number() if name in ("sum", "avg") else make.scalar())
            output = self.aggregate_of(name, argument)
        if rng.random() < 0.2:
            condition = make.condition(depth=1)
            output.clause = f" FILTER (WHERE {condition.sql})"
            output.push = both(Expr(output.sql, push=output.push).branch_push, condition.push)
            output.sql += output.clause
        return output

    def aggregate_of(self, name, x):
        call = f"{name}({x.sql})"
        if name in ("min", "max") and x.type not in ("bool", "uuid", "jsonb"):
            return Output(call, x.ordering_push, stands_for=x)
        if name in ("sum", "avg") and x.family != "float":
            if x.family == "int" and self.rng.random() < 0.1:
                return Output(f"{name}(DISTINCT {x.sql})", None)
            return Output(call, x.push)
        # Whether a sum of huge floats overflows depends on the order of its terms.
        if name in ("sum", "avg") and x.bound < math.inf:
            if (name, x.type) == ("sum", "float4"):
                return Output(f"sum({x.sql} ORDER BY id)", False)
            return Output(call, x.push if x.type == "float8" else None, rounding=x.bound)
        if name == "distinct":
            return Output(f"count(DISTINCT {x.sql})", x.push)
        return Output(f"count({x.sql})", x.push or None)

    def grouped(self):
        rng, make = self.rng, self.make
        keys = [make.scalar() for _ in range(rng.choice([0, 0, 1, 1, 1, 2, 3]))]
        aggregates = [self.aggregate() for _ in range(rng.randint(0 if keys else 1, 3))]
        if self.risk == "value" and keys and rng.random() < 0.4:
            keys[0] = make.risky()
        elif self.risk == "value":
            aggregates.append(self.aggregate(make.risky()))
        if aggregates and rng.random() < 0.1:
            aggregates.append(Output("count(*) * 2 + 1", True))
        outputs = [Output(key.sql, key.push, stands_for=key) for key in keys] + aggregates
        pushes = [*self.filters, *(output.push for output in outputs)]
        positions = [str(n + 1) for n in range(len(keys))]
        group = f" GROUP BY {', '.join(positions)}" if keys else ""
        having = tail = ""
        if aggregates and rng.random() < 0.2:
            column = rng.choice(make.numbers)
            test = rng.choice(["count(*) > 1", f"max({column.sql}) >= {make.constant(column).sql}"])
            having = f" HAVING {test}"
        if keys and rng.random() < 0.4:
            # Rounding could reorder the sums of floats.
            exact = [str(n + 1) for n, o in enumerate(outputs) if n >= len(keys) and not o.rounding]
            terms = rng.sample(exact, rng.randint(0, min(len(exact), 2))) + positions
            tail = " ORDER BY " + ", ".join(n + self.direction() for n in terms)
            tail += self.limit() if not self.risk and rng.random() < 0.7 else ""
        pushes.append(not self.is_checked_by_postgresql)
        rest = f" {self.source}{group}{having}{tail}"
        sql = f"SELECT {listed(outputs)}{rest}"
        if not aggregates and rng.random() < 0.7:
            sql = f"SELECT DISTINCT {listed(outputs)} {self.source}{tail}"
            # With every key fixed by the filter, DISTINCT becomes LIMIT 1 and spares later rows.
            sql = f"SELECT {listed(outputs)}{rest}" if self.risk else sql
        spellings = ", ".join(
            f"json_agg(format('%s', {o.stands_for.sql})){o.clause}" if o.stands_for else "NULL"
            for o in outputs
        )
        return Query(
            sql,
            sql,
            ordered=bool(tail),
            aggregate_push=every(pushes),
            outputs=outputs,
            key_count=len(keys),
            witness=f"SELECT {listed(outputs)}, {spellings}{rest}",
        )
