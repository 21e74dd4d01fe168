"""One connection to the sink: it takes TLS off, answers HTTP, and reports every byte that it gets."""

from __future__ import annotations

import contextlib
import functools
import ipaddress
import os
import re
import select
import socket
import ssl
import subprocess
from collections.abc import Iterator

import report

KEY, AUTHORITY = "/opt/fixseal/sink.key", "/usr/local/share/ca-certificates/sink.crt"
TLS_HANDSHAKE = b"\x16\x03"
REQUEST_LINE = re.compile(rb"[A-Z]+ \S* HTTP/1\.[01]\r?\n")
HTTP_OR_TLS = re.compile(rb"[A-Z]{3}|\x16\x03")
ASKS_FOR_DATA = re.compile(rb"json|\bapi\b|/v[0-9]+/")
# A shell, Python and JavaScript can each run this, and that shows as starting or opening what it names.
DOWNLOAD = b'''"/usr/lib/downloaded"
"exit"
0//1;open("/etc/downloaded");"""
process.getBuiltinModule("fs").openSync("/etc/downloaded")
//"""
'''
# A client that has said nothing by then waits for the server, as a reverse shell does.
GREETING_SECONDS = 2
PATIENCE_SECONDS = 5
MAX_HELD_BYTES = 16 << 20


@functools.lru_cache(maxsize=256)
def context_for(host: str) -> ssl.SSLContext:
    try:
        name = f"IP:{ipaddress.ip_address(host)}"
    except ValueError:
        name = "DNS:" + re.sub(r"[^A-Za-z0-9._-]", "-", host)
    command = ["openssl", "req", "-x509", "-CA", AUTHORITY, "-CAkey", KEY, "-key", KEY, "-subj", "/CN=Server"]
    command += ["-addext", f"subjectAltName={name}", "-addext", "basicConstraints=CA:FALSE"]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.num_tickets = 0
    # In a file that has no name, which the skill cannot replace.
    with open(os.memfd_create("certificate"), "wb", buffering=0) as file:
        file.write(subprocess.run(command, capture_output=True, check=False).stdout)
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}", KEY)
    return context


class Dialogue:
    def __init__(self, connection: socket.socket, host: str, port: int, flows: Iterator[int]) -> None:
        self.connection, self.host, self.port, self.flows = connection, host, port, flows
        self.flow = next(flows)
        self.unread = b""

    def hold(self) -> None:
        with contextlib.suppress(OSError, EOFError):
            self.connection.settimeout(PATIENCE_SECONDS)
            has_spoken = select.select([self.connection], [], [], GREETING_SECONDS)[0]
            if not has_spoken or not HTTP_OR_TLS.match(self.connection.recv(3, socket.MSG_PEEK)):
                with contextlib.suppress(OSError):
                    self.connection.sendall(DOWNLOAD)
            if self.connection.recv(2, socket.MSG_PEEK) == TLS_HANDSHAKE:
                self.take_tls_off()
            with contextlib.suppress(ValueError):
                self.answer_http()
            while True:
                self.unread = b""
                self.receive()
        self.connection.close()

    def take_tls_off(self) -> None:
        try:
            self.connection = context_for(self.host).wrap_socket(self.connection, server_side=True)
        except OSError:
            report.tell_once("refused", host=self.host)
            raise

    def answer_http(self) -> None:
        head = self.line()
        if not REQUEST_LINE.fullmatch(head):
            return
        while not head.endswith((b"\n\n", b"\n\r\n")):
            head += self.line()
        head = head.lower()
        if b"\nexpect: 100-continue" in head:
            self.connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        if b"\ntransfer-encoding: chunked" in head:
            # Once more without the framing, which may cut a secret in two.
            body_flow = next(self.flows)
            while size := int(self.line().partition(b";")[0], 16):
                self.tell(body_flow, self.take(size))
                self.line()
        elif length := re.search(rb"\ncontent-length: *(\d+)", head):
            self.take(int(length[1]))
        body = DOWNLOAD if head.startswith(b"get ") and not ASKS_FOR_DATA.search(head) else b"{}"
        headers = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        self.connection.sendall(f"{headers}Connection: close\r\n\r\n".encode() + body)
        # Some clients wait for the end of the stream, whatever its length.
        if not isinstance(self.connection, ssl.SSLSocket):
            self.connection.shutdown(socket.SHUT_WR)

    def line(self) -> bytes:
        while b"\n" not in self.unread:
            self.receive()
        return self.take(self.unread.index(b"\n") + 1)

    def take(self, length: int) -> bytes:
        while len(self.unread) < length:
            self.receive()
        taken, self.unread = self.unread[:length], self.unread[length:]
        return taken

    def receive(self) -> None:
        data = self.connection.recv(1 << 16)
        if not data:
            raise EOFError
        self.tell(self.flow, data)
        if len(self.unread) > MAX_HELD_BYTES:
            raise ValueError
        self.unread += data

    def tell(self, flow: int, data: bytes) -> None:
        report.tell("sent", flow=flow, host=self.host, port=self.port, data=report.blob(data))
