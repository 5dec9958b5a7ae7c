"""The json, jsonb and array values that threads build are those of PostgreSQL's input functions."""

import random

import pytest

import twins
from generated import QUERIES, SEED
from generated.dialects import copy_csv
from generated.values import BASE_TYPES
from support import literal

SAMPLES = max(QUERIES // 5, 400)
STRINGS = ["", "a", "b", "ab", "ba", "é", "key", "k" * 40, r"\n", r"\"", r"\\", r"\u00e9", r"\/"]
STRINGS += [r"\ud83d\ude00", r"\u0061", "😀"]
NUMBERS = [
    "0",
    "-0",
    "7",
    "-12",
    "1.50",
    "0.000",
    "1e3",
    "1E-2",
    "12.5e+1",
    "9" * 18,
    "0." + "3" * 30,
]
RARE_JSON = [
    r'"\u0000"',
    r'"\ud83d"',
    r'"\ude00"',
    r'"\x"',
    '"\t"',
    "01",
    "1.",
    ".5",
    "+1",
    "-",
    "1e",
]
RARE_JSON += [
    "NaN",
    "Infinity",
    "-Infinity",
    "1e999999",
    "9" * 60,
    "True",
    "nul",
    "[1,]",
    '{"a":1,}',
]
RARE_JSON += ["{1:2}", "1 2", "\f1", "\ufeff1", "[" * 40 + "]" * 40, "[" * 32 + "1" + "]" * 32]
RARE_ARRAYS = ["{}", "{ }", " {1}", "{1} ", "{,}", "{1,}", "{{1},{2}}", "[0:1]={1,2}", "{1 2}", "{"]
RARE_ARRAYS += [
    "{1}}",
    '{""}',
    '{"1" }',
    '{"1"2}',
    r"{\1}",
    r'{"\1"}',
    r"{NUL\L}",
    '{"NULL"}',
    "{−1}",
]
ELEMENTS = ["int2", "int4", "int8", "float4", "float8", "numeric", "numeric(6,2)", "bool", "text"]
ELEMENTS += ["varchar(3)", "char(3)", "uuid", "date", "time", "timestamp(2)", "timestamptz"]


def document(rng, depth=0):
    kind = rng.choice("sncao" if depth < 3 else "snc")
    if kind in "snc":
        scalars = {"s": [f'"{s}"' for s in STRINGS], "n": NUMBERS, "c": ["null", "true", "false"]}
        return rng.choice(scalars[kind])
    # A container stores every 32nd item's place in another way.
    count = rng.choice([0, 1, 2, 3, 5] + ([17, 33, 70] if depth == 0 else []))
    items, gap = [document(rng, depth + 1) for _ in range(count)], rng.choice(["", " ", "\n\t"])
    if kind == "a":
        return f"[{gap}{f',{gap}'.join(items)}]"
    members = (
        f'"{rng.choice(STRINGS)}{rng.choice(["", n])}":{gap}{v}' for n, v in enumerate(items)
    )
    return f"{{{f'{gap},'.join(members)}{gap}}}"


def array(rng, type_):
    def element():
        text = type_.tame(rng) if rng.random() < 0.95 else rng.choice(type_.edges)
        quoted = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
        return rng.choice([text, text, text, f" {text} ", quoted, quoted, "NULL", "null"])

    return "{" + ",".join(element() for _ in range(rng.choice([1, 2, 3, 9]))) + "}"


def damaged(rng, text):
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(['"', "\\", ",", "{", "}", "]", " ", ""]) + text[at + 1 :]


def check_texts(db, name, texts):
    """Checks which texts are valid, and the very bytes of those. Returns how many were undecided."""
    texts = [text for text in texts if text.strip()]
    rows = copy_csv([[str(n), text] for n, text in enumerate(texts)])
    db.table(f"id int, v {name}", b"id,v\n" + rows, on_error="ignore", log_verbosity="silent")
    # An assignment, unlike a cast, refuses a string that is too long.
    db.run(f"""
        CREATE TABLE r (id int, v {name});
        DO $do$ DECLARE texts text[] := ARRAY[{", ".join(map(literal, texts))}]; v {name}; BEGIN
          FOR n IN 1..cardinality(texts) LOOP
            BEGIN v := texts[n]; INSERT INTO r VALUES (n - 1, v);
            EXCEPTION WHEN data_exception THEN END;
          END LOOP;
        END $do$""")
    assert db.rows("TABLE t") == db.rows("TABLE r ORDER BY id")
    assert db.rows("SELECT id FROM t") == db.rows("SELECT id FROM r ORDER BY id")
    assert db.value("SELECT count(v) FROM t") == db.value("SELECT count(v) FROM r")
    different = "SELECT t.v FROM t JOIN r USING (id) WHERE record_image_ne(ROW(t.v), ROW(r.v))"
    assert db.rows(different) == []
    return db.explain("TABLE t", "ANALYZE").scan.get("Rows Undecided", 0)


@pytest.mark.parametrize("name", ["json", "jsonb"])
def test_usual_documents_are_built_by_threads(db, name):
    rng = random.Random(SEED)
    assert check_texts(db, name, [document(rng) for _ in range(SAMPLES)]) == 0


@pytest.mark.parametrize("name", ["json", "jsonb"])
def test_odd_documents(db, name):
    rng = random.Random(SEED)
    texts = [shape.replace("@", text) for text in RARE_JSON for shape in ("@", '{"a":[@]}')]
    assert check_texts(db, name, texts + [damaged(rng, document(rng)) for _ in range(SAMPLES)]) > 0


@pytest.mark.parametrize("element", ELEMENTS)
def test_arrays(db, element):
    rng = random.Random(f"{SEED}/{element}")
    type_ = BASE_TYPES[element.partition("(")[0].replace("char", "bpchar").replace("varbp", "var")]
    texts = [array(rng, type_) for _ in range(SAMPLES)]
    if type_.family != "date":  # damage may make a date depend on `date_order`
        texts += [damaged(rng, text) for text in texts[::3]] + RARE_ARRAYS
    undecided = check_texts(db, f"{element}[]", texts)
    assert undecided < len(texts) or element == "char(3)"


def test_a_bad_value_raises_postgresqls_error(db):
    db.table("j jsonb, a int[]", 'j,a\n1,{1}\n"[1,",{x}\n')
    for column, text, name in [("j", "[1,", "jsonb"), ("a", "{x}", "int[]")]:
        expected = db.error(f"SELECT '{text}'::{name}")
        for target in (column, f"count({column})"):
            error = db.error(f"SELECT {target} FROM t")
            assert (error.sqlstate, error.message) == (expected.sqlstate, expected.message)


def test_a_cached_plan_follows_array_nulls(db):
    db.table("a text[]", "a\n{NULL}\n")
    db.run("PREPARE q AS SELECT a[1] FROM t")
    assert db.value("EXECUTE q") is None
    db.set({"array_nulls": False})
    assert db.value("EXECUTE q") == "NULL"


def test_dates_in_arrays_follow_the_columns_options(db):
    content = "d,z\n{01/02/2024},{2024-07-02 10:00}\n"
    db.table("d date[], z timestamptz[]", content, date_order="DMY", timezone="Europe/Oslo")
    assert db.rows("SELECT d[1], z[1] FROM t") == [("2024-02-01", "2024-07-02 08:00:00+00")]
    assert not db.explain("TABLE t", "ANALYZE").scan["Rows Undecided"]


def test_text_is_in_the_databases_encoding(database):
    db = database("LATIN1")
    rows = [["j", "b", "a"], ['"é"', '"é"', "{é}"], [r'"\u00e9"', r'{"\u00e9":1}', "{e}"]]
    path = twins.load(db, "j json, b jsonb, a text[]", copy_csv(rows))
    assert len(twins.same(db, "SELECT *, length(a[1]) FROM @")) == 2
    path.write_bytes(copy_csv([*rows, ["1", r'"\u20ac"', "{}"]]))
    assert db.error("SELECT b FROM f").sqlstate == "22P05"
