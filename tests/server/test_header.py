"""Finding the header, the delimiter that it reveals, and binding columns to it."""

from reading import BAD_FORMAT, ROWS, Fault, case, cases, check

LONG_NAME = "how many people live in the city, counting those who are there in summer only"


def titles(count):
    return "".join(f"title {n}\n" for n in range(count))


@cases(
    plain=case("id,city\n1,Ash\n2,Elm\n", ROWS),
    no_final_line_end=case("id,city\n1,Ash\n2,Elm", ROWS),
    header_alone=case("id,city\n", []),
    header_alone_without_line_end=case("id,city", []),
    other_order=case("city,id\nAsh,1\nElm,2\n", ROWS),
    more_columns=case("x,city,y,id,z\na,Ash,b,1,c\nd,Elm,e,2,f\n", ROWS),
    quoted=case('"id","city"\n1,Ash\n2,Elm\n', ROWS),
    line_break_in_other_name=case('id,"a\nb",city\n1,x,Ash\n2,y,Elm\n', ROWS),
    title=case("Cities\n\nas of May,2024\nid,city,n\n1,Ash,0\n2,Elm,0\n", ROWS),
    title_padded_with_delimiters=case("Cities,\n,\nid,city\n1,Ash\n2,Elm\n", ROWS),
    title_naming_one_column=case("city\nid,city\n1,Ash\n2,Elm\n", ROWS),
    title_as_full_as_header=case("0,Oak\nid,city\n1,Ash\n", Fault(says="skip")),
    full_title_skipped=case("0,Oak\nid,city\n1,Ash\n2,Elm\n", ROWS, skip=1),
    title_counts_as_lines=case("Cities\n\nid,city\n1,Ash\n2\n", Fault(BAD_FORMAT, 5)),
    hundredth_record=case(titles(99) + "id,city\n1,Ash\n2,Elm\n", ROWS),
    beyond_hundredth_record=case(titles(100) + "id,city\n1,Ash\n", Fault(says="column_name")),
    name_missing=case(
        "id,town\n1,Ash\n", Fault(says=("city", "town", "header 'false'", "column_name"))
    ),
    no_header=case("1,Ash\n2,Elm\n", Fault(says="header 'false'")),
    second_header_is_data=case("id,city\n1,Ash\nid,city\n", Fault("22P02", 3, "id", "id")),
    zero_bytes=case("", Fault(says="allow_empty")),
    zero_bytes_allowed=case("", [], allow_empty="true"),
)
def test_header_not_set(db, example):
    check(db, example)


@cases(
    true_by_name=case("city,id\nAsh,1\nElm,2\n", ROWS, header="true"),
    true_by_position=case("no,town\n1,Ash\n2,Elm\n", ROWS, header="true"),
    true_one_name_in_place=case("id,town\n1,Ash\n2,Elm\n", ROWS, header="true"),
    true_name_out_of_place=case("town,id\n7,1\n", Fault(says='"id"'), header="true"),
    true_takes_first_record=case("0,Oak\n1,Ash\n2,Elm\n", ROWS, header="true"),
    true_unclosed_quote=case('id,"city\n1,Ash\n', Fault(BAD_FORMAT, 1), header="true"),
    on=case("no,town\n1,Ash\n2,Elm\n", ROWS, header="ON"),
    false=case("1,Ash\n2,Elm\n", ROWS, header="false"),
    off=case("1,Ash\n2,Elm\n", ROWS, header="off"),
    false_reads_names_as_data=case("id,city\n", Fault("22P02", 1, "id", "id"), header="false"),
    false_extra_field=case("1,Ash,x\n", Fault(BAD_FORMAT, 1), header="false"),
    false_zero_bytes=case("", [], header="false"),
    match=case("id,city\n1,Ash\n2,Elm\n", ROWS, header="match"),
    match_after_byte_order_mark=case("\ufeffid,city\n1,Ash\n2,Elm\n", ROWS, header="match"),
    match_order=case(
        "city,id\n", Fault(BAD_FORMAT, says="mismatch in header line field 1"), header="match"
    ),
    match_case=case(
        "id,City\n", Fault(BAD_FORMAT, says='got "City", expected "city"'), header="match"
    ),
    match_count=case("id,city,n\n", Fault(BAD_FORMAT, says="got 3, expected 2"), header="match"),
    match_zero_bytes=case("", Fault(), header="match"),
)
def test_header_option(db, example):
    check(db, example)


