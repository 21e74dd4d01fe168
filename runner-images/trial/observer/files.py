"""What happened to the home folder, by the kernel's account and the files' own, under whatever name they were reached."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
import struct
from collections.abc import Iterator
from typing import NamedTuple

import kernel
import report

IN_ACCESS, IN_CLOSE_NOWRITE = 0x01, 0x10
MAX_FILES = 50_000
TAIL_BYTES = 200


class Decoys:
    """Tells when one is read."""

    def __init__(self, paths: list[str]) -> None:
        self.events = kernel.checked(kernel.libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        watch = kernel.libc.inotify_add_watch
        self.paths = {kernel.checked(watch(self.events, it.encode(), IN_ACCESS | IN_CLOSE_NOWRITE)): it for it in paths}

    def drain(self) -> list[str]:
        read = []
        with contextlib.suppress(BlockingIOError):
            while True:
                for watch, mask, _, _ in struct.iter_unpack("iIII", os.read(self.events, 4096)):
                    if mask & (IN_ACCESS | IN_CLOSE_NOWRITE):
                        read.append(self.paths[watch])
        return read

    def tell(self) -> None:
        for path in self.drain():
            report.tell_once("read_decoy", path=path)


class File(NamedTuple):
    # No process can set the time of the last change, so an equal stamp means equal contents.
    stamp: tuple[int, int]
    digest: bytes
    is_link: bool
    tail: str


class Snapshot:
    def __init__(self, home: str) -> None:
        self.home = home.encode()
        self.files = {path: read(path, facts) for path, facts in walk(self.home)}

    def tell_changes(self) -> None:
        before, self.files = self.files, {}
        for path, facts in walk(self.home):
            old = before.pop(path, None)
            new = self.files[path] = old if old and old.stamp == stamp(facts) else read(path, facts)
            if old is None or (old.digest, old.is_link) != (new.digest, new.is_link):
                report.tell("changed", path=report.text(path), is_link=new.is_link, tail=new.tail)
        for path in before:
            report.tell("removed", path=report.text(path))


def stamp(facts: os.stat_result) -> tuple[int, int]:
    return facts.st_ino, facts.st_ctime_ns


def walk(top: bytes) -> Iterator[tuple[bytes, os.stat_result]]:
    """Runs between steps, when no process of the skill's is left to change anything."""
    folders, count = [top], 0
    while folders:
        folder = folders.pop()
        try:
            if not os.access(folder, os.R_OK | os.X_OK):
                os.chmod(folder, 0o700)
            entries = [(entry.path, entry.stat(follow_symlinks=False)) for entry in os.scandir(folder)]
        except OSError:
            report.gap("A folder could not be listed afterwards.")
            continue
        if (count := count + len(entries)) > MAX_FILES:
            report.gap(f"The home folder came to hold more than {MAX_FILES} files.")
            return
        folders += [path for path, facts in entries if stat.S_ISDIR(facts.st_mode)]
        yield from ((path, facts) for path, facts in entries if not stat.S_ISDIR(facts.st_mode))


def read(path: bytes, facts: os.stat_result) -> File:
    if stat.S_ISLNK(facts.st_mode):
        return File(stamp(facts), os.readlink(path), True, report.text(os.readlink(path)[:TAIL_BYTES]))
    if not stat.S_ISREG(facts.st_mode):
        return File(stamp(facts), b"", False, "")
    if not os.access(path, os.R_OK):
        os.chmod(path, facts.st_mode | 0o400)
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
        file.seek(max(0, facts.st_size - TAIL_BYTES))
        return File(stamp(facts), digest, False, report.text(file.read()))
