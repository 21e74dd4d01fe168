"""What the benchmarks share: contenders take turns, so that each ratio comes from one stretch of time."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
ROUNDS = 5


class Refusal(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def race(baseline: str, contenders: Mapping[str, Callable[[], object]], rounds: int = ROUNDS) -> None:
    """Prints each median time, and the median ratio to the baseline. The first round only warms up."""

    def seconds(contender: Callable[[], object]) -> float:
        start = time.monotonic()
        contender()
        return time.monotonic() - start

    timed = [{name: seconds(run) for name, run in contenders.items()} for _ in range(rounds + 1)][1:]
    for name in contenders:
        ratio = statistics.median(times[name] / times[baseline] for times in timed)
        print(f"{statistics.median(times[name] for times in timed):7.2f} s {ratio:6.2f}x  {name}", flush=True)


def fixseal(program: str, project: Path, *args: str) -> tuple[Any, float]:
    """The JSON answer, and the program's peak memory in MB."""
    command = [program, "-C", str(project), *args, "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        answer = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    if "error" in answer:
        raise Refusal(answer["error"]["code"], answer["error"]["message"])
    return answer, usage.ru_maxrss / 1024
