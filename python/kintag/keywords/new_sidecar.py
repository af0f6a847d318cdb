"""What a new sidecar starts with.

darktable and digiKam take a sidecar for the whole truth about a photo, and digiKam then erases
from the photo what the sidecar lacks. So it must have all that it would hide.
"""

import re
from typing import NamedTuple

from kintag.files.text import depends_on_encoding, unknown_encoding
from kintag.keywords import embedded
from kintag.keywords.dates import copy_dates
from kintag.keywords.fields import DUBLIN_CORE, Field
from kintag.keywords.legacy import DecodedText, LegacyMetadata
from kintag.keywords.parsing import BASIC, EXIF, IPTC_CORE, PHOTOSHOP
from kintag.keywords.xmp import Document

FOR_EXTENSION = Field("photoshop", "SidecarForExtension", PHOTOSHOP, "text")

_PHOTOSHOP_TEXTS = {
    **{"Urgency": 10, "Category": 15, "Instructions": 40, "AuthorsPosition": 85, "City": 90},
    **{"State": 95, "Country": 101, "TransmissionReference": 103, "Headline": 105, "Credit": 110},
    **{"Source": 115, "CaptionWriter": 122},
}


class _Source(NamedTuple):
    """Where an XMP property's value can come from, in order of preference."""

    iptc_datasets: list[int]
    exif_tags: list[int]


_SOURCES = {
    Field("dc", "title", DUBLIN_CORE, "Alt"): _Source([5], [embedded.XP_TITLE]),
    Field("dc", "description", DUBLIN_CORE, "Alt"): _Source(
        [120], [embedded.DESCRIPTION, embedded.XP_SUBJECT]
    ),
    Field("dc", "creator", DUBLIN_CORE, "Seq"): _Source(
        [80], [embedded.ARTIST, embedded.XP_AUTHOR]
    ),
    Field("dc", "rights", DUBLIN_CORE, "Alt"): _Source([116], [embedded.COPYRIGHT]),
    Field("exif", "UserComment", EXIF, "Alt"): _Source(
        [], [embedded.USER_COMMENT, embedded.XP_COMMENT]
    ),
    Field("xmp", "Rating", BASIC, "text"): _Source([], [embedded.RATING]),
    Field("Iptc4xmpCore", "Location", IPTC_CORE, "text"): _Source([92], []),
    Field("Iptc4xmpCore", "CountryCode", IPTC_CORE, "text"): _Source([100], []),
    Field("photoshop", "SupplementalCategories", PHOTOSHOP): _Source([20], []),
}
_SOURCES |= {
    Field("photoshop", name, PHOTOSHOP, "text"): _Source([dataset], [])
    for name, dataset in _PHOTOSHOP_TEXTS.items()
}
_NOT_IN_TEXT = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def new_sidecar_document(
    shared: list[bytes], inside: list[bytes], legacy: LegacyMetadata
) -> Document:
    """A new sidecar: the photo's XMP without its keywords, and what only IPTC or EXIF has.

    Args:
        shared: The sidecars that the photo shares with other files, which win over its own XMP.
        inside: The packets in the photo.
    """
    document = Document()
    for packet in [*shared, *inside]:
        document.take_missing_properties(Document(packet))
    if not legacy.is_empty:
        stated = document.properties()
        for field, source in _SOURCES.items():
            is_stated = not stated.isdisjoint(field.tags)
            if entries := _entries_to_copy(field, source, legacy, is_stated=is_stated):
                if field.shape not in ("Bag", "Seq"):
                    entries = ["\n".join(entries)]
                document.set_property(field, entries)
    copy_dates(document, legacy, [Document(packet) for packet in shared])
    return document


def _entries_to_copy(
    field: Field, source: _Source, legacy: LegacyMetadata, *, is_stated: bool
) -> list[str]:
    """A property's first value in IPTC or EXIF. If XMP states it too, only newer IPTC counts."""
    texts: list[DecodedText] = []
    if legacy.iptc_is_newer or not is_stated:
        texts += map(legacy.iptc, source.iptc_datasets)
    if not is_stated:
        texts += map(legacy.exif, source.exif_tags)

    for text in texts:
        cleaned = (_NOT_IN_TEXT.sub(" ", entry).strip() for entry in text.entries)
        entries = list(filter(None, cleaned))
        if not entries:
            continue
        if not (text.is_guessed and any(map(depends_on_encoding, entries))):
            return entries
        if is_stated:
            return []
        raise unknown_encoding(field.name)
    return []
