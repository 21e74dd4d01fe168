"""Usage: skills.py PROGRAM [REPOSITORY...]. A trial's cost, the bridge's start among skills, and real skills' fates."""

from __future__ import annotations

import collections
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bridge import DIALOGUES, ROUNDS, tool_list
from timing import fixseal, race

IMAGE = "node:24-trixie-slim"
PAGE = "---\nname: tidy\ndescription: Tidies tables\n---\nTidy the tables.\n"
SCRIPTS = {"a.sh": "ls >/dev/null", "b.py": "import json", "c.js": "require('fs')"}


def write(folder: Path, files: dict[str, str]) -> Path:
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def trial_cost(program: str, scratch: Path) -> None:
    """The scripts take next to no time, so the whole of it is the trial's own."""
    skill = write(scratch / "tidy", {"SKILL.md": PAGE, **SCRIPTS})
    start = ["docker", "run", "--rm", "--network=none", IMAGE, "true"]
    race(
        "a container start",
        {
            "a container start": lambda: subprocess.run(start, check=True, capture_output=True),
            "skill try": lambda: fixseal(program, skill, "skill", "try", str(skill)),
        },
    )


def bridge_start(program: str, scratch: Path) -> None:
    for number in range(300):
        write(scratch / f"300/skills/s{number}", {"SKILL.md": PAGE, **SCRIPTS})

    def seconds(skills: str) -> float:
        os.environ["CLAUDE_CONFIG_DIR"] = str(scratch / skills)
        return tool_list(program, DIALOGUES["2025-11-25"])[0]

    ratio = statistics.median(seconds("300") / seconds("0") for _ in range(ROUNDS))
    print(f"{ratio:6.2f}x  the bridge's start with 300 skills, against none")


def fates(program: str, repositories: list[Path], scratch: Path) -> None:
    os.environ["CLAUDE_CONFIG_DIR"] = str(scratch / "installed")
    counts: collections.Counter[str] = collections.Counter()
    for page in sorted(page for repository in repositories for page in repository.rglob("SKILL.md")):
        answer = fixseal(program, scratch, "skill", "install", str(page.parent), "--try", "--overwrite")[0]
        counts.update([f"skills at risk {answer['risk']}", *(f"steps {it['ending']}" for it in answer["trial"]["steps"])])
        counts.update(f"reproduced {it['severity']} findings" for it in answer["findings"] if it["reproduced"])
        if answer["installed"]:
            compare = ["git", "diff", "--no-index", "--quiet", str(page.parent), answer["path"]]
            counts["installed, and " + ("different" if subprocess.call(compare) else "identical")] += 1
    for what, count in sorted(counts.items()):
        print(f"{count:5}  {what}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top:
        trial_cost(sys.argv[1], Path(top))
        bridge_start(sys.argv[1], Path(top))
        fates(sys.argv[1], [Path(it).resolve() for it in sys.argv[2:]], Path(top))
