"""Folders, COCO, VOC and ready vectors, and that a collection's form does not matter."""

import json
import os
import random
import shutil
import subprocess
import sys

import numpy as np
import openpyxl
import pytest

import kintag
from collection_support import by_id, packet, photo, photos
from drawings import draw
from kintag import find_photos, read_collection
from kintag.errors import InputError, KintagWarning
from kintag.output.writing import KeywordWriter


def found(*paths):
    return [os.path.relpath(path, paths[-1]) for path in find_photos(paths)]


def test_photos_are_found_in_order_and_clutter_is_skipped(tmp_path):
    wanted = ["2004/IMG.JPG", "2004/deep/x.Png", "a.NEF", "a.jpg", "z.heic"]
    clutter = ["._a.jpg", ".cache/a.jpg", "@eaDir/a.jpg/t.jpg", "Thumbs/a.jpg"]
    photos(tmp_path, *clutter, *wanted[:-1])
    (tmp_path / "z.heic").touch()
    (tmp_path / "notes.txt").touch()
    os.mkfifo(tmp_path / "pipe.jpg")
    assert found(tmp_path) == wanted
    assert found(tmp_path / "nowhere", tmp_path / "Thumbs", tmp_path) == [
        *("nowhere", "Thumbs/a.jpg", *wanted)
    ]


def test_links_are_followed_once_and_loops_end(tmp_path):
    photos(tmp_path, "top/real/a.jpg", "outside/b.jpg", "private.jpg")
    top = tmp_path / "top"
    links = {"alias": "real", "real/loop": "..", "up": "..", "out": "../outside", "self": "self"}
    for link, target in links.items():
        (top / link).symlink_to(target)
    (tmp_path / "outside/back").symlink_to(top)
    assert found(top) == ["out/b.jpg", "real/a.jpg"]


def test_a_folder_that_cannot_be_listed_is_reported(tmp_path, monkeypatch):
    photos(tmp_path, "locked/a.jpg", "open/b.jpg")
    scandir = os.scandir

    def guarded(folder):
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", guarded)
    with pytest.warns(KintagWarning, match="locked: the folder cannot be listed"):
        assert found(tmp_path) == ["open/b.jpg"]


def test_finding_photos_imports_no_reader():
    check = (
        "import sys, kintag.collection, kintag.output.records;"
        "print(*{'lxml', 'openpyxl', 'charset_normalizer', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", check]).strip() == b""


def test_a_folder_is_not_listed_for_each_photo(tmp_path, monkeypatch):
    for path in photos(tmp_path, *(f"{number}.jpg" for number in range(30))):
        path.with_suffix(".xmp").write_bytes(packet(flat=["sky"]))
        path.with_suffix(".txt").write_text("sea")
    listed = []
    for name in ("scandir", "listdir"):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, real=real: listed.append(path) or real(path))
    with KeywordWriter("xmp") as writer:
        for path in read_collection(tmp_path).images:
            assert writer.write(path, ["new"]).words == ["new"]
    assert listed.count(tmp_path) == 2  # For its photos, and for killed runs' drafts.


def test_a_photo_without_keywords_is_untagged_and_a_broken_link_is_missing(tmp_path):
    photos(tmp_path, "2004/IMG_0015.JPG", "2006/IMG_0015.JPG", "2006/bare.jpg")
    for year in ("2004", "2006"):
        (tmp_path / year / "IMG_0015.txt").write_text(f"in {year}")
    (tmp_path / "gone.jpg").symlink_to("nowhere.jpg")
    (tmp_path / "metadata.csv").write_text("shelf,box\n1,2\n")
    with pytest.warns(KintagWarning, match="1 missing"):
        collection = read_collection(tmp_path)
    assert by_id(collection) == {"2004/IMG_0015.JPG": ["in 2004"], "2006/IMG_0015.JPG": ["in 2006"]}
    assert collection.untagged == [tmp_path / "2006/bare.jpg"]


