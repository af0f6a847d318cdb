"""Telling whether a photo is signed with Content Credentials (C2PA), which cover its XMP too."""

from kintag.keywords import companions
from kintag.keywords.fields import Field
from kintag.keywords.photo import ParsedFile
from kintag.keywords.xmp import Document

_PROVENANCE = Field("dcterms", "provenance", "http://purl.org/dc/terms/", "text")
# Every container holds a C2PA manifest store as a JUMBF box, whose description starts so.
_MANIFEST_STORE = b"jumd" + bytes.fromhex("6332706100110010800000aa00389b71")


def is_signed(photo: ParsedFile, content: bytes) -> bool:
    """Whether its manifest is inside it, beside it, or at an address that its XMP gives."""
    if _MANIFEST_STORE in content:
        return True
    return companions.has_manifest(photo.file.path) or _names_a_manifest(photo)


def _names_a_manifest(photo: ParsedFile) -> bool:
    for packet in photo.packets:
        if b"provenance" in packet:
            # Archives use the same property for a sentence on who owned the picture.
            texts = Document(packet).texts(_PROVENANCE)
            if any(len(text.split()) == 1 and _is_address(text) for text in texts):
                return True
    return False


def _is_address(text: str) -> bool:
    return any(mark in text for mark in ":/#") or text.endswith(".c2pa")
