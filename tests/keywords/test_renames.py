"""A keyword that a photo manager renames keeps its guesses. A correction is no rename."""

import os

import pytest

from collection_support import exiftool, kintag, packet, photo, tags
from kintag import read_collection
from kintag.collection import existing_keywords
from kintag.output.writing import KeywordWriter
from photo_programs import Darktable, Digikam, Immich, Lightroom

MANAGERS = [("xmp", Darktable()), ("xmp", Digikam()), ("embed", Lightroom()), ("embed", Digikam())]


def edit(program, paths, replacements, add=()):
    """Replace words in each photo, or delete those whose replacement is None."""
    for path in paths:
        words = [replacements.get(word, word) for word in program.load(path)]
        program.save(path, [*filter(None, words), *add], "3")


def own(paths):
    return [existing_keywords(path) for path in paths]


@pytest.fixture
def guessed(tmp_path, write):
    """Makes three photos with the owner's word `mine`, and these guesses."""

    def make(words, target="xmp"):
        xmp = packet(flat=["mine"], paths=["mine"])
        paths = [photo(tmp_path / f"{number}.jpg", xmp=xmp) for number in range(3)]
        for path in paths:
            write(target, path, words)
        return paths

    return make


@pytest.mark.parametrize(("target", "program"), MANAGERS)
@pytest.mark.parametrize(
    "renames",
    [
        {"Anna": "Annie"},
        {"Anna": "People|Anna"},
        {"People|Anna": "People|Annie"},
        {"People|Anna": "Family|Anna", "People|Bob": "Family|Bob"},
    ],
    ids=lambda renames: ",".join(renames.values()),
)
def test_renamed_guesses_stay_guesses(tmp_path, target, program, renames, guessed, run):
    paths = guessed(["sky", *renames], target)
    tagged = photo(tmp_path / "tagged.jpg", xmp=packet(paths=list(renames)))
    edit(program, paths, renames)
    edit(Lightroom(), [tagged], renames)

    collection = read_collection(tmp_path)
    assert collection.keywords == [["mine"]] * 3 + [list(renames.values())]
    assert not collection.rejected
    assert set(existing_keywords(paths[0], confirmed=True)) == {"mine", "sky", *renames.values()}

    # The owner may have made the same correction on each photo, so the words stay.
    complaints = run("undo", tmp_path).err
    assert complaints.count(f"still has {'; '.join(renames.values())}, which") >= 3
    assert [set(program.load(path)) for path in paths] == [{"mine", *renames.values()}] * 3
    assert own([*paths, tagged]) == [["mine"]] * 3 + [list(renames.values())]


@pytest.mark.parametrize(("target", "program"), MANAGERS)
def test_no_later_run_removes_what_may_be_a_correction(tmp_path, target, program, guessed, write):
    paths = guessed(["cat"], target)
    edit(program, paths, {"cat": "dog"})
    for path in paths:
        write(target, path, ["sky"])
    with KeywordWriter(target) as writer:
        removal, _ = writer.refresh(paths[0], ["sky"], among=["sky", "dog"])
    assert "still has dog" in removal.problems[0]
    assert "still has dog" in kintag("undo", tmp_path, status=1).stderr
    kintag("undo", tmp_path)
    assert [set(program.load(path)) for path in paths] == [{"mine", "dog"}] * 3
    assert own(paths) == [["mine"]] * 3


def test_a_rename_is_still_seen_after_a_write_to_one_photo(tmp_path, guessed, write):
    paths = guessed(["Anna"])
    edit(Darktable(), paths, {"Anna": "Annie"})
    write("xmp", paths[0], ["sky"])
    assert kintag("undo", tmp_path, status=1).stderr.count("still has Annie") == 3


@pytest.mark.parametrize("verdict", [True, False])
def test_a_verdict_settles_a_renamed_guess(verdict, guessed, undo):
    paths = guessed(["cat", "sky"])
    edit(Darktable(), paths, {"cat": "dog"})
    KeywordWriter("xmp").decide(paths[0], {"dog": verdict})
    assert undo(paths[0]) == ["sky"]
    assert existing_keywords(paths[0], confirmed=True) == ["mine", *["dog"] * verdict]


