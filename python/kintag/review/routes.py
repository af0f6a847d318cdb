"""The page's requests. Those that list, count or write tiles take a `TileFilter` in their query."""

from importlib.resources import files

import numpy as np
from flask import Blueprint, Response, abort, request

from kintag.arrays import Flags
from kintag.collection.text import one_line
from kintag.output.pages import assembled
from kintag.output.spotlight import shade_address
from kintag.review import answers, arguments, details, listing
from kintag.review.answers import Answer
from kintag.review.arguments import checked_precision, checked_word, field
from kintag.review.grouping import grouped
from kintag.review.listing import Listing
from kintag.review.search import search
from kintag.review.session import Session
from kintag.review.write_plan import plan_writing

# The files in page/, each after those that it uses. review.js comes last.
_SCRIPTS = [
    "text",
    "server",
    "layout",
    "selection",
    "grid",
    "tree",
    "filters",
    "heading",
    "spotlight",
    "viewer",
    "writing",
    "page",
]
_SIDES = {"small": 400, "large": 1600}
_VERDICTS = {"candidates": None, "confirmed": True, "rejected": False}
_PROBLEMS_IN_STATUS = 200
_WORDS_PER_LOCK = 100  # So that a decision need not wait for the counts of all words.


def routes_for(session: Session, target: str) -> Blueprint:
    """Return all the page's routes. `target` says where verdicts are written."""
    routes = Blueprint("review", __name__)
    _add_page_and_status(routes, session, target)
    _add_listings(routes, session)
    _add_photos(routes, session)
    _add_steps(routes, session)
    return routes


def _add_page_and_status(routes: Blueprint, session: Session, target: str) -> None:
    folder = session.folder
    state = session.state

    @routes.get("/")
    def page() -> str:
        allowed = "img-src 'self' data:; connect-src 'self'"
        return assembled(files("kintag.review") / "page", "review", *_SCRIPTS, allowed=allowed)

    @routes.get("/folder")
    def contents() -> Answer:
        return {
            "name": folder.real_top.name,
            "path": one_line(str(folder.real_top)),
            "photos": folder.names,
            "folders": state.catalogue.folders,
            "target": target,
            "revisions": session.pictures.revisions(),
        }

    @routes.get("/status")
    def status() -> Answer:
        # The stage is read first, so that an empty one comes with all that loading has found.
        stage = session.stage
        problems = session.problems.messages()
        return {
            "version": state.version,
            "stage": stage,
            "is_remembered": bool(state.predictions.remembered),
            "failure": session.failure,
            "problems": problems[:_PROBLEMS_IN_STATUS],
            "problem_count": len(problems),
            "revisions": session.pictures.revisions(),
        }

    @routes.get("/problems")
    def problems() -> Answer:
        return {"problems": session.problems.messages()}

    @routes.get("/words")
    def words() -> Answer:
        with state.lock:
            passes = _passing(session)
            keys = sorted(state.index.spellings)
            overview = answers.overview(state, passes)
        summaries = []
        for start in range(0, len(keys), _WORDS_PER_LOCK):
            with state.lock:
                for word in keys[start : start + _WORDS_PER_LOCK]:
                    if word in state.index.spellings:  # The last review's may have gone meanwhile.
                        summaries.append(answers.word_summary(state, word, passes))
        return {"words": summaries, "overview": overview}


def _add_listings(routes: Blueprint, session: Session) -> None:
    state = session.state

    def answer(shown: Listing) -> Answer:
        group = arguments.grouping(is_ranked=shown.is_ranked)
        if group:
            shown = grouped(shown, state.catalogue, group)
        return answers.listing(state, shown)

    @routes.get("/photos")
    def all_photos() -> Answer:
        with state.lock:
            return answer(Listing(np.flatnonzero(_passing(session))))

    @routes.get("/word/<any(candidates, written, confirmed, rejected):which>")
    def by_word(which: str) -> Answer:
        with state.lock:
            word = state.add_word(checked_word(request.args["word"]))
            passes = _passing(session)
            if which == "candidates":
                return answer(listing.candidates(state, word, passes))
            if which == "written":
                return answer(listing.written(state, word, passes))
            return answer(listing.judged(state, word, which == "confirmed", passes))

    @routes.get("/search")
    def by_text() -> Answer:
        text = request.args["text"]
        kind = request.args.get("kind")
        reads_text = session.source.reads_text
        with state.lock:
            found = search(state, text, _passing(session), kind, reads_text=reads_text)
            return answer(found.listing) | {"kind": found.kind, "other_kinds": found.other_kinds}

    @routes.get("/like/<int:photo>")
    def like(photo: int) -> Answer:
        with state.lock:
            return answer(listing.most_alike(state, _checked(session, photo), _passing(session)))


def _add_photos(routes: Blueprint, session: Session) -> None:
    state = session.state

    @routes.get("/photo/<int:photo>")
    def about(photo: int) -> Answer:
        session.folder.path(_checked(session, photo))
        with state.lock:
            tile = state.catalogue.tiles.files_of(photo)
        problems = list(filter(None, map(session.read_again, tile)))
        _, north, east = state.catalogue.captures[photo].tolist()
        place = details.place_of(north, east)
        with state.lock:
            return answers.photo(state, photo) | {"place": place, "problems": problems}

    @routes.get("/where/<int:photo>")
    def where(photo: int) -> Answer:
        with state.lock:
            word = state.index.key(checked_word(request.args["word"]))
            heat, reason = details.locate(state, word, _checked(session, photo))
        if reason:
            return {"reason": reason}
        return {"shade": shade_address(heat)}

    @routes.get("/<any(small, large):size>/<int:photo>")
    def picture(size: str, photo: int) -> Response:
        revision = str(session.pictures.check(_checked(session, photo)))
        # The browser keeps each picture, but asks every time whether it is still the same.
        headers = {"Cache-Control": "private, no-cache", "ETag": f'"{revision}"'}
        if revision in request.if_none_match:
            return Response(status=304, headers=headers)
        return Response(session.pictures.jpeg(photo, _SIDES[size]), 200, headers, "image/jpeg")


def _add_steps(routes: Blueprint, session: Session) -> None:
    state = session.state

    @routes.post("/decide")
    def decide() -> Answer:
        photos = [_checked(session, photo) for photo in field("photos", list)]
        verdict = field("verdict", str)
        if verdict not in _VERDICTS:
            abort(400, f"a verdict is one of {', '.join(_VERDICTS)}")
        verdicts = dict.fromkeys(map(checked_word, field("words", list)), _VERDICTS[verdict])
        step, result = session.decide(photos, verdicts, arguments.revisions())
        return {"step": step, **result._asdict()}

    @routes.get("/remaining")
    def remaining() -> Answer:
        precision = checked_precision(request.args.get("precision", 0.0, float))
        with state.lock:
            return answers.write_plan(state, plan_writing(state, precision, _passing(session)))

    @routes.post("/write")
    def write() -> Answer:
        precision = checked_precision(field("percent", int) / 100)
        leave_out = [checked_word(word) for word in field("leave_out", list, [])]
        step, result = session.write(precision, arguments.tile_filter(), leave_out)
        return {"step": step, **result._asdict()}

    @routes.post("/take-back")
    def take_back() -> Answer:
        return session.take_back(field("step", int))._asdict()


def _passing(session: Session) -> Flags:
    return arguments.tile_filter().passing(session.state)


def _checked(session: Session, photo: object) -> int:
    if type(photo) is not int or not 0 <= photo < len(session.folder.photos):
        abort(404, "there is no such photo")
    return photo
