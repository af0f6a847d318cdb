"""The sources of data code: frames, Parquet, YOLO's labels and MEKA's ARFF."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

import kintag
from collection_support import by_id, photo, photos
from kintag import read_collection
from kintag.errors import ImageError, InputError, KintagWarning

WORDS = {"a.jpg": ["sky", "Smith, John"], "b.jpg": ["007"]}
COLUMNS = {"file_name": ["a.jpg", "b.jpg", "c.jpg"], "keywords": [*WORDS.values(), None]}


@pytest.fixture(params=["pandas", "polars", "pyarrow", "parquet"])
def frame(request, need_module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photos(tmp_path, *COLUMNS["file_name"])
    if request.param in ("pandas", "polars"):
        return need_module(request.param).DataFrame
    table = need_module("pyarrow").table
    if request.param == "pyarrow":
        return table

    def saved(columns):
        need_module("pyarrow.parquet").write_table(table(columns), "t.parquet")
        return "t.parquet"

    return saved


def test_a_frame_is_read_as_a_table_is(frame):
    collection = read_collection(frame(COLUMNS))
    assert (by_id(collection), collection.untagged) == (WORDS, [Path("c.jpg")])
    joined = COLUMNS | {"keywords": ["sky;Smith, John", "007", None], "vector": [[0.5]] * 3}
    assert by_id(read_collection(frame(joined))) == WORDS
    flags = {"path": ["a.jpg", "b.jpg"], "sky": [True, False], "sea": [1, None]}
    assert by_id(read_collection(frame(flags))) == {"a.jpg": ["sky", "sea"]}
    numbers = {"image": ["a.jpg", "b.jpg"], "label": [2004, None]}
    assert by_id(read_collection(frame(numbers))) == {"a.jpg": ["2004"]}


def test_a_frame_may_hold_the_photos_or_their_vectors(frame):
    data = Path("a.jpg").read_bytes()
    images = [{"bytes": data, "path": None}] * 3
    collection = read_collection(frame({"image": images, "tags": COLUMNS["keywords"]}))
    assert (collection.images, collection.keywords) == ([data, data], list(WORDS.values()))
    images = [{"bytes": None, "path": "b.jpg"}, *images[1:]]
    collection = read_collection(frame({"image": images, "tags": COLUMNS["keywords"]}))
    assert collection.images == ["b.jpg", data]
    vectors = [[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]]
    collection = read_collection(frame({"embedding": vectors, "tags": COLUMNS["keywords"]}))
    assert (collection.vectors.tolist(), collection.keywords) == (vectors, [*WORDS.values(), []])


def test_pandas_index_and_arrays(need_module, tmp_path):
    photos(tmp_path, *WORDS)
    arrays = {"keywords": [np.array(words) for words in WORDS.values()]}
    table = need_module("pandas").DataFrame(arrays, index=list(WORDS))
    assert by_id(read_collection(table, photo_folder=tmp_path)) == WORDS


def test_hugging_faces_folder_and_class_numbers(need_module, tmp_path):
    photos(tmp_path / "train", *WORDS)
    classes = {"_type": "ClassLabel", "names": ["sky", "Smith, John", "007"]}
    about = {"info": {"features": {"labels": {"_type": "List", "feature": classes}}}}
    columns = {"file_name": list(WORDS), "labels": [[0, 1], [2, -1]]}
    table = need_module("pyarrow").table(columns, metadata={"huggingface": json.dumps(about)})
    need_module("pyarrow.parquet").write_table(table, tmp_path / "train" / "metadata.parquet")
    assert read_collection(tmp_path).keywords == list(WORDS.values())
    (tmp_path / "train" / "metadata.parquet").write_bytes(b"PAR1 cut short")
    with pytest.raises(InputError, match="not a whole Parquet file"):
        read_collection(tmp_path)


def test_several_splits_are_named():
    class DatasetDict(dict):
        def with_format(self, _):
            return self

    with pytest.raises(InputError, match=r"splits 'train', 'test'; .* dataset\['train'\]"):
        read_collection(DatasetDict(train=[], test=[]))


def test_what_is_no_frame_is_refused():
    with pytest.raises(InputError, match="expected a path or a data frame, got list"):
        read_collection([1])


def _yolo(top, images, labels):
    boxes = {
        "a": "0 .5 .5 .1 .1\r\n1 0.5 0.5 0.2 0.2 0.3 0.3\n0 0 0 1 1\n",
        "b": "1 0 0 1 1",
        "c": "",
    }
    for (name, text), split in zip(boxes.items(), ["train", "val", "val"], strict=True):
        photo(top / images.format(split) / f"{name}.jpg")
        (top / labels.format(split)).mkdir(parents=True, exist_ok=True)
        (top / labels.format(split) / f"{name}.txt").write_text(text)


@pytest.mark.parametrize(
    ("images", "labels", "yaml"),
    [
        ("images/{}", "labels/{}", "path: /gone/set\ntrain: images/train\nval: [images/val]\n"),
        ("{}/images", "{}/labels", "train: ../train/images\nval: ../val/images\ntest: null\n"),
    ],
)
@pytest.mark.parametrize("names", ["names: [cat, no]", "names:\n  0: cat\n  1: no"])
def test_yolo_by_its_folder_its_yaml_or_one_split(tmp_path, images, labels, yaml, names):
    _yolo(tmp_path, images, labels)
    (tmp_path / "data.yaml").write_text(yaml + names)
    for source in (tmp_path, tmp_path / "data.yaml"):
        collection = read_collection(source)
        assert (collection.keywords, len(collection.untagged)) == ([["cat", "no"], ["no"]], 1)
    assert read_collection(tmp_path / images.format("val")).keywords == [["no"]]


@pytest.mark.parametrize(
    "splits",
    [
        "train: Mugs-1/train/images\nval: Mugs-1/val/images",
        "train: ../train/images\nvalidation: Renamed/val/images",
        "train: /content/Mugs/train/images\nval: C:\\sets\\Mugs\\val\\images",
        "path: Mugs-1\ntrain: train/images\nval: val/images",
        "train: data/train.txt\nval: val/images",
    ],
)
def test_yolos_splits_are_found_wherever_their_paths_start(tmp_path, splits):
    _yolo(top := tmp_path / "Mugs-1", "{}/images", "{}/labels")
    (top / "train.txt").write_text("data/train/images/a.jpg\n")
    (top / "data.yaml").write_text(f"{splits}\nnc: 2\n")
    for source in (top, top / "data.yaml"):
        collection = read_collection(source)
        assert collection.keywords == [["class_0", "class_1"], ["class_1"]]
        assert (collection.missing, collection.unreadable) == ([], {})


def test_yolos_path_may_start_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _yolo(tmp_path / "datasets/mugs", "images/{}", "labels/{}")
    (file := tmp_path / "a/b/mugs.yaml").parent.mkdir(parents=True)
    file.write_text("path: mugs\ntrain: images/train\nval: images/val\nnames: [cat, dog]")
    assert read_collection(file).keywords == [["cat", "dog"], ["dog"]]


@pytest.mark.parametrize("split", ["val", "test"])
def test_a_split_that_is_not_found_is_named(tmp_path, split):
    _yolo(tmp_path, "{}/images", "{}/labels")
    (tmp_path / "d.yaml").write_text(f"train: train/images\n{split}: more/train/images\nnc: 2")
    with pytest.warns(KintagWarning, match=f"the split {split} is not in more/train/images"):
        assert len(read_collection(tmp_path / "d.yaml").unreadable) == (split == "val")


def test_darknets_labels_lie_beside_the_photos(tmp_path):
    _yolo(tmp_path, "obj", "obj")
    (tmp_path / "obj.names").write_text("cat\ndog\n")
    assert read_collection(tmp_path).keywords == [["cat", "dog"], ["dog"]]
    (tmp_path / "obj" / "b.txt").write_text("2 0 0 1 1")
    with pytest.warns(KintagWarning, match="line 1 has the class 2, which has no name"):
        assert read_collection(tmp_path).keywords == [["cat", "dog"]]


def test_yolo_without_names_says_so(tmp_path):
    _yolo(tmp_path / "a" / "b", "images/{}", "labels/{}")
    with pytest.warns(KintagWarning, match="their numbers are the words"):
        assert read_collection(tmp_path / "a" / "b").keywords == [["0", "1"], ["1"]]


@pytest.mark.parametrize(
    ("relation", "words", "vectors"),
    [("'Music: -C 2 -split 5'", ["a", "b"], [[0], [1]]), ("'x:-c -1'", ["c"], [[1, 1], [0, 1]])],
)
def test_mekas_arff(tmp_path, relation, words, vectors):
    header = "".join(f"@attribute {name} {{0,1}}\n" for name in "abc")
    (tmp_path / "t.arff").write_text(f"@relation {relation}\n{header}@data\n1,1,0\n0,1,1\n")
    collection = read_collection(tmp_path / "t.arff")
    assert (collection.words, collection.vectors.tolist()) == (words, vectors)


def test_open_files_and_image_dictionaries_are_photos(workspace):
    annotator, data = kintag.Annotator.load("my.kintag"), Path("new.jpg").read_bytes()
    expected = annotator.predict(["new.jpg"])

    def closed_at_once():
        with Path("new.jpg").open("rb") as file:
            yield file

    stream, dictionaries = io.BytesIO(data), [{"bytes": data}, {"bytes": None, "path": "new.jpg"}]
    assert annotator.predict([stream, stream, *dictionaries]) == expected * 4
    assert annotator.predict(closed_at_once()) == expected
    fitted = kintag.Annotator().fit(
        [stream, io.BytesIO(Path("new/1001.jpg").read_bytes())], [["a"], ["b"]]
    )
    assert fitted.words == ["a", "b"]
    with pytest.raises(InputError, match="several images"):
        annotator.predict(stream)
    with Path("new.jpg").open() as text, pytest.raises(ImageError, match="binary mode"):
        annotator.predict([text])