def test_a_later_write_brings_the_marks_and_other_lists_up_to_date(guessed, write):
    paths = guessed(["People|Anna"])
    edit(Darktable(), paths, {"People|Anna": "People|Annie"})
    for path in paths:
        write("xmp", path, ["sky"])
    assert own(paths) == [["mine"]] * 3
    assert Immich().load(paths[2]) == ["mine", "People|Annie", "sky"]
    for path in paths:
        found = tags(f"{path}.xmp")
        assert [name for name in found if "Anna" in str(found[name])] == ["XMP-kintag:Replaced"]


def test_a_rename_inside_photos_outlasts_new_sidecars(tmp_path, guessed, write):
    paths = guessed(["Anna"], "embed")
    edit(Lightroom(), paths, {"Anna": "Annie"})
    for path in paths:
        write("xmp", path, ["sky"])
    kintag("undo", tmp_path, status=1)  # A process of its own, which remembers nothing.
    assert [Lightroom().load(path) for path in paths] == [["mine", "Annie"]] * 3
    assert own(paths) == [["mine"]] * 3


def test_exiftool_is_told_of_the_lists_that_the_manager_left(tmp_path, write):
    paths = [photo(tmp_path / f"{number}.png") for number in range(2)]
    for path in paths:
        write("embed", path, ["People|Anna"])
    exiftool("-subject=People", "-subject=Annie", "-HierarchicalSubject=People|Annie", *paths)
    write("embed", paths[0], ["People|Annie"])
    with KeywordWriter("embed") as writer:
        assert writer.decide(paths[0], {"sea": False}).problems == []
    assert tags(paths[0])["XMP-digiKam:TagsList"] == ["People/Annie"]
    assert own(paths) == [[], []]


def test_a_confirmed_word_stays_confirmed(tmp_path):
    paths = [photo(tmp_path / f"{number}.jpg") for number in range(2)]
    for path in paths:
        KeywordWriter("xmp").decide(path, {"Anna": True})
    edit(Darktable(), paths, {"Anna": "Annie"})
    collection = read_collection(tmp_path)
    assert (collection.keywords, collection.partial) == ([["Annie"]] * 2, set(paths))


def test_guesses_deleted_earlier_do_not_hide_a_rename_of_the_owners_word(tmp_path, guessed, write):
    paths = guessed(["Anna"])
    write("xmp", tagged := photo(tmp_path / "tagged.jpg", xmp=packet(flat=["Anna"])), ["sky"])
    edit(Darktable(), paths[:1], {"Anna": None})
    edit(Darktable(), [*paths, tagged], {"Anna": "Annie"})
    assert own([*paths, tagged]) == [["mine"]] * 3 + [["Annie"]]


@pytest.mark.parametrize(
    "replacements",
    [["dog", "cat", "cat"], ["dog", "dog", "cat"], ["dog", "dog", "fox"], ["dog", "dog", None]],
)
def test_a_word_that_has_not_replaced_a_guess_everywhere_is_the_owners(replacements, guessed):
    paths = guessed(["cat"])
    for path, word in zip(paths, replacements, strict=True):
        edit(Darktable(), [path], {"cat": word})
    assert existing_keywords(paths[0]) == ["mine", "dog"]


def test_so_is_one_that_other_photos_gained_too(tmp_path, guessed, write):
    paths = guessed(["cat"])
    write("xmp", other := photo(tmp_path / "other.jpg"), ["sky"])
    edit(Darktable(), [*paths, other], {"cat": None}, add=["holiday"])
    assert own(paths) == [["mine", "holiday"]] * 3


@pytest.mark.parametrize(("target", "program"), MANAGERS)
def test_so_is_one_that_the_photos_had_before(tmp_path, target, program, guessed, undo):
    paths = guessed(["cat"], target)
    edit(program, paths, {"cat": None})
    assert [undo(path) for path in paths] == [[]] * 3
    assert own(paths) == [["mine"]] * 3


