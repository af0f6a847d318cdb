"""Serving the page to this machine's own browser and nobody else.

Every address starts with a random token. A cookie would not do, since browsers send those to
every port of a host.
"""

import secrets
from typing import Any, cast

from flask import Flask, Response, abort, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from kintag.errors import InputError, KintagError, cause_of
from kintag.review.answers import Answer
from kintag.review.routes import routes_for
from kintag.review.session import Session

_LOOPBACK = "127.0.0.1"
_LARGEST_REQUEST = 16 << 20
# A browser opens six connections, and thumbnails must not keep a second tab waiting.
_THREADS = 12
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """The HTTP server. It listens from the start, and answers once `run` is called.

    Args:
        target: Where verdicts are written, for the page to say.
        port: 0 for any that is free.
    """

    def __init__(self, session: Session, target: str, port: int) -> None:
        self._token = secrets.token_urlsafe(24)
        app = Flask(__name__, static_folder=None)
        app.before_request(self._admit)
        app.after_request(_protected)
        app.register_error_handler(HTTPException, _answer_to_refusal)
        app.register_error_handler(KintagError, _answer_to_error)
        app.register_blueprint(routes_for(session, target), url_prefix=f"/{self._token}")
        try:
            server = create_server(
                app,
                host=_LOOPBACK,
                port=port,
                threads=_THREADS,
                max_request_body_size=_LARGEST_REQUEST,
            )
        except OSError as error:
            raise InputError(f"cannot listen on port {port}: {cause_of(error)}") from error
        self._server = cast(Any, server)  # Its stubs lack the port.
        self._hosts = [f"{name}:{self._server.effective_port}" for name in (_LOOPBACK, "localhost")]
        self.address = f"http://{self._hosts[0]}/{self._token}/"

    def run(self) -> None:
        """Answer until Ctrl-C."""
        self._server.run()

    def _admit(self) -> None:
        host = request.headers.get("Host")
        origin = request.headers.get("Origin")
        if host not in self._hosts:
            abort(403, "this server answers only to 127.0.0.1 and localhost")
        if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
            abort(403, "this server answers only to its own page")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), self._token.encode()):
            abort(403, "open the address that kintag review printed when it last started")


def _answer_to_refusal(refusal: HTTPException) -> tuple[Answer, int]:
    return {"error": refusal.description}, refusal.code or 500


def _answer_to_error(error: KintagError) -> tuple[Answer, int]:
    return {"error": str(error)}, 400


def _protected(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
