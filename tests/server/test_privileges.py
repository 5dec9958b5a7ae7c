"""Paths take pg_read_server_files, programs pg_execute_server_program, and queries only SELECT."""

import os

import pytest

from backend import DEADLINE, in_background
from reading import COLUMNS, DENIED, Fault, cases, create_server, words
from support import foreign_table_sql

READ, EXECUTE = "pg_read_server_files", "pg_execute_server_program"
SECRET = "s3cret"

each_path_route = pytest.mark.parametrize(
    "route",
    [
        "CREATE FOREIGN TABLE made (id int) SERVER csvfdw OPTIONS (filename '{folder}/a.csv')",
        "CREATE FOREIGN TABLE made (id int) SERVER csvfdw OPTIONS (filename '{folder}/*.csv')",
        "ALTER FOREIGN TABLE t OPTIONS (SET filename '{folder}/a.csv')",
        "SELECT csvfdw_infer('made', '{folder}/a.csv')",
        "SELECT csvfdw_infer('made', '{folder}/*.csv')",
        "SELECT csvfdw_create_table('made', '{folder}/a.csv')",
        "IMPORT FOREIGN SCHEMA x FROM SERVER csvfdw INTO {schema} OPTIONS (directory '{folder}')",
    ],
)


@pytest.fixture
def owner(db, connect, role):
    """Makes a session of a member of the given roles who owns table `t` and may use the server."""

    def create(*member_of):
        name = role(*member_of)
        db.table(COLUMNS, f"id,city,pin\n1,Ash,{SECRET}\n")
        db.run(
            f"ALTER FOREIGN TABLE t OWNER TO {name}; GRANT USAGE ON FOREIGN SERVER csvfdw TO {name}"
        )
        return connect(user=name)

    return create


@pytest.fixture
def reader(db, connect, role):
    """Makes a session of a member of the given roles who may only select from table `t`."""

    def create(*member_of, privilege="SELECT"):
        name = role(*member_of)
        db.run(f"GRANT {privilege} ON t TO {name}")
        return connect(user=name)

    return create


@each_path_route
def test_paths_are_refused_before_they_are_touched(db, owner, route):
    user = owner(EXECUTE)
    db.write("file/a.csv", "id\n1\n")
    (db.folder / "fifo").mkdir()
    os.mkfifo(db.folder / "fifo/a.csv")  # Opening it would wait for a writer.
    reports = set()
    for folder in ("file", "fifo", "absent"):
        sql = route.format(folder=db.folder / folder, schema=db.schema)
        reports.add(in_background(user.error, sql).result(DEADLINE))
    (report,) = reports
    Fault(DENIED, says=READ).check(report)


@each_path_route
def test_members_may_use_paths(db, owner, route):
    user = owner(READ)
    path = db.write("file/a.csv", "id\n1\n")
    result = user.rows(route.format(folder=path.parent, schema=db.schema))
    options = db.column("SELECT ftoptions FROM pg_foreign_table")
    assert str(path.parent) in str(result) + str(options)


@pytest.mark.parametrize(
    "route",
    [
        "CREATE FOREIGN TABLE made (id int) SERVER csvfdw OPTIONS (program '{command}')",
        "ALTER FOREIGN TABLE t OPTIONS (DROP filename, ADD program '{command}')",
        """SELECT csvfdw_infer('made', '{path}', '{{"program": "{command}"}}')""",
        """SELECT csvfdw_create_table('made', '{path}', '{{"program": "{command}"}}')""",
        "IMPORT FOREIGN SCHEMA x FROM SERVER csvfdw INTO {schema} OPTIONS (directory '{path.parent}', program '{command}')",
    ],
)
def test_reading_files_does_not_grant_programs(db, owner, route):
    user = owner(READ)
    log = db.write("log", "")
    log.chmod(0o666)
    sql = route.format(command=f"echo id | tee {log}", path=db.folder / "t.csv", schema=db.schema)
    is_ddl = route.startswith(("CREATE", "ALTER"))
    (Fault(DENIED, says=EXECUTE) if is_ddl else Fault(says="program")).check(user.error(sql))
    assert log.read_text() == ""


def test_members_may_use_programs(owner):
    user = owner(EXECUTE)
    user.table("n int", name="made", program="echo 1", header=False)
    assert user.value("SELECT * FROM made") == "1"


def test_the_current_role_decides(db, role):
    name = role()
    db.run(f"GRANT USAGE ON FOREIGN SERVER csvfdw TO {name}; SET ROLE {name}")
    for sql in (
        "SELECT csvfdw_infer('t', 'a.csv')",
        foreign_table_sql("t", COLUMNS, {"filename": "a.csv"}),
    ):
        Fault(DENIED, says=READ).check(db.error(sql))


