"""An XMP document, of which kintag changes only the keywords and its own marks."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from lxml import etree
from lxml.etree import _Element as Element

from kintag.errors import InputError
from kintag.keywords import category_tree
from kintag.keywords.fields import ACDSEE, WEIGHTED, XMP_FIELDS, Field, Lists
from kintag.keywords.marks import MARK_FIELDS, NAMESPACE, NO_PROPERTIES
from kintag.keywords.parsing import parse

_RDF_NAMESPACE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDF = f"{{{_RDF_NAMESPACE}}}"
_CONTAINERS = (f"{_RDF}Bag", f"{_RDF}Seq", f"{_RDF}Alt")
_ITEM = f"{_RDF}li"
_ITEM_ATTRIBUTES = {"Alt": {"{http://www.w3.org/XML/1998/namespace}lang": "x-default"}}
_OURS = {tag: field for field in (*XMP_FIELDS, *MARK_FIELDS) for tag in field.tags}
# Lightroom's copy is edited too, but is carried over and digested as any other property is.
_EDITED = _OURS | dict.fromkeys(WEIGHTED.tags, WEIGHTED)
_EDITED_FIELDS = frozenset(_EDITED.values())
# These describe the file that they stand in, and not the photo.
_OF_THE_FILE = {
    "{http://ns.adobe.com/xmp/note/}HasExtendedXMP",
    "{http://ns.adobe.com/photoshop/1.0/}SidecarForExtension",
}
_EMPTY = f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{_RDF_NAMESPACE}">
  <rdf:Description rdf:about="">
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
""".encode()
_PACKET_START = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'.encode()
_PACKET_END = b'\n<?xpacket end="w"?>'
_TOOLKIT = "{adobe:ns:meta/}xmptk"
# Every field of ours has one of these in its name, or is in UTF-16.
_SIGNS = b"ubject|TagsList|LastKeywordXMP|CatalogSets|categories|kintag|<\0".split(b"|")


def may_hold_keywords(packet: bytes) -> bool:
    """Whether a packet is worth parsing. If it has no keywords, even a broken one is harmless."""
    return any(sign in packet for sign in _SIGNS)


