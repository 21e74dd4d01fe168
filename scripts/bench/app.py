"""Usage: app.py PROGRAM. A warm proof through the running app, beside building both sides by hand."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import EXAMPLES, fixseal, race

IMAGE = "node:24-trixie-slim"
VARIABLES = ("NEXT_PUBLIC_SUPABASE_ANON_KEY=none", "SUPABASE_SERVICE_ROLE_KEY=none", "NEXT_PUBLIC_SUPABASE_URL=http://api.test")
# Google's fonts cannot be had offline, and by hand nothing stands in for them.
LAYOUT = "export default ({ children }: { children: React.ReactNode }) => <html><body>{children}</body></html>;\n"


def in_container(tree: Path, network: str, command: str) -> None:
    variables = [f"--env={variable}" for variable in (*VARIABLES, "NEXT_TELEMETRY_DISABLED=1")]
    run = ["docker", "run", "--rm", f"--network={network}", f"--volume={tree}:/app", "--workdir=/app", *variables]
    subprocess.run([*run, IMAGE, "sh", "-c", command], check=True, capture_output=True)


def main(program: str, scratch: Path) -> None:
    project = Path(shutil.copytree(EXAMPLES / "notebook", scratch / "project"))
    (project / "app/layout.tsx").write_text(LAYOUT)
    by_hand = Path(shutil.copytree(project, scratch / "by-hand"))
    in_container(by_hand, "host", "npm install")
    finding = fixseal(program, project, "audit")[0]["findings"][0]
    assert finding["status"] == "verified", finding
    fix, tests = (str(project / finding["fix"][name]) for name in ("patch", "test_patch"))

    def build_both_sides() -> None:
        for direction in ([], ["--reverse"]):
            in_container(by_hand, "none", "npm run build && rm -r .next")
            subprocess.run(["git", "apply", *direction, fix], cwd=by_hand, check=True)

    def prove(*args: str) -> None:
        answer = fixseal(program, project, "prove", *args)[0]
        assert answer["verdict"] == "proven", answer

    contenders = {
        "two builds": build_both_sides,
        "prove --patch": lambda: prove("--patch", fix, "--test-patch", tests),
        "prove --patch --repeat 1": lambda: prove("--patch", fix, "--test-patch", tests, "--repeat", "1"),
        "prove --finding": lambda: prove("--finding", finding["finding_id"]),
    }
    race("two builds", contenders, rounds=3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