def test_own_server_grants_no_path(db, cleanup, owner):
    user = owner()
    server = create_server(db, cleanup)
    db.run(f"ALTER SERVER {server} OWNER TO {user.connection.info.user}")
    sql = foreign_table_sql("made", COLUMNS, {"filename": db.folder / "t.csv"}, server)
    Fault(DENIED, says=READ).check(user.error(sql))


def test_owner_has_the_whole_file_but_no_table_options(owner):
    user = owner()
    user.run("ALTER FOREIGN TABLE t ADD code text OPTIONS (column_name 'pin')")
    assert user.value("SELECT code FROM t") == SECRET
    Fault(DENIED, says=READ).check(user.error("ALTER FOREIGN TABLE t OPTIONS (skip '1')"))


def test_the_extension_is_not_trusted(admin):
    assert admin.column(
        "SELECT DISTINCT trusted FROM pg_available_extension_versions WHERE name = 'csvfdw'"
    ) == ["f"]


@cases(
    glob=lambda db: db.table(
        COLUMNS, filename=db.write("a.csv", "id,city\n1,Ash\n").with_name("*")
    ),
    program=lambda db: db.table(COLUMNS, program="echo 1,Ash", header=False),
)
def test_querying_takes_only_select(db, reader, example):
    example(db)
    assert reader().rows("SELECT * FROM t") == [("1", "Ash")]
    assert reader(READ, privilege="REFERENCES").error("SELECT count(*) FROM t").sqlstate == DENIED


@cases(
    name_missing=(f"id,{SECRET}\n1,x\n", {}),
    no_header=(f"1,{SECRET}\n", {}),
    header_mismatch=(f"id,{SECRET}\n", {"header": "match"}),
    full_title=(f"a,b,{SECRET}\nid,city,pin\n", {}),
    short_row=(f"pin,id,city\n{SECRET},1\n", {}),
    short_of_undeclared_field=(f"id,city,{SECRET}\n1,Ash\n", {}),
    long_row=(f"id,city\n1,Ash,{SECRET}\n", {}),
    text_after_quote=(f'id,city,{SECRET}\n1,Ash,"{SECRET}"x\n', {}),
    unclosed_quote=(f'id,city,pin\n1,"Ash,{SECRET}\n', {}),
    bad_bytes=(f"id,city,pin\n1,Ash,{SECRET}\0\n", {}),
    bad_value=(f"id,city,pin\nx,Ash,{SECRET}\n", {}),
    long_record=(f"id,city,pin\n1,Ash,{SECRET * 500}\n", {"max_record_size": 1024}),
)
def test_errors_show_no_undeclared_field(db, reader, example):
    content, options = example
    db.table(COLUMNS, content, **options)
    report = reader().error("SELECT * FROM t")
    assert report.sqlstate == db.error("SELECT * FROM t").sqlstate
    assert SECRET not in words(report)


def test_notices_show_no_undeclared_field(db, reader):
    content = f'pin,id,city\n{SECRET},x,Ash\n{SECRET},1\n"{SECRET}"x,1,Ash\n'
    db.table(COLUMNS, content, on_error="ignore", log_verbosity="verbose")
    user = reader()
    assert user.rows("SELECT * FROM t") == []
    assert len(user.notices) == 4
    assert SECRET not in str(user.notices)


def test_owners_and_file_readers_see_the_names_found(db, owner, reader):
    users = [owner(), reader(READ)]
    db.write("t.csv", f"id,{SECRET}\n")
    for user in users:
        assert SECRET in words(user.error("SELECT * FROM t"))


def test_a_header_that_does_not_match_is_quoted_to_the_owner(db):
    db.table("a int", "b\n1\n", header="match")
    assert db.error("SELECT * FROM t").message.endswith('field 1: got "b", expected "a"')


def test_rejects(db, reader):
    db.table(COLUMNS, f"pin,id,city\n{SECRET},x,Ash\n{SECRET},1\n")
    query = "SELECT line, record FROM csvfdw_rejects('t')"
    assert reader(READ).rows(query) == [("2", f"{SECRET},x,Ash"), ("3", f"{SECRET},1")]
    user = reader()
    assert user.rows(query) == [("2", None), ("3", None)]
    assert SECRET not in str(user.rows("SELECT * FROM csvfdw_rejects('t')"))
    (db.folder / "t.csv").unlink()
    assert reader(READ, privilege="SELECT (id)").error(query).sqlstate == DENIED
