"""Column types and their values, spelled as PostgreSQL's input functions accept them.

Each type has tame values, on which arithmetic cannot overflow, and edge values.
"""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

ZONES = ["UTC", "America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Sao_Paulo"]
ZONES += ["Asia/Kathmandu", "Pacific/Apia", "<+05>-05"]
INTEGER_BITS = {"int2": 16, "int4": 32, "int8": 64}


@dataclass(frozen=True)
class Type:
    name: str
    base: str  # without typmod or domain
    family: str
    tame: Callable
    edges: list
    bound: float = math.inf  # on the size of finite tame values
    fast: bool = True  # worker threads compute with it


def split(text):
    return text.split("|")


def integer(name, bound):
    limit = 2 ** (INTEGER_BITS[name] - 1)
    edges = [str(n) for n in (-limit, 1 - limit, limit - 1, limit - 2, limit // 2, 0, -1)]

    def tame(rng):
        return str(rng.randint(-3, 9) if rng.random() < 0.6 else rng.randint(-bound, bound))

    return Type(name, name, "int", tame, edges + split("+7|007|-0| 42 |" + "0" * 24 + "1"), bound)


def decimal(rng):
    number = rng.choice([rng.randint(-3, 3), rng.randint(-30, 30) / 4, rng.uniform(-9e4, 9e4)])
    return f"{number:.{rng.choice([0, 1, 2, 2, 2, 3, 5])}f}"


def real(rng):
    return rng.choice(split("NaN|Infinity|-Infinity|-0|0")) if rng.random() < 0.04 else decimal(rng)


def moment(rng):
    day = rng.choice([rng.randint(-2, 2), rng.randint(-400, 400), rng.randint(-40000, 25000)])
    second = rng.choice([0, 3600 * rng.randrange(24), rng.randrange(86400)])
    return str(datetime.fromisoformat("2024-01-01") + timedelta(day, second))


def zoned(rng):
    return moment(rng) + rng.choice(["", "", "Z", "+00", "-05", "+05:30", "-0800"])


def word(rng):
    return "".join(rng.choices("aabABz _é", k=rng.randint(1, 4)))


def pick(text):
    return lambda rng: rng.choice(split(text))


SMALL_DECIMALS = split(
    "1|1.0|1.00|-0|0.000|-0.004|.5|5.|+2.675|-2.665|1.250|1.50e1|25E-3| 7.5 |NaN"
)
DECIMALS = SMALL_DECIMALS + split("Infinity|-Infinity|inf|1e20|1e-20|9223372036854775808")
DECIMALS += [s + "9" * n for n in (18, 19, 20, 38, 39, 40) for s in ("", "-", "0.")]
DECIMALS += ["12345678901234567890.12345678901234567890", "1." + "0" * 39, "2147483647.5"]
REALS = split("NaN|nan|Infinity|-inf|-0|0|-0.0|0.1|.5|5.|1e3|+1E-3| 2.5 |16777217|2147483648|0x10")
REALS += split("3.4028235e38|-3.4028235e38|1e-45|1.17549435e-38|1.00000005960464477539062501")
DOUBLES = REALS + split("1.7976931348623157e308|-1e308|5e-324|1e200|9007199254740993|1e-200")
DATES = split(
    "infinity|-infinity|epoch|0001-01-01|0001-12-31 BC|0044-03-15 BC|4000-01-01 BC|9999-12-31|"
    "10000-01-01|200000-06-15|2000-02-29|1999-12-31|2000-01-01|1582-10-10|2021-01-03|2024-12-30|"
    "2024-03-10|2018-11-04|2011-12-30|January 8, 1999|20240105|2024-1-5| 2024-01-05 |J2451187"
)
# The first are gaps and overlaps in ZONES.
TIMESTAMPS = DATES + split(
    "2024-03-10 02:30:00|2024-11-03 01:30:00|2024-03-31 01:30:00|2024-10-27 01:00:00|"
    "2024-10-06 02:15:00|2024-04-07 01:45:00|2018-11-04 00:30:00|2018-02-17 23:30:00|"
    "2011-12-30 12:00:00|2024-11-03 01:30:00-04|2024-11-03 01:30:00-05|2100-03-14 02:30:00|"
    "1883-11-18 12:00:00|2024-01-01T00:00:00Z|2024-01-01 12:30|2023-12-31 24:00:00|"
    "2016-12-31 23:59:60|1999-12-31 23:59:59.5|2023-12-31 23:59:59.9999995|"
    "1969-12-31 23:59:59.999999|2024-01-01 00:00:00.0005|2024-06-01 12:00:00 Europe/Paris|"
    "2024-06-01 04:05 PM|0001-01-01 00:00:00.5 BC|2024-01-01 00:00:00+15:59:59"
)
TIMES = split("00:00:00|24:00:00|23:59:59.999999|23:59:59.5|23:59:60|4:05|04:05 PM|040506|allballs")
SHORT_TEXTS = [
    "",
    " ",
    "a",
    "A",
    "a ",
    "a  ",
    " a",
    "a\t",
    "B",
    "é",
    "e\u0301",
    "ß",
    "表ポ",
    "😀",
    "€",
]
SHORT_TEXTS += [
    '"',
    '""',
    '"a"',
    '2" x',
    "'",
    ",",
    ";",
    "|",
    "\n",
    "\r\n",
    "\r",
    "\\",
    "\\.",
    '\\"',
]
SHORT_TEXTS += ["%", "_", "#a", "NA", "NULL", "1.0"]
TEXTS = SHORT_TEXTS + [
    'x"\n1,"y",2\n3,"z',
    "1,2\n3,4\n",
    "日本語のテキスト",
    "abcdefgh",
    "abcdefghi",
]
TEXTS += ["a" * n + end for n in (15, 63, 126, 300) for end in ("", "b", "é")]
UUIDS = ["0" * 32, "f" * 32, "{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}", "8" + "0" * 31]
UUIDS += ["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11"]

# Values for a case-insensitive collation, equal under it just when their lower case is.
CASELESS = split("a|A|ab|aB|AB|b|B|é|É|e|z")

DEFINITIONS = """CREATE DOMAIN small AS int CHECK (VALUE < 100000);
CREATE DOMAIN price AS numeric(8,2);
CREATE DOMAIN label AS text CHECK (VALUE <> 'bogus');
CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
CREATE FUNCTION stable(anyelement) RETURNS anyelement STABLE PARALLEL SAFE
  LANGUAGE plpgsql AS 'BEGIN RETURN $1; END'"""

TYPES = [
    integer("int2", 100),
    integer("int4", 20_000),
    integer("int8", 10**9),
    Type("numeric", "numeric", "numeric", decimal, DECIMALS, 1e5),
    Type("numeric(10,2)", "numeric", "numeric", decimal, [*SMALL_DECIMALS, "99999999.994"], 1e5),
    Type("numeric(6,-2)", "numeric", "numeric", decimal, [*SMALL_DECIMALS, "150", "-250"], 1e5),
    Type("numeric(45,20)", "numeric", "numeric", decimal, [*SMALL_DECIMALS, "9" * 25], 1e5),
    Type("float4", "float4", "float", real, REALS, 1e5),
    Type("float8", "float8", "float", real, DOUBLES, 1e5),
    Type("bool", "bool", "bool", pick("t|f|true|false"), split("TRUE|yes|No|on|of|1|0| t |tru")),
    Type("text", "text", "text", word, TEXTS),
    Type("varchar", "varchar", "text", word, TEXTS),
    Type("varchar(4)", "varchar", "text", word, [*SHORT_TEXTS, "abc     ", "éééé "]),
    Type("char(4)", "bpchar", "text", word, [*SHORT_TEXTS, "abc     ", "éééé "]),
    Type("bpchar", "bpchar", "text", word, TEXTS),
    Type("date", "date", "date", lambda rng: moment(rng)[:10], DATES),
    Type("time", "time", "time", lambda rng: moment(rng)[11:], TIMES),
    Type("time(0)", "time", "time", lambda rng: moment(rng)[11:], TIMES),
    Type("timestamp", "timestamp", "date", moment, TIMESTAMPS),
    Type("timestamp(0)", "timestamp", "date", moment, TIMESTAMPS),
    Type("timestamptz", "timestamptz", "date", zoned, TIMESTAMPS),
    Type("timestamptz(3)", "timestamptz", "date", moment, TIMESTAMPS),
    Type("uuid", "uuid", "uuid", lambda rng: str(uuid.UUID(int=rng.getrandbits(128))), UUIDS),
]
SLOW_TYPES = [
    Type("small", "int4", "other", pick("0|1|2|-5|999"), ["+3", "-2147483648"], fast=False),
    Type("price", "numeric", "other", pick("0|1.5|2.25|-7"), ["2.6751", "NaN"], fast=False),
    Type("label", "text", "other", word, SHORT_TEXTS, fast=False),
    Type("mood", "mood", "other", pick("sad|ok|happy"), ["ok"], fast=False),
    Type("interval", "interval", "other", pick("1 day|02:00|-3 mons"), ["P1Y"], fast=False),
    Type("inet", "inet", "other", pick("10.0.0.1|10.0.0.0/8"), ["::1"], fast=False),
    Type("jsonb", "jsonb", "other", pick('1|"a"|{"a": [1, 2]}'), ["null"], fast=False),
]
BASE_TYPES = {t.name: t for t in TYPES + SLOW_TYPES if t.name == t.base}
