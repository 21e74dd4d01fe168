"""Starts PostgreSQL on a copy of the image's data folder, and applies a project's SQL files to it."""

import os
import time
from collections.abc import Iterable, Iterator

from wire import Connection, SqlError

# A file's path, and its statements with their lines. The host splits them.
Script = tuple[str, list[tuple[int, str]]]
Failure = tuple[str, int, str]

START = """
rm -rf /tmp/.database && cp -r /opt/fixseal/data /tmp/.database && chmod 700 /tmp/.database &&
exec /usr/lib/postgresql/17/bin/postgres -D /tmp/.database "$@" </dev/null >&2
"""
SIGQUIT = 3
STATEMENT_TIMEOUT = "60s"
# Not in a transaction block; a new enum value; pending trigger events; a COMMIT in a DO block.
NEEDS_A_COMMIT = ("25001", "55P04", "55006", "2D000")
TRANSACTION_CONTROL = ("begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release")
PGTAP_IS_THERE = 'extension "pgtap" already exists'


class Server:
    """A fresh database that lives until `stop`."""

    def __init__(self, settings: Iterable[str] = (), log: str = "") -> None:
        """With a `log`, it holds none of this process's streams open, and so can outlast it."""
        script = f"exec >{log} 2>&1; {START}" if log else START
        options = [f"--{setting}" for setting in settings]
        self.pid = os.posix_spawn("/bin/sh", ["sh", "-c", script, "sh", *options], {"PATH": "/usr/bin:/bin"})

    def first_connection(self) -> Connection:
        while os.waitpid(self.pid, os.WNOHANG) == (0, 0):
            try:
                return connect()
            except OSError:
                time.sleep(0.004)
        raise ConnectionError("PostgreSQL did not start")

    def stop(self) -> None:
        os.kill(self.pid, SIGQUIT)
        os.waitpid(self.pid, 0)


def connect() -> Connection:
    return Connection("postgres", statement_timeout=STATEMENT_TIMEOUT)


def apply(session: Connection, scripts: list[Script]) -> Iterator[Failure]:
    """Runs each file in a transaction, as Supabase does, but undoes only the statement that fails."""
    for file, statements in scripts:
        session.run("begin")
        for line, sql in statements:
            try:
                run_undoably(session, sql)
            except SqlError as error:
                if error.message != PGTAP_IS_THERE:
                    yield file, line, error.message
        try:
            session.run("commit")
        except SqlError as error:
            yield file, statements[-1][0], error.message
        session.run("discard all")


def run_undoably(session: Connection, sql: str) -> None:
    if not session.in_transaction or sql.lower().startswith(TRANSACTION_CONTROL):
        session.run(sql)
        return
    session.run("savepoint fixseal")
    try:
        session.run(sql)
    except SqlError as error:
        session.run("rollback to fixseal; release fixseal")
        if error.code not in NEEDS_A_COMMIT:
            raise
        session.run("commit")
        session.run(sql)
    else:
        session.run("release fixseal")


def administrator() -> Connection:
    """The superuser, who runs nothing of the project's. Forgets the settings that migrations stored for sessions."""
    session = Connection("supabase_admin", search_path="pg_catalog", role="none", default_transaction_read_only="off")
    session.run("delete from pg_db_role_setting")
    return session