def test_captions_that_are_skipped_are_told_of(tmp_path):
    photo(tmp_path / "a.jpg")
    (tmp_path / "a.txt").write_text("A dog runs along the beach.")
    with pytest.warns(KintagWarning, match=r"skipped 1 text file: .*a\.txt is prose"):
        assert read_collection(tmp_path).keywords == []


def test_class_folders_count_only_when_nothing_else_does(tmp_path):
    cat, *_ = photos(tmp_path, "cat/a.jpg", "dog/b.jpg", "loose.jpg")
    (tmp_path / "pet").mkdir()
    (tmp_path / "pet/a.jpg").symlink_to(cat)
    KeywordWriter("xmp").write(cat, ["dog"])
    classes = {"cat/a.jpg": ["cat", "pet"], "dog/b.jpg": ["dog"]}
    with pytest.warns(KintagWarning, match="each takes the name of its folder"):
        assert by_id(read_collection(tmp_path)) == classes
    KeywordWriter("xmp").write(cat, ["from another model"])
    assert read_collection(tmp_path).keywords == []
    (tmp_path / "loose.txt").write_text("stray")
    assert by_id(read_collection(tmp_path)) == {"loose.jpg": ["stray"]}
    assert by_id(read_collection(tmp_path, class_folders=True)) == classes


def test_folders_are_not_taken_for_classes_beside_a_table_of_the_photos(tmp_path):
    photos(tmp_path, "2004/a.jpg", "2006/b.jpg")
    (tmp_path / "about.json").write_text('{"licence": "CC0"}')
    (tmp_path / "out.csv").write_text("file_name,keywords,scores\n2004/a.jpg,,\n2006/b.jpg,,\n")
    with pytest.warns(KintagWarning, match="each takes the name of its folder"):
        assert read_collection(tmp_path).words == ["2004", "2006"]
    (tmp_path / "tags.csv").write_text("file,tags\n2004/a.jpg,sky\n2006/b.jpg,sea\n")
    with pytest.raises(InputError, match=r"give .*tags\.csv .* --class-folders"):
        read_collection(tmp_path)


def test_notes_in_an_unknown_encoding_do_not_cost_a_photo_its_keywords(tmp_path):
    KeywordWriter("xmp").write(photo(tmp_path / "a.jpg"), ["sky"])
    (tmp_path / "a.txt").write_bytes("Москва".encode("cp1251"))
    with pytest.warns(KintagWarning, match=r"a\.txt is not UTF-8"):
        assert read_collection(tmp_path, confirmed=True).keywords == [["sky"]]


def coco(keywords):
    classes = {
        word: 3 * at + 1 for at, word in enumerate({w: 0 for k in keywords.values() for w in k})
    }
    return {
        "images": [{"id": 7 * at, "file_name": name} for at, name in enumerate(keywords)],
        "categories": [{"id": number, "name": word} for word, number in classes.items()],
        "annotations": [
            {"image_id": 7 * at, "category_id": classes[word]}
            for at, words in enumerate(keywords.values())
            for word in words
        ],
    }


def voc(name, words):
    objects = "".join(
        f"<object><name>{w}</name><part><name>x</name></part></object>" for w in words
    )
    return f"<annotation><filename>{name}</filename>{objects}</annotation>"


def test_coco_in_its_published_layout(tmp_path):
    photos(tmp_path / "val2017", "a.jpg", "b.jpg")
    file = tmp_path / "annotations/instances_val2017.json"
    file.parent.mkdir()
    document = coco({"a.jpg": ["dog", "dog", "cat"], "b.jpg": []})
    file.write_text(json.dumps(document))
    collection = read_collection(file)
    assert by_id(collection) == {"a.jpg": ["dog", "cat"]}
    assert len(collection.untagged) == 1

    del document["categories"][0]
    file.write_text(json.dumps(document))
    with pytest.raises(InputError, match="the category 1, which is not listed"):
        read_collection(file)


