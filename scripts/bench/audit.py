"""Usage: audit.py PROGRAM [APP...]. A warm audit beside the start of PostgreSQL, and how it grows with the schema."""

from __future__ import annotations

import contextlib
import functools
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from timing import fixseal, race

TABLE = """
create table public.notes_{n} (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users,
  body text not null
);
alter table public.notes_{n} enable row level security;
create policy own on public.notes_{n} using (auth.uid() = user_id);
"""
HOLE = "alter table public.notes_0 disable row level security;\n"
ONE_QUERY = """
cp -r /opt/fixseal/data /tmp/data && chmod 700 /tmp/data && cd /usr/lib/postgresql/17/bin &&
./pg_ctl --pgdata /tmp/data --wait start && ./psql --host /tmp --username postgres --command 'select 1'
"""
# Each container's peak memory, under cgroup 1 and 2.
PEAKS = ["memory/docker/*/memory.max_usage_in_bytes", "docker/*/memory.peak", "system.slice/docker-*/memory.peak"]


def app_with(tables: int, scratch: Path) -> Path:
    migrations = scratch / str(tables) / "supabase" / "migrations"
    migrations.mkdir(parents=True)
    (migrations / "0001_notes.sql").write_text("".join(TABLE.format(n=n) for n in range(tables)) + HOLE)
    return scratch / str(tables)


def sandbox_megabytes(run: Callable[[], object]) -> float:
    peaks = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        while not running.done():
            # A container may go while it is read.
            with contextlib.suppress(OSError):
                peaks += [int(file.read_text()) for pattern in PEAKS for file in Path("/sys/fs/cgroup").glob(pattern)]
            time.sleep(0.02)
        running.result()
    return max(peaks) / 2**20


def main(program: str, apps: list[str], scratch: Path) -> None:
    def afresh(project: Path, *args: str) -> Any:
        shutil.rmtree(project / ".audit", ignore_errors=True)
        return fixseal(program, project, *args)[0]

    def audit() -> None:
        assert [finding["status"] for finding in afresh(one_hole, "audit")["findings"]] == ["verified"]

    def reproduce(project: Path) -> Callable[[], object]:
        return functools.partial(afresh, project, "scan", "--reproduce")

    one_hole = app_with(1, scratch)
    audit()
    image = fixseal(program, one_hole, "proof", "show")[0]["record"]["images"][0]["id"]
    start = ["docker", "run", "--rm", "--network=none", "--user=nobody", image, "sh", "-c", ONE_QUERY]
    contenders: dict[str, Callable[[], object]] = {
        "PostgreSQL and one query": lambda: subprocess.run(start, check=True, capture_output=True),
        "audit, one hole": audit,
    }
    for tables in (10, 100, 1000):
        contenders[f"scan --reproduce, {tables} tables"] = reproduce(app_with(tables, scratch))
    for app in map(Path, apps):
        contenders[f"scan --reproduce, {app.name}"] = reproduce(Path(shutil.copytree(app, scratch / app.name)))
    race("PostgreSQL and one query", contenders)
    for name, run in list(contenders.items())[1:]:
        print(f"{sandbox_megabytes(run):7.0f} MB in a sandbox at most, {name}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], sys.argv[2:], Path(folder))
