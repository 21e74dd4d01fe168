"""The seccomp filter that stops a process at each call of interest, until the observer lets it go on.

No process can shed a filter, and its children inherit it. Without the observer, those calls fail.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import struct
from typing import NamedTuple

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# A call's number on each of them, in that order.
NUMBERS = {
    "open": (2, None),
    "creat": (85, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "execve": (59, 221),
    "execveat": (322, 281),
    "connect": (42, 203),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "sendmmsg": (307, 269),
    "kill": (62, 129),
    "tkill": (200, 130),
    "tgkill": (234, 131),
}
PRCTL, SECCOMP, IO_URING_SETUP = (157, 167), (317, 277), 425
FIRST_X32_CALL = 0x40000000

PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 4, 36, 38
SET_MODE_FILTER, NEW_LISTENER, CONTINUE = 1, 8, 1
RECEIVE, SEND = 0xC0502100, 0xC0182101
LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
ALLOW, NOTIFY, FAIL_WITH = 0x7FFF0000, 0x7FC00000, 0x00050000
NUMBER_AT, ARCHITECTURE_AT, FIRST_ARGUMENT_AT = 0, 4, 16

libc = ctypes.CDLL(None, use_errno=True)
_column = list(ARCHITECTURES).index(os.uname().machine)
_architecture = ARCHITECTURES[os.uname().machine]
_names = {number: name for name, numbers in NUMBERS.items() if (number := numbers[_column]) is not None}


class Call(NamedTuple):
    id: int
    pid: int
    # None for a call of another architecture.
    name: str | None
    arguments: tuple[int, ...]


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def prctl(option: int, value: int) -> None:
    checked(libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))


def install_filter() -> int:
    """Filters the calling thread, and gives the descriptor on which its calls arrive."""

    def when(test: int, value: int, outcome: int) -> list[tuple[int, int, int, int]]:
        return [(test, 0, 1, value), (RETURN, 0, 0, outcome)]

    program = [(LOAD, 0, 0, ARCHITECTURE_AT), (IF_EQUAL, 1, 0, _architecture), (RETURN, 0, 0, NOTIFY)]
    program += [(LOAD, 0, 0, NUMBER_AT), *when(IF_AT_LEAST, FIRST_X32_CALL, NOTIFY)]
    for number in _names:
        program += when(IF_EQUAL, number, NOTIFY)
    # A ring would open files and connect without any call.
    program += when(IF_EQUAL, IO_URING_SETUP, FAIL_WITH | errno.ENOSYS)
    # Closing its memory to the observer seems to work, and does nothing.
    program += [(IF_EQUAL, 0, 3, PRCTL[_column]), (LOAD, 0, 0, FIRST_ARGUMENT_AT)]
    program += [*when(IF_EQUAL, PR_SET_DUMPABLE, FAIL_WITH), (RETURN, 0, 0, ALLOW)]

    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    return checked(libc.syscall(*map(ctypes.c_long, (SECCOMP[_column], SET_MODE_FILTER, NEW_LISTENER)), header))


def receive(listener: int) -> Call | None:
    """None if the caller has gone."""
    notice = bytearray(80)
    try:
        fcntl.ioctl(listener, RECEIVE, notice)
    except (FileNotFoundError, InterruptedError):
        return None
    call_id, pid, _, number, architecture, _, *arguments = struct.unpack("QIIiIQ6Q", notice)
    return Call(call_id, pid, _names.get(number) if architecture == _architecture else None, tuple(arguments))


def answer(listener: int, call: Call, error: int) -> bool:
    """Lets the call go on, unless there is an error to fail it with. False if the caller has gone."""
    try:
        fcntl.ioctl(listener, SEND, struct.pack("QqiI", call.id, 0, -error, 0 if error else CONTINUE))
    except FileNotFoundError:
        return False
    return True
