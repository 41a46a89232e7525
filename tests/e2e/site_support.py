"""Reading a static coverage site, and serving one or a coordinator under a prefix."""
import base64
import http.client
import json
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import TIMEOUT


class StaticSite:
    def __init__(self, folder):
        self.page = folder / "index.html"
        self.data = folder / re.search('data-documents="(.+)"', self.page.read_text())[1]
        self.index = self.document("index")
        self.paths = [file["path"] for file in self.index["files"]]

    def names(self):
        return sorted(script.read_text().split('"')[1] for script in self.data.iterdir())

    def content(self, name):
        script = (self.data / f"{name.replace('/', '-')}.js").read_text()
        return zlib.decompress(base64.b64decode(script.split('"')[3]))

    def document(self, name):
        return json.loads(self.content(name))

    def of_file(self, kind, ending):
        (number,) = [number for number, path in enumerate(self.paths) if path.endswith(ending)]
        return self.document(f"{kind}/{number}")

    def texts(self):
        """By the last part of each path."""
        return {path.rpartition("/")[2]: self.content(f"texts/{number}").decode()
                for number, path in enumerate(self.paths)}


def by_line(runs):
    return {line: value for first, last, value in runs for line in range(first, last + 1)}


def members(stored):
    """The numbers of the tests in one set of a line-tests document."""
    if isinstance(stored, str):
        bits = int.from_bytes(base64.b64decode(stored), "little")
        return [test for test in range(bits.bit_length()) if bits >> test & 1]
    return [test for on, off in zip(stored[::2], stored[1::2]) for test in range(on, off)]


class PrefixServer:
    """Answers under `prefix` alone, with `answer(rest, headers)`: a status, headers and a body."""

    def __init__(self, prefix, answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = (answer(self.path[len(prefix):], dict(self.headers))
                                         if self.path.startswith(prefix) else (404, [], b""))
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.place = f"127.0.0.1:{self.server.server_port}{prefix}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


def files_of(folder):
    types = {".html": "text/html", ".css": "text/css", ".js": "text/javascript",
             ".svg": "image/svg+xml"}

    def answer(rest, _):
        file = folder / (rest or "index.html")
        if not file.is_file():
            return 404, [], b""
        return 200, [("Content-Type", types[file.suffix])], file.read_bytes()
    return answer


def relay_to(site):
    def answer(rest, headers):
        connection = http.client.HTTPConnection(site.address.netloc, timeout=TIMEOUT)
        try:
            connection.request("GET", f"/{rest}", headers=headers)
            response = connection.getresponse()
            return response.status, response.getheaders(), response.read()
        finally:
            connection.close()
    return answer