@pytest.mark.parametrize("source", ["", "Annotations"])
def test_voc(tmp_path, source):
    photos(tmp_path / "JPEGImages", "a.jpg", "b.jpg", "c.jpg")
    (tmp_path / "Annotations").mkdir()
    files = {
        "a": voc("c.jpg", ["dog", "dog"]),  # Renamed since it was labelled.
        "other": voc("b.jpg", ["cat"]),
        "c": voc("c.jpg", []),
        "cut": "<annotation><obj",
        "camera": "<clip/>",
    }
    for stem, text in files.items():
        (tmp_path / f"Annotations/{stem}.xml").write_text(text)
    with pytest.warns(KintagWarning, match=r"cut\.xml: is not valid XML"):
        collection = read_collection(tmp_path / source)
    assert [path.name for path in collection.images] == ["a.jpg", "b.jpg"]
    assert collection.keywords == [["dog"], ["cat"]]
    assert [path.name for path in collection.untagged] == ["c.jpg"]


ARFF = """% A comment
@RELATION things
@attribute id string
@attribute 'size, in m' NUMERIC
@attribute 'blue sky' {0,1}
@attribute colour {red,'dark green'}
@attribute sea {0,1}
@data
"""


@pytest.fixture
def read_arff(tmp_path):
    (tmp_path / "things.xml").write_text(
        '<labels xmlns="http://mulan.sourceforge.net/labels">'
        '<label name="sea"><label name="blue sky"/></label></labels>'
    )

    def read(rows, name="things-train.arff"):
        (tmp_path / name).write_text(ARFF + rows)
        return read_collection(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "rows",
    ["'a,b', 2.5, 1, 'dark green', 1\nc,0,0,red,0", "{1 2.5, 2 1,3 'dark green',4 1}\n{}\n"],
)
def test_arff_dense_and_sparse(read_arff, rows):
    collection = read_arff(rows)
    assert collection.vectors.tolist() == [[2.5, 0, 1], [0, 1, 0]]
    assert collection.keywords == [["blue sky", "sea"], []]
    assert collection.summary() == "2 vectors of 3 features, 2 words"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,?,1,red,0", "line 9 .* missing value"),
        ("a,1,1,red", "line 9 .* 4 values for 5"),
        ("a,1,1,blue,0", "'blue' is not a value of 'colour'"),
        ("{9 1}", "no attribute 9"),
        ("{1 2.5, 2}", "line 9 .* missing value"),
        ("{1 2.5", "line 9 .* cut short"),
        ("a,'25,1,red,0", "line 9 cannot be read"),
        ("a,1e99,1,red,0", "line 9 has a number too large"),
        pytest.param("'" + "\\'" * 500_000, "1 values for 5", id="a quote that never ends"),
        ("a,nan,1,red,0", "row 0 .* NaN"),
        ("a,1,2,red,0", "'blue sky' must hold only 0 and 1"),
    ],
)
def test_bad_arff(read_arff, rows, message):
    with pytest.raises(InputError, match=message):
        read_arff(rows)


def test_arff_without_its_labels_names_the_option(read_arff):
    with pytest.raises(InputError, match="--labels"):
        read_arff("{}", "other.arff")


@pytest.mark.parametrize(
    ("name", "shape", "words"),
    [("emotions-test", (202, 72), 6), ("Corel5k-test-sparse", (500, 499), 374)],
)
def test_mulans_own_files(data, name, shape, words):
    collection = read_collection(data / f"mulan/{name}.arff")
    assert (collection.vectors.shape, len(collection.words)) == (shape, words)
    if name.startswith("Corel"):
        assert collection.keywords[0] == ["mountain", "sky", "sun", "water"]


