"""The real DINOv2 and SigLIP, which are downloaded if this machine lacks them."""

import csv
import pickle
import subprocess
import sys

import numpy as np
import pytest

import kintag
from kintag.errors import NotApplicableError

# The command line, in a process that can neither look for a download nor decode a photo.
CACHE_ALONE = """
import sys
from kintag.cli import main
from kintag.pixels import photo

sys.modules["huggingface_hub"] = photo.decode_file = None
main()
"""


@pytest.fixture(scope="module")
def corel(data):
    with (data / "corel5k" / "train.csv").open() as table:
        return [(data / "corel5k" / name, words) for name, words in list(csv.reader(table))[1:]]


def cosines(first, second):
    first, second = first.astype(float), second.astype(float)
    return (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


def test_dinov2_tags_photos_and_a_second_run_reads_only_the_cache(
    data, corel, run, tmp_path, monkeypatch
):
    monkeypatch.setenv("KINTAG_CACHE", str(tmp_path / "cache"))
    rows = {
        word: [at for at, (_, words) in enumerate(corel) if word in words.split(";")][:12]
        for word in ("tiger", "plane", "flowers")
    }
    table = [f"{corel[at][0]},{word}" for word, found in rows.items() for at in found[:9]]
    (tmp_path / "tagged.csv").write_text("\n".join(["file_name,keywords", *table]))
    model, new = tmp_path / "m.kintag", [at for found in rows.values() for at in found[9:]]
    assert run("train", tmp_path / "tagged.csv", "-o", model, "--features", "dinov2").status == 0

    annotate = ["annotate", model, *(corel[at][0] for at in new), "--top", "1"]
    first = run(*annotate)
    assert [line.split()[-2] for line in first.out.splitlines()] == np.repeat([*rows], 3).tolist()
    second = subprocess.check_output([sys.executable, "-c", CACHE_ALONE, *annotate], text=True)
    assert second == first.out

    found = kintag.extract([corel[at][0] for at in new], "dinov2", cache=True)
    assert cosines(found, np.load(data / "corel5k" / "dinov2-small.npy")[new]).min() > 0.995


def test_a_model_records_what_fast_stands_for(corel, tmp_path):
    paths, keywords = zip(*((path, words.split(";")) for path, words in corel[:4]), strict=True)
    kintag.Annotator("fast").fit(paths, keywords).save(tmp_path / "m.kintag")
    described = str(kintag.Annotator.load(tmp_path / "m.kintag").info())
    assert ("dinov2@140" in described, "fast" in described) == (True, False)


def test_siglip_judges_words_from_their_text(data, corel, tmp_path, monkeypatch):
    published = np.load(data / "corel5k" / "siglip-base.npy")[: len(corel)]
    found = kintag.extract([path for path, _ in corel[:2]], "siglip")
    assert cosines(found, published[:2]).min() > 0.995

    annotator = kintag.Annotator("siglip", cache=tmp_path)
    annotator.fit(words=["Animals|Tiger", "lighthouse"])
    tigers = np.array(["tiger" in words.split(";") for _, words in corel])
    given = np.array(["Animals|Tiger" in words for words in annotator.predict(published)])
    assert given[tigers].mean() > 0.8
    assert given[~tigers].mean() < 0.06  # Two words are few rivals for all of Corel5k.

    monkeypatch.setattr("kintag._core.network.encode_text", None)  # The cache has the texts.
    again = kintag.Annotator("siglip", cache=tmp_path).fit(words=annotator.words)
    again = pickle.loads(pickle.dumps(again))
    assert np.array_equal(again.predict_proba(published), annotator.predict_proba(published))

    second = kintag.Annotator("grid,siglip", cache=tmp_path).fit(words=annotator.words)
    assert second.predict([corel[tigers.argmax()][0]], top=1) == [["Animals|Tiger"]]
    with pytest.raises(NotApplicableError, match="--features siglip"):
        kintag.Annotator("dinov2").fit(words=annotator.words)
