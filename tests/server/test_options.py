"""What each option does to the rows of one file."""

import pytest

from reading import BAD_FORMAT, ROWS, Fault, case, cases, check, column, create_server

BAD_NUMBER = Fault("22P02")


@cases(
    format=case("id,city\n1,Ash\n2,Elm\n", ROWS, format="csv"),
    delimiter=case("id:city\n1:Ash\n2:Elm\n", ROWS, delimiter=":"),
    delimiter_space=case(
        'id city\n1 "Ash Vale"\n2 \n', [(1, "Ash Vale"), (2, None)], delimiter=" "
    ),
    delimiter_tab=case("1\tAsh\n2\tElm\n", ROWS, delimiter="\t", header="false"),
    delimiter_backslash_t=case("1\tAsh\n2\tElm\n", ROWS, delimiter="\\t", header="false"),
    quote=case("id,city\n1,'a,''b'''\n2,\"c\n", [(1, "a,'b'"), (2, '"c')], quote="'"),
    quote_off=case(
        'id,city\n1,"a\n2,"b" c\n3,""\n', [(1, '"a'), (2, '"b" c'), (3, '""')], quote=""
    ),
    escape=case('id,city\n1,"a\\",b"\n2,"c\\\\"\n', [(1, 'a",b'), (2, "c\\")], escape="\\"),
    escape_before_other_text=case(
        'id,city\n1,"a\\nb"\n2,c\\\\d\\\n', [(1, "a\\nb"), (2, "c\\\\d\\")], escape="\\"
    ),
    escape_runs=case(
        'id,city\n1,"' + "\\\\" * 70 + '\\"\n"\n', [(1, "\\" * 70 + '"\n')], escape="\\"
    ),
    escape_leaves_quote_open=case('id,city\n1,"a\\"\n', Fault(BAD_FORMAT, 2), escape="\\"),
)
def test_dialect(db, example):
    check(db, example)


@cases(
    skip=case("a,b\nc,d\n1,Ash\n2,Elm\n", ROWS, skip=2, header="false"),
    skip_counts_lines_not_records=case(
        '"a\n\r\nid,city\n1,Ash\n2,Elm\n', ROWS, skip=2, header="true"
    ),
    skip_past_the_end=case("1,Ash\n", [], skip=5, header="false"),
    skipped_lines_are_counted=case("a\nb\nid,city\n1\n", Fault(BAD_FORMAT, 4), skip=2),
    after_header=case(
        'id,city\nint,"two\nlines"\nunits\n1,Ash\n2,Elm\n', ROWS, skip_after_header=2
    ),
    after_header_past_the_end=case("id,city\n1,Ash\n", [], skip_after_header=3),
    footer=case("id,city\n1,Ash\n2,Elm\ntotal,2\nprinted in May", ROWS, skip_footer=2),
    footer_counts_records=case('id,city\n1,Ash\n2,Elm\nnote,"a\n3,Oak\n"\n', ROWS, skip_footer=1),
    footer_among_empty_lines=case("id,city\n1,Ash\n2,Elm\n\ntotal\n\n,\n,\n", ROWS, skip_footer=1),
    footer_longer_than_file=case("id,city\n1,Ash\n", [], skip_footer=3),
    footer_hides_no_earlier_fault=case(
        "id,city\n1,Ash\n2\ntotal\n", Fault(BAD_FORMAT, 3), skip_footer=1
    ),
    comment=case("#a,b\nid,city\n#1,Oak\n1,Ash\n#\n2,Elm\n#end", ROWS, comment="#"),
    comment_of_two_characters=case("city,id\n// x\n/a,1\n", [(1, "/a")], comment="//"),
    comment_with_open_quote=case('id,city\n#,"a\n1,Ash\n#,"b\n2,Elm\n', ROWS, comment="#"),
    comment_only_starts_a_record=case(
        'city,id\n"#a",1\n"b\n#c",2\nd#,3\n', [(1, "#a"), (2, "b\n#c"), (3, "d#")], comment="#"
    ),
    comments_are_counted=case("id,city\n#\n#\n1\n", Fault(BAD_FORMAT, 4), comment="#"),
    no_comments_by_default=case("city,id\n#a,1\n", [(1, "#a")]),
    growing=case("id,city\n1,Ash\n2,Elm\n3,Oa", ROWS, growing="true"),
    growing_complete=case("id,city\n1,Ash\n2,Elm\n", ROWS, growing="true"),
    growing_cut_in_quote=case('id,city\n1,Ash\n2,Elm\n3,"Oa', ROWS, growing="true"),
    growing_cut_in_character=case(b"id,city\n1,Ash\n2,Elm\n3,\xc3", ROWS, growing="true"),
    ragged_error=case("id,city\n1\n2,Elm\n", Fault(BAD_FORMAT, 2), ragged_rows="error"),
    ragged_pad=case("id,city\n1\n2,Elm\n3", [(1, None), (2, "Elm"), (3, None)], ragged_rows="pad"),
    ragged_pad_refuses_long=case("id,city\n1\n2,Elm,x\n", Fault(BAD_FORMAT, 3), ragged_rows="pad"),
    ragged_fit=case('id,city\n1\n2,Elm,"x\ny",z\n', [(1, None), (2, "Elm")], ragged_rows="fit"),
    record_within_limit=case(
        "id,city\n1," + "x" * 900 + "\n", [(1, "x" * 900)], max_record_size=1024
    ),
    record_over_limit=case(
        "id,city\n1,Ash\n2," + "x" * 1100 + "\n3,Oak\n",
        Fault(line=3, hint="max_record_size"),
        max_record_size=1024,
    ),
)
def test_layout(db, example):
    check(db, example)


