"""What the observer tells fixseal: one JSON event a line, sent as it happens."""

from __future__ import annotations

import base64
import json
import sys
import threading

# What one trial may say of each kind, in bytes. Apart, so that a flood of one kind hides nothing of another.
ALLOWANCES = {"sent": 12 << 20, "output": 4 << 20}
ALLOWANCE = 1 << 20

_lock = threading.Lock()
_spent: dict[str, int] = {}
_told: set[str] = set()


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def blob(raw: bytes) -> str:
    return base64.b64encode(raw).decode()


def tell(event: str, **fields: object) -> None:
    _send(event, json.dumps({"event": event, **fields}))


def tell_once(event: str, **fields: object) -> None:
    """Leaves out what this step has told already."""
    line = json.dumps({"event": event, **fields})
    if line not in _told and _send(event, line):
        _told.add(line)


def gap(reason: str) -> None:
    """Something happened that was not observed."""
    tell_once("gap", reason=reason)


def begin(step: int) -> None:
    _told.clear()
    tell("begun", step=step)


def _send(event: str, line: str) -> bool:
    with _lock:
        _spent[event] = _spent.get(event, 0) + len(line)
        is_allowed = _spent[event] <= ALLOWANCES.get(event, ALLOWANCE)
        if is_allowed:
            sys.stdout.write(line + "\n")
            sys.stdout.flush()
    if not is_allowed and event != "gap":
        gap(f"There were more `{event}` events than a trial records.")
    return is_allowed
