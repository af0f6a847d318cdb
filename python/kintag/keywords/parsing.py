"""Parsing XMP as programs really write it."""

import re
import threading

from lxml import etree
from lxml.etree import _Element as Element

from kintag.errors import InputError
from kintag.keywords.faces import FACE_FIELDS
from kintag.keywords.fields import DUBLIN_CORE, XMP_FIELDS

PHOTOSHOP = "http://ns.adobe.com/photoshop/1.0/"
BASIC = "http://ns.adobe.com/xap/1.0/"
EXIF = "http://ns.adobe.com/exif/1.0/"
IPTC_CORE = "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/"

_USUAL_PREFIXES = {field.prefix: field.namespace for field in (*XMP_FIELDS, *FACE_FIELDS)} | {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "crs": "http://ns.adobe.com/camera-raw-settings/1.0/",
    "dc": DUBLIN_CORE,
    "exif": EXIF,
    "Iptc4xmpCore": IPTC_CORE,
    "photoshop": PHOTOSHOP,
    "stDim": f"{BASIC}sType/Dimensions#",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "xmp": BASIC,
    "xmpMM": f"{BASIC}mm/",
    "xmpRights": f"{BASIC}rights/",
}
_UNDECLARED = "urn:undeclared-prefix:"
# XML has no way to hold these, but programs leave them as padding or as a botched byte order mark.
_FORBIDDEN = bytes(set(range(32)) - set(b"\t\n\r"))
# lxml's recovery would drop it, with the letters after it.
_BARE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")
# After any other error, part of a keyword or the marks that follow it may be missing.
_HARMLESS = {"ERR_DOCUMENT_END", "NS_ERR_UNDEFINED_NAMESPACE"}


def parse(data: bytes) -> tuple[Element, bool]:
    """The root element, and whether the text had to be repaired."""
    if b"<\0" not in data[:16]:  # Not UTF-16.
        data = data.translate(None, _FORBIDDEN).lstrip()
    try:
        return etree.fromstring(data, _THIS_THREAD.strict_parser), False
    except etree.XMLSyntaxError as error:
        failure = InputError(f"its XMP cannot be read: {error.msg}")
    parser = _parser(recover=True)
    try:
        root = etree.fromstring(_BARE_AMPERSAND.sub(b"&amp;", data), parser)
        errors = {entry.type_name for entry in parser.error_log.filter_from_errors()}
        if root is None or b"<!ENTITY" in data or not errors <= _HARMLESS:
            raise failure
        return _with_prefixes_declared(root), True
    except etree.XMLSyntaxError:
        raise failure from None


def _parser(*, recover: bool) -> etree.XMLParser:
    # libxml2 refuses nesting past 256 levels and entities that expand without bound.
    return etree.XMLParser(resolve_entities=False, strip_cdata=False, recover=recover)


class _PerThread(threading.local):
    """Making a parser adds a quarter to parsing a packet, and threads that share one take turns."""

    def __init__(self) -> None:
        self.strict_parser = _parser(recover=False)


_THIS_THREAD = _PerThread()


def _with_prefixes_declared(root: Element) -> Element:
    names = (str(name) for node in root.iter("*") for name in (node.tag, *node.keys()))
    prefixes = {name.partition(":")[0] for name in names if ":" in name and name[0] != "{"}
    declarations = "".join(
        f' xmlns:{prefix}="{_USUAL_PREFIXES.get(prefix) or _UNDECLARED + prefix}"'
        for prefix in prefixes
    )
    wrapped = f"<packet{declarations}>{etree.tostring(root, encoding='unicode')}</packet>"
    return etree.fromstring(wrapped, _parser(recover=False))[0]
