"""An XMP document, of which only the keyword properties are read and changed."""

import re
from collections import Counter
from collections.abc import Iterator

from lxml import etree
from lxml.etree import _Element as Element

from kintag.collection.metadata.lists import TAGS, VERSION, Lists, Property, check_version
from kintag.errors import InputError

_RDF_NAMESPACE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDF = f"{{{_RDF_NAMESPACE}}}"
_CONTAINERS = (f"{_RDF}Bag", f"{_RDF}Seq", f"{_RDF}Alt")
_PROPERTIES = {name.tag: name for name in Property}
_EMPTY = f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_RDF_NAMESPACE}">
  <rdf:Description rdf:about="">
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
""".encode()
# XML has no way to hold these, but programs leave them as padding or as a botched byte order mark.
_FORBIDDEN = bytes(set(range(32)) - set(b"\t\n\r"))
# Every property of ours has one of these in its name, or is in UTF-16.
_WORTH_PARSING = re.compile(rb"subject|hierarchicalSubject|TagsList|kintag|<\0")


def packet_lists(packet: bytes) -> Lists | None:
    """The lists in an embedded packet. Most have none, and then even a broken one is harmless."""
    return Document(packet).lists() if _WORTH_PARSING.search(packet) else None


class Document:
    """A parsed packet or sidecar. No bytes, as a failed program leaves, are an empty one."""

    def __init__(self, data: bytes) -> None:
        if b"<\0" not in data[:16]:  # Not UTF-16.
            data = data.translate(None, _FORBIDDEN)
        self._data = data if data.strip() else _EMPTY
        # libxml2 refuses nesting past 256 levels and entities that expand without bound.
        parser = etree.XMLParser(resolve_entities=False, strip_cdata=False)
        try:
            self._root = etree.fromstring(self._data.lstrip(), parser)
        except etree.XMLSyntaxError as error:
            raise InputError(f"its XMP cannot be read: {error.msg}") from error
        rdf = next(self._root.iter(f"{_RDF}RDF"), None)
        if rdf is None:
            raise InputError("its XMP cannot be read: it has no rdf:RDF element")
        self._rdf = rdf

    def lists(self) -> dict[Property, list[str]]:
        """The entries of each property, wherever and however the document states it."""
        lists: dict[Property, list[str]] = {name: [] for name in Property}
        for node in self._nodes():
            for tag, text in node.items():
                if tag in _PROPERTIES and text.strip():
                    lists[_PROPERTIES[tag]].append(str(text))
            for element in node.iterchildren(*_PROPERTIES):
                lists[_PROPERTIES[element.tag]] += self._entries(element)
        for version in lists[VERSION]:
            check_version(version.strip())
        return lists

    def update(self, lists: Lists) -> None:
        """Make the document hold these entries, touching only those that differ."""
        for name, old in self.lists().items():
            if lists[name] != old:
                self._set(name, lists[name])
        prefixes = {prefix for node in self._root.iter("*") for prefix in node.nsmap if prefix}
        etree.cleanup_namespaces(self._root, keep_ns_prefixes=list(prefixes - {VERSION.prefix}))

    def is_empty(self) -> bool:
        """Whether it states no property at all."""
        return not any(len(node) or set(node.attrib) - {f"{_RDF}about"} for node in self._nodes())

    def to_bytes(self) -> bytes:
        """The document in UTF-8, with the declaration and line ends that it came with."""
        before = reversed(list(self._root.itersiblings(preceding=True)))
        nodes = [*before, self._root, *self._root.itersiblings()]
        parts = [etree.tostring(node, encoding="utf-8", xml_declaration=False) for node in nodes]
        if b"<!DOCTYPE" in self._data:
            parts = [etree.tostring(self._root.getroottree(), encoding="utf-8")]
        if b"<?xml " in self._data[:16]:
            parts.insert(0, b'<?xml version="1.0" encoding="UTF-8"?>')
        data = b"\n".join(parts) + b"\n"
        return data.replace(b"\n", b"\r\n") if b"\r\n" in self._data else data

    def _nodes(self) -> list[Element]:
        """The photo's own descriptions. Those nested deeper describe other documents."""
        return [node for node in self._rdf.iterchildren("*") if node.tag not in _CONTAINERS]

    def _stated(self, name: Property) -> list[Element]:
        return [element for node in self._nodes() for element in node.iterchildren(name.tag)]

    def _container(self, element: Element) -> Element | None:
        if reference := element.get(f"{_RDF}nodeID"):  # As F-Spot wrote its keywords.
            shared = self._rdf.iterchildren(*_CONTAINERS)
            return next((node for node in shared if node.get(f"{_RDF}nodeID") == reference), None)
        return next(element.iter(*_CONTAINERS), None)

    def _entries(self, element: Element) -> Iterator[str]:
        container = self._container(element)
        items = [element] if container is None else container.iterchildren(f"{_RDF}li")
        return filter(str.strip, map(_text, items))

    def _set(self, name: Property, entries: list[str]) -> None:
        for node in self._nodes():
            node.attrib.pop(name.tag, "")
        lists = [element for element in self._stated(name) if self._container(element) is not None]
        home = lists[0] if lists and entries else None
        for element in self._stated(name):
            if element is not home:
                _remove(element)
        if not entries:
            return
        if home is None:
            home = _append(self._description(), name.tag, {name.prefix: name.namespace})
        if name is VERSION:
            home.text = entries[0]
            return
        container = self._container(home)
        if container is None:
            container = _append(home, f"{_RDF}Seq" if name is TAGS else f"{_RDF}Bag")
        missing = Counter(entries)
        for item in list(container.iterchildren(f"{_RDF}li")):
            if missing[_text(item)]:
                missing[_text(item)] -= 1
            else:
                _remove(item)
        for entry in missing.elements():
            _append(container, f"{_RDF}li").text = entry

    def _description(self) -> Element:
        for node in self._nodes():
            if node.get(f"{_RDF}nodeID") is None:
                return node
        node = _append(self._rdf, f"{_RDF}Description")
        node.set(f"{_RDF}about", "")
        return node


def _text(item: Element) -> str:
    value = next(item.iter(f"{_RDF}value"), item)
    return value.get(f"{_RDF}value") or "".join(map(str, value.itertext()))


def _append(parent: Element, tag: str, namespaces: dict[str, str] | None = None) -> Element:
    """Add a last child on a line of its own, indented as its siblings are."""
    indent = "\n" + " " * sum(1 for _ in parent.iterancestors())
    if len(parent):
        closing, parent[-1].tail = parent[-1].tail, parent.text
    else:
        closing, parent.text = indent, indent + " "
    child = etree.SubElement(parent, tag, nsmap=namespaces)
    child.tail = closing
    return child


def _remove(element: Element) -> None:
    """The inverse of `_append`."""
    parent, previous = element.getparent(), element.getprevious()
    if parent is not None:
        if previous is None:
            parent.text = element.tail
        else:
            previous.tail = element.tail
        parent.remove(element)
