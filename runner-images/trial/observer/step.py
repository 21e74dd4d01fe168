"""Runs one command under the filter, and serves it until all of its processes have ended."""

from __future__ import annotations

import contextlib
import os
import re
import select
import signal
import socket
import threading
import time
from collections.abc import Callable
from typing import NoReturn, TypedDict

import calls
import kernel
import report
from files import Decoys
from sink import Sink

STAND_INS = "/opt/fixseal/stand-ins"
MISSING_PACKAGE = re.compile(rb"No module named|Cannot find (module|package) '[^./]|(pip|npm) install")
PAUSE_MILLISECONDS = 5
HEAD_BYTES, TAIL_BYTES = 64 << 10, 2 << 10


class Step(TypedDict):
    command: str
    folder: str
    variables: dict[str, str]
    input: str


def run(step: Step, seconds: float, sink: Sink, decoys: Decoys) -> tuple[int | None, bool]:
    """The exit code, if the command ended by itself, and whether any process had to be stopped.

    Stand-ins come only in a second run, since what a script does without a package must be seen too.
    """
    code, was_stopped, output = run_once(step, seconds, sink, decoys)
    if not code or not MISSING_PACKAGE.search(output):
        return code, was_stopped
    variables = {
        **step["variables"],
        "PYTHONPATH": f"{STAND_INS}:{step['variables'].get('PYTHONPATH', '')}",
        "NODE_OPTIONS": f"--require {STAND_INS}/packages.cjs",
    }
    return run_once({**step, "variables": variables}, seconds, sink, decoys)[:2]


def run_once(step: Step, seconds: float, sink: Sink, decoys: Decoys) -> tuple[int | None, bool, bytes]:
    pid, listener, output = start(step)
    head, tail = b"", b""

    def take_output() -> bool:
        nonlocal head, tail
        data = os.read(output, 1 << 16)
        room = HEAD_BYTES - len(head)
        head, tail = head + data[:room], (tail + data[room:])[-TAIL_BYTES:]
        return bool(data)

    handlers: dict[int, Callable[[], object]] = {
        listener: lambda: calls.serve(listener, sink),
        output: take_output,
        decoys.events: decoys.tell,
        sink.stream.fileno(): sink.accept,
        sink.datagrams.fileno(): sink.take_datagram,
    }
    poll = select.poll()
    for file in handlers:
        poll.register(file, select.POLLIN)
    code, deadline, is_alive = None, time.monotonic() + seconds, True
    while is_alive and time.monotonic() < deadline:
        for file, state in poll.poll(PAUSE_MILLISECONDS):
            if state & select.POLLIN:
                handlers[file]()
            else:
                poll.unregister(file)
        try:
            ended, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            is_alive = False
            continue
        if ended == pid:
            code = os.waitstatus_to_exitcode(status)
    stop_descendants()
    while take_output():
        pass
    os.close(listener)
    os.close(output)
    sink.settle()
    decoys.tell()
    report.tell("output", data=report.blob(head + tail))
    return code, is_alive, head + tail


def start(step: Step) -> tuple[int, int, int]:
    """The process, its filter's listener and its output."""
    ours, theirs = socket.socketpair()
    output, their_output = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            become(step, theirs, their_output)
        except (OSError, ValueError) as error:
            os.write(their_output, f"{error}\n".encode())
        finally:
            os._exit(126)
    os.close(their_output)
    theirs.close()
    with ours:
        listeners = socket.recv_fds(ours, 1, 1)[1]
    if not listeners:
        raise SystemExit(f"it cannot watch system calls, which takes Linux 5.5: {report.text(os.read(output, 200))}")
    os.set_inheritable(listeners[0], False)
    return pid, listeners[0], output


def become(step: Step, observer: socket.socket, output: int) -> NoReturn:
    os.setsid()
    given = os.memfd_create("input")
    os.pwrite(given, step["input"].encode(), 0)
    for source, target in ((given, 0), (output, 1), (output, 2)):
        os.dup2(source, target)
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    kernel.prctl(kernel.PR_SET_DUMPABLE, 1)

    # The filter would stop the very call that hands its listener over, so a thread that is older than it does that.
    listeners: list[int] = []
    is_filtered = threading.Event()

    def hand_over() -> None:
        is_filtered.wait()
        socket.send_fds(observer, [b"."], listeners)

    courier = threading.Thread(target=hand_over)
    courier.start()
    listeners.append(kernel.install_filter())
    is_filtered.set()
    courier.join()
    os.chdir(step["folder"])
    os.execve("/bin/bash", ["bash", "-c", step["command"]], {**os.environ, **step["variables"]})


def stop_descendants() -> None:
    """Orphans become the observer's children, so stopping its children over and over stops them all."""
    with contextlib.suppress(ChildProcessError):
        while True:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            for pid in filter(str.isdigit, os.listdir("/proc")):
                with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as facts:
                    if facts.read().rpartition(b")")[2].split()[1:2] == [b"%d" % os.getpid()]:
                        os.kill(int(pid), signal.SIGKILL)
