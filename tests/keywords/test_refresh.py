"""`annotate --refresh` takes back only what the run could have given, and only where it writes."""

from pathlib import Path

import pytest

from collection_support import TARGETS, snapshot
from kintag import Annotator
from kintag.collection import existing_keywords
from photo_programs import Darktable

ANNOTATE = ("annotate", "my.kintag", "new.jpg")


@pytest.fixture
def given(workspace):
    """The words that the model gives new.jpg."""
    return Annotator.load("my.kintag").predict(["new.jpg"])[0]


@pytest.fixture
def outdated(given):
    """Two words that the model knows, and does not give it."""
    return [it for it in Annotator.load("my.kintag").model.vocabulary.words if it not in given][:2]


def guesses():
    return set(existing_keywords("new.jpg", confirmed=True))


@pytest.mark.parametrize("target", TARGETS)
def test_another_models_words_stay(target, given, outdated, run, write):
    write(target, "new.jpg", [outdated[0], "Pets|Rex"])
    command = [*ANNOTATE, "--write", target, "--refresh"]
    assert f"remove {outdated[0]}" in run(*command, "--dry-run").out
    assert "Took earlier ones back from 1 photo" in run(*command).err
    assert guesses() == {*given, "Pets|Rex"}


def test_words_that_the_options_leave_out_stay(given, outdated, run, write):
    write("xmp", "new.jpg", [*given, *outdated])
    command = [*ANNOTATE, "--write", "xmp", "--refresh"]
    for options in (["--allow", "mistyped"], ["--allow", given[0]], ["--deny", "*"]):
        run(*command, *options)
        assert guesses() == {*given, *outdated}
    run(*command, "--allow", outdated[0])
    assert guesses() == {*given, outdated[1]}


@pytest.mark.parametrize("target", ["xmp", "txt"])
@pytest.mark.parametrize("has_sidecar", [False, True])
def test_only_embed_changes_a_photo(target, has_sidecar, workspace, given, outdated, run, write):
    if has_sidecar:
        write("xmp", "new.jpg", outdated)
    write("embed", "new.jpg", outdated)
    embedded = Path("new.jpg").read_bytes()
    command = [*ANNOTATE, "--write", target, "--refresh"]
    assert run(*command).status == 0
    assert Path("new.jpg").read_bytes() == embedded
    assert existing_keywords("new.jpg") == []
    if target == "xmp":
        assert Darktable().load(Path("new.jpg")) == given
    before = snapshot(workspace)
    assert "back from 0 photos" in run(*command).err
    assert snapshot(workspace) == before
    run("undo", "new.jpg")
    assert list(workspace.glob("new.jpg*")) == [workspace / "new.jpg"]
    assert guesses() == set()
