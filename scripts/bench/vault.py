"""Usage: vault.py PROGRAM. Reading one secret from a vault of 10, and from one of 10,000."""

from __future__ import annotations

import functools
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import fixseal, race

READS = 50


def use(program: str, home: Path, *args: str) -> dict[str, object]:
    os.environ.update(FIXSEAL_HOME=str(home), FIXSEAL_SERVER="")
    answer: dict[str, object] = fixseal(program, home, "secret", *args)[0]
    return answer


def vault_with(program: str, secrets: int, scratch: Path) -> Path:
    home = scratch / str(secrets)
    home.mkdir()
    (home / "keys.env").write_text("".join(f"KEY_{n}=the-value-of-{n}\n" for n in range(secrets)))
    assert use(program, home, "import", "keys.env")["created"] == secrets
    return home


def read(program: str, home: Path, secrets: int) -> None:
    """Each read is a whole command, which opens the vault and writes its line of the log to the disk."""
    for n in (turn * secrets // READS for turn in range(READS)):
        assert use(program, home, "get", f"KEY_{n}", "--reveal")["value"] == f"the-value-of-{n}"


def main(program: str, scratch: Path) -> None:
    def reads(secrets: int) -> Callable[[], object]:
        return functools.partial(read, program, vault_with(program, secrets, scratch), secrets)

    race("10 secrets", {f"{secrets} secrets": reads(secrets) for secrets in (10, 10_000)})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
