"""A small tagging service: one annotator answers many threads while it learns.

    python web_service.py my.kintag --port 8000
    curl --data-binary @new.jpg localhost:8000/annotate
    curl --data-binary @new.jpg 'localhost:8000/add?keyword=sky&keyword=sea'

It has no authentication, and so listens on this machine only.
"""

import argparse
import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import kintag

MOST_BYTES = 100 << 20


class Service(ThreadingHTTPServer):
    def __init__(self, model: Path, port: int) -> None:
        # Requests already run side by side, so each gets one thread.
        self.annotator = kintag.Annotator.load(model, threads=1)
        self.model = model
        super().__init__(("127.0.0.1", port), Handler)

    def annotate(self, photo: bytes) -> dict[str, Any]:
        [annotation] = self.annotator.annotate([photo])
        if annotation.error:
            raise kintag.KintagError(annotation.error)
        return {"keywords": annotation.keywords, "scores": annotation.scores}

    def add(self, photo: bytes, keywords: list[str]) -> dict[str, Any]:
        with kintag.Annotator.editing(self.model, threads=1) as latest:
            self.annotator = latest.add([photo], [keywords])
        return {"photos": len(latest.ids)}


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Serve a kintag model over HTTP.")
    parser.add_argument("model", type=Path)
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
    arguments = parser.parse_args()
    with Service(arguments.model, arguments.port) as service:
        print(f"http://127.0.0.1:{service.server_port}", flush=True)
        service.serve_forever()
