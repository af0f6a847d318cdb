"""Telling whether a photo is signed with Content Credentials (C2PA), which cover its XMP too."""

from kintag.keywords import companions
from kintag.keywords.embedded import has_credentials
from kintag.keywords.fields import Field
from kintag.keywords.photo import Reading
from kintag.keywords.xmp import Document

_PROVENANCE = Field("dcterms", "provenance", "http://purl.org/dc/terms/", "text")


def is_signed(photo: Reading) -> bool:
    """Whether its manifest is inside it, beside it, or at an address that its XMP gives."""
    path = photo.place.path
    return _names_a_manifest(photo) or companions.has_manifest(path) or has_credentials(path)


def _names_a_manifest(photo: Reading) -> bool:
    for packet in photo.packets:
        if b"provenance" in packet:
            # Archives use the same property for a sentence on who owned the picture.
            texts = Document(packet).texts(_PROVENANCE)
            if any(len(text.split()) == 1 and _is_address(text) for text in texts):
                return True
    return False


def _is_address(text: str) -> bool:
    return any(mark in text for mark in ":/#") or text.endswith(".c2pa")
