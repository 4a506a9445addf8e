"""One client's socket, with or without TLS, read and written without blocking.

asyncio's TLS transport copies everything through buffers that never shrink, so each idle connection would
keep as much memory as its largest reply. Here OpenSSL uses the socket itself, which is also faster.
"""

import asyncio
import contextlib
import socket
import ssl
from typing import Protocol

_RECORD = 16 << 10  # the most that one TLS record holds, so a read leaves nothing waiting inside OpenSSL
_RECORDS_PER_TURN = 8
_WOULD_BLOCK = (ssl.SSLWantReadError, ssl.SSLWantWriteError, BlockingIOError)


class Receiver(Protocol):
    def connection_made(self) -> None: ...

    def data_received(self, data: bytes) -> bool:
        """Whether more is expected at once."""

    def all_sent(self) -> None:
        """After a write that left something `unsent`."""

    def connection_lost(self) -> None: ...


class Transport:
    __deletable__ = ("_receiver",)  # for mypyc

    def __init__(self, client: socket.socket, tls: ssl.SSLContext | None, receiver: Receiver) -> None:
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = tls.wrap_socket(client, True, do_handshake_on_connect=False) if tls else client
        self.unsent: bytes | memoryview = b""
        self.is_closed = False
        self._receiver = receiver
        self._loop = asyncio.get_running_loop()
        self._descriptor = self.socket.fileno()
        self._loop.add_reader(self._descriptor, self._shake_hands)

    def pause_reading(self) -> None:
        self._loop.remove_reader(self._descriptor)

    def resume_reading(self) -> None:
        self._loop.add_reader(self._descriptor, self._read)

    def write(self, data: bytes) -> None:
        if self.is_closed:
            return
        self.unsent = bytes(self.unsent) + data if self.unsent else data
        if not self._send():
            self._loop.add_writer(self._descriptor, self._send_rest)

    def close(self) -> None:
        if self.is_closed:
            return
        self.is_closed, self.unsent = True, b""
        self._loop.remove_reader(self._descriptor)
        self._loop.remove_writer(self._descriptor)
        if isinstance(self.socket, ssl.SSLSocket):
            with contextlib.suppress(OSError):
                self.socket.unwrap()  # says goodbye, and does not wait for the client's
        self.socket.close()
        self._receiver.connection_lost()
        del self._receiver  # it refers back to us

    def _shake_hands(self) -> None:
        self._loop.remove_writer(self._descriptor)
        try:
            if isinstance(self.socket, ssl.SSLSocket):
                self.socket.do_handshake()
        except ssl.SSLWantWriteError:
            self._loop.add_writer(self._descriptor, self._shake_hands)
        except ssl.SSLWantReadError:
            pass
        except OSError:
            self.close()
        else:
            self._receiver.connection_made()
            self.resume_reading()

    def _read(self) -> None:
        try:
            for _ in range(_RECORDS_PER_TURN):
                if not (data := self.socket.recv(_RECORD)):
                    self.close()
                if not data or not self._receiver.data_received(data):
                    return
        except _WOULD_BLOCK:
            pass
        except OSError:
            self.close()

    def _send(self) -> bool:
        """Whether nothing is left to wait for."""
        try:
            while (count := self.socket.send(self.unsent)) < len(self.unsent):
                self.unsent = memoryview(self.unsent)[count:]
            self.unsent = b""
        except _WOULD_BLOCK:
            return False
        except OSError:
            self.close()
        return True

    def _send_rest(self) -> None:
        if self._send() and not self.is_closed:
            self._loop.remove_writer(self._descriptor)
            self._receiver.all_sent()
