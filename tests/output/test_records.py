"""Output records: reading them back, and resuming a file that was cut anywhere."""

import csv
import json
import os
from pathlib import Path

import pytest

from collection_support import AWKWARD, photos
from kintag import Annotation, read_collection
from kintag.errors import InputError
from kintag.output.records import FORMATS, Records, redirected_to

NAMES = ["a.jpg", '=b, "c".jpg', os.fsdecode(b"caf\xe9.jpg"), "d\n\\e.jpg", "豆娘.jpg"]
WORDS = [[*AWKWARD, "a;b", "c\\", "'=d", "@e"], ["Smith, John"], ["['x']"], ["error: no"], ["sky"]]


@pytest.fixture
def annotations(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    paths = photos(Path(), *NAMES, "bare.jpg", "broken.jpg")
    return [
        *(Annotation(p, words, [0.5] * len(words)) for p, words in zip(paths, WORDS, strict=False)),
        Annotation(paths[-2]),
        Annotation(paths[-1], error=f"{NAMES[2]}: cut\nshort"),
    ]


def whole(records, annotations):
    return (records.header + "".join(map(records.line, annotations))).encode()


@pytest.mark.parametrize("form", ["jsonl", "csv"])
@pytest.mark.parametrize("file", ["t", "out/t"])
def test_output_reads_back_from_anywhere_once_confirmed(tmp_path, annotations, form, file):
    file = tmp_path / f"{file}.{form}"
    file.write_bytes(whole(Records(form, file), annotations))
    os.chdir(tmp_path.parent)
    collection = read_collection(file, confirmed=True)
    assert (collection.ids, collection.keywords) == (NAMES, WORDS)
    assert len(collection.untagged) == 2
    unconfirmed = read_collection(file)
    assert (unconfirmed.keywords, unconfirmed.unconfirmed) == ([], len(NAMES))
    confirmed = read_collection(file, confirmed=True)
    assert (unconfirmed.has_suggestions, confirmed.has_suggestions) == (True, True)
    assert confirmed.unconfirmed == 0


def test_piped_output_reads_back_from_the_folder_where_it_was_made(annotations):
    Path("out/t.csv").write_bytes(whole(Records("csv"), annotations))
    assert read_collection("out/t.csv", confirmed=True).ids == NAMES


def test_a_row_whose_scores_were_cleared_is_confirmed(annotations):
    Path("t.csv").write_text("file_name,keywords,scores\na.jpg,sky,\nbare.jpg,sea,0.5\n")
    assert read_collection("t.csv").keywords == [["sky"]]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc")
def test_a_redirection_is_found(tmp_path):
    with (tmp_path / "t").open("w") as file, open(os.devnull) as nothing:  # noqa: PTH123
        assert (redirected_to(file), redirected_to(nothing)) == (tmp_path / "t", None)


def test_no_part_of_a_cell_starts_a_formula(annotations):
    rows = csv.reader(whole(Records("csv"), annotations).decode().splitlines())
    parts = [part for row in rows for cell in row for part in cell.split(";")]
    assert "'=1+1" in parts
    assert not [part for part in parts if part.startswith(("=", "+", "-", "@"))]


def test_zero_shot_words_are_marked():
    annotation = Annotation("a.jpg", ["sky", "zebra"], [0.9, 0.25], zero_shot=["zebra"])
    text, line, row = (Records(form).line(annotation) for form in FORMATS)
    assert text == "a.jpg\tsky (0.90), zebra (0.25, zero-shot)\n"
    assert json.loads(line)["zero_shot"] == ["zebra"]
    assert row == "a.jpg,sky;zebra,0.9000;0.2500,zebra,\n"


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_cut_anywhere_resumes_to_the_whole(annotations, form):
    file = Path("out/t")
    annotations = [*annotations, annotations[0]]  # A photo may be named twice.
    records = Records(form, file)
    expected = whole(records, annotations)
    for length in [0, *range(len("a.jpg\t"), len(expected), 5), len(expected)]:
        file.write_bytes(expected[:length])
        finished = records.resume()
        rest = list(records.remaining([each.image for each in annotations], finished))
        assert rest == [each.image for each in annotations[len(finished) :]]
        more = "".join(map(records.line, annotations[len(finished) :]))
        assert (
            file.read_bytes() + (more if finished else records.header + more).encode() == expected
        )
    assert [record.error is not None for record in finished].count(True) == 1


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    "content",
    [
        b"my diary",
        b"file_name,keywords,scores,zero_shot,error\na.jpg,confirmed,,,\n",
        b'{"file_name": "a.jpg", "keywords": ["sky", "typed"], "scores": [0.5]}\n',
        b"file_name,keywords\na.jpg,sky",
        b"file\ttags\ra.jpg\tsky\rb.jpg\tsea",
        b'{"file_name": "a.jpg", "keywords": []}\n',
        b'{"file_name": "a.jpg", "keywords": ["sky"]}',
    ],
)
def test_resume_leaves_another_kind_of_file_alone(tmp_path, form, content):
    (tmp_path / "t").write_bytes(content)
    with pytest.raises(InputError, match="not kintag's"):
        Records(form, tmp_path / "t").resume()
    assert (tmp_path / "t").read_bytes() == content
