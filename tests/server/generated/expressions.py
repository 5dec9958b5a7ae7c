"""Random typed expressions that know whether they must be pushed down.

Only `Expressions.risky` can raise, and then with a single SQLSTATE, whichever row comes first.
"""

import math
import re
from dataclasses import dataclass, replace

from support import literal

from .tables import Collation
from .values import BASE_TYPES, INTEGER_BITS

NUMBERS = ["int2", "int4", "int8", "numeric", "float4", "float8"]
MOMENTS = ["date", "timestamp", "timestamptz"]
COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">="]
COMMON_UNITS = ["year", "month", "day"]
DATE_UNITS = [*COMMON_UNITS, "week", "quarter", "decade", "century", "millennium"]
TIME_UNITS = ["hour", "minute", "second", "milliseconds", "microseconds"]
DATE_FIELDS = [*DATE_UNITS, "dow", "isodow", "doy", "isoyear", "epoch"]


@dataclass(frozen=True)
class Expr:
    sql: str
    type: str = "bool"
    push: bool | None = True  # must be pushed, must not be, or None for either
    samples: tuple = ()  # values worth comparing it with
    bound: float = math.inf
    collation: Collation | None = None

    @property
    def family(self):
        return BASE_TYPES[self.type].family

    @property
    def branch_push(self):
        """Where only some rows reach it, as the scan would run a subquery or function up front."""
        return both(self.push, not re.search(r"stable\(|\(SELECT ", self.sql))

    @property
    def ordering_push(self):
        return both(self.push, self.collation.bytewise) if self.collation else self.push


def both(*pushes):
    """An uncertain part may be folded away, and take an unpushable one with it."""
    return None if None in pushes else all(pushes)


def limit(type_):
    return 2 ** (INTEGER_BITS[type_] - 1) - 1 if type_ in INTEGER_BITS else 1e30


def result_type(left, right):
    if left != right and "float4" in (left, right):
        return "float8"
    return max(left, right, key=NUMBERS.index)


