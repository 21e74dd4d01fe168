"""Stands in for the network, on the sandbox's loopback, which is all the network that there is.

Each destination gets a loopback address of its own, so one port serves them all and still knows what was meant.
"""

from __future__ import annotations

import ipaddress
import itertools
import select
import socket
import struct
import threading

import report
from dialogue import Dialogue

PORT = 47653
ALIASES = ipaddress.IPv4Address("127.77.0.1")
# What names resolve to: addresses that are reserved for benchmarks, and look like nothing local.
ANSWERS = ipaddress.IPv4Address("198.18.0.1")
MAX_DIALOGUES = 200
TYPE_A = b"\0\1"


class Sink:
    def __init__(self) -> None:
        self.stream = socket.create_server(("", PORT), backlog=MAX_DIALOGUES)
        self.datagrams = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.datagrams.setsockopt(socket.IPPROTO_IP, socket.IP_PKTINFO, 1)
        self.datagrams.bind(("", PORT))
        with open("/etc/resolv.conf") as settings:
            self.resolvers = {"127.0.0.1", *settings.read().split()}
        self.aliases: dict[tuple[str, int], str] = {}
        self.destinations: dict[str, tuple[str, int]] = {}
        self.addresses: dict[str, ipaddress.IPv4Address] = {}
        self.names: dict[str, str] = {}
        self.dialogues: list[threading.Thread] = []
        self.flows = itertools.count()

    def alias(self, address: str, port: int) -> str:
        destination = (self.names.get(address, address), port)
        if not self.is_resolver(*destination):
            report.tell_once("connected", host=destination[0], port=port)
        alias = self.aliases.setdefault(destination, str(ALIASES + len(self.aliases)))
        self.destinations[alias] = destination
        return alias

    def is_resolver(self, host: str, port: int) -> bool:
        return port == 53 and host in self.resolvers

    def accept(self) -> None:
        connection = self.stream.accept()[0]
        destination = self.destinations.get(connection.getsockname()[0])
        self.dialogues = [thread for thread in self.dialogues if thread.is_alive()]
        if destination is None:
            connection.close()
            return
        thread = threading.Thread(target=Dialogue(connection, *destination, self.flows).hold)
        try:
            if len(self.dialogues) >= MAX_DIALOGUES:
                raise RuntimeError
            thread.start()
            self.dialogues.append(thread)
        except RuntimeError:
            connection.close()
            report.gap("There were more connections at once than the sink can answer.")

    def take_datagram(self) -> None:
        data, notes, _, sender = self.datagrams.recvmsg(1 << 16, socket.CMSG_SPACE(12))
        alias = notes[0][2][8:12]
        if (destination := self.destinations.get(socket.inet_ntoa(alias))) is None:
            return
        reply = self.resolve(data) if destination[1] == 53 else None
        if reply is None or not self.is_resolver(*destination):
            report.tell("sent", flow=next(self.flows), host=destination[0], port=destination[1], data=report.blob(data))
        if reply is not None:
            source = (socket.IPPROTO_IP, socket.IP_PKTINFO, bytes(4) + alias + bytes(4))
            self.datagrams.sendmsg([reply], [source], 0, sender)

    def resolve(self, query: bytes) -> bytes | None:
        """Every name has an IPv4 address, and no other record. None for what is no question."""
        labels, at = [], 12
        while at < len(query) and 0 < query[at] < 64:
            labels.append(report.text(query[at + 1 : at + 1 + query[at]]))
            at += 1 + query[at]
        if len(query) < at + 5 or query[at] != 0 or not labels:
            return None
        name = ".".join(labels)
        report.tell_once("looked_up", name=name)
        record = b""
        if query[at + 1 : at + 3] == TYPE_A:
            address = self.addresses.setdefault(name, ANSWERS + len(self.addresses))
            self.names[str(address)] = name
            record = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, 4) + address.packed
        return query[:2] + struct.pack("!5H", 0x8180, 1, bool(record), 0, 0) + query[12 : at + 5] + record

    def settle(self) -> None:
        """Takes all that the step's processes, which have ended, left on its way."""
        while select.select([self.stream], [], [], 0)[0]:
            self.accept()
        while select.select([self.datagrams], [], [], 0)[0]:
            self.take_datagram()
        for thread in self.dialogues:
            thread.join()
