"""`supabase backend`: a database for a running app, which stays in the background on the sandbox's loopback."""

import json
from pathlib import Path

import database

PLAN_FILE = Path("/tmp/.fixseal/backend.json")
SQL_FOLDER = Path("/opt/fixseal/app")
RULES_FILE = Path("/tmp/pg_hba.conf")
# The superuser can connect only from inside this container.
RULES = "local all all trust\nhost postgres postgres,authenticator,supabase_auth_admin 127.0.0.1/32 trust\n"
SETTINGS = f"listen_addresses=127.0.0.1 hba_file={RULES_FILE} max_connections=80 max_locks_per_transaction=256"


def start() -> None:
    """Prints the statements that failed, as JSON."""
    plan = json.loads(PLAN_FILE.read_bytes())
    RULES_FILE.write_text(RULES)
    session = database.Server(SETTINGS.split(), log="/tmp/server.log").first_connection()
    database.administrator().run((SQL_FOLDER / "before.sql").read_text())
    failures = list(database.apply(session, plan["scripts"]))
    database.administrator().close()
    session = database.connect()
    session.run((SQL_FOLDER / "after.sql").read_text())
    for name, user in plan["users"].items():
        session.run(f"insert into fixseal_app.users values ('{name}', '{user['id']}', '{user['email']}', '{user['password']}')")
    session.run("call fixseal_app.sign_up()")
    print(json.dumps(failures))
