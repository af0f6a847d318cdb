"""ACDSee's keywords: a tree in markup, within one XMP text.

It only looks like XML, since digiKam does not escape the names. So they are left as they are.
"""

import re
from collections.abc import Iterator

from kintag.keywords.fields import ACDSEE
from kintag.keywords.limits import check_depth

_TOKEN = re.compile(r"""<Category Assigned=["'](\d)["']>([^<]*)|</Category>""")


def paths(markup: str) -> Iterator[str]:
    """The assigned categories."""
    path: list[str] = []
    for assigned, name in _TOKEN.findall(markup):
        if assigned:  # An opening tag.
            path.append(name.strip())
        else:
            path = path[:-1]
        check_depth(len(path))
        if assigned == "1":
            yield ACDSEE.separator.join(path)


def markup(entries: list[str]) -> str:
    """The inverse of `paths`."""
    assigned = dict.fromkeys(tuple(entry.split(ACDSEE.separator)) for entry in entries)
    children: dict[tuple[str, ...], dict[str, None]] = {}
    for path in assigned:
        for depth in range(check_depth(len(path))):
            children.setdefault(path[:depth], {})[path[depth]] = None

    def below(path: tuple[str, ...]) -> str:
        nodes = []
        for name in children.get(path, ()):
            child = (*path, name)
            nodes.append(f'<Category Assigned="{child in assigned:d}">{name}{below(child)}')
        return "".join(f"{node}</Category>" for node in nodes)

    return f"<Categories>{below(())}</Categories>"
