"""Changing the XMP inside photos, through one ExifTool process.

ExifTool works on a copy with a fixed name in a private folder, and every value is spelled in
XML character references. So no file name or keyword can become an option or a format code.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from kintag.collection.metadata.embedded import read_embedded
from kintag.collection.metadata.lists import MARKS_NAMESPACE, VERSION, Lists, Property, merged
from kintag.collection.metadata.xmp import packet_lists
from kintag.errors import InputError, MissingExtraError
from kintag.output.change import rewriting

_MARKS = ", ".join(
    f"{name.local_name} => {{{'' if name is VERSION else 'List => q(Bag)'}}}"
    for name in Property
    if name.namespace == MARKS_NAMESPACE
)
_CONFIG = f"""
%Image::ExifTool::UserDefined = (
    'Image::ExifTool::XMP::Main' => {{
        kintag => {{ SubDirectory => {{ TagTable => 'Image::ExifTool::UserDefined::kintag' }} }},
    }},
);
%Image::ExifTool::UserDefined::kintag = (
    GROUPS => {{ 0 => 'XMP', 1 => 'XMP-kintag', 2 => 'Image' }},
    NAMESPACE => {{ kintag => '{MARKS_NAMESPACE}' }},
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


def find_exiftool() -> str:
    """The program's path."""
    if program := shutil.which("exiftool"):
        return program
    raise MissingExtraError(
        "changing keywords inside photos needs ExifTool: install it from exiftool.org, or with "
        "apt install libimage-exiftool-perl or brew install exiftool"
    )


class ExifTool:
    """A running ExifTool, to be closed after use."""

    def __init__(self) -> None:
        program = find_exiftool()
        self._scratch = tempfile.TemporaryDirectory(prefix="kintag-")
        self._folder = Path(self._scratch.name)
        (self._folder / "config").write_text(_CONFIG, "ascii")
        self._relay = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _RELAY, self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="ascii",
        )
        self._process = subprocess.Popen(
            [program, "-config", "config", "-stay_open", "True", "-@", "-"],
            cwd=self._folder,
            stdin=self._relay.stdout,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def write(self, photo: Path, before: Lists, after: Lists) -> None:
        """Replace a photo by one with these lists, once they have been read back from it."""
        copy = self._folder / "photo"
        seen = _version(photo)
        shutil.copyfile(photo, copy)
        assignments = [
            argument
            for name in Property
            if after[name] != before[name]
            for argument in _assignments(name, after[name])
        ]
        said = self._run(["-ex", "-overwrite_original", *assignments, copy.name])
        written = merged(filter(None, map(packet_lists, read_embedded(copy).packets)))
        if any(_trimmed(written[name]) != _trimmed(after[name]) for name in Property):
            errors = [line for line in said if line.startswith(("Error", "Warning"))]
            cause = errors[-1].removesuffix(f" - {copy.name}") if errors else "no reason given"
            raise InputError(f"ExifTool could not write its keywords ({cause}); use --write xmp")
        with rewriting(photo) as draft:
            shutil.copyfile(copy, draft)
            if _version(photo) != seen:
                raise InputError("another program changed it meanwhile, so it was left alone")

    def close(self) -> None:
        """End the processes and remove their folder."""
        for process in (self._process, self._relay):
            process.kill()  # They hold nothing but copies.
            process.communicate()
        self._scratch.cleanup()

    def _run(self, arguments: list[str]) -> list[str]:
        requests, replies = self._relay.stdin, self._process.stdout
        assert requests
        assert replies
        requests.write("\n".join([*arguments, "-execute\n"]))
        requests.flush()
        said: list[str] = []
        for line in map(str.strip, replies):
            if line == "{ready}":
                return said
            said.append(line)
        raise InputError(f"ExifTool stopped: {said[-1] if said else 'no reason given'}")


def _assignments(name: Property, entries: list[str]) -> Iterator[str]:
    for entry in entries or [""]:
        value = "".join(f"&#{ord(character)};" for character in entry)
        yield f"-XMP-{name.prefix}:{name.local_name}={value}"


def _trimmed(entries: list[str]) -> set[str]:
    return {" ".join(entry.split()) for entry in entries}


def _version(photo: Path) -> tuple[int, int]:
    status = photo.stat()
    return status.st_size, status.st_mtime_ns
