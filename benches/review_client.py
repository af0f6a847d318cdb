"""`kintag review` as a process of its own, and its requests as the page makes them."""

import http.client
import json
import subprocess
import sys
import time
from urllib.parse import urlencode, urlsplit

_SECONDS_TO_ENCODE = 1800  # A whole archive, with a cold cache.


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


class Review:
    def __init__(self, folder, *options):
        command = [sys.executable, "-m", "kintag", "review", folder, "--no-browser", *options]
        self.process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        assert self.address, "it did not start"
        _, self.host, self.root, *_ = urlsplit(self.address)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.communicate()

    def request(self, path, body=None, **headers):
        """The status and the body. A header that is None is left out."""
        headers = {"Origin": f"http://{self.host}", "Content-Type": "application/json"} | headers
        connection = http.client.HTTPConnection(self.host)
        try:
            connection.request(
                "GET" if body is None else "POST",
                path if path.startswith("/") else self.root + path,
                None if body is None else json.dumps(body),
                {name: value for name, value in headers.items() if value is not None},
            )
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def get(self, path, **query):
        status, body = self.request(f"{path}?{urlencode(query)}")
        assert status == 200, body
        return json.loads(body)

    def post(self, path, **fields):
        status, body = self.request(path, fields)
        assert status == 200, body
        return json.loads(body)

    def decide(self, photos, word, verdict="confirmed"):
        return self.post("decide", photos=list(photos), words=[word], verdict=verdict)

    def encoded(self):
        until(lambda: self.get("status")["stage"] is None, _SECONDS_TO_ENCODE)
        assert not self.get("status")["failure"]
        return self
