"""UTF-8 files in databases of other encodings and locales."""

import pytest

import twins

LATIN = ["é", "ÿ", "ß", "Éa", "aé", "a", "B", "z"]
# In EUC_JP these sort otherwise than in UTF-8, and bytes of 亜亜 hold another character, “, astride.
JAPANESE = ["亜", "一", "哀", "亜亜", "“", "あ", "ｱ", "丂", "α", "a", "B", "a亜"]
DATABASES = {
    "LATIN1": ({"encoding": "LATIN1"}, LATIN),
    "WIN1252": ({"encoding": "WIN1252"}, [*LATIN, "€", "œ"]),
    "EUC_JP": ({"encoding": "EUC_JP"}, JAPANESE),
    "SQL_ASCII": ({"encoding": "SQL_ASCII"}, LATIN),
    "ICU": ({"icu_locale": "en-US"}, LATIN + JAPANESE),
    "en_US": ({"locale": "en_US.UTF-8"}, LATIN),
    "C.UTF-8": ({"locale": "C.UTF-8"}, LATIN),
}


@pytest.mark.parametrize("name", DATABASES)
def test_same_answers(database, name):
    settings, words = DATABASES[name]
    db = database(**settings)
    rows = "".join(f"{n},{word},{word},{word}\n" for n, word in enumerate(words * 2))
    twins.load(db, "id int, s text, v varchar(4), c char(4)", "id,s,v,c\n" + rows)
    in_utf8 = "encoding" not in settings
    queries = {
        "SELECT *, length(s), octet_length(s), octet_length(c) FROM @ ORDER BY id": "",
        "SELECT id FROM @ WHERE s = 'a'": "filter",
        "SELECT id FROM @ WHERE s LIKE '_' OR c LIKE 'a___'": "",
        "SELECT id FROM @ WHERE s = v": "",
        "SELECT s, c, count(DISTINCT v) FROM @ GROUP BY s, c": "aggregate" * in_utf8,
        "SELECT min(s), max(s), max(c) FROM @": "-aggregate" * in_utf8,
        "SELECT s FROM @ ORDER BY s DESC LIMIT 5": "-top" * in_utf8,
    }
    for word in words:
        equal = f"s = '{word}' OR c IN ('{word}', 'q') OR v LIKE '%{word}%'"
        queries[f"SELECT id FROM @ WHERE {equal}"] = "filter" * in_utf8
        queries[f"SELECT id FROM @ WHERE s < '{word}'"] = "-filter" * in_utf8
    for sql, expected in queries.items():
        twins.check(db, sql, expected)


@pytest.mark.parametrize(
    ("encoding", "word"), [("LATIN1", "é"), ("EUC_JP", "亜"), ("SQL_ASCII", "é")]
)
def test_names_options_and_errors_are_converted(database, encoding, word):
    db = database(encoding)
    columns = [(word, "int", {"null": word}), ("b", "int", {"column_name": f"x{word}"})]
    db.table(columns, f"x{word},{word}\n1,{word}\n{word}{word},2\n")
    assert db.column(f'SELECT "{word}" FROM t') == [None, "2"]
    error = db.error("SELECT b FROM t")
    assert error.sqlstate == "22P02"
    assert f'"{word}{word}"' in error.message
    assert f'line 3, column b: "{word}{word}"' in error.context
    assert word in "".join(db.column(f'EXPLAIN SELECT FROM t WHERE "{word}" = 1'))


@pytest.mark.parametrize("encoding", ["LATIN1", "EUC_JP"])
@pytest.mark.parametrize(
    "sql", ["SELECT s FROM t", "SELECT DISTINCT s FROM t", "SELECT max(s) FROM t"]
)
def test_a_character_the_database_lacks_is_an_error(database, encoding, sql):
    db = database(encoding)
    db.table("id int, s text", "id,s\n1,a\n2,😀\n")
    error = db.error(sql)
    assert error.sqlstate == "22P05"
    assert "line 3" in error.context


def test_the_client_encoding_does_not_matter(db):
    db.table("s text", "s\né\n")
    assert db.value("SET client_encoding = LATIN1; SELECT length(s) FROM t WHERE s <> 'e'") == "1"
