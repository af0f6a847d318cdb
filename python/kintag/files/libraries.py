"""Libraries: folders whose files another program manages.

Such a program keeps a database of its originals and previews, and often their checksums. It does
not read what others write there, and a changed file can damage the library.
"""

import os
from typing import NamedTuple

from kintag.errors import InputError
from kintag.files.paths import PathLike, is_file, is_link


class _LibraryKind(NamedTuple):
    """A library's name has one of `endings`. Where that could be chance, it holds `marker` too."""

    program: str
    endings: tuple[str, ...]
    marker: str = ""


_KINDS = (
    _LibraryKind("Apple Photos", (".photoslibrary",)),
    _LibraryKind("iPhoto", (".photolibrary", ".migratedphotolibrary")),
    _LibraryKind("iPhoto", ("iphoto library",), marker="AlbumData.xml"),
    _LibraryKind("Aperture", (".aplibrary", ".migratedaplibrary", ".apvault")),
    _LibraryKind("Photo Booth", ("photo booth library",)),
    _LibraryKind("iMovie", (".imovielibrary", ".theater")),
    _LibraryKind("Final Cut Pro", (".fcpbundle",)),
    _LibraryKind("Apple Music", (".musiclibrary",)),
    _LibraryKind("Apple TV", (".tvlibrary",)),
    _LibraryKind("Lightroom", (".lrlibrary", ".lrdata", ".lrcat-data")),
    _LibraryKind("Capture One", (".cocatalog",)),
    _LibraryKind("Eagle", (".library",), marker="mtime.json"),
    _LibraryKind("Immich", ("",), marker=".immich"),
    _LibraryKind("macOS", (".app",), marker="Contents/Info.plist"),
)


class Library(NamedTuple):
    """A folder, by its real path, and the program that manages it."""

    folder: str
    program: str

    def __str__(self) -> str:
        return f"{os.path.basename(self.folder)}, which {self.program} manages"  # noqa: PTH119

    def refusal(self) -> str:
        """Why a path in it cannot be used."""
        return f"is part of {self}; export the photos to a folder of your own"


def library_at(real_folder: str) -> Library | None:
    """The library that this very folder is, if any. Its path must be free of links."""
    name = real_folder.lower()
    for kind in _KINDS:
        if not name.endswith(kind.endings):
            continue
        if not kind.marker or is_file(f"{real_folder}{os.sep}{kind.marker}"):
            return Library(real_folder, kind.program)
    return None


def library_holding(path: PathLike) -> Library | None:
    """The library that a file or folder is, lies in or links into, if any."""
    # This runs for each path that is given, so it does without the slower pathlib.
    places = [os.path.realpath(path)]
    if is_link(path):  # A sidecar would go beside the link.
        places.append(os.path.realpath(os.path.dirname(path)))  # noqa: PTH120
    for place in places:
        while (above := os.path.dirname(place)) != place:  # noqa: PTH120
            if library := library_at(place):
                return library
            place = above
    return None


def check_outside_libraries(path: PathLike) -> None:
    """Refuse a file or folder that another program manages."""
    if library := library_holding(path):
        raise InputError(library.refusal())
