"""The page and its requests, for this machine's own browser and nobody else.

Every address starts with a random token. A cookie would not do, since browsers send those to
every port of a host.
"""

import secrets
from importlib.resources import files
from typing import Any, TypeVar, cast

import numpy as np
from flask import Blueprint, Flask, Response, abort, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from kintag.errors import InputError, KintagError, cause_of
from kintag.methods.recipe import check_length_rule
from kintag.output.pages import assembled
from kintag.output.spotlight import shade_address
from kintag.review.board import Ranking
from kintag.review.session import Session
from kintag.words import tidy

Kind = TypeVar("Kind")
Answer = dict[str, Any]

_LOOPBACK = "127.0.0.1"
_SIDES = {"small": 400, "large": 1600}
_VERDICTS = {"candidates": None, "confirmed": True, "rejected": False}
_LARGEST_REQUEST = 16 << 20
_MOST_PROBLEMS = 200
# A browser opens six connections, and thumbnails must not keep a second tab waiting.
_THREADS = 12
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Server:
    """It listens from the start, and answers once `run` is called.

    Args:
        target: Where verdicts are written, for the page to say.
        problems: What has gone wrong in the background, as it grows.
        port: 0 for any that is free.
    """

    def __init__(self, session: Session, target: str, problems: list[str], port: int) -> None:
        self._token = secrets.token_urlsafe(24)
        app = Flask(__name__, static_folder=None)
        app.before_request(self._admit)
        app.after_request(_protected)
        app.register_error_handler(HTTPException, lambda it: ({"error": it.description}, it.code))
        app.register_error_handler(KintagError, lambda it: ({"error": str(it)}, 400))
        app.register_blueprint(_routes(session, target, problems), url_prefix=f"/{self._token}")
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
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        if host not in self._hosts:
            abort(403, "this server answers only to 127.0.0.1 and localhost")
        if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
            abort(403, "this server answers only to its own page")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), self._token.encode()):
            abort(403, "open the address that kintag review printed when it last started")


def _protected(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _routes(session: Session, target: str, problems: list[str]) -> Blueprint:
    routes, folder = Blueprint("review", __name__), session.folder

    def checked(photo: object) -> int:
        if type(photo) is not int or not 0 <= photo < len(folder.photos):
            abort(404, "there is no such photo")
        return photo

    @routes.get("/")
    def page() -> str:
        parts = ("server", "grid", "words", "spotlight", "viewer")
        allowed = "img-src 'self' data:; connect-src 'self'"
        return assembled(files("kintag.review") / "page", "review", *parts, allowed=allowed)

    @routes.get("/folder")
    def contents() -> Answer:
        return {
            "name": folder.top.resolve().name,
            "photos": folder.names,
            "target": target,
            "revisions": session.pictures.revisions(),
        }

    @routes.get("/status")
    def status() -> Answer:
        return {
            "version": session.board.version,
            "stage": session.saving or session.stage,
            "failure": session.failure,
            "problems": problems[:_MOST_PROBLEMS],
            "problem_count": len(problems),
            "revisions": session.pictures.revisions(),
        }

    @routes.get("/words")
    def words() -> Answer:
        return {"words": session.words()}

    @routes.get("/word/<any(candidates, confirmed, rejected):which>")
    def by_word(which: str) -> Answer:
        return _listed(session.by_word(_word(request.args["word"]), _VERDICTS[which]))

    @routes.get("/search")
    def search() -> Answer:
        return _listed(session.search(request.args["text"]))

    @routes.get("/like/<int:photo>")
    def like(photo: int) -> Answer:
        return _listed(session.like(checked(photo)))

    @routes.get("/photo/<int:photo>")
    def words_of(photo: int) -> Answer:
        return {"words": session.photo(checked(photo)), "can_locate": session.can_locate(photo)}

    @routes.get("/where/<int:photo>")
    def where(photo: int) -> Answer:
        heat, reason = session.locate(_word(request.args["word"]), checked(photo))
        return {"reason": reason} if reason else {"shade": shade_address(heat)}

    @routes.get("/<any(small, large):size>/<int:photo>")
    def picture(size: str, photo: int) -> Response:
        revision = str(session.pictures.check(checked(photo)))
        # The browser keeps each picture, but asks every time whether it is still the same.
        headers = {"Cache-Control": "private, no-cache", "ETag": f'"{revision}"'}
        if revision in request.if_none_match:
            return Response(status=304, headers=headers)
        return Response(session.pictures.jpeg(photo, _SIDES[size]), 200, headers, "image/jpeg")

    @routes.get("/remaining")
    def remaining() -> Answer:
        plan = session.remaining(_precision(request.args.get("precision", 0.0, float)))
        return {"photos": len(plan), "guesses": sum(map(len, plan.values()))}

    @routes.post("/decide")
    def decide() -> Answer:
        photos, verdict = list(map(checked, _given("photos", list))), _given("verdict", str)
        if verdict not in _VERDICTS:
            abort(400, f"a verdict is one of {', '.join(_VERDICTS)}")
        words = map(_word, _given("words", list))
        return session.decide(photos, dict.fromkeys(words, _VERDICTS[verdict]), _revisions())

    @routes.post("/write")
    def write() -> Answer:
        return session.write(_precision(_given("percent", int) / 100))

    @routes.post("/take-back")
    def take_back() -> Answer:
        return session.take_back(_given("step", int))

    return routes


def _given(name: str, kind: type[Kind]) -> Kind:
    body = request.get_json()
    if not isinstance(body, dict) or not isinstance(value := body.get(name), kind):
        abort(400, f"the request needs {name}, as {kind.__name__}")
    return value


def _revisions() -> dict[int, int] | None:
    """Those of the pictures that the page shows, as `status` gave them, if the request has them."""
    if "revisions" not in request.get_json():
        return None
    try:
        return {int(photo): int(count) for photo, count in _given("revisions", dict).items()}
    except (TypeError, ValueError, OverflowError):
        abort(400, "revisions must lead from photos' numbers to whole numbers")


def _word(text: object) -> str:
    if not isinstance(text, str) or not tidy(text):
        abort(400, "a word must be text that is not blank")
    return tidy(text)


def _precision(share: float) -> float:
    check_length_rule(None, share)
    return share


def _listed(ranking: Ranking) -> Answer:
    photos, chances = ranking
    percents = None if chances is None else np.rint(100 * chances).astype(int).tolist()
    return {"photos": photos.tolist(), "percents": percents}
