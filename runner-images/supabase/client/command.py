"""`supabase test db [PATH...]`, and the commands through which the host gets a database: `serve` and `backend`."""

import os
import sys

import database
from wire import SqlError

PLAN_FILE = "/tmp/.fixseal/supabase.json"
IGNORED_OPTIONS = ("--local", "--debug")
USAGE = "In fixseal's sandbox, the only Supabase command is: supabase [--workdir FOLDER] test db [PATH...]"


def main() -> None:
    words = [word for word in sys.argv[1:] if word not in IGNORED_OPTIONS]
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--workdir=") else [word])]
    if "--workdir" in words[:-1]:
        at = words.index("--workdir")
        os.chdir(words[at + 1])
        del words[at : at + 2]
    if words == ["serve"]:
        serve()
    elif words == ["backend"]:
        import backend

        backend.start()
    elif words[:2] in (["test", "db"], ["db", "test"]) and not any(word.startswith("-") for word in words):
        sys.exit(0 if test(words[2:]) else 1)
    else:
        sys.exit(USAGE)


def inside(path: str, folder: str) -> bool:
    return folder in (".", "", path) or path.startswith(folder + "/")


def test(paths: list[str]) -> bool:
    server = database.Server()
    # Imported while PostgreSQL starts.
    import json

    import pgtap

    here = os.path.relpath(".", "/work")
    selected = [os.path.relpath(path, "/work") for path in paths]
    with open(PLAN_FILE, encoding="utf-8") as file:
        projects = json.load(file)
    if selected:
        for project in projects:
            project["tests"] = [test for test in project["tests"] if any(inside(test[0], path) for path in selected)]
        projects = [project for project in projects if project["tests"]]
    else:
        # The nearest project at or above this folder, as the real CLI finds it; failing that, all below.
        above = [project for project in projects if inside(here, project["root"])]
        below = [project for project in projects if inside(project["root"], here)]
        projects = [max(above, key=lambda project: len(project["root"]))] if above else below

    passed = bool(projects) or pgtap.broken("No Supabase project or test file matches the command")
    for number, project in enumerate(projects):
        if number:
            server.stop()
            server = database.Server()
        runner = f"pgtap-{os.getpid()}-{number}"
        pgtap.report("begin", id=runner, runner="pgtap")
        session = server.first_connection()
        for path, line, message in database.apply(session, project["scripts"]):
            print(f"{path}:{line}: {message}")
            pgtap.report("failed_migration", file=path, line=line, message=message)
        session.close()
        if impostors := pgtap.install():
            passed = pgtap.broken(f"The migrations define {impostors[0]}, which tests would call in place of pgTAP")
            pgtap.report("canary", id=runner, outcome="passed")
        else:
            for script in project["tests"]:
                passed &= pgtap.run_file(runner, script)
            pgtap.report("canary", id=runner, outcome=pgtap.canary())
        pgtap.report("end", id=runner)
    server.stop()
    return passed


def serve() -> None:
    """Answers each line of JSON with one: {"apply": scripts} with the failures, {"run": statements} with their results."""
    server = database.Server()
    import json

    session = server.first_connection()

    def result(sql: str) -> dict[str, object]:
        try:
            return {"Ok": session.run(sql)}
        except SqlError as error:
            return {"Err": vars(error)}

    for line in sys.stdin.buffer:
        request = json.loads(line)
        answer: object
        if "apply" in request:
            answer = list(database.apply(session, request["apply"]))
        else:
            answer = [result(sql) for sql in request["run"]]
        print(json.dumps(answer), flush=True)
    server.stop()
