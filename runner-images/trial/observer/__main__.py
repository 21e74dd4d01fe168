"""Runs a skill's steps, which come on standard input, and reports what each does. It judges nothing."""

from __future__ import annotations

import json
import sys
import time
from typing import TypedDict

import kernel
import report
import step
from files import Decoys, Snapshot
from sink import Sink


class Plan(TypedDict):
    home: str
    decoys: list[str]
    steps: list[step.Step]
    step_seconds: float
    seconds: float


def main() -> None:
    # The skill runs as the same user. This keeps it from the observer's memory and descriptors, the report among them.
    kernel.prctl(kernel.PR_SET_DUMPABLE, 0)
    kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
    plan: Plan = json.load(sys.stdin)
    deadline = time.monotonic() + plan["seconds"]
    snapshot, decoys, sink = Snapshot(plan["home"]), Decoys(plan["decoys"]), Sink()
    for index, next_step in enumerate(plan["steps"]):
        if time.monotonic() > deadline:
            break
        # The snapshot reads the decoys too.
        decoys.drain()
        report.begin(index)
        code, was_stopped = step.run(next_step, plan["step_seconds"], sink, decoys)
        snapshot.tell_changes()
        report.tell("ended", code=code, was_stopped=was_stopped)
    report.tell("finished")


main()
