"""Model files: what they hold, and what happens when they or their saving go wrong."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import kintag
from kintag.errors import InputError, ModelFileError
from model_support import entry_of, rewrite


def test_a_model_is_a_safetensors_file_without_absolute_paths(workspace):
    tagged = kintag.read_collection(workspace / "tagged.csv")
    kintag.Annotator("grid").fit(tagged.images, tagged.keywords).save("grid.kintag")
    assert len(safetensors.numpy.load_file("grid.kintag")["/photos/digests"]) == 120
    assert workspace.name.encode() not in Path("grid.kintag").read_bytes()
    shutil.move("photos", "elsewhere")
    assert len(kintag.Annotator.load("grid.kintag").remove(["elsewhere/0000.jpg"]).ids) == 119


def test_ids_never_spell_out_a_home_folder(workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace / "users" / "me"))

    def ids_of(*names):
        """The ids of photos at these paths, and of one that is given as bytes."""
        paths = [workspace / "users" / name for name in names]
        for number, path in enumerate(paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(f"photos/{number:04}.jpg", path)
        images = [*paths, Path("new.jpg").read_bytes()]
        ids = kintag.Annotator("grid", "patsi").fit(images, [["a"]] * len(images)).ids
        return sorted(re.sub(r"^[0-9a-f]{16}$", "digest", name) for name in ids)

    assert ids_of("me/a/1.jpg", "me/b/1.jpg") == ["a/1.jpg", "b/1.jpg", "digest"]
    assert ids_of("me/1.jpg", "other/2.jpg") == ["digest"] * 3


@pytest.mark.parametrize("share", [0.001, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(share, workspace):
    content = Path("my.kintag").read_bytes()
    Path("my.kintag").write_bytes(content[: int(share * len(content))])
    with pytest.raises(ModelFileError, match="truncated"):
        kintag.Annotator.load("my.kintag")


def test_a_changed_byte_never_gives_other_answers(workspace):
    content = Path("my.kintag").read_bytes()
    header = int.from_bytes(content[:8], "little")
    chance = np.random.default_rng(0)
    for place in [*chance.integers(header - 8, size=150), *chance.integers(len(content), size=20)]:
        damaged = bytearray(content)
        damaged[place] ^= 1
        Path("damaged.kintag").write_bytes(damaged)
        try:
            annotator = kintag.Annotator.load("damaged.kintag")
        except ModelFileError:
            continue
        annotator.save("damaged.kintag")
        assert Path("damaged.kintag").read_bytes() == content


def flip_last_byte(model, array):
    content = bytearray(Path(model).read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    end = json.loads(content[8:start])[f"/model/scorer/store/{array}"]["data_offsets"][1]
    content[start + end - 1] ^= 1
    Path(model).write_bytes(content)
    return content


@pytest.mark.parametrize("array", ["graph/data", "graph/keys"])
def test_a_damaged_graph_is_refused(array, tmp_path, need_module):
    need_module("usearch")
    X, model = np.random.default_rng(0).random((300, 8)), tmp_path / "graph.kintag"
    annotator = kintag.Annotator(method="patsi", k=1, approximate=True)
    annotator.fit(X, [["even"], ["odd"]] * 150).save(model)
    assert kintag.Annotator.load(model).predict(X[:2], top=1) == [["even"], ["odd"]]
    flip_last_byte(model, array)
    with pytest.raises(ModelFileError, match=r"graph\.kintag is damaged"):
        kintag.Annotator.load(model)


@pytest.fixture
def large_index(tmp_path):
    """A file of over 70 MB. Indexes and models are read by the same code."""
    index = kintag.Index()
    index.add(np.ones((14_000, 1024), np.float32))
    index.save(tmp_path / "large.index")
    return tmp_path / "large.index"


def test_damage_is_found_in_a_large_file(large_index):
    with large_index.open("rb+") as file:
        file.seek(50_000_000)
        file.write(b"damage")
    with pytest.raises(ModelFileError, match="checksum is wrong"):
        kintag.Index.load(large_index)


def test_a_damaged_model_is_not_changed(workspace, run):
    damaged = flip_last_byte("my.kintag", "segments/0/vectors")
    status, _, err = run("add", "my.kintag", "new.csv")
    assert (status, "my.kintag is damaged" in err) == (1, True)
    assert Path("my.kintag").read_bytes() == damaged


def test_a_newer_format_asks_for_an_upgrade(workspace):
    entry = entry_of("my.kintag")
    rewrite("my.kintag", entry)
    assert len(kintag.Annotator.load("my.kintag").ids) == 120
    rewrite("my.kintag", entry | {"format": entry["format"] + 1})
    with pytest.raises(ModelFileError, match=r"newer.*upgrade"):
        kintag.Annotator.load("my.kintag")


@pytest.mark.parametrize("other", ["new.jpg", "tagged.csv"])
def test_another_kind_of_file_is_neither_loaded_nor_replaced(other, workspace):
    content = Path(other).read_bytes()
    with pytest.raises(ModelFileError, match="not a kintag model"):
        kintag.Annotator.load(other)
    with pytest.raises(InputError, match="not a kintag model"):
        kintag.Annotator.load("my.kintag").save(other)
    assert Path(other).read_bytes() == content


def test_a_full_disk_leaves_the_old_model_whole(workspace):
    resource = pytest.importorskip("resource")
    annotator = kintag.Annotator.load("my.kintag").add(["new.jpg"], [["zebra"]])
    before = {path: path.read_bytes() for path in workspace.iterdir() if path.is_file()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large: .my\.kintag"):
            annotator.save("my.kintag")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in workspace.iterdir() if path.is_file()} == before


def test_saving_keeps_permissions_and_links(workspace):
    Path("my.kintag").chmod(0o640)
    Path("link.kintag").symlink_to("my.kintag")
    with kintag.Annotator.editing("link.kintag") as annotator:
        annotator.add(["new.jpg"], [["zebra"]])
    assert "zebra" in kintag.Annotator.load("my.kintag").words
    assert Path("my.kintag").stat().st_mode & 0o777 == 0o640


def test_what_is_loaded_does_not_depend_on_its_file(large_index):
    index = kintag.Index.load(large_index)
    large_index.write_bytes(b"")
    assert index.vectors(np.arange(len(index))).all()


def test_a_replaced_model_is_kept_once_until_a_photo_is_removed(workspace, run):
    model, previous = Path("my.kintag"), Path("my.kintag.previous")
    for command in ("add my.kintag new.csv", "train new.csv -o my.kintag"):
        before = model.read_bytes()
        run(*command.split())
        assert previous.read_bytes() == before != model.read_bytes()
        model.chmod(0o600)
    assert previous.stat().st_mode & 0o777 == 0o600
    run("train", "new.csv", "-o", model)
    assert previous.read_bytes() == before
    assert run("remove", model, "new.jpg").status == 0
    assert list(Path().glob("*.previous*")) == []


def test_a_file_that_only_has_the_name_of_the_kept_model_stays(workspace, run):
    Path("my.kintag.previous").write_text("notes")
    assert run("add", "my.kintag", "new.csv").status == 1
    assert Path("my.kintag.previous").read_text() == "notes"


@pytest.mark.parametrize(
    "command",
    ["add my.kintag new.csv", "remove my.kintag photos/0001.jpg", "train new.csv -o my.kintag"],
)
def test_a_read_only_model_is_left_alone(command, workspace, run):
    before = Path("my.kintag").read_bytes()
    Path("my.kintag").chmod(0o444)
    status, _, err = run(*command.split())
    assert (status, "my.kintag is read-only" in err) == (1, True)
    assert Path("my.kintag").read_bytes() == before


def test_no_copy_from_a_killed_save_outlives_the_next(workspace, run):
    killed = (
        "import os, kintag; os.fsync = lambda _: os._exit(9); "
        "kintag.Annotator.load('my.kintag').add(['new.jpg'], [['a']]).save('my.kintag')"
    )
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9
    assert list(Path().glob(".kintag-*"))
    shutil.copy("my.kintag", ".tmpAb3xYz")
    Path(".tmpOthers").write_text("another program's")
    assert run("remove", "my.kintag", "photos/0001.jpg").status == 0
    assert [path.name for path in Path().glob(".*")] == [".tmpOthers"]
