"""Small photos, sidecars and commands for the tests of collections and of writing."""

import json
import subprocess
import sys

from PIL import Image

AWKWARD = ["2024", "007", "NA", "AC/DC", "Smith, John", "R&D", "=1+1", "<b>", "豆娘", "حشرة"]

TARGETS = ["xmp", "txt", "embed"]  # The choices of --write.

_TAGS = {"flat": "dc:subject", "paths": "lr:hierarchicalSubject", "tags": "digiKam:TagsList"}


def photo(path, **options):
    """Save a tiny photo, or for a raw file's name a stand-in with no metadata."""
    path.parent.mkdir(parents=True, exist_ok=True)
    known = Image.registered_extensions().get(path.suffix.lower(), "TIFF")
    Image.new("RGB", (16, 12), (90, 140, 200)).save(path, known, **options)
    return path


def photos(folder, *names):
    return [photo(folder / name) for name in names]


def packet(extra="", **lists):
    """XMP with `flat`, `paths` and `tags` as its three lists."""
    body = "".join(
        f"<{_TAGS[name]}><rdf:Bag>"
        + "".join(f"<rdf:li>{entry}</rdf:li>" for entry in entries)
        + f"</rdf:Bag></{_TAGS[name]}>"
        for name, entries in lists.items()
    )
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"'
        ' xmlns:lr="http://ns.adobe.com/lightroom/1.0/"'
        f' xmlns:digiKam="http://www.digikam.org/ns/1.0/">{body}{extra}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def by_id(collection):
    return dict(zip(collection.ids, collection.keywords, strict=True))


def snapshot(folder):
    """The bytes of every file under a folder, but for the settings that a review leaves."""
    paths = sorted(folder.rglob("*"))
    files = (path for path in paths if path.is_file() and path.name != ".kintag.json")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def exiftool(*arguments):
    command = ["exiftool", "-q", "-overwrite_original", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def tags(*paths):
    """All that ExifTool reads from each file, by group and tag, but for the file system's part."""
    skipped = ("SourceFile", "System:", "ExifTool:", "XMP-x:")
    found = json.loads(exiftool("-json", "-G1", "-a", "-struct", "-b", "-e", *paths))
    kept = [{k: v for k, v in each.items() if not k.startswith(skipped)} for each in found]
    return kept[0] if len(paths) == 1 else kept


_WRITE_SKY = """
import json, sys
from kintag.output.writing import KeywordWriter
with KeywordWriter(sys.argv[1]) as writer:
    changes = writer.write_all((path, ["sky"]) for path in sys.argv[2:])
    print(json.dumps([change.problems for change in changes]))
"""


def write_under_strace(target, paths, *options):
    """Write `sky` while strace logs or fails system calls, even those that the core makes.

    Returns each photo's problems, and the lines of the log.
    """
    command = ["strace", "--follow-forks", "--seccomp-bpf", "--quiet", *options]
    command += [sys.executable, "-B", "-c", _WRITE_SKY, target, *paths]
    run = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout), run.stderr.splitlines()


def kintag(*arguments, cwd=None, status=0, **options):
    """Run the command, and check its exit status."""
    options = {"stdout": subprocess.PIPE} | options
    command = [sys.executable, "-m", "kintag", *map(str, arguments)]
    run = subprocess.run(command, cwd=cwd, stderr=subprocess.PIPE, encoding="utf-8", **options)
    assert run.returncode == status, run.stderr
    assert "Traceback" not in run.stderr
    return run