class Document:
    """A parsed packet or sidecar. An empty file, as a failed program leaves, is an empty document.

    Attributes:
        is_repaired: Whether it was not well-formed, and so must not be written back.
    """

    def __init__(self, data: bytes = b"") -> None:
        if not data.strip(b" \t\r\n\0"):
            data = _EMPTY
        self._data = data
        self._root, self.is_repaired = parse(data)
        rdf = next(self._root.iter(f"{_RDF}RDF"), None)
        if rdf is None:
            raise InputError("its XMP cannot be read: it has no rdf:RDF element")
        self._rdf = rdf

    @property
    def toolkit(self) -> str:
        """The library that last saved it. ExifTool is left out, since kintag uses that too."""
        toolkit = self._root.get(_TOOLKIT, "")
        if "ExifTool" in toolkit:
            return ""
        return toolkit

    def values(self) -> dict[Field, list[str]]:
        """The entries of each list and mark, wherever and however the document states it."""
        values: dict[Field, list[str]] = {}
        for node in self._nodes():
            for tag, text in node.items():
                if tag in _EDITED:
                    values.setdefault(_EDITED[tag], []).extend(filter(str.strip, [str(text)]))
            for element in node.iterchildren("*"):
                if field := _EDITED.get(element.tag):
                    values.setdefault(field, []).extend(self._entries(element))
        if ACDSEE in values:
            values[ACDSEE] = list(category_tree.paths("".join(values[ACDSEE])))
        return values

    def update(self, values: Lists) -> None:
        """Make the document hold these lists and marks, touching only the entries that differ."""
        old = self.values()
        for field in dict.fromkeys([*values, *old]):
            if field not in old and field in _EDITED_FIELDS:  # So the document lacks it.
                self._add_property(field, values[field])
            elif values.get(field) != old.get(field):
                self.set_property(field, values.get(field))
        if not any(field.namespace == NAMESPACE for field in values):
            prefixes = {prefix for node in self._root.iter("*") for prefix in node.nsmap if prefix}
            etree.cleanup_namespaces(self._root, keep_ns_prefixes=list(prefixes - {"kintag"}))

    def properties(self) -> set[str]:
        """The tags of its properties, other than keywords and marks."""
        return {tag for tag, _ in self._other_values()}

    def texts(self, field: Field) -> list[str]:
        """Every text within a property that is neither keywords nor marks."""
        return [text for tag, text in self._other_values() if tag in field.tags and text]

    def entries(self, field: Field) -> Iterator[str]:
        """The entries of any list of texts."""
        for node in self._nodes():
            yield from filter(None, map(node.get, field.tags))
            for element in node.iterchildren(*field.tags):
                yield from self._entries(element)

    def structures(self, field: Field) -> Iterator[dict[str, str]]:
        """For each item of the list within a property, the texts at any depth in it, by tag."""
        for node in self._nodes():
            for element in node.iterchildren(*field.tags):
                if (container := self._container(element)) is not None:
                    yield from map(_texts_by_tag, container.iterchildren(_ITEM))

    def digest(self) -> str:
        """A hash of its toolkit and of all but keywords and marks, whatever their layout."""
        values = sorted(self._other_values())
        if values or self.toolkit:
            return hashlib.sha256(repr([self.toolkit, values]).encode()).hexdigest()[:16]
        return NO_PROPERTIES

    def take_missing_properties(self, other: "Document") -> None:
        """Move here the properties that this one lacks, but for keywords and marks."""
        if next(other._rdf.iter(etree.Entity), None) is not None:
            raise InputError("its XMP defines entities")
        unwanted = self.properties() | _OURS.keys() | _OF_THE_FILE
        for node in list(other._rdf.iterchildren("*")):
            for tag in unwanted.intersection(map(str, node.keys())):
                del node.attrib[tag]
            for element in [each for each in node.iterchildren("*") if each.tag in unwanted]:
                _remove(element)
            if node.tag == f"{_RDF}Description" and node.get(f"{_RDF}nodeID") is None:
                node.attrib.pop("about", "")
                node.set(f"{_RDF}about", "")  # Adobe's parser wants them all alike.
            if len(node) or len(node.attrib) > 1:
                last = self._rdf[-1]
                node.tail = last.tail
                last.tail = self._rdf.text
                self._rdf.append(node)

    def set_property(self, field: Field, entries: list[str] | None) -> None:
        """Give a property these entries, or remove it if they are None."""
        elements: list[Element] = []
        for node in self._nodes():
            elements += node.iterchildren(*field.tags)
            for tag in field.tags:
                node.attrib.pop(tag, "")

        # The first element that has the right shape is edited in place, and any others go.
        edited = None
        for element in elements:
            has_right_shape = field.is_list == (self._container(element) is not None)
            if entries is not None and edited is None and has_right_shape:
                edited = element
            else:
                _remove(element)

        if entries is None:
            return
        if edited is None:
            self._add_property(field, entries)
        elif (container := self._container(edited)) is not None:
            _edit_items(container, field, entries)
        else:
            edited.text = _as_one_text(field, entries)

    def _add_property(self, field: Field, entries: list[str]) -> None:
        """Append a property that the document lacks."""
        description = self._description()
        element = _append(description, field.tags[0], {field.prefix: field.namespace})
        if not field.is_list:
            element.text = _as_one_text(field, entries)
            return
        # As `_append` would lay them out, which takes several times as long for each item.
        indent = _indent_of(element)
        container = etree.SubElement(element, f"{_RDF}{field.shape}")
        element.text = indent + " "
        container.tail = indent
        if entries:
            container.text = indent + "  "
            for entry in entries:
                item = etree.SubElement(container, _ITEM, _ITEM_ATTRIBUTES.get(field.shape))
                item.text = entry
                item.tail = indent + "  "
            item.tail = indent + " "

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
        if b"\r\n" in self._data:
            return data.replace(b"\n", b"\r\n")
        return data

    def to_packet(self, length: int, *, padding: int) -> bytes:
        """The document for embedding, without a toolkit's name. No bytes if it is empty.

        It is padded to `length`. If it is longer than that, it gets `padding` bytes of room.
        """
        if not self._has_keywords_or_marks() and next(self._other_values(), None) is None:
            return b""
        self._root.attrib.pop(_TOOLKIT, "")
        start = _PACKET_START + etree.tostring(self._root, encoding="utf-8", xml_declaration=False)
        if len(start) + len(_PACKET_END) > length:
            length = len(start) + len(_PACKET_END) + padding
        return start.ljust(length - len(_PACKET_END)) + _PACKET_END

    def _has_keywords_or_marks(self) -> bool:
        for node in self._nodes():
            tags = chain(node.keys(), (child.tag for child in node))
            if any(tag in _EDITED for tag in tags):
                return True
        return False

    def _nodes(self) -> list[Element]:
        """The photo's own descriptions. Those nested deeper describe other documents."""
        return [node for node in self._rdf.iterchildren("*") if node.tag not in _CONTAINERS]

    def _other_values(self) -> Iterator[tuple[str, str]]:
        """Each property's tag, with every text within it."""
        for node in self._nodes():
            for tag, text in node.items():
                if tag not in _OURS and tag not in _OF_THE_FILE and not str(tag).startswith(_RDF):
                    yield str(tag), str(text).strip()
            for element in node.iterchildren("*"):
                if element.tag not in _OURS and element.tag not in _OF_THE_FILE:
                    for inner in element.iter("*"):
                        yield element.tag, (inner.text or "").strip()
                        yield from ((element.tag, str(text)) for text in inner.values())

    def _container(self, element: Element) -> Element | None:
        if reference := element.get(f"{_RDF}nodeID"):  # As F-Spot wrote its keywords.
            shared = self._rdf.iterchildren(*_CONTAINERS)
            return next((node for node in shared if node.get(f"{_RDF}nodeID") == reference), None)
        if not len(element):
            return None
        first = element[0]  # Nearly always that is it, and a search takes longer to set up.
        if first.tag in _CONTAINERS:
            return first
        return next(element.iter(*_CONTAINERS), None)

    def _entries(self, element: Element) -> Iterator[str]:
        container = self._container(element)
        if container is None:
            return filter(str.strip, [_text(element)])
        return filter(str.strip, map(_text, container.iterchildren(_ITEM)))

    def _description(self) -> Element:
        for node in self._nodes():
            if node.get(f"{_RDF}nodeID") is None:
                return node
        node = _append(self._rdf, f"{_RDF}Description")
        node.set(f"{_RDF}about", "")
        return node


