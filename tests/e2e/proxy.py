"""A TCP proxy on loopback that can go dark, like a tunnel whose far end is gone, or be slow."""
import contextlib
import socket
import threading
import time


class Proxy:
    def __init__(self, port, bytes_per_second=None):
        self.target = port
        self.bytes_per_second = bytes_per_second
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.lit = threading.Event()  # each connection keeps the one that it was accepted under
        self.lit.set()
        self.accepted_in_the_dark = 0
        self.sockets = [self.listener]
        threading.Thread(target=self.accept, daemon=True).start()

    def access_file(self, original, copy):
        copy.write_text(original.read_text().replace(f":{self.target}", f":{self.port}"))
        return copy

    def darken(self):
        """No connection that exists, or is made from now on, ever passes a byte or is closed."""
        self.lit.clear()

    def heal(self):
        self.lit = threading.Event()
        self.lit.set()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                self.sockets.append(near)
                if not self.lit.is_set():
                    self.accepted_in_the_dark += 1
                    continue
                far = socket.create_connection(("127.0.0.1", self.target))
                self.sockets.append(far)
                for pair in (near, far), (far, near):
                    threading.Thread(target=self.relay, args=(*pair, self.lit), daemon=True).start()

    def relay(self, source, sink, lit):
        with contextlib.suppress(OSError):
            while (data := source.recv(8192)) and lit.is_set():
                sink.sendall(data)
                if self.bytes_per_second:
                    time.sleep(len(data) / self.bytes_per_second)
            if lit.is_set():
                sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
