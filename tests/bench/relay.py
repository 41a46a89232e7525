"""A TCP relay on loopback that counts the bytes that cross it, TLS and all."""
import socket
import threading
import time
from contextlib import suppress


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


class Relay:
    def __init__(self):
        self.connections = []  # for each, in order, the time and size of all that passed either way

    def open(self, port):
        """Returns the port that leads to that one."""
        listener = socket.create_server(("127.0.0.1", 0))
        in_background(self.accept, listener, port)
        return listener.getsockname()[1]

    def accept(self, listener, port):
        while True:
            near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            self.connections.append([])
            for source, sink in ((near, far), (far, near)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                in_background(self.pump, source, sink, self.connections[-1])

    @staticmethod
    def pump(source, sink, passed):
        with suppress(OSError):
            while data := source.recv(1 << 20):
                passed.append((time.time(), len(data)))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def bytes_between(connections, start, end):
    return sum(size for passed in connections for when, size in passed if start <= when <= end)
