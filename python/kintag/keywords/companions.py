"""Which sidecars and which caption belong to a photo.

Names are probed, not listed: the cost for a photo is the same in a folder of any size, and no
listing goes stale while sidecars are being written. A name with accents is probed composed (NFC)
and decomposed (NFD), since files that have passed through a Mac may have either.
"""

import os
import re
import unicodedata
from collections.abc import Iterable
from itertools import product
from pathlib import Path

from kintag.files.paths import is_file, is_link, leads_into
from kintag.files.suffixes import PHOTO_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES
from kintag.keywords.limits import METADATA_BYTES

_SIDECAR_OWNERS = PHOTO_SUFFIXES | VIDEO_SUFFIXES
_FOR_EXTENSION = re.compile(rb"""SidecarForExtension(?:\s*=\s*["']|[^<>]{0,999}>)\s*\.?(\w+)""")


def is_raw(photo: Path) -> bool:
    """Whether a photo is a camera raw file."""
    return photo.suffix.lower() in RAW_SUFFIXES


def can_hold_xmp(photo: Path) -> bool:
    """Whether kintag embeds keywords in this format. Of raw files, only DNG is made for that."""
    suffix = photo.suffix.lower()
    return suffix == ".dng" or (suffix != ".bmp" and suffix not in RAW_SUFFIXES)


def name_key(file: Path) -> str:
    """What a photo's name shares with its companions', however its case and accents are spelled."""
    return unicodedata.normalize("NFC", file.name.partition(".")[0].casefold())


def sidecars(photo: Path) -> list[tuple[Path, bool]]:
    """The photo's sidecars, each with whether it is another file's as much as this one's.

    They are `a.jpg.xmp`, and `a.xmp` unless that names another extension or a raw file owns it.
    """
    found = [(path, False) for path in _by_full_name(photo, [".xmp"])]
    for path in _by_stem(photo, [".xmp"]):
        if _is_another_photos_full_name(photo):
            continue
        named = named_suffix(path)
        if is_raw(photo):
            same_stem = _with_same_stem(photo, RAW_SUFFIXES)
        else:
            same_stem = _with_same_stem(photo, _SIDECAR_OWNERS)
        if named == photo.suffix.lower():
            found.append((path, False))
        elif named and (named not in PHOTO_SUFFIXES or _with_same_stem(photo, [named])):
            continue
        elif is_raw(photo) or not any(map(is_raw, same_stem)):
            found.append((path, bool(same_stem)))
    return found


def leads_out(companion: Path, within: Path | None) -> bool:
    """Whether it is a link that leads out of a resolved folder, if one is given."""
    if within is None or not is_link(companion):
        return False
    return not leads_into(companion, within)


def named_suffix(sidecar: Path) -> str | None:
    """The extension of the file that a sidecar says that it is for.

    It is found without parsing, so that another file's broken sidecar is no failure.
    """
    with sidecar.open("rb") as file:
        found = _FOR_EXTENSION.search(file.read(METADATA_BYTES).replace(b"\0", b""))
    if not found:
        return None
    return f".{found[1].decode().lower()}"


def contains(sidecar: Path, *texts: bytes) -> bool:
    """Whether a sidecar, in UTF-8 or UTF-16, has any of these. False if it cannot be read."""
    try:
        if sidecar.stat().st_size > METADATA_BYTES:
            return False
        content = sidecar.read_bytes().replace(b"\0", b"")
    except OSError:
        return False
    return any(text in content for text in texts)


def named_sidecars(photo: Path) -> list[Path]:
    """The existing sidecars that are named after a photo, whoever owns them."""
    return [*_by_full_name(photo, [".xmp"]), *_by_stem(photo, [".xmp"])]


def has_photo(companion: Path) -> bool:
    """Whether any photo exists that a sidecar or a caption is named after."""
    stems = map(_stem, _spellings(companion))
    has_full_name = companion.suffix.lower() == ".xmp" and _is_another_photos_full_name(companion)
    return has_full_name or bool(_existing(stems, PHOTO_SUFFIXES))


def new_sidecar(photo: Path) -> Path:
    """The name for a first sidecar: Lightroom's for a raw file, and otherwise everyone else's.

    digiKam and Immich show `a.xmp` for every file named `a`, so it suits only a raw file alone.
    """
    is_lone_raw = is_raw(photo) and not (
        _with_same_stem(photo, _SIDECAR_OWNERS)
        or _by_stem(photo, [".xmp"])
        or _is_another_photos_full_name(photo)
    )
    if is_lone_raw:
        return Path(f"{_stem(photo)}.xmp")
    return Path(f"{photo}.xmp")


def caption(photo: Path) -> Path:
    """The photo's caption file, which need not exist."""
    return next(iter(_by_stem(photo, [".txt"])), Path(f"{_stem(photo)}.txt"))


def has_manifest(photo: Path) -> bool:
    """Whether Content Credentials lie beside the photo, in a file of their own."""
    return bool(_by_stem(photo, [".c2pa"]) or _by_full_name(photo, [".c2pa"]))


def as_on_disk(file: Path) -> Path:
    """The file under whichever spelling of its accents exists, or else as it is given."""
    if file.name.isascii():
        return file
    return next(filter(is_file, _spellings(file)), file)


def shares_stem(photo: Path) -> bool:
    """Whether another photo differs from this one only in its extension."""
    return bool(_with_same_stem(photo, PHOTO_SUFFIXES))


def _stem(photo: Path) -> str:
    return str(photo).removesuffix(photo.suffix)


def _is_another_photos_full_name(photo: Path) -> bool:
    """Whether its stem names another photo: `a.nef.xmp` is `a.nef`'s, and not `a.nef.jpg`'s."""
    stem = Path(_stem(photo))
    return stem.suffix.lower() in PHOTO_SUFFIXES and os.access(as_on_disk(stem), os.F_OK)


def _with_same_stem(photo: Path, suffixes: Iterable[str]) -> list[Path]:
    return [path for path in _by_stem(photo, suffixes) if not path.samefile(photo)]


def _by_full_name(photo: Path, suffixes: Iterable[str]) -> list[Path]:
    return _existing(map(str, _own_spellings(photo)), suffixes)


def _by_stem(photo: Path, suffixes: Iterable[str]) -> list[Path]:
    return _existing(map(_stem, _own_spellings(photo)), suffixes)


def _spellings(file: Path) -> list[Path]:
    """The path as it is, and with the accents in its name composed and decomposed."""
    if file.name.isascii():
        return [file]
    names = [file.name, *(unicodedata.normalize(form, file.name) for form in ("NFC", "NFD"))]
    return [file.with_name(name) for name in dict.fromkeys(names)]


def _own_spellings(photo: Path) -> list[Path]:
    """The spellings that are not another photo's name. On Linux, both forms can be files."""
    if photo.name.isascii():
        return [photo]
    _, *others = _spellings(photo)
    return [photo, *(other for other in others if not is_file(other))]


def _existing(stems: Iterable[str], suffixes: Iterable[str]) -> list[Path]:
    """The files with one of these stems and one of these extensions, in lower or upper case."""
    found: list[Path] = []
    for stem, suffix in product(stems, suffixes):
        for name in (stem + suffix, stem + suffix.upper()):
            if not os.access(name, os.F_OK):  # Quicker than making a Path, and most are absent.
                continue
            file = Path(name)
            if file.is_file() and not any(map(file.samefile, found)):
                found.append(file)
    return found