@pytest.mark.parametrize(
    ("options", "bare", "quoted"),
    [
        ("force_null 'false'", None, "NA"),
        ("force_not_null 'true'", "NA", "NA"),
        ("force_null 'true'", None, None),
        ("force_null 'true', force_not_null 'true'", "NA", None),
    ],
)
def test_force_options(db, options, bare, quoted):
    check(db, column(f"text OPTIONS ({options})", {"NA": bare, '"NA"': quoted, "": ""}, null="NA"))


@cases(
    null_is_tested_before_typing=column("int", {"0": None, "00": 0, '"0"': 0}, null="0"),
    null_by_column=case(
        "a,b\n-,-\nNA,NA\n",
        [("-", None), (None, "NA")],
        "a text, b text OPTIONS (null '-')",
        null="NA",
    ),
    null_values=column(
        "numeric",
        {"NA": None, "n/a": None, "-": None, "": None, "-1": -1},
        null_values="{NA,n/a,-}",
    ),
    null_values_match_whole_unquoted_fields=column(
        "text", {"NA": None, '"NA"': "NA", "NAB": "NAB", "na": "na"}, null_values="{NA}"
    ),
    null_values_that_parse=column("int", {"-999": None, "999": 999}, null_values="{-999}"),
    null_values_quoted_in_array=column(
        "text", {"no data": None, "NULL": None}, null_values='{"no data","NULL"}'
    ),
    null_values_by_column=case(
        "a,b\nNA,NA\n", [("NA", None)], "a text, b int OPTIONS (null_values '{NA}')"
    ),
    trim=column("text", {"  a b ": "a b", '" c "': " c ", " NA ": None}, trim="true", null="NA"),
    trim_by_column=case("a,b\n x , y \n", [("x", " y ")], "a text OPTIONS (trim 'true'), b text"),
    trim_off_by_column=case(
        "a,b\n x , y \n", [(" x ", "y")], "a text OPTIONS (trim 'false'), b text", trim="true"
    ),
    trim_precedes_length_check=column("varchar(2)", {"  ab": "ab"}, trim="true"),
)
def test_nulls_and_trim(db, example):
    check(db, example)


@cases(
    comma=column(
        "numeric",
        {"12,50": "12.50", "-0,5": "-0.5", "7": 7, "1,5e3": 1500},
        ";",
        decimal_separator=",",
    ),
    comma_float=column("float8", {'"12,5"': "12.5"}, decimal_separator=","),
    comma_typmod=column("numeric(4,2)", {"2,675": "2.68"}, ";", decimal_separator=","),
    comma_forty_digits=column(
        "numeric", {"1" * 39 + ",5": "1" * 39 + ".5"}, ";", decimal_separator=","
    ),
    comma_leaves_text_alone=column("text", {"1,5": "1,5"}, ";", decimal_separator=","),
    comma_refuses_point=column("numeric", {"1.250": BAD_NUMBER}, ";", decimal_separator=","),
    comma_by_column=case(
        "a;b\n1,5;2.5\n", [("1.5", "2.5")], "a numeric OPTIONS (decimal_separator ','), b numeric"
    ),
    thousands=column(
        "numeric",
        {'"1,234,567.50"': "1234567.50", '"-1,000"': -1000, "1234": 1234},
        thousands_separator=",",
    ),
    thousands_int=column("int OPTIONS (thousands_separator ',')", {'"6,718"': 6718}),
    thousands_overflow=column("smallint", {'"40,000"': Fault("22003")}, thousands_separator=","),
    thousands_space=column(
        "numeric", {"1 234,5": "1234.5"}, ";", thousands_separator=" ", decimal_separator=","
    ),
    thousands_apostrophe=column("bigint", {"1'234'567": 1234567}, thousands_separator="'"),
    short_group=column("numeric", {'"1,5"': BAD_NUMBER}, thousands_separator=","),
    long_group=column("numeric", {'"1,2345"': BAD_NUMBER}, thousands_separator=","),
    long_first_group=column("int", {'"1234,567"': BAD_NUMBER}, thousands_separator=","),
    empty_group=column("int", {'",123"': BAD_NUMBER}, thousands_separator=","),
    group_in_fraction=column("numeric", {'"1.234,567"': BAD_NUMBER}, thousands_separator=","),
    currency=column(
        "numeric",
        {'"£1,183.23"': "1183.23", "-£5": -5, "£-6": -6, '"+ £1,100.00"': "1100.00", "7": 7},
        currency_symbol="£",
        thousands_separator=",",
    ),
    currency_after=column(
        "numeric OPTIONS (currency_symbol '€')", {"12,50 €": "12.50"}, ";", decimal_separator=","
    ),
    other_currency=column("numeric", {"$5": BAD_NUMBER}, currency_symbol="£"),
    currency_among_digits=column("numeric", {"1£5": BAD_NUMBER}, currency_symbol="£"),
)
def test_numbers(db, example):
    check(db, example)


