"""What a new sidecar starts with.

darktable and digiKam take a sidecar for the whole truth about a photo, and digiKam then erases
from the photo what the sidecar lacks. So it must have all that it would hide.
"""

import re

from kintag.files.text import depends_on_encoding, unknown_encoding
from kintag.keywords import embedded
from kintag.keywords.dates import state_dates
from kintag.keywords.fields import DUBLIN_CORE, Field
from kintag.keywords.older_standards import OlderStandards
from kintag.keywords.parsing import BASIC, EXIF, IPTC_CORE, PHOTOSHOP
from kintag.keywords.xmp import Document

FOR_EXTENSION = Field("photoshop", "SidecarForExtension", PHOTOSHOP, "text")

_PHOTOSHOP_TEXTS = {
    **{"Urgency": 10, "Category": 15, "Instructions": 40, "AuthorsPosition": 85, "City": 90},
    **{"State": 95, "Country": 101, "TransmissionReference": 103, "Headline": 105, "Credit": 110},
    **{"Source": 115, "CaptionWriter": 122},
}
# Each property, with the IPTC datasets and then the EXIF tags that it can come from.
_SOURCES: dict[Field, tuple[list[int], list[int]]] = {
    Field("dc", "title", DUBLIN_CORE, "Alt"): ([5], [embedded.XP_TITLE]),
    Field("dc", "description", DUBLIN_CORE, "Alt"): (
        [120],
        [embedded.DESCRIPTION, embedded.XP_SUBJECT],
    ),
    Field("dc", "creator", DUBLIN_CORE, "Seq"): ([80], [embedded.ARTIST, embedded.XP_AUTHOR]),
    Field("dc", "rights", DUBLIN_CORE, "Alt"): ([116], [embedded.COPYRIGHT]),
    Field("exif", "UserComment", EXIF, "Alt"): ([], [embedded.USER_COMMENT, embedded.XP_COMMENT]),
    Field("xmp", "Rating", BASIC, "text"): ([], [embedded.RATING]),
    Field("Iptc4xmpCore", "Location", IPTC_CORE, "text"): ([92], []),
    Field("Iptc4xmpCore", "CountryCode", IPTC_CORE, "text"): ([100], []),
    Field("photoshop", "SupplementalCategories", PHOTOSHOP): ([20], []),
    **{Field("photoshop", n, PHOTOSHOP, "text"): ([d], []) for n, d in _PHOTOSHOP_TEXTS.items()},
}
_NOT_IN_TEXT = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def seed(shared: list[bytes], inside: list[bytes], older: OlderStandards) -> Document:
    """All but the keywords of the photo's XMP, and what only its IPTC or EXIF says.

    Args:
        shared: The sidecars that the photo shares with other files, which win over its own XMP.
        inside: The packets in the photo.
    """
    document, packets = Document(), [*shared, *inside]
    for packet in packets:
        document.adopt(Document(packet))
    stated = document.properties() if packets else set()
    for field, (datasets, tags) in _SOURCES.items() if not older.is_empty else ():
        for at, text in enumerate([*map(older.iptc, datasets), *map(older.exif, tags)]):
            entries = [_NOT_IN_TEXT.sub(" ", entry).strip() for entry in text.entries]
            is_newer = older.iptc_is_newer and at < len(datasets)
            if (entries := list(filter(None, entries))) and (
                is_newer or stated.isdisjoint(field.tags)
            ):
                may_be_misread = text.is_guessed and any(map(depends_on_encoding, entries))
                if may_be_misread and not stated.isdisjoint(field.tags):
                    break
                if may_be_misread:
                    raise unknown_encoding(field.name)
                is_list = field.shape in ("Bag", "Seq")
                document.state(field, entries if is_list else ["\n".join(entries)])
                break
    state_dates(document, older, [Document(packet) for packet in shared])
    return document