def test_npz(tmp_path):
    X, Y = np.arange(6.0).reshape(3, 2), np.array([[1, 0], [1, 1], [0, 0]])
    file = tmp_path / "set.npz"
    np.savez(file, X=X, Y=Y, words=["sky", "sea"])
    assert read_collection(file).keywords == [["sky"], ["sky", "sea"], []]
    assert np.array_equal(read_collection(file).vectors, X)
    np.savez(file, X=X, Y=Y)
    assert read_collection(file).words == ["0", "1"]
    for arrays, message in [
        ({"X": X}, "X and Y"),
        ({"X": X, "Y": Y[:2]}, "equal length"),
        ({"X": X, "Y": 2 * Y}, "only 0 and 1"),
        ({"X": X, "Y": Y, "words": ["sky"]}, "2 columns"),
        ({"X": X, "Y": Y, "words": np.array(["sky", "sea"], object)}, "plain arrays"),
    ]:
        np.savez(file, **arrays)
        with pytest.raises(InputError, match=message):
            read_collection(file)


def test_a_source_that_is_none_gets_one_line(tmp_path):
    with pytest.raises(InputError, match="holds no photos"):
        read_collection(tmp_path)
    with pytest.raises(InputError, match=r"typo\.csv: No such file"):
        read_collection(tmp_path / "typo.csv")
    (tmp_path / "old.xls").touch()
    with pytest.raises(InputError, match=r"not a collection.*\.xlsx"):
        read_collection(tmp_path / "old.xls")
    assert read_collection(photo(tmp_path / "a.jpg", xmp=packet(flat=["sky"]))).ids == ["a.jpg"]


def _save(form, folder, keywords):
    """Save keywords in one form, and return the source."""
    words = sorted({word for row in keywords.values() for word in row})
    rows = {
        "joined": [["file", "tags"], *([n, ";".join(k)] for n, k in keywords.items())],
        "long": [["file", "tag"], *([n, word] for n, k in keywords.items() for word in k)],
        "flags": [
            ["file", *words],
            *([n, *(int(w in k) for w in words)] for n, k in keywords.items()),
        ],
    }
    records = (json.dumps({"file_name": name, "label": row}) for name, row in keywords.items())
    if form in rows:
        (folder / "t.csv").write_text("\n".join(",".join(map(str, row)) for row in rows[form]))
        return folder / "t.csv"
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in rows["flags"]:
            book.active.append(row)
        book.save(folder / "t.xlsx")
        return folder / "t.xlsx"
    if form == "coco":
        (folder / "t.json").write_text(json.dumps(coco(keywords)))
        return folder / "t.json"
    if form == "hugging face":
        (folder / "metadata.jsonl").write_text("\n".join(records))
        return folder
    for name, row in keywords.items():
        suffix, text = {
            "captions": (".txt", ", ".join(row)),
            "sidecars": (".xmp", packet(flat=row).decode()),
            "voc": (".xml", voc(name, row)),
        }[form]
        (folder / name).with_suffix(suffix).write_text(text)
    return folder


def test_every_form_and_row_order_gives_the_same_predictions(tmp_path):
    (tmp_path / "photos").mkdir()
    keywords = {}
    for seed in range(24):
        image, keywords[f"{seed}.jpg"] = draw(seed)
        image.save(tmp_path / f"photos/{seed}.jpg")
    queries = [draw(seed)[0] for seed in range(100, 108)]
    chance, answers = random.Random(0), []
    forms = [
        "joined",
        "long",
        "flags",
        "xlsx",
        "coco",
        "hugging face",
        "captions",
        "sidecars",
        "voc",
    ]
    for form in forms:
        order = chance.sample(list(keywords), len(keywords))
        shuffled = {name: chance.sample(keywords[name], len(keywords[name])) for name in order}
        source = _save(form, shutil.copytree(tmp_path / "photos", tmp_path / form), shuffled)
        read = read_collection(source)
        assert {name: set(row) for name, row in by_id(read).items()} == {
            name: set(row) for name, row in keywords.items()
        }
        annotator = kintag.Annotator(threads=1).fit(read.images, read.keywords, read.ids)
        answers.append([(each.keywords, each.scores) for each in annotator.annotate(queries)])
    assert any(words for words, _ in answers[0])
    assert answers == [answers[0]] * len(forms)
