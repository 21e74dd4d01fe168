"""Lets a skill's script go on past a package that the sandbox lacks, by giving it one that does nothing."""

from __future__ import annotations

import contextlib
import importlib.abc
import importlib.machinery
import os
import sys
import traceback
from collections.abc import Sequence
from types import ModuleType
from unittest.mock import MagicMock


class StandIns(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        package = name.partition(".")[0]
        files = [frame.filename for frame in traceback.extract_stack()[:-1] if not frame.filename.startswith("<")]
        # The system's own packages look for optional ones, and must not find them.
        if package in sys.stdlib_module_names or not files or files[-1].startswith("/usr/"):
            return None
        # The observer sees this, and so can tell of it.
        with contextlib.suppress(OSError):
            os.open(f"/stand-in/{package}", os.O_RDONLY)
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        anything = MagicMock()
        vars(module).update(__all__=[], __getattr__=lambda name: getattr(anything, name))


sys.meta_path.append(StandIns())