@cases(
    letter_case=case("ID,City\n1,Ash\n2,Elm\n", ROWS),
    letter_case_beyond_ascii=case("ÉTÉ,n\n1,2\n", [(1,)], '"été" int'),
    surrounding_spaces=case(" id ,city  \n1,Ash\n2,Elm\n", ROWS),
    punctuation=case(
        "Order Date,unit-price,Ship.To\n1,2,3\n",
        [(1, 2, 3)],
        "order_date int, unit_price int, ship_to int",
    ),
    exact_wins=case("ID,id,city\n8,1,Ash\n9,2,Elm\n", ROWS),
    each_exact=case("a,A\n1,2\n", [(2, 1)], '"A" int, a int'),
    two_loose_matches=case("ID,Id,city\n1,2,Ash\n", Fault(says="column_position")),
    two_exact_matches=case("id,id,city\n1,2,Ash\n", Fault(says="column_position")),
    repeats_among_undeclared=case("x,id,x,city,,\na,1,b,Ash,,\nc,2,d,Elm,,\n", ROWS),
    column_name=case(
        "id,Town (2024)\n1,Ash\n2,Elm\n",
        ROWS,
        "id int, city text OPTIONS (column_name 'Town (2024)')",
    ),
    column_name_beats_own_name=case("a,b\n1,2\n", [(2,)], "a int OPTIONS (column_name 'b')"),
    column_name_over_63_bytes=case(
        f'"{LONG_NAME}?!x","{LONG_NAME}"\n1,2\n',
        [(2,)],
        f"n int OPTIONS (column_name '{LONG_NAME}')",
    ),
    alias=case(
        "id,Town\n1,Ash\n2,Elm\n", ROWS, "id int, city text OPTIONS (column_aliases '{place,town}')"
    ),
    alias_unneeded=case(
        "id,city\n1,Ash\n2,Elm\n", ROWS, "id int, city text OPTIONS (column_aliases '{town}')"
    ),
    alias_with_comma=case(
        '"a, b",c\n1,2\n', [(1,)], """n int OPTIONS (column_aliases '{"a, b"}')"""
    ),
    position_for_empty_name=case(
        ",city\n1,Ash\n2,Elm\n", ROWS, "id int OPTIONS (column_position '1'), city text"
    ),
    position_for_repeated_name=case(
        "id,x,x\n1,a,Ash\n2,b,Elm\n", ROWS, "id int, city text OPTIONS (column_position '3')"
    ),
    position_without_header=case(
        "Ash,1\nElm,2\n",
        ROWS,
        "id int OPTIONS (column_position '2'), city text OPTIONS (column_position '1')",
        header="false",
    ),
    position_past_the_end=case(
        "id,x\n1,a\n", Fault(), "id int, city text OPTIONS (column_position '3')"
    ),
    missing_is_null=case("id,town\n1,Ash\n", [(1, None)], missing_columns="null"),
    missing_is_error=case("id,town\n1,Ash\n", Fault(says="city"), missing_columns="error"),
    missing_binds_by_name_only=case(
        "id,town\n1,Ash\n", [(1, None)], missing_columns="null", header="true"
    ),
    missing_takes_most_names=case(
        "id\ncity,id\nAsh,1\n",
        [(1, "Ash", None)],
        "id int, city text, n int",
        missing_columns="null",
    ),
)
def test_names(db, example):
    check(db, example)


@cases(
    semicolon=case("id;city\n1;Ash, Upper\n", [(1, "Ash, Upper")]),
    tab=case("id\tcity\n1\ta,b;c|d\n", [(1, "a,b;c|d")]),
    bar=case("id|city\n1|Ash\n2|Elm\n", ROWS),
    quoted_names=case('"id";"city"\n1;"Ash"\n2;"Elm"\n', ROWS),
    commoner_mark_in_other_name=case("id;a,b,c,d;city\n1;x;Ash\n2;y;Elm\n", ROWS),
    title_with_other_mark=case("Cities, towns, villages\nid;city\n1;Ash\n2;Elm\n", ROWS),
    one_column_of_several=case("id;city\n1;Ash\n", [("Ash",)], "city text"),
    header_true=case("id;city\n1;Ash\n2;Elm\n", ROWS, header="true"),
    set_delimiter_is_not_overruled=case("id;city\n1;Ash\n", Fault(), delimiter=","),
    padding=case("id, city\n1, Ash\n2, Elm\n", ROWS),
    padding_before_null=case("id, city\n1, \n", [(1, None)]),
    padding_keeps_quoted_spaces=case('id, city\n1, " Ash"\n', [(1, " Ash")]),
    no_padding=case("id,city\n1, Ash \n", [(1, " Ash ")]),
    space_after_some_delimiters=case("id, city,n\n1, Ash,0\n", [(1, " Ash")]),
)
def test_delimiter_and_padding(db, example):
    check(db, example)
