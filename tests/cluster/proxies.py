"""Loopback stand-ins for what lies between a client and its API server."""

import contextlib
import select
import socket
import socketserver
import threading


@contextlib.contextmanager
def serving(handler, tls=None):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads, server.seen = True, []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Proxy(socketserver.StreamRequestHandler):
    """Speaks SOCKS5 and HTTP CONNECT, and takes every host name to be 127.0.0.1."""

    def handle(self):
        port = self._socks() if self.rfile.peek(1)[:1] == b"\5" else self._connect()
        with socket.create_connection(("127.0.0.1", port)) as upstream, contextlib.suppress(OSError):
            other = {upstream: self.connection, self.connection: upstream}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def _socks(self):
        read = self.rfile.read
        read(read(2)[1])
        self.wfile.write(b"\5\0")
        host = read(read(1)[0]).decode() if read(4)[3] == 3 else socket.inet_ntoa(read(4))
        self.server.seen.append(host)
        port = int.from_bytes(read(2))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return port

    def _connect(self):
        host, port = self.rfile.readline().decode().split()[1].split(":")
        headers = [line.decode().strip() for line in iter(self.rfile.readline, b"\r\n")]
        self.server.seen.append((host, [each.split()[-1] for each in headers if "uthorization" in each]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return int(port)
