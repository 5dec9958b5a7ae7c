"""Fixtures for black-box tests against the throwaway server named by PGHOST, PGPORT and PGUSER."""

import contextlib
import os
import shutil
import tempfile
import time
from pathlib import Path

import psycopg
import pytest

from support import Session, literal, unique_name

pytest.register_assert_rewrite("backend", "reading", "summarised")

# The server may run as another user, and must be able to read what the tests write.
os.umask(0o022)


def connect_when_ready():
    deadline = time.monotonic() + 60
    while True:
        try:
            return Session(folder=None)
        except psycopg.OperationalError:
            if time.monotonic() > deadline:
                pytest.exit("the server does not accept connections", returncode=1)
            time.sleep(0.2)


@pytest.fixture(scope="session", autouse=True)
def extension():
    with contextlib.closing(Session(folder=None)) as session:
        session.run("CREATE EXTENSION IF NOT EXISTS csvfdw")


@pytest.fixture(autouse=True)
def admin(extension):
    """A superuser's session that spans the test. A crash of any backend would end it."""
    with contextlib.closing(connect_when_ready()) as session:
        yield session
        try:
            session.run("SELECT")
        except psycopg.OperationalError as error:
            pytest.fail(f"the server restarted during the test: {error}")


@pytest.fixture
def scratch():
    """An empty folder that the server can read."""
    with tempfile.TemporaryDirectory(prefix="csvfdw-test-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def store(admin):
    """The folder of summaries, which the test finds absent."""
    folder = Path(admin.value("SHOW data_directory")) / "pgsql_tmp_csvfdw"
    if folder.exists():
        shutil.rmtree(folder)
    return folder


@pytest.fixture
def cleanup(admin):
    """An ExitStack that unwinds when the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def roles(admin):
    """Roles to drop once the test's sessions, schema and databases are gone."""
    names = []
    yield names
    for name in names:
        admin.run(f"DROP OWNED BY {name} CASCADE; DROP ROLE {name}")


@pytest.fixture
def connect(admin, roles, scratch, cleanup):
    """Opens sessions in the test's fresh schema: `connect()` or `connect(user=role())`."""
    schema = unique_name("test")
    admin.run(f"CREATE SCHEMA {schema}; GRANT ALL ON SCHEMA {schema} TO PUBLIC")
    cleanup.callback(admin.run, f"DROP SCHEMA IF EXISTS {schema} CASCADE")
    return lambda **to: cleanup.enter_context(contextlib.closing(Session(scratch, schema, **to)))


@pytest.fixture
def db(connect):
    """A superuser's Session in a fresh schema."""
    return connect()


@pytest.fixture
def role(admin, roles):
    """Creates a login role that is a member of the given roles, and returns its name."""

    def create(*member_of):
        name = unique_name("role")
        admin.run(f"CREATE ROLE {name} LOGIN")
        roles.append(name)
        for group in member_of:
            admin.run(f"GRANT {group} TO {name}")
        return name

    return create


@pytest.fixture
def database(admin, roles, scratch, cleanup):
    """Creates a database and returns a Session in it. Skips if the server lacks the locale."""

    def create(encoding="UTF8", locale="C", icu_locale=None, extension=True):
        name = unique_name("db")
        clauses = f"TEMPLATE template0 ENCODING {literal(encoding)} LOCALE {literal(locale)}"
        if icu_locale:
            if not admin.has_collation("und-x-icu"):
                pytest.skip("the server was built without ICU")
            clauses += f" LOCALE_PROVIDER icu ICU_LOCALE {literal(icu_locale)}"
        else:
            clauses += " LOCALE_PROVIDER libc"
        try:
            admin.run(f"CREATE DATABASE {name} {clauses}")
        except psycopg.errors.WrongObjectType:
            pytest.skip(f"the system has no locale {locale}")
        cleanup.callback(admin.run, f"DROP DATABASE {name} WITH (FORCE)")
        session = cleanup.enter_context(contextlib.closing(Session(scratch, dbname=name)))
        if extension:
            session.run("CREATE EXTENSION csvfdw")
        return session

    return create
