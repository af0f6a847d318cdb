"""A small tagging service: one annotator answers many threads while it learns.

    python web_service.py my.kintag --port 8000
    curl --data-binary @new.jpg localhost:8000/annotate
    curl --data-binary @new.jpg 'localhost:8000/add?keyword=sky&keyword=sea'

A correction takes effect at once, and is in the journal `my.kintag.journal` before it is
acknowledged. The model file takes in the journal every 100 corrections, and when the service starts
or stops. So a crash loses no acknowledged correction.

It has no authentication, and so listens on this machine only.
"""

import argparse
import json
import signal
import sqlite3
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import kintag

MOST_BYTES = 100 << 20

SCHEMA = """
PRAGMA auto_vacuum = FULL;  -- Give the photos' space back once the model has them.
PRAGMA synchronous = EXTRA; -- A commit survives a power cut too.
CREATE TABLE IF NOT EXISTS correction (id INTEGER PRIMARY KEY AUTOINCREMENT, photo, keywords);
"""


class JournalledModel:
    """An annotator, and a journal of the corrections that its file does not have yet."""

    def __init__(self, path: Path, save_every: int) -> None:
        # Requests already run side by side, so each gets one thread.
        self.annotator = kintag.Annotator.load(path, threads=1)
        self._path = path
        self._save_every = save_every
        self._lock = threading.RLock()  # Annotating never waits for it.
        self._journal = sqlite3.connect(f"{path}.journal", check_same_thread=False)
        self._journal.executescript(SCHEMA)
        self.save()

    def add(self, photo: bytes, keywords: list[str]) -> None:
        with self._lock:
            # First, so that a photo which cannot be read never reaches the journal.
            self.annotator.add([photo], [keywords])
            with self._journal:
                insert = "INSERT INTO correction (photo, keywords) VALUES (?, ?)"
                self._journal.execute(insert, [photo, json.dumps(keywords)])
            if self._unsaved() >= self._save_every:
                self.save()

    def save(self) -> None:
        """Apply the journal to the file as it is now, which `kintag add` may have changed."""
        with self._lock:
            if not self._unsaved():
                return
            applied = []
            with kintag.Annotator.editing(self._path, threads=1) as latest:
                corrections = self._journal.execute("SELECT * FROM correction ORDER BY id")
                for number, photo, keywords in corrections:
                    latest.add([photo], [json.loads(keywords)])
                    applied.append([number])
            self.annotator = latest
            # After a crash here they are applied again, which only retags the same photos.
            with self._journal:
                self._journal.executemany("DELETE FROM correction WHERE id = ?", applied)

    def _unsaved(self) -> int:
        [count] = self._journal.execute("SELECT count(*) FROM correction").fetchone()
        return count


class Service(ThreadingHTTPServer):
    def __init__(self, model: JournalledModel, port: int) -> None:
        self.model = model
        super().__init__(("127.0.0.1", port), Handler)

    def annotate(self, photo: bytes) -> dict[str, Any]:
        [annotation] = self.model.annotator.annotate([photo])
        if annotation.error:
            raise kintag.KintagError(annotation.error)
        return {"keywords": annotation.keywords, "scores": annotation.scores}

    def add(self, photo: bytes, keywords: list[str]) -> dict[str, Any]:
        self.model.add(photo, keywords)
        return {"photos": len(self.model.annotator.ids)}


class Handler(BaseHTTPRequestHandler):
    server: Service

    def do_POST(self) -> None:
        address, length = urlsplit(self.path), self.headers.get("Content-Length", "")
        keywords = parse_qs(address.query).get("keyword")
        try:
            if "Origin" in self.headers:  # Any page open in a browser could post here.
                self.reply(HTTPStatus.FORBIDDEN, {"error": "web pages may not call this service"})
            elif not length.isdecimal() or int(length) > MOST_BYTES:
                self.reply(HTTPStatus.BAD_REQUEST, {"error": "send one photo, of at most 100 MB"})
            elif address.path == "/annotate":
                self.reply(HTTPStatus.OK, self.server.annotate(self.rfile.read(int(length))))
            elif address.path == "/add" and keywords:
                self.reply(HTTPStatus.OK, self.server.add(self.rfile.read(int(length)), keywords))
            else:
                self.reply(HTTPStatus.NOT_FOUND, {"error": "use /annotate or /add?keyword=WORD"})
        except kintag.KintagError as error:
            self.reply(HTTPStatus.BAD_REQUEST, {"error": str(error)})

    def reply(self, status: HTTPStatus, body: dict[str, Any]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a kintag model over HTTP.")
    parser.add_argument("model", type=Path)
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
    parser.add_argument("--save-every", type=int, default=100, metavar="CORRECTIONS")
    arguments = parser.parse_args()
    model = JournalledModel(arguments.model, arguments.save_every)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop as on Ctrl-C.
    with Service(model, arguments.port) as service, suppress(KeyboardInterrupt):
        print(f"http://127.0.0.1:{service.server_port}", flush=True)
        service.serve_forever()
    model.save()


if __name__ == "__main__":
    main()