def replace_in(target, paths, old, *new):
    """Edit photos as a manager does, or their captions as an editor does."""
    if target == "xmp":
        edit(Darktable(), paths, {old: None}, add=new)
        return
    for caption in (path.with_suffix(".txt") for path in paths):
        caption.write_text(caption.read_text().replace(old, ", ".join(new)))


@pytest.mark.parametrize("caption", [None, "first, second\n"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_guess_that_is_renamed_in_captions_stays_a_guess(tmp_path, caption, count, write):
    paths = [photo(tmp_path / f"{number}.jpg") for number in range(count)]
    for path in paths:
        if caption:
            path.with_suffix(".txt").write_text(caption)
        write("txt", path, ["Anna", "sky"])
    replace_in("txt", paths, "Anna", "Annie")
    mine = ["first", "second"] if caption else []
    assert own(paths) == [mine] * count
    assert not read_collection(tmp_path).rejected

    assert kintag("undo", tmp_path, status=1).stderr.count("still has Annie") == count
    assert own(paths) == [mine] * count
    assert existing_keywords(paths[0], confirmed=True) == [*mine, "Annie"]


@pytest.mark.parametrize("target", ["xmp", "txt"])
def test_an_older_model_does_not_bring_the_old_name_back(tmp_path, target, guessed, write):
    paths = guessed(["Anna"], target)
    replace_in(target, paths, "Anna", "Annie")
    assert [write(target, path, ["Anna"]) for path in paths] == [[]] * 3
    write(target, photo(tmp_path / "new.jpg"), ["Anna"])
    assert kintag("undo", tmp_path, status=1).stderr.count("still has Annie") == 3
    assert own(paths) == [["mine"]] * 3


@pytest.mark.parametrize("target", ["xmp", "txt"])
def test_a_like_name_is_told_from_a_word_typed_with_it(target, guessed):
    paths = guessed(["Anna"], target)
    replace_in(target, paths, "Anna", "Annie", "holiday")
    assert own(paths) == [["mine", "holiday"]] * 3


@pytest.mark.parametrize("target", ["xmp", "txt"])
@pytest.mark.parametrize("later", ["nothing", "write", "undo"])
@pytest.mark.parametrize(
    ("elsewhere", "is_correction"),
    [
        ([], False),
        (["dog"], False),
        (["cat"], True),
        (["cat", "fox"], True),
        (["cat", "dog"], False),
    ],
)
def test_other_folders_settle_a_folders_only_replacement(
    tmp_path, target, later, elsewhere, is_correction, write, editors
):
    paths = []
    for number, word in enumerate(["dog", *elsewhere]):
        (folder := tmp_path / str(number)).mkdir()
        paths.append(path := photo(folder / "a.jpg"))
        write(target, path, ["cat"])
        replace_in(target, [path], "cat", word)
    if later == "write":
        write(target, paths[0], ["sky"])
    elif later == "undo":
        assert "still has dog" in editors[1].undo(paths[0]).problems[0]

    collection = read_collection(tmp_path)
    learned = dict(zip(collection.images, collection.keywords, strict=True))
    assert learned.get(paths[0]) == (["dog"] if is_correction else None)
    assert collection.rejected.get(paths[0]) == (["cat"] if is_correction else None)


@pytest.mark.parametrize("target", ["xmp", "txt"])
def test_a_word_typed_before_the_last_write_replaces_no_guess(tmp_path, target, write):
    write(target, path := photo(tmp_path / "a.jpg"), ["cat", "sky"])
    replace_in(target, [path], "sky", "sky", "holiday")
    write(target, path, ["sea"])
    replace_in(target, [path], "cat")
    assert existing_keywords(path) == ["holiday"]


@pytest.mark.parametrize("target", ["xmp", "txt", "embed"])
def test_the_old_name_on_a_later_photo_does_not_hide_a_rename(tmp_path, target, guessed, write):
    paths = guessed(["Anna"], target)
    if target == "embed":
        edit(Lightroom(), paths, {"Anna": "Annie"})
    else:
        replace_in(target, paths, "Anna", "Annie")
    for file in tmp_path.iterdir():
        os.utime(file, (1e9, 1e9))
    write(target, photo(tmp_path / "new.jpg"), ["Anna"])
    assert own(paths) == [["mine"]] * 3