@cases(
    date=column("date", {"01/02/2024": "2024-02-01"}, date_format="%d/%m/%Y"),
    no_separators=column("date OPTIONS (date_format '%d%m%Y')", {"01022024": "2024-02-01"}),
    month_name=column(
        "date", {"01-Feb-69": "2069-02-01", "01-Feb-70": "1970-02-01"}, date_format="%d-%b-%y"
    ),
    year_day_month=column("date", {"2024-01-02": "2024-02-01"}, date_format="%Y-%d-%m"),
    timestamp=column(
        "timestamp", {"02/01/2024 01:30 PM": "2024-02-01 13:30:00"}, date_format="%m/%d/%Y %I:%M %p"
    ),
    offset=column(
        "timestamptz",
        {"01/Feb/2024:10:00:00 +0200": "2024-02-01 08:00:00+00"},
        date_format="%d/%b/%Y:%H:%M:%S %z",
    ),
    mismatch=column("date", {"01/02/2024 x": Fault("22")}, date_format="%d/%m/%Y"),
    no_such_day=column("date", {"30/02/2024": Fault("22")}, date_format="%d/%m/%Y"),
    session_zone=column("timestamptz", {"2024-01-01 12:00": "2024-01-01 12:00:00+00"}),
    zone=column(
        "timestamptz",
        {
            "2024-01-01 12:00:00": "2024-01-01 17:00:00+00",
            "2024-07-01 12:00:00+02": "2024-07-01 10:00:00+00",
            "2024-03-10 02:30:00": "2024-03-10 07:30:00+00",
            "2024-11-03 01:30:00": "2024-11-03 06:30:00+00",
            "July 2 2024 12:00": "2024-07-02 16:00:00+00",
        },
        timezone="America/New_York",
    ),
    zone_by_column=column(
        "timestamptz OPTIONS (timezone 'Asia/Tokyo')",
        {"2024-01-01 12:00": "2024-01-01 03:00:00+00"},
        timezone="Europe/Paris",
    ),
    zone_with_format=column(
        "timestamptz",
        {"1.2.2024 12:00": "2024-02-01 03:00:00+00"},
        timezone="Asia/Tokyo",
        date_format="%d.%m.%Y %H:%M",
    ),
    zone_leaves_timestamp_alone=column(
        "timestamp", {"2024-01-01 12:00": "2024-01-01 12:00:00"}, timezone="Asia/Tokyo"
    ),
)
def test_dates(db, example):
    check(db, example)


@pytest.mark.parametrize(
    ("name", "codec", "text"),
    [
        ("UTF8", "utf-8", "é🌳"),
        ("utf-8", "utf-8-sig", "é🌳"),
        ("WIN1252", "cp1252", "€4 crème"),
        ("windows-1250", "cp1250", "Łódź"),
        ("WIN1251", "cp1251", "Москва"),
        ("KOI8R", "koi8-r", "Москва"),
        ("LATIN1", "latin-1", "é\x80"),  # 0x80 tells Latin-1 from windows-1252
        ("ISO-8859-1", "latin-1", "é\x80"),
        ("LATIN2", "iso8859-2", "Łódź"),
        ("LATIN9", "iso8859-15", "€œ"),
        ("UTF-16", "utf-16", "上海🌳"),
        ("UTF-16LE", "utf-16-le", "\u7c7c\u0a0a\u2222"),  # bytes that look like | LF and "
        ("UTF-16BE", "utf-16-be", "\u7c7c\u0a0a\u2222"),
        ("SJIS", "shift_jis", "ポ表"),  # trail bytes | and \
        ("EUC_JP", "euc_jp", "東京"),
        ("GBK", "gbk", "上海亅"),
        ("GB18030", "gb18030", "上海🌳"),
        ("BIG5", "big5", "四功"),
        ("EUC_KR", "euc_kr", "서울"),
    ],
)
def test_encodings(db, name, codec, text):
    data = f'id|"{text}"\n1|{text}\n2|"{text}"\n'.encode(codec)
    columns = f"id int, v text OPTIONS (column_name '{text}')"
    check(db, case(data, [(1, text), (2, text)], columns, encoding=name, escape="\\"))


def test_server_options_are_defaults(db, cleanup):
    name = create_server(db, cleanup, delimiter=":", decimal_separator=",")
    check(db, column("numeric", {"1,5": "1.5"}, ":", server=name))
    check(db, column("numeric", {"1,5": "1.5"}, "!", server=name, delimiter="!"))
