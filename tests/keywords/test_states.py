"""The two tables under "The states of a word" in docs/keywords.md, run as they are written."""

import re
from pathlib import Path

import pytest

from collection_support import exiftool, packet, photo
from kintag import read_collection
from kintag.collection import existing_keywords
from kintag.keywords.photo import PhotoKeywords
from kintag.keywords.variants import EntryIndex
from kintag.output.writing import KeywordWriter
from photo_programs import Darktable, Digikam, Immich, Lightroom, sidecar_of

MANUAL = (Path(__file__).parents[2] / "docs" / "keywords.md").read_text(encoding="utf-8")
PROGRAMS = {"darktable": Darktable, "digiKam": Digikam, "Immich": Immich, "Lightroom": Lightroom}


def table_headed(first_column):
    """Its rows, each by the names of the columns."""
    text = re.search(rf"^\| {first_column} \|.*\n(\|.*\n)+", MANUAL, re.MULTILINE)[0]
    rows = [re.split(r"(?<!\\)\|", line)[1:-1] for line in text.splitlines()]
    heading, _, *body = [[cell.strip().replace("\\|", "|") for cell in row] for row in rows]
    return [dict(zip(heading, row, strict=True)) for row in body]


STATES = {row["State"]: row for row in table_headed("State")}
EXAMPLES = table_headed("What happens, in order")


def quoted(text):
    return re.findall("`([^`]*)`", text)


def carry_out(step, photos, editors):
    """Do what one sentence of an example says, to the first photo unless it says otherwise."""
    words, sentence = quoted(step), re.sub("`[^`]*`( and `[^`]*`)*", "…", step)
    program, _, action = sentence.partition(" ")
    for path in photos if sentence.endswith(" in both photos") else photos[:1]:
        match sentence.removesuffix(" in both photos"):
            case "The photo has …":
                photo(path, xmp=packet(flat=words))
            case "kintag guesses …":
                KeywordWriter("xmp").write(path, words)
            case "kintag captions …":
                KeywordWriter("txt").write(path, words)
            case "An editor replaces … by …":
                caption = path.with_suffix(".txt")
                caption.write_text(caption.read_text().replace(*words))
            case "kintag embeds …":
                editors[0].write(path, words)
            case "You confirm …" | "You reject …":
                KeywordWriter("xmp").decide(path, dict.fromkeys(words, "confirm" in action))
            case "You run …" if words == ["undo"]:
                editors[1].undo(path)
            case "ExifTool runs … on the photo":
                exiftool(*words, path)
            case "ExifTool runs … on the sidecar":
                exiftool(*words, sidecar_of(path))
            case _:
                edit_in(PROGRAMS[program](), action.removesuffix(" in both photos"), words, path)


def edit_in(program, action, words, path):
    shown = program.load(path)
    match action:
        case "saves it":
            saved = shown
        case "adds …":
            saved = shown + words
        case "saves only …":
            saved = words
        case "deletes …":
            saved = [word for word in shown if word not in words]
        case "replaces … by …":
            saved = [words[1] if word == words[0] else word for word in shown]
    program.save(path, saved, "3")


def state_of(word, path):
    found = PhotoKeywords.read(path)
    doubtful = [each for file in found.ownership.files for each in found.ownership.doubtful(file)]
    marks = [found.caption.marks, *(file.marks for file in found.ownership.files)]
    words_by_state = {
        "Confirmed": found.confirmed(),
        "Yours": found.own(),
        "Rejected": found.rejected(),
        "Doubtful": doubtful + found.caption.marks.renamed,
        "Guess": found.suggested(),
        "Withdrawn": found.ownership.guesses,
        "Replaced": [word for each in marks for word in each.replaced],
    }
    return next((state for state, words in words_by_state.items() if word in words), "Absent")


def is_listed(word, path):
    found = PhotoKeywords.read(path)
    in_xmp = any(EntryIndex(file.lists).has_word(word) for file in found.ownership.files)
    return in_xmp or word in found.caption.tags


def learned(word, path):
    collection = read_collection(path)
    if any(word in words for words in collection.keywords):
        return "As right, alone" if path in collection.partial else "As right"
    return "As wrong" if word in collection.rejected.get(path, ()) else "No"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda row: row["What happens, in order"])
def test_each_example_ends_in_its_state_and_behaves_as_that_does(
    example, tmp_path, editors, need_program
):
    need_program("exiftool")
    path, _ = photos = [photo(tmp_path / name) for name in ("a.jpg", "b.jpg")]
    for step in example["What happens, in order"].split(". "):
        carry_out(step, photos, editors)
    [word], state = quoted(example["Word"]), STATES[example["Its state"]]
    assert state_of(word, path) == state["State"]

    assert learned(word, path) == state["`train` learns it"]
    was_there = is_listed(word, path)
    editors[1].undo(path)
    is_there = is_listed(word, path)
    if state["`undo`"] == "Removes it":
        assert (was_there, is_there) == (True, False)
    elif state["`undo`"] == "Leaves it":
        assert is_there
    else:
        assert state["`undo`"] == "Has nothing to do"
        assert word not in existing_keywords(path, confirmed=True)

    # After the undo, since a guess that is there already is not written twice.
    is_given = word in KeywordWriter("xmp", dry_run=True).write(path, [word]).words
    assert ("Yes" if is_given else "No") == state["`--write` may give it"]


def test_each_state_has_an_example():
    assert {example["Its state"] for example in EXAMPLES} == set(STATES)
