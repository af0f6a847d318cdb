"""Changing the keywords inside photos, through one ExifTool process.

ExifTool works on a copy with a fixed name in a private folder, and every value is spelled in
XML character references. So no file name or keyword can become an option or a format code.
"""

import base64
import codecs
import html
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kintag.errors import InputError, MissingExtraError
from kintag.keywords import category_tree
from kintag.keywords.embedded import JPEG_EXIF
from kintag.keywords.fields import IPTC, MICROSOFT, Field
from kintag.keywords.keyword_file import KeywordFile
from kintag.keywords.marks import MARK_FIELDS, NAMESPACE
from kintag.keywords.photo import ParsedFile

_TAG_DEFINITIONS = {"text": "{}", "Bag": "{List => q(Bag)}"}
_MARKS = ", ".join(f"{field.name} => {_TAG_DEFINITIONS[field.shape]}" for field in MARK_FIELDS)
_CONFIG = f"""
%Image::ExifTool::UserDefined = (
    'Image::ExifTool::XMP::Main' => {{
        kintag => {{ SubDirectory => {{ TagTable => 'Image::ExifTool::UserDefined::kintag' }} }},
    }},
);
%Image::ExifTool::UserDefined::kintag = (
    GROUPS => {{ 0 => 'XMP', 1 => 'XMP-kintag', 2 => 'Image' }},
    NAMESPACE => {{ kintag => '{NAMESPACE}' }},
    WRITABLE => 'string',
    {_MARKS},
);
1;
"""
# ExifTool waits for ever when its input ends, so it would outlive a killed kintag. This relay
# passes the requests on, then asks it to stop until it has, and removes the copy of the photo.
_RELAY = r"""
import os, shutil, sys
try:
    while request := os.read(0, 4096):
        os.write(1, request)
    while True:
        os.write(1, b"\n-stay_open\nFalse\n")
finally:
    shutil.rmtree(sys.argv[1])
"""
_SECONDS_TO_STOP = 2
_JPEG_IN_JSON = re.compile(r'"(\w+):(?:Copy\d+:|:)?(\w+)": "base64:(/9j/[^"]*)')


class EditedPhoto(NamedTuple):
    """The file that ExifTool left, and its last error, which says why if the edit is missing."""

    content: bytes
    last_error: str


class _Picture(NamedTuple):
    group: str
    tag: str
    jpeg: bytes


def find_exiftool() -> str:
    """The program's path."""
    if program := shutil.which("exiftool"):
        return program
    raise MissingExtraError(
        "changing keywords inside photos needs ExifTool: install it from exiftool.org, or with "
        "apt install libimage-exiftool-perl or brew install exiftool"
    )


class ExifTool:
    """Started when it is first needed, and again if it dies. Close it after use."""

    def __init__(self) -> None:
        self._process: _Process | None = None

    def edit(self, before: ParsedFile, after: KeywordFile) -> EditedPhoto:
        """Make a copy of the photo with these lists and marks."""
        try:
            return self._edit(before, after)
        except (EOFError, BrokenPipeError):
            self.close()
            try:
                return self._edit(before, after)
            except (EOFError, BrokenPipeError) as error:
                self.close()
                raise InputError("ExifTool stopped twice on it; check that it runs") from error

    def close(self) -> None:
        """End the process, if there is one."""
        if self._process:
            self._process.close()
            self._process = None

    def _edit(self, before: ParsedFile, after: KeywordFile) -> EditedPhoto:
        self._process = self._process or _Process()
        copy = self._process.folder / "photo"
        shutil.copyfile(before.file.path, copy)
        pictures = self._process.inner_pictures(copy)
        reply = self._process.run(
            [*_arguments(before, after), *_preview_arguments(copy, pictures), copy.name]
        )
        if pictures and not pictures <= self._process.inner_pictures(copy):
            raise InputError("a preview or gain map in it would be lost; use --write xmp")
        errors = [line for line in reply if line.startswith(("Error", "Warning"))]
        if not errors:
            return EditedPhoto(copy.read_bytes(), "no reason given")
        return EditedPhoto(copy.read_bytes(), errors[-1].removesuffix(f" - {copy.name}"))


