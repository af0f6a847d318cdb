"""Reading and checking what the page has sent with the current request."""

from typing import TypeVar

from flask import abort, request

from kintag.methods.recipe import check_length_rule
from kintag.review.filters import TileFilter
from kintag.review.grouping import GROUPINGS
from kintag.words import tidy

Value = TypeVar("Value")


def field(name: str, kind: type[Value], default: Value | None = None) -> Value:
    """Return a field of the JSON body. Without a default, it must be there."""
    body = request.get_json()
    value = None
    if isinstance(body, dict):
        value = body.get(name, default)
    if not isinstance(value, kind):
        abort(400, f"the request needs {name}, as {kind.__name__}")
    return value


def revisions() -> dict[int, int] | None:
    """Return the revisions of the pictures that the page shows, if the body has them."""
    if "revisions" not in request.get_json():
        return None
    try:
        return {int(photo): int(count) for photo, count in field("revisions", dict).items()}
    except (TypeError, ValueError, OverflowError):
        abort(400, "revisions must lead from photos' numbers to whole numbers")


def tile_filter() -> TileFilter:
    """Read the filter from the query. Any value that is not empty sets a flag such as `new`."""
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
    """Read the grouping from the query, which has one for ranked tiles and one for others."""
    group = request.args.get("group")
    if is_ranked:
        group = request.args.get("group_ranked")
    if group and group not in GROUPINGS:
        abort(400, f"photos are grouped by {' or '.join(GROUPINGS)}")
    return group


def checked_word(text: object) -> str:
    """Return a word in its tidy spelling, or refuse the request."""
    if not isinstance(text, str) or not tidy(text):
        abort(400, "a word must be text that is not blank")
    return tidy(text)


def checked_precision(share: float) -> float:
    """Return a precision, or refuse one that `--min-precision` would not take."""
    check_length_rule(None, share)
    return share
