"""Label Studio's exports, in the shapes that its converter writes."""

import csv
import json

import pytest

from collection_support import by_id, photos
from kintag import read_collection
from kintag.errors import InputError

BOX = {"x": 1.5, "y": 2, "width": 3, "height": 4, "rotation": 0}
FIELDS = {
    "a.jpg": ("kettle, blue", ["kettle, blue"]),
    "b.jpg": ({"choices": ["kettle", "spoon"]}, ["kettle", "spoon"]),
    "c.jpg": ([BOX | {"rectanglelabels": [word]} for word in ("cup", "cup")], ["cup"]),
    "d.jpg": ([{"taxonomy": [["Kitchen", "pan"], ["cup"]]}], ["Kitchen|pan", "cup"]),
    "e.jpg": (["cup", {"choices": ["kettle", "spoon"]}], ["cup", "kettle", "spoon"]),
    "f g.jpg": (["cup", "spoon"], ["cup", "spoon"]),
}
EXPECTED = {name: words for name, (_, words) in FIELDS.items()}


def write_csv(path, rows, spell=json.dumps):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["annotation_id", "annotator", "label", "image"])
        for image, field in rows:
            writer.writerow([7, 1, field if isinstance(field, str) else spell(field), image])
    return path


@pytest.mark.parametrize("start", ["/data/upload/4/", "/data/local-files/?d="])
@pytest.mark.parametrize("form", ["csv", "old csv", "json-min"])
def test_a_field_gives_its_labels(form, start, tmp_path):
    photos(tmp_path / "images", *FIELDS)
    rows = [(start + name, field) for name, (field, _) in FIELDS.items()]
    options = {"photo_folder": tmp_path / "images"}
    if form == "json-min":
        source = tmp_path / "p.json"
        source.write_text(json.dumps([{"image": image, "label": field} for image, field in rows]))
        options["separator"] = ""
    else:
        source = write_csv(tmp_path / "p.csv", rows, json.dumps if form == "csv" else repr)
    assert by_id(read_collection(source, **options)) == EXPECTED


def test_the_full_export_gives_what_people_chose(tmp_path):
    def chose(*words, **others):
        return {"result": [{"from_name": "choice", "value": {"choices": words}}], **others}

    photos(tmp_path, "a.jpg", "b.jpg")
    annotations = [chose("kettle"), chose("spoon", "kettle"), chose("cup", was_cancelled=True)]
    tasks = [
        {"id": 1, "data": {"image": "a.jpg"}, "annotations": annotations},
        {"id": 2, "data": {"image": "b.jpg"}, "annotations": [], "predictions": [chose("pan")]},
    ]
    (tmp_path / "p.json").write_text(json.dumps(tasks))
    collection = read_collection(tmp_path / "p.json")
    assert (by_id(collection), collection.untagged_ids) == (
        {"a.jpg": ["kettle", "spoon"]},
        ["b.jpg"],
    )


@pytest.mark.parametrize("field", [[{"rating": 3}], {"text": ["a", "b"]}, '{"choices": ["cut'])
def test_other_json_is_never_learned(field, tmp_path):
    photos(tmp_path, "a.jpg", "b.jpg")
    with pytest.raises(InputError, match="line 3 has JSON"):
        read_collection(write_csv(tmp_path / "p.csv", [("a.jpg", "cup"), ("b.jpg", field)]))


def test_a_list_among_plain_cells_is_a_list(tmp_path):
    rows = [("a.jpg", "[2019]"), ("b.jpg", ["cup", "pan"]), ("c.jpg", "cup")]
    photos(tmp_path, *dict(rows))
    keywords = read_collection(write_csv(tmp_path / "p.csv", rows)).keywords
    assert keywords == [["[2019]"], ["cup", "pan"], ["cup"]]
