"""Building blocks with which `format.py` maps objects to a tree of JSON values and arrays."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from kintag.errors import ModelFileError, NotApplicableError

Context: TypeAlias = Mapping[str, Any]
"""Values that no file holds, and that the caller of `load` supplies."""


class Layout:
    """How a value is stored. This base class stores it unchanged."""

    def write(self, value: Any) -> Any:
        """Return the node of the tree that stores a value."""
        return value

    def read(self, node: Any, context: Context) -> Any:
        """Return the value that a node stores."""
        return node


@dataclass
class Each(Layout):
    """A tuple, stored as a list."""

    item: Layout

    def write(self, value: Any) -> Any:
        return [self.item.write(each) for each in value]

    def read(self, node: Any, context: Context) -> Any:
        return tuple(self.item.read(each, context) for each in node)


class _StoredAttribute(NamedTuple):
    """One attribute of a `Record`, the keys that lead to its node, and how it is stored there."""

    attribute: str
    path: list[str]
    layout: Layout


class Record(Layout):
    """An object, stored as a dict. None stays None, and an absent key leaves the default.

    Args:
        plain: Attributes that are stored as they are, each under its own name.
        build: Called with the attributes as arguments to make the object. The default is `cls`.
        needs: The names of further arguments for `build`, which come from the context.
        unsaved: Arguments of `cls` that are left out on purpose. If any other is not stored,
            `write` fails, since its value would be lost.
        fields: For each other attribute its key, or its key and layout. A key may be a path such
            as `a/b`, or empty for the dict itself.
    """

    def __init__(
        self,
        cls: type[Any],
        *plain: str,
        build: Callable[..., Any] | None = None,
        needs: tuple[str, ...] = (),
        unsaved: tuple[str, ...] = (),
        **fields: str | tuple[str, Layout],
    ) -> None:
        self.cls = cls
        self._build = build or cls
        self._needs = needs
        self._unsaved = unsaved
        self._fields = [_StoredAttribute(name, [name], Layout()) for name in plain]
        for attribute, declaration in fields.items():
            if isinstance(declaration, str):
                declaration = (declaration, Layout())
            key, layout = declaration
            path = [part for part in key.split("/") if part]
            self._fields.append(_StoredAttribute(attribute, path, layout))

    def write(self, value: Any) -> Any:
        self._check_complete()
        tree: dict[str, Any] = {}
        for attribute, path, layout in self._fields:
            node: Any = getattr(value, attribute)
            if node is not None:
                node = layout.write(node)
            for key in reversed(path):
                node = {key: node}
            tree = _merged(tree, node)
        return tree

    def read(self, node: Any, context: Context) -> Any:
        arguments = {name: context[name] for name in self._needs}
        for attribute, path, layout in self._fields:
            try:
                inner = reduce(dict.__getitem__, path, node)
            except KeyError:
                continue
            if inner is not None:
                inner = layout.read(inner, context)
            arguments[attribute] = inner
        return self._build(**arguments)

    def _check_complete(self) -> None:
        """Refuse a record that does not account for each argument of its class."""
        declared = {*self._needs, *self._unsaved, *(field.attribute for field in self._fields)}
        missing = [name for name in inspect.signature(self.cls).parameters if name not in declared]
        if missing:
            raise NotApplicableError(
                f"{self.cls.__name__} cannot be saved without losing {', '.join(missing)}; "
                "list each of its fields in its Record in model/format.py"
            )


class OneOf(Layout):
    """An object of one of several classes, stored with the name of its `kind`."""

    def __init__(self, noun: str, **kinds: Record) -> None:
        self._noun = noun
        self._kinds = kinds

    def write(self, value: Any) -> Any:
        [kind] = (kind for kind, record in self._kinds.items() if record.cls is type(value))
        return {"kind": kind} | self._kinds[kind].write(value)

    def read(self, node: Any, context: Context) -> Any:
        if node["kind"] not in self._kinds:
            raise ModelFileError(f"the model needs the {self._noun} {node['kind']}; upgrade kintag")
        return self._kinds[node["kind"]].read(node, context)


def _merged(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Merge two trees of dicts, recursively where both have a key."""
    shared = {key: _merged(first[key], second[key]) for key in first if key in second}
    return first | second | shared