class _Process:
    """A running ExifTool, in a folder of its own."""

    def __init__(self) -> None:
        program = find_exiftool()
        self.folder = Path(tempfile.mkdtemp(prefix="kintag-"))
        (self.folder / "config").write_text(_CONFIG, "ascii")
        self._relay = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _RELAY, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="ascii",
        )
        assert self._relay.stdout
        with self._relay.stdout:  # Left open here, it would hide ExifTool's end from the relay.
            self._exiftool = subprocess.Popen(
                [program, "-config", "config", "-stay_open", "True", "-@", "-"],
                cwd=self.folder,
                stdin=self._relay.stdout,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )

    def run(self, arguments: list[str]) -> list[str]:
        """The lines of its reply to one request, or an `EOFError` if it has died."""
        requests = self._relay.stdin
        replies = self._exiftool.stdout
        assert requests
        assert replies
        requests.write("\n".join([*arguments, "-execute\n"]))
        requests.flush()
        reply: list[str] = []
        for line in map(str.strip, replies):
            if line == "{ready}":
                return reply
            reply.append(html.unescape(line))
        raise EOFError

    def inner_pictures(self, photo: Path) -> set[_Picture]:
        """The previews and gain maps in a JPEG. ExifTool does not update every pointer to one."""
        with photo.open("rb") as file:
            if file.read(2) != b"\xff\xd8":
                return set()
        reply = self.run(["-json", "-binary", "-a", "-G0:4", "-preview:all", photo.name])
        found = _JPEG_IN_JSON.findall("".join(reply))
        return {_Picture(group, tag, base64.b64decode(text)) for group, tag, text in found}

    def close(self) -> None:
        """Ask it to stop, since killing a launcher would leave the real one running."""
        for pipe in (self._relay.stdin, self._exiftool.stdout):
            assert pipe
            with suppress(OSError):
                pipe.close()
        for process in (self._relay, self._exiftool):
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_STOP)
            process.kill()  # They hold nothing but copies.
            process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


def _arguments(before: ParsedFile, after: KeywordFile) -> Iterator[str]:
    yield from ("-ex", "-overwrite_original")
    old = before.file.values()
    new = after.values()
    stated = [field for document in before.documents for field in document.values()]
    for field in dict.fromkeys([*new, *old, *stated]):
        if field is IPTC:
            yield from _iptc_arguments(before, new.get(IPTC, []))
        elif field in MARK_FIELDS or new.get(field) != old.get(field):
            yield from _assignments(field, new.get(field, []))


def _preview_arguments(photo: Path, pictures: set[_Picture]) -> Iterator[str]:
    """ExifTool updates a maker note's pointer to a preview only if it rewrites the EXIF."""
    if previews := [picture.jpeg for picture in pictures if picture.group == "MakerNotes"]:
        before, _, rest = photo.read_bytes().partition(JPEG_EXIF)
        exif = rest[: int.from_bytes(before[-2:])]
        if any(preview[1:] not in exif for preview in previews):  # Some garble the first byte.
            yield "-ForceWrite=EXIF"


def _iptc_arguments(before: ParsedFile, entries: list[str]) -> Iterator[str]:
    """Only the entries that differ are named, so that the others keep their bytes."""
    old = set(before.file.lists.get(IPTC, ()))
    new = set(entries)
    if old != new:
        encoding = codecs.lookup(before.legacy.keywords.encoding).name
        yield from ("-charset", f"iptc={encoding.replace('utf-8', 'UTF8')}")
        yield from (f"-IPTC:Keywords-={_escaped(entry)}" for entry in old - new)
        yield from (f"-IPTC:Keywords+={_escaped(entry)}" for entry in entries if entry not in old)
        if before.legacy.has_digest and not before.legacy.iptc_is_newer:
            yield "-Photoshop:IPTCDigest=new"


def _assignments(field: Field, entries: list[str]) -> Iterator[str]:
    if field is MICROSOFT:
        group = "XMP-microsoft"
    elif field.namespace:
        group = f"XMP-{field.prefix}"
    else:
        group = field.prefix
    if not entries:
        entries = [""]  # Assigning nothing deletes the property.
    elif field.shape == "tree":
        entries = [category_tree.markup(entries)]
    elif field.shape == "text":
        entries = [";".join(entries)]
    for entry in entries:
        yield f"-{group}:{field.name}={_escaped(entry)}"


def _escaped(text: str) -> str:
    return "".join(f"&#{ord(character)};" for character in text)
