"""A farm whose coordinator serves --http."""
import http.client
import http.server
import json
import threading
from dataclasses import dataclass
from urllib.parse import urlsplit

from support import TIMEOUT

MARKUP = "<img src=x onerror=document.title='run'><b>bold</b> &amp; é"

# It has sources in several folders, and the length of its argument chooses the code that runs.
FOLDERS_PROGRAM = {
    "main.c": "#include <string.h>\nvoid one(void), two(void), three(void);\n"
              "int main(int argc, char **argv) {\n"
              "    void (*all[])(void) = {one, two, three};\n"
              "    all[strlen(argv[1]) - 1]();\n}\n",
    "lib/one.c": "void one(void) {\n}\nvoid unused(void) {\n}\n",
    "lib/é & co/two.c": "int n;\nvoid two(void) {\n    if (n)\n        n++;\n}\n",
    "lib2/three.c": "void three(void) {\n}\n",
}


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def error(self):
        return json.loads(self.body)["error"]


class Site:
    def __init__(self, farm, *arguments, **options):
        """Starts the farm's coordinator, or starts it again."""
        farm.start_coordinator("--http", "127.0.0.1:0", *arguments, **options)
        self.address = urlsplit(farm.coordinator.await_event("http-listening")["url"])
        self.token = (farm.state / "http.token").read_text().strip()

    def request(self, path, method="GET", authorization="Bearer {}", accept=None, encoding=None):
        """`authorization` is the header, with {} for the token; None sends none."""
        connection = http.client.HTTPConnection(self.address.netloc, timeout=TIMEOUT)
        headers = {"Authorization": authorization.format(self.token)} if authorization else {}
        if accept:
            headers["Accept"] = accept
        if encoding:
            headers["Accept-Encoding"] = encoding
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def api(self, path):
        response = self.request(f"/v1/{path}")
        assert response.status == 200, response.body
        assert response.headers["Content-Type"] == "application/json"
        return json.loads(response.body)


class PrefixServer:
    """Answers under a prefix alone, with the Response of `answer(rest of the path, headers)`."""
    PREFIX = "/tools/cov-farm"

    def __init__(self, answer):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                response = (answer(self.path.removeprefix(PrefixServer.PREFIX), self.headers)
                            if self.path.startswith(f"{PrefixServer.PREFIX}/")
                            else Response(404, {}, b""))
                self.send_response_only(response.status)
                for name, value in response.headers.items():
                    if name != "Content-Length":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(response.body)

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = urlsplit(f"http://127.0.0.1:{self.server.server_port}{self.PREFIX}")

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.02]).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


class Proxy(PrefixServer):
    """Serves a site under the prefix. A browser opens it like a site.

    `edits` maps the end of a path to a function that changes the JSON of its answers. Without
    `asks_for_token`, a browser shows a refusal at once, as it does when its prompt is cancelled.
    """

    def __init__(self, site):
        super().__init__(self.forward)
        self.site, self.token, self.edits = site, site.token, {}
        self.asks_for_token = True

    def forward(self, path, headers):
        edits = [edit for end, edit in list(self.edits.items()) if path.endswith(end)]
        response = self.site.request(path, accept=headers["Accept"],
                                     authorization=headers["Authorization"],
                                     encoding=None if edits else headers["Accept-Encoding"])
        if not self.asks_for_token:
            del response.headers["WWW-Authenticate"]
        for edit in edits if response.status == 200 else ():
            response.body = json.dumps(edit(json.loads(response.body))).encode()
        return response
