"""The commands of docs/keywording-an-archive.md, run in order on a small archive."""

import re
import shlex
from pathlib import Path

from collection_support import by_id, kintag, packet, tags
from drawings import draw
from kintag import read_collection
from review_client import Review

PAGE = Path(__file__).parents[2] / "docs" / "keywording-an-archive.md"


def test_from_folder_to_keywords_and_back(tmp_path, need_program, monkeypatch):
    need_program("exiftool")
    monkeypatch.chdir(tmp_path)
    archive, truth = tmp_path / "archive", {}
    for seed in range(66):
        name = f"{2004 if seed < 60 else 2006}/IMG_{seed % 60:04}.JPG"
        image, truth[name] = draw(seed)
        (archive / name).parent.mkdir(parents=True, exist_ok=True)
        xmp = packet(flat=truth[name])
        image.save(archive / name, xmp=xmp if seed < 30 else None)
        if 30 <= seed < 60:
            (archive / f"{name}.xmp").write_bytes(xmp)
    own, untagged = by_id(read_collection(archive)), iter(range(60, 66))
    rows = [f"{name},{';'.join(words)}\n" for name, words in own.items()]
    Path("keywords.csv").write_text("".join(["file_name,keywords\n", *rows]))

    blocks = re.findall(r"```sh\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    for line in "".join(blocks).replace("best", "default").splitlines():  # It needs no download.
        program, command, *arguments = shlex.split(line)
        assert program == "kintag"
        if command != "review":
            kintag(command, *arguments)
            if command == "undo" and "--word" not in arguments:
                assert by_id(read_collection(archive, confirmed=True)) == own
            continue
        with Review(*arguments, *["--features", "default"] * ("--model" not in line)) as review:
            name = list(truth)[photo := next(untagged)]
            assert review.encoded().decide([photo], "Grandma")["problems"] == []
            assert review.post("write", percent=85)["problems"] == []
        own[name] = ["Grandma"]
        assert by_id(read_collection(archive)) == own
        last = by_id(read_collection(archive, confirmed=True))["2006/IMG_0005.JPG"]
        assert truth["2006/IMG_0005.JPG"][0] in last
        if "embed" in arguments:
            assert "Grandma" in tags(archive / name)["XMP-dc:Subject"]
