"""Plain imitations of how photo programs load and save the keywords of one JPEG.

They share no code with kintag. Each loads the words that it would show, and saves a list of words.
"""

import re
import struct
from pathlib import Path

from lxml import etree

from collection_support import packet

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
SUBJECT = "{http://purl.org/dc/elements/1.1/}subject"
HIERARCHY = "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject"
TAGS = "{http://www.digikam.org/ns/1.0/}TagsList"
MICROSOFT = "{http://ns.microsoft.com/photo/1.0/}LastKeywordXMP"
CATALOG_SETS = "{http://ns.iview-multimedia.com/mediapro/1.0/}CatalogSets"
RATING = "{http://ns.adobe.com/xap/1.0/}Rating"

_PREFIXES = {SUBJECT: "dc", HIERARCHY: "lr", TAGS: "digiKam", RATING: "xmp"}
_PREFIXES |= {MICROSOFT: "MicrosoftPhoto", CATALOG_SETS: "mediapro"}
_XMP, _PHOTOSHOP = b"http://ns.adobe.com/xap/1.0/\0", b"Photoshop 3.0\0"


class Xmp:
    """The XMP of a sidecar or a JPEG. What is not named is kept, as Exiv2 and ExifTool keep it."""

    def __init__(self, file, like=None):
        self.file, source = file, like or file
        if source.suffix == ".jpg":
            data = _segment(source, _XMP)
        else:
            data = source.read_bytes() if source.exists() else b""
        self.root = etree.fromstring(data or packet())

    def get(self, tag):
        return [item.text for home in self.root.iter(tag) for item in home.iter(f"{RDF}li")]

    def text(self, tag):
        return next((element.text for element in self.root.iter(tag)), None)

    def put(self, tag, value):
        etree.strip_elements(self.root, tag, tag.replace("/}", "}"))
        prefix = {_PREFIXES.get(tag, "darktable"): etree.QName(tag).namespace}
        if value:
            home = etree.SubElement(next(self.root.iter(f"{RDF}Description")), tag, nsmap=prefix)
            if isinstance(value, str):
                home.text = value
                return
            bag = etree.SubElement(home, f"{RDF}Bag")
            for entry in dict.fromkeys(value):
                etree.SubElement(bag, f"{RDF}li").text = entry

    def save(self, toolkit):
        self.root.set("{adobe:ns:meta/}xmptk", toolkit)
        data = etree.tostring(self.root, encoding="utf-8")
        if self.file.suffix == ".jpg":
            _put_segment(self.file, 0xE1, _XMP, data)
        else:
            self.file.write_bytes(data)


def sidecar_of(photo):
    return Path(f"{photo}.xmp")


def seen_by_sidecar_readers(photo):
    """darktable and digiKam take a sidecar for the whole truth."""
    return sidecar_of(photo) if sidecar_of(photo).exists() else photo


def levels(words):
    return [level for word in words for level in word.split("|")]


def iptc_keywords(photo):
    if photo.suffix != ".jpg":
        return []
    found = re.findall(rb"\x1c\x02\x19\0.([^\x1c\0]*)", _segment(photo, _PHOTOSHOP), re.DOTALL)
    return [entry.decode() for entry in found]


def put_iptc(photo, keywords):
    entries = [word.encode()[:64] for word in dict.fromkeys(keywords)]
    block = b"\x1c\x01Z\0\x03\x1b%G" + b"".join(
        b"\x1c\x02\x19" + struct.pack(">H", len(entry)) + entry for entry in entries
    )
    resource = b"8BIM\x04\x04\0\0" + struct.pack(">I", len(block)) + block + bytes(len(block) % 2)
    _put_segment(photo, 0xED, _PHOTOSHOP, resource)


class Darktable:
    """It cuts words at commas, and writes two lists into a sidecar."""

    def load(self, photo):
        xmp = Xmp(seen_by_sidecar_readers(photo))
        words = xmp.get(HIERARCHY) or xmp.get(SUBJECT) or iptc_keywords(xmp.file)
        return [word.split(",")[0] for word in words]

    def save(self, photo, words, rating):
        xmp = Xmp(sidecar_of(photo))
        xmp.put(HIERARCHY, words)
        xmp.put(SUBJECT, sorted(levels(words)))
        xmp.put(RATING, rating)
        xmp.put("{http://darktable.sf.net/}xmp_version", "5")
        xmp.save("XMP Core 4.4.0-Exiv2")


class Digikam:
    """It reads the first list that it finds, and copies it to all, in the photo and a sidecar."""

    def load(self, photo):
        xmp = Xmp(seen_by_sidecar_readers(photo))
        slashed = [word.replace("/", "|") for word in xmp.get(TAGS) or xmp.get(MICROSOFT)]
        paths = [word.replace("/", "\\") for word in xmp.get(HIERARCHY)]
        return slashed or paths or xmp.get(SUBJECT) or iptc_keywords(xmp.file)

    def save(self, photo, words, rating):
        seen = seen_by_sidecar_readers(photo)
        leaves = [word.split("|")[-1] for word in words]
        for xmp in [Xmp(file, like=seen) for file in dict.fromkeys([photo, seen])]:
            for tag in (TAGS, MICROSOFT):
                xmp.put(tag, [word.replace("|", "/") for word in words])
            for tag in (HIERARCHY, CATALOG_SETS):
                xmp.put(tag, words)
            xmp.put(SUBJECT, leaves)
            xmp.put(RATING, rating)
            xmp.save("XMP Core 4.4.0-Exiv2")
        put_iptc(photo, leaves)


class Lightroom:
    """It knows nothing of a JPEG's sidecar."""

    def load(self, photo):
        xmp = Xmp(photo)
        paths = xmp.get(HIERARCHY)
        flat = xmp.get(SUBJECT) or iptc_keywords(photo)
        return paths + [word for word in flat if word not in levels(paths)]

    def save(self, photo, words, rating):
        xmp = Xmp(photo)
        xmp.put(HIERARCHY, words)
        xmp.put(SUBJECT, sorted(levels(words)))
        xmp.save("Adobe XMP Core 7.0")
        put_iptc(photo, levels(words))


class Immich:
    """It writes digiKam's list alone, into a sidecar."""

    def load(self, photo):
        files = [Xmp(sidecar_of(photo)), Xmp(photo)]
        slashed = [word.replace("/", "|") for word in files[0].get(TAGS) or files[1].get(TAGS)]
        return slashed or files[0].get(HIERARCHY) or files[1].get(HIERARCHY) or iptc_keywords(photo)

    def save(self, photo, words, rating):
        xmp = Xmp(sidecar_of(photo))
        xmp.put(TAGS, [word.replace("|", "/") for word in words])
        xmp.put(RATING, rating)
        xmp.save("Image::ExifTool 12.57")


def _segments(data):
    at = 2
    while data[at + 1] != 0xDA:
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        yield at, end
        at = end


def _segment(photo, name):
    data = photo.read_bytes()
    bodies = (data[at + 4 : end] for at, end in _segments(data))
    return next((body[len(name) :] for body in bodies if body.startswith(name)), b"")


def _put_segment(photo, marker, name, body):
    data = photo.read_bytes()
    old = (span for span in _segments(data) if data[span[0] + 4 :].startswith(name))
    at, end = next(old, (20, 20))  # After the JFIF segment.
    head = struct.pack(">BBH", 0xFF, marker, len(name) + len(body) + 2)
    photo.write_bytes(data[:at] + head + name + body + data[end:])