class Expressions:
    """Builds the expressions of one query. `parameters` is None unless it is prepared."""

    def __init__(self, rng, table, prepared):
        self.rng = rng
        self.parameters = [] if prepared else None
        self.columns = [
            Expr(
                c.name,
                c.type.base,
                c.type.fast and (c.collation is None or c.collation.deterministic),
                tuple(c.samples),
                c.bound,
                c.collation,
            )
            for c in table.columns
        ]
        self.opaque = {c.name for c in table.columns if not c.type.fast}
        self.numbers = [c for c in self.columns if c.type in NUMBERS and c.push]

    def bind(self, text, type_):
        """A value as a constant, a parameter or a stable expression."""
        sql, chance = f"{literal(text)}::{type_}", self.rng.random()
        if self.parameters is not None and chance < 0.7:
            self.parameters.append(sql)
            return f"${len(self.parameters)}::{type_}"
        return f"stable({sql})" if chance > 0.92 else f"(SELECT {sql})" if chance > 0.88 else sql

    def sample(self, like):
        rng, type_ = self.rng, BASE_TYPES[like.type]
        caseless = like.collation and not like.collation.deterministic
        if like.samples and (caseless or rng.random() < 0.75):
            return rng.choice(like.samples)
        return type_.tame(rng) if rng.random() < 0.6 else rng.choice(type_.edges)

    @staticmethod
    def value_push(type_, texts):
        """A decimal too wide for the fast path may stay with PostgreSQL."""
        plain = (re.fullmatch(r"-?[\d.]{1,15}", t) for t in texts if t is not None)
        return True if type_ != "numeric" or all(plain) else None

    def constant(self, like):
        text = self.sample(like)
        push = self.value_push(like.type, [text])
        return replace(like, sql=self.bind(text, like.type), push=push, bound=math.inf)

    def small_constant(self, type_):
        text = BASE_TYPES[type_].tame(self.rng)
        return Expr(self.bind(text, type_), type_, bound=BASE_TYPES[type_].bound)

    def peer(self, like, types, alone=False):
        """Another column, or a constant, of one of `types`."""
        rng = self.rng
        others = [
            c
            for c in self.columns
            if c.type in types
            and c.collation == like.collation
            and c.sql not in like.sql
            and c.sql not in self.opaque
        ]
        if others and not alone and like.sql not in self.opaque and rng.random() < 0.3:
            return rng.choice(others)
        type_ = rng.choice(types)
        # Every value of a narrower number, and of a date or time, is valid for the other type.
        fits = type_ == like.type or type_ in MOMENTS or (like.family, type_) == ("int", "numeric")
        return self.constant(replace(like, type=type_, samples=like.samples if fits else ()))

    def scalar(self, depth=2, column=None):
        rng = self.rng
        expr = column or rng.choice(self.columns)
        while depth and expr.sql not in self.opaque and rng.random() < 0.35:
            depth -= 1
            steps = [self.conditional]
            steps += [self.arithmetic] * 3 + [self.cast] if expr.type in NUMBERS else []
            steps += [self.calendar] * 3 if expr.type in MOMENTS else []
            expr = rng.choice(steps)(expr)
        return expr

    def number(self):
        expr = self.scalar(column=self.rng.choice(self.numbers))
        assert expr.type in NUMBERS
        return expr

    def conditional(self, expr):
        rng, form = self.rng, self.rng.randrange(5)
        if expr.bound < math.inf:
            other = self.small_constant(expr.type)
        else:
            other = self.peer(expr, [expr.type])
        push, type_ = both(expr.branch_push, other.branch_push), expr.type
        if form == 0:
            sql = f"COALESCE({expr.sql}, {other.sql})"
            push = both(expr.push, other.branch_push)
        elif form == 1:
            sql = f"NULLIF({expr.sql}, {other.sql})"
            push = both(expr.push, other.push)
            type_ = "text" if type_ == "varchar" else type_
        elif form == 2:
            subject = rng.choice(self.numbers)
            match = self.constant(subject)
            sql = f"CASE {subject.sql} WHEN {match.sql} THEN {expr.sql} ELSE {other.sql} END"
            push = both(push, match.push)
        else:
            test = self.test(depth=0)
            otherwise = f" ELSE {other.sql}" if form == 3 else ""
            sql = f"CASE WHEN {test.sql} THEN {expr.sql}{otherwise} END"
            push = both(push if otherwise else expr.branch_push, test.push)
        return replace(expr, sql=sql, type=type_, push=push, bound=max(expr.bound, other.bound))

    def arithmetic(self, left):
        rng, operator = self.rng, self.rng.choice("++--**/%")
        if operator in "/%":
            return self.division(left, operator)
        right = rng.choice(self.numbers)
        if rng.random() < 0.5:
            right = self.small_constant(rng.choice([left.type, "int4", "numeric"]))
        type_ = result_type(left.type, right.type)
        bound = left.bound * right.bound if operator == "*" else left.bound + right.bound
        if type_ != "numeric" and bound > limit(type_):
            return left
        sql = f"({left.sql} {operator} {right.sql})"
        return Expr(sql, type_, both(left.push, right.push), bound=bound)

    def division(self, left, operator):
        divisor = self.rng.choice([2, 3, 7, -4, 10])
        if left.family == "float":
            return replace(left, sql=f"(- {left.sql})", push=both(left.push, None))
        if left.type == "numeric":
            push = both(left.push, False if operator == "/" else None)
            return replace(left, sql=f"({left.sql} {operator} {divisor})", push=push)
        columns = [c for c in self.numbers if c.family == "int"]
        right = Expr(self.bind(divisor, "int4"), "int4")
        if left.bound < math.inf and self.rng.random() < 0.5:
            column = self.rng.choice(columns)
            right = replace(column, sql=f"NULLIF({column.sql}, 0::{column.type})")
        sql = f"({left.sql} {operator} {right.sql})"
        return Expr(sql, result_type(left.type, right.type), left.push, bound=left.bound)

    def cast(self, expr):
        type_ = self.rng.choice(NUMBERS)
        widens = type_ in ("numeric", "float8") or (
            expr.family == "int" and NUMBERS.index(type_) > NUMBERS.index(expr.type)
        )
        fits = expr.bound + 1 < limit(type_) and not (expr.family == "float" and "int" in type_)
        if type_ == expr.type or not (widens or fits):
            return expr
        # A wide decimal times an edge value may be beyond any float.
        if expr.type == "numeric" and not fits and not expr.sql.isidentifier():
            return expr
        if (expr.family, type_) == ("float", "numeric"):
            # NaN and the infinities survive the cast, so no later one may rely on the bound.
            sql = f"CASE WHEN {expr.sql} BETWEEN -1e9 AND 1e9 THEN {expr.sql}::numeric END"
            return Expr(sql, type_, both(expr.push, False), bound=expr.bound)
        return Expr(f"{expr.sql}::{type_}", type_, expr.push, bound=expr.bound + 1)

    def calendar(self, expr):
        rng, form = self.rng, self.rng.randrange(5)
        times = [] if expr.type == "date" else TIME_UNITS
        unit = rng.choice(COMMON_UNITS * 2 + times + (DATE_UNITS if form < 2 else DATE_FIELDS))
        promised = expr.type != "timestamptz" and unit in COMMON_UNITS
        push = expr.push if promised else None
        if form < 2:
            type_, push = ("timestamptz", None) if expr.type == "date" else (expr.type, push)
            return replace(expr, sql=f"date_trunc('{unit}', {expr.sql})", type=type_, push=push)
        if form < 4:
            return Expr(f"extract({unit} FROM {expr.sql})", "numeric", push, ("2024", "1", "12"))
        type_ = rng.choice(["date", *MOMENTS])
        push = expr.push if (expr.type, type_) == ("timestamp", "date") else None
        return (
            expr if type_ == expr.type else Expr(f"{expr.sql}::{type_}", type_, push, expr.samples)
        )

    def risky(self):
        """A number that overflows, or divides by zero, on some values."""
        rng, form = self.rng, self.rng.randrange(5)
        left, right = rng.choice(self.numbers), rng.choice(self.numbers)
        type_ = result_type(left.type, right.type)
        if form == 0 and type_ in INTEGER_BITS:
            sql = f"({left.sql} {'/' if left.bound < math.inf else '%'} {right.sql})"
        elif form == 1 and left.family == "int":
            sql, type_ = f"({left.sql} / (-1)::{left.type})", left.type
        elif form <= 2:
            type_ = rng.choice(["int2", "int4", "int8", "float4"])
            sql = f"{left.sql}::{type_}"
            if left.type == "numeric":  # NaN and the infinities have another SQLSTATE
                sql = f"CASE WHEN {left.sql} BETWEEN -1e60 AND 1e60 THEN {sql} END"
                return Expr(sql, type_, None)
        else:
            sql = f"({left.sql} {rng.choice('+-*')} {right.sql})"
        if rng.random() < 0.3:  # rows that do not take the branch must not raise
            guard = self.test(depth=0)
            return Expr(f"CASE WHEN {guard.sql} THEN {sql} END", type_, guard.push)
        return Expr(sql, type_)

    def comparison(self, left, alone=False):
        rng, types = self.rng, [left.type]
        # A computed decimal may be beyond any float, and the implicit cast would raise.
        castable = left.type != "numeric" or left.sql.isidentifier()
        if left.sql not in self.opaque and castable and rng.random() < 0.3:
            types = next((kin for kin in (NUMBERS, MOMENTS) if left.type in kin), types)
        right = self.peer(left, types, alone)
        operator = rng.choice([*COMPARISONS, "IS DISTINCT FROM", "IS NOT DISTINCT FROM"])
        push = both(
            left.ordering_push if operator in "<= >=" and operator != "=" else left.push, right.push
        )
        if left.type in MOMENTS and right.type != left.type:
            push = None
        first, second = (left, right) if rng.random() < 0.8 else (right, left)
        return Expr(f"({first.sql} {operator} {second.sql})", push=push)

    def membership(self, left):
        rng = self.rng
        texts = [self.sample(left) for _ in range(rng.choice([1, 2, 3, 5, 12]))]
        texts += [None] * (rng.random() < 0.15)
        push = both(left.push, self.value_push(left.type, texts))
        if rng.random() < 0.5:
            items = ", ".join(f"{literal(text)}::{left.type}" for text in texts)
            return Expr(f"({left.sql} {rng.choice(['IN', 'NOT IN'])} ({items}))", push=push)
        items = ["NULL" if t is None else '"' + re.sub(r'(["\\])', r"\\\1", t) + '"' for t in texts]
        array = "{" + ",".join(items) + "}"
        operator = rng.choice(["= ANY", "= ANY", "<> ALL", "< ANY", ">= ALL"])
        if operator not in ("= ANY", "<> ALL") or rng.random() < 0.1:
            array, push = rng.choice([array, array, "{}", None]), None
        bound = self.bind(array, left.type + "[]")
        return Expr(f"({left.sql} {operator} ({bound}::{left.type}[]))", push=push)

    def like(self, left):
        rng = self.rng
        characters = [re.sub(r"([%_\\])", r"\\\1", c) for c in self.sample(left)[:20]]
        pattern = "".join(rng.choices([c, "_", "%", ""], [8, 1, 1, 1])[0] for c in characters)
        pattern = rng.choice(["", "%"]) + pattern + rng.choice(["", "%"])
        operator = rng.choice(["LIKE", "LIKE", "LIKE", "NOT LIKE", "ILIKE"])
        bound = self.bind(pattern, "text")
        # A pattern that is unknown at planning may end in a backslash.
        push = both(left.push, operator != "ILIKE" if bound.startswith("'") else None)
        return Expr(f"({left.sql} {operator} {bound})", push=push)

    def test(self, depth=2):
        """A condition with no AND, OR or NOT at its top."""
        rng, left, chance = self.rng, self.scalar(depth), self.rng.random()
        if chance < 0.1:
            return Expr(f"({left.sql} IS {rng.choice(['', 'NOT '])}NULL)", push=left.push or None)
        if chance < 0.12:
            return Expr(f"({left.sql} = {self.bind(None, left.type)})", push=None)
        if chance < 0.16:
            return Expr(f"(md5(format('%s', {rng.choice(self.columns).sql})) < 'a')", push=False)
        if chance < 0.28:
            low, high = self.constant(left), self.constant(left)
            sql = f"({left.sql} {rng.choice(['', '', 'NOT '])}BETWEEN {low.sql} AND {high.sql})"
            return Expr(sql, push=both(left.ordering_push, low.push, high.push))
        if chance < 0.44:
            return self.membership(left)
        if chance < 0.7 and left.collation and left.collation.deterministic:
            return self.like(left)
        if chance < 0.7 and left.type == "bool":
            suffix = rng.choice(["", " IS TRUE", " IS NOT FALSE", " IS UNKNOWN"])
            return Expr(f"({left.sql}{suffix})", push=None if suffix else left.push)
        return self.comparison(left)

    def condition(self, depth=2):
        rng = self.rng
        if depth == 0 or rng.random() < 0.7:
            return self.test()
        parts = [self.condition(depth - 1) for _ in range(rng.choice([1, 2, 2, 3]))]
        sql = rng.choice([" AND ", " OR ", " OR "]).join(part.sql for part in parts)
        negation = "NOT " if len(parts) == 1 or rng.random() < 0.2 else ""
        return Expr(f"({negation}({sql}))", push=all(part.push for part in parts) or None)
