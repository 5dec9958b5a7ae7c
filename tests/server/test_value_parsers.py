"""Valid and nearly valid spellings read as PostgreSQL's input functions read them."""

import random
import re
import struct

import pytest

from generated import QUERIES, SEED
from generated.dialects import copy_csv
from generated.values import BASE_TYPES, TYPES
from support import Report, literal

SPELLINGS = max(QUERIES // 20, 100)
TYPMODS = ["numeric(1,0)", "numeric(3,5)", "numeric(18,4)", "numeric(38,0)", "numeric(38,38)"]
TYPMODS += ["time(3)", "timestamp(5)", "timestamptz(0)", "char", "varchar(1)"]
NAMES = [t.name for t in TYPES] + TYPMODS
NOISE = [*"0011599+-.eE_xob: ,/TZ{}\t\v\f\n", "\u00a0", "\u0663", "00", "  "]
NUMBERS = "1_000 1__0 _1 0x1F 0o17 0b101 0x 1.0 1e3 1e + - . -.5e-1 1e400 1e-400 1e39 1e-46 0x1p3"
NUMBERS = [*NUMBERS.split(), "nan(1)", "-nan", "+inf", "infinit", "1e 3", "- 1", "0e999", "1e+0"]
NUMBERS += [str(s * 2**n + d) for n in (15, 31, 63, 64, 127) for s in (1, -1) for d in (-1, 0, 1)]


def digits(rng, most):
    return "".join(rng.choices(rng.choice(["0123456789", "09", "9", "05"]), k=rng.randint(0, most)))


def number(rng):
    if rng.random() < 0.15:
        return repr(
            struct.unpack(*rng.choice([("f", rng.randbytes(4)), ("d", rng.randbytes(8))]))[0]
        )
    fraction = rng.choice(["", "." + digits(rng, rng.choice([3, 8, 42]))])
    exponent = rng.choice(["", "", "", f"e{rng.randint(-50, 50)}"])
    return (
        rng.choice(["", "", "-", "+"]) + digits(rng, rng.choice([5, 20, 42])) + fraction + exponent
    )


def clock(rng):
    hour, minute, second = (rng.choice([0, n - 1, n, rng.randrange(n)]) for n in (24, 60, 60))
    fraction = rng.choice(["", "." + digits(rng, 9)])
    offset = (
        f"{rng.choice('+-')}{rng.randrange(17):02}{rng.choice(['', ':30', '45', ':60', ':00:01'])}"
    )
    return f"{hour:02}:{minute:02}:{second:02}{fraction}{rng.choice(['', '', 'Z', offset])}"


def calendar(rng):
    year = rng.choice([0, 1, 99, 1900, 2000, 2023, 2024, 9999, rng.randrange(10000)])
    day = f"{year:04}-{rng.randint(0, 13):02}-{rng.choice([0, 1, 15, 28, 29, 30, 31, 32]):02}"
    return day + rng.choice(["", " " + clock(rng), "T" + clock(rng)])


def spellings(rng, type_):
    numeric = type_.family in ("int", "numeric", "float")
    built = number if numeric else {"date": calendar, "time": clock}.get(type_.family, type_.tame)
    found = ["", " ", "   ", *type_.edges, *(NUMBERS if numeric else [])]
    for _ in range(SPELLINGS):
        text = rng.choice([type_.tame(rng), built(rng), built(rng), rng.choice(type_.edges)])
        while rng.random() < 0.35:
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice([rng.choice(NOISE), ""]) + text[at + rng.randint(0, 1) :]
        found.append(text)
    # Of white space alone, only spaces have a documented meaning.
    return [text for text in dict.fromkeys(found) if text.strip() or not text.strip(" ")]


def readings(db, name, texts, date_order):
    """What each text is to PostgreSQL: ("value", text) or ("error", SQLSTATE)."""
    # An assignment, unlike a cast, refuses a string that is too long.
    return db.rows(f"""
        CREATE OR REPLACE FUNCTION reading(input text, OUT kind text, OUT result text)
        LANGUAGE plpgsql AS $$ DECLARE v {name}; BEGIN
          v := input; kind := 'value'; result := format('%s', v);
        EXCEPTION WHEN data_exception THEN kind := 'error'; result := SQLSTATE; END $$;
        SET LOCAL DateStyle = 'ISO, {date_order}';
        SELECT r.* FROM unnest(ARRAY[{", ".join(map(literal, texts))}]) input, reading(input) r""")


def line(rng, *fields):
    plain = all(re.fullmatch(r'[^",\r\n]+', field) for field in fields) and rng.random() < 0.8
    return ",".join(fields).encode() + b"\n" if plain else copy_csv([fields])


@pytest.mark.parametrize("name", NAMES)
def test_agrees_with_the_input_function(db, name):
    rng = random.Random(f"{SEED}/{name}")
    type_ = BASE_TYPES[re.sub("^char$", "bpchar", name.partition("(")[0])]
    db.set({"TimeZone": rng.choice(["America/New_York", "Australia/Lord_Howe"])})
    texts = spellings(rng, type_)
    orders = ["MDY", "DMY", "YMD"] if type_.family == "date" else ["MDY"]
    settled, ambiguous = {}, {}
    for text, *found in zip(texts, *(readings(db, name, texts, o) for o in orders), strict=True):
        if type_.family != "text" and not text.strip(" "):
            settled[text] = ("value", None)
        elif len(set(found)) == 1 and (len(orders) == 1 or re.match(r" *\d{4}|\D*$", text)):
            settled[text] = found[0]
        else:
            ambiguous[text] = {result for kind, result in found if kind == "value"}
    path = db.table(f"id int, v {name}", "")

    def read(texts, sql="SELECT v FROM t"):
        path.write_bytes(b"id,v\n" + b"".join(line(rng, "1", text) for text in texts))
        return db.outcome(sql)

    valid = {text: result for text, (kind, result) in settled.items() if kind == "value"}
    assert len(valid) > 10
    for text, (kind, result) in settled.items():
        got = read([text])
        got = ("error", got.sqlstate) if isinstance(got, Report) else ("value", got[0][0])
        assert got == (kind, result), repr(text)
        if kind == "error":
            counted = read([text], "SELECT count(v) FROM t")
            assert getattr(counted, "sqlstate", counted) == result, repr(text)
    for text, values in ambiguous.items():
        got = read([text])
        if isinstance(got, Report):
            assert got.sqlstate.startswith("22"), repr(text)
        else:
            assert values == {got[0][0]}, f"{text!r} has no single reading"
    assert read(valid) == [(value,) for value in valid.values()]
    db.run("ALTER FOREIGN TABLE t OPTIONS (on_error 'ignore')")
    assert read(settled) == [(value,) for value in valid.values()]
