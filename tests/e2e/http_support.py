"""A farm whose coordinator serves --http."""
import http.client
import json
from dataclasses import dataclass
from urllib.parse import urlsplit

from support import TIMEOUT

MARKUP = "<img src=x onerror=document.title='run'><b>bold</b> &amp; é"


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

    def request(self, path, method="GET", authorization="Bearer {}", accept=None):
        """`authorization` is the header, with {} for the token; None sends none."""
        connection = http.client.HTTPConnection(self.address.netloc, timeout=TIMEOUT)
        headers = {"Authorization": authorization.format(self.token)} if authorization else {}
        if accept:
            headers["Accept"] = accept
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
