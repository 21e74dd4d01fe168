"""What to install: the plan that the host made from the manifests, and what the survey of setup.py adds to it."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

SHIPPED = Path("/tmp/.fixseal")
DOWNLOADS = Path("/deps/downloads")
PLAN: dict[str, Any] = json.loads((SHIPPED / "plan.json").read_text())
SURVEY: dict[str, Any] = json.loads((SHIPPED / "survey").read_text()) if (SHIPPED / "survey").exists() else {}
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    found = NAME.match(requirement)
    return canonical(found[0]) if found else ""


def lines(value: object) -> list[str]:
    """setuptools takes a list, or one text of several lines."""
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value or "")
    stripped = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return [line for line in stripped if line and line != "None"]


def checked(requirements: list[str]) -> list[str]:
    """Keeps options and paths, which a package's metadata could smuggle in, away from pip."""
    for requirement in requirements:
        if not re.fullmatch(rf"{NAME.pattern}\s*([\[(<>=!~;@].*)?", requirement):
            sys.exit(f"{requirement!r} is not a requirement")
    return requirements


def with_marker(requirement: str, marker: str) -> str:
    plain, _, own = requirement.partition(";")
    markers = [f"({each.strip()})" for each in (own, marker) if each.strip()]
    return f"{plain.strip()} ; {' and '.join(markers)}" if markers else requirement


def surveyed() -> list[str]:
    found = []
    for folder, answer in SURVEY.items():
        extras = PLAN["surveyed_extras"].get(folder, [])
        for_tests = lines(answer.get("tests_require")) if "test" in extras else []
        found += lines(answer.get("install_requires"))
        for key, value in (answer.get("extras_require") or {}).items():
            extra, _, marker = key.partition(":")
            if not extra or canonical(extra) in extras:
                (for_tests if extra else found).extend(with_marker(line, marker) for line in lines(value))
        found += [line for line in for_tests if not re.fullmatch(PLAN["tools"], name_of(line))]
    return [line for line in found if name_of(line) not in PLAN["pinned"]]


def own_names() -> set[str]:
    return {*PLAN["own"], *(canonical(answer["name"]) for answer in SURVEY.values() if answer.get("name"))}


def requirements() -> list[str]:
    return checked([line for line in PLAN["requirements"] + surveyed() if name_of(line) not in own_names()])


def as_file(option: str, requirements: list[str]) -> list[str]:
    """The arguments that give pip these lines."""
    # pip fills ${NAME} in from its environment, where the user's index and its password are.
    for line in requirements:
        if "${" in line:
            sys.exit(f"{line!r} names a variable, which could send the user's own to a host that the project chose")
    path = Path(f"/tmp/list{option}.txt")
    path.write_text("".join(f"{line}\n" for line in requirements), encoding="utf-8")
    return [option, str(path)]
