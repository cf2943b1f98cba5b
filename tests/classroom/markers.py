"""`grader mark`, started as a marker starts it."""

import json
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit


class Server:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().removeprefix("Mark at ").strip()

    def request(self, method, body=None, headers=(), query=None):
        place = urlsplit(self.address)
        connection = HTTPConnection(place.netloc)
        connection.request(
            method, f"/?{place.query if query is None else query}", body, dict(headers)
        )
        response = connection.getresponse()
        return response.status, response.read().decode()

    def ask(self, status=200, **fields):
        got, text = self.request("POST", json.dumps(fields))
        assert got == status, text
        return json.loads(text)

    def keys(self):
        return {work["name"]: work["key"] for work in self.ask()["works"]}


@contextmanager
def marking(folder, *options):
    """It ends with a kill, which must lose nothing."""
    command = [sys.executable, "-m", "grader", "mark", str(folder), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield Server(process)
        finally:
            process.kill()