def _text(item: Element) -> str:
    if not len(item) and not item.keys():
        return item.text or ""
    value = next(item.iter(f"{_RDF}value"), item)
    return value.get(f"{_RDF}value") or "".join(map(str, value.itertext()))


def _texts_by_tag(item: Element) -> dict[str, str]:
    """The fields of a structure, which RDF lets be attributes or elements."""
    texts: dict[str, str] = {}
    for inner in item.iter("*"):
        if not len(inner) or inner.find(f"{_RDF}value") is not None:
            texts.setdefault(inner.tag, _text(inner))
        for tag, text in inner.items():
            texts.setdefault(str(tag), str(text))
    return texts


def _append(parent: Element, tag: str, namespaces: dict[str, str] | None = None) -> Element:
    """Add a last child on a line of its own, indented as its siblings are."""
    if len(parent):
        last = parent[-1]
        closing = last.tail
        last.tail = parent.text
    else:
        closing = _indent_of(parent)
        parent.text = closing + " "
    child = etree.SubElement(parent, tag, nsmap=namespaces)
    child.tail = closing
    return child


def _indent_of(element: Element) -> str:
    """A line break, and a space for each level that the element is nested."""
    return "\n" + " " * len(list(element.iterancestors()))


def _as_one_text(field: Field, entries: list[str]) -> str:
    if field.shape == "tree":
        return category_tree.markup(entries)
    return entries[0]


def _edit_items(container: Element, field: Field, entries: list[str]) -> None:
    """Make a list hold these entries, keeping the items that it has for any of them."""
    missing = Counter(entries)
    for item in list(container.iterchildren(_ITEM)):
        text = _text(item)
        if missing[text]:
            missing[text] -= 1
        else:
            _remove(item)
    for entry in missing.elements():
        item = _append(container, _ITEM)
        item.text = entry
        for name, value in _ITEM_ATTRIBUTES.get(field.shape, {}).items():
            item.set(name, value)
    _put_in_order(container, entries)


def _put_in_order(container: Element, entries: list[str]) -> None:
    """Sort a list's items as `entries` has them, and keep the white space between them."""
    items = list(container.iterchildren(_ITEM))
    if list(map(_text, items)) == entries:
        return
    positions = {entry: position for position, entry in enumerate(entries)}
    tails = [item.tail for item in items]
    items.sort(key=lambda item: positions[_text(item)])
    for item, tail in zip(items, tails, strict=True):
        item.tail = tail
        container.append(item)


def _remove(element: Element) -> None:
    """Remove an element with the white space before it, which undoes `_append`."""
    parent = element.getparent()
    previous = element.getprevious()
    if parent is not None:
        if previous is None:
            parent.text = element.tail
        else:
            previous.tail = element.tail
        parent.remove(element)
