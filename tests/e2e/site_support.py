"""Reading a static coverage site, and serving one."""
import base64
import json
import re
import zlib

from http_support import Response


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


def files_of(folder):
    """For a PrefixServer."""
    types = {".html": "text/html", ".css": "text/css", ".js": "text/javascript",
             ".svg": "image/svg+xml"}

    def answer(path, _):
        file = folder / (path.lstrip("/") or "index.html")
        if not file.is_file():
            return Response(404, {}, b"")
        return Response(200, {"Content-Type": types[file.suffix]}, file.read_bytes())
    return answer
