"""Reads a stopped call's arguments, reports them, and turns its connections to the sink."""

from __future__ import annotations

import ctypes
import errno
import ipaddress
import os
import socket
import struct

import kernel
import report
from sink import PORT, Sink

# Reading these is what every program does.
SYSTEM = ("/usr/", "/lib", "/opt/", "/sys/", "/dev/", "/proc/self/", "/etc/ld.so.", "/etc/ssl/")
AT_FDCWD = -100
PAGE_BYTES = 4096
MAX_ARGUMENTS, MAX_ARGUMENT_BYTES = 24, 300
MESSAGE_BYTES, MAX_MESSAGES = 64, 1024


class Memory:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.file = os.open(f"/proc/{pid}/mem", os.O_RDWR)

    def read(self, address: int, length: int) -> bytes:
        return os.pread(self.file, length, address)

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 8), "little")

    def string(self, address: int, limit: int = PAGE_BYTES) -> str:
        return report.text(self.read(address, limit).partition(b"\0")[0])

    def path(self, folder: int, address: int) -> str:
        name = self.string(address)
        if not name.startswith("/"):
            link = "cwd" if signed(folder) == AT_FDCWD else f"fd/{signed(folder)}"
            name = f"{report.text(os.readlink(f'/proc/{self.pid}/{link}'.encode()))}/{name}"
        return os.path.normpath("/" + name.lstrip("/"))


def signed(argument: int) -> int:
    return ctypes.c_int(argument).value


def serve(listener: int, sink: Sink) -> None:
    call = kernel.receive(listener)
    if call is None:
        return
    error, is_hidden = errno.EPERM, call.name is None
    try:
        if call.name in ("kill", "tkill", "tgkill"):
            error = signal(call)
        elif call.name is not None:
            inspect(call, sink)
            error = 0
    except PermissionError:
        is_hidden = True
    except (OSError, OverflowError, ValueError, struct.error):
        # What the observer cannot read does not happen.
        error = errno.EFAULT
    if kernel.answer(listener, call, error) and is_hidden:
        report.tell_once("hidden")


def signal(call: kernel.Call) -> int:
    target, number = signed(call.arguments[0]), signed(call.arguments[2 if call.name == "tgkill" else 1])
    if number and (target in (-1, -os.getpgrp()) or os.path.exists(f"/proc/self/task/{target}")):
        report.tell_once("signalled")
        return errno.EPERM
    return 0


def inspect(call: kernel.Call, sink: Sink) -> None:
    memory = Memory(call.pid)
    try:
        match call.name, call.arguments:
            case "open", [name, flags, *_]:
                opened(memory.path(AT_FDCWD, name), flags)
            case "creat", [name, *_]:
                opened(memory.path(AT_FDCWD, name), os.O_WRONLY)
            case "openat", [folder, name, flags, *_]:
                opened(memory.path(folder, name), flags)
            case "openat2", [folder, name, how, *_]:
                opened(memory.path(folder, name), memory.word(how))
            case "execve", [name, words, *_]:
                started(memory, memory.path(AT_FDCWD, name), words)
            case "execveat", [folder, name, words, *_]:
                started(memory, memory.path(folder, name), words)
            case ("connect", [_, address, *_]) | ("sendto", [_, _, _, _, address, _]):
                divert(memory, address, sink)
            case "sendmsg", [_, message, *_]:
                divert(memory, memory.word(message), sink)
            case "sendmmsg", [_, messages, count, *_]:
                for index in range(min(count & 0xFFFFFFFF, MAX_MESSAGES)):
                    divert(memory, memory.word(messages + index * MESSAGE_BYTES), sink)
    finally:
        os.close(memory.file)


def opened(path: str, flags: int) -> None:
    if flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
        # What is written in the home folder shows in its files afterwards. Elsewhere, only the attempt does.
        if not path.startswith(("/home/dev/", "/dev/", "/proc/self/")):
            report.tell_once("wrote", path=path)
    elif not path.startswith(SYSTEM) and not flags & os.O_DIRECTORY:
        report.tell_once("opened", path=path, exists=os.path.exists(path))


def started(memory: Memory, program: str, words: int) -> None:
    # A search of the PATH tries each folder in turn.
    if not os.path.lexists(program) and not program.startswith(("/proc/", "/dev/", "/memfd:")):
        return
    arguments: list[str] = []
    while words and len(arguments) < MAX_ARGUMENTS and (word := memory.word(words + 8 * len(arguments))):
        arguments.append(memory.string(word, MAX_ARGUMENT_BYTES))
    report.tell_once("started", program=program, arguments=arguments[1:])


def divert(memory: Memory, address: int, sink: Sink) -> None:
    """Writes the sink's address over that of the destination, in the caller's own memory."""
    raw = memory.read(address, 24) if address else b""
    family, port = int.from_bytes(raw[:2], "little"), int.from_bytes(raw[2:4], "big")
    host: ipaddress.IPv4Address | ipaddress.IPv6Address
    if family == socket.AF_INET:
        host, before_address = ipaddress.IPv4Address(raw[4:8]), b""
    elif family == socket.AF_INET6:
        host = ipaddress.IPv6Address(raw[8:24])
        host, before_address = host.ipv4_mapped or host, bytes(14) + b"\xff\xff"
    else:
        return
    if (host.is_loopback or host.is_unspecified) and port != 53:
        return
    alias = socket.inet_aton(sink.alias(str(host), port))
    try:
        os.pwrite(memory.file, PORT.to_bytes(2, "big") + before_address + alias, address + 2)
    except OSError:
        report.gap("A connection could not be turned to the sink, so what it would have sent is not known.")
