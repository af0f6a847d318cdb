"""Reading and checking what the page has sent with the current request."""

from typing import TypeVar

from flask import abort, request

from kintag.methods.recipe import check_length_rule
from kintag.review.filters import TileFilter
from kintag.review.grouping import GROUPINGS
from kintag.words import tidy

Value = TypeVar("Value")


def field(name: str, kind: type[Value], default: Value | None = None) -> Value:
    """Of the JSON body. Without a default, it must be there."""
    body = request.get_json()
    value = body.get(name, default) if isinstance(body, dict) else None
    if not isinstance(value, kind):
        abort(400, f"the request needs {name}, as {kind.__name__}")
    return value


def revisions() -> dict[int, int] | None:
    """Those of the pictures that the page shows, as `status` gave them, if the body has them."""
    if "revisions" not in request.get_json():
        return None
    try:
        return {int(photo): int(count) for photo, count in field("revisions", dict).items()}
    except (TypeError, ValueError, OverflowError):
        abort(400, "revisions must lead from photos' numbers to whole numbers")


def tile_filter() -> TileFilter:
    """From the query. A condition such as `new` is set by any value that is not empty."""
    query = request.args
    return TileFilter(
        folder=query.get("folder", ""),
        date=query.get("date", ""),
        new=bool(query.get("new")),
        untagged=bool(query.get("untagged")),
        written=bool(query.get("written")),
        unreadable=bool(query.get("unreadable")),
        among_first=query.get("among_first", type=int),
    )


def grouping(*, is_ranked: bool) -> str | None:
    """From the query, which has one for tiles that are ranked, and one for others."""
    group = request.args.get("group_ranked" if is_ranked else "group") or None
    if group not in (None, *GROUPINGS):
        abort(400, f"photos are grouped by {' or '.join(GROUPINGS)}")
    return group


def checked_word(text: object) -> str:
    """In its tidy spelling."""
    if not isinstance(text, str) or not tidy(text):
        abort(400, "a word must be text that is not blank")
    return tidy(text)


def checked_precision(share: float) -> float:
    """The same, if `--min-precision` would take it."""
    check_length_rule(None, share)
    return share
