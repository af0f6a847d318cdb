"""Near-copies share a fold, wherever photos are held out."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kintag


def write_crops(pictures, keywords, share):
    """crops.csv, with three crops of each picture, and single.csv with one of each."""
    random, rows = np.random.default_rng(0), []
    for number, (picture, words) in enumerate(zip(pictures, keywords, strict=True)):
        size = (share * np.array(picture.size)).astype(int)
        for crop in range(3):
            corner = random.integers(np.array(picture.size) - size + 1)
            picture.crop((*corner, *(corner + size))).save(f"{number}-{crop}.png")
            rows.append(f"{number}-{crop}.png,{';'.join(words)}")
    for name, listed in (("crops.csv", rows), ("single.csv", rows[::3])):
        Path(name).write_text("\n".join(["file_name,keywords", *listed]))


@pytest.fixture(autouse=True)
def _in_a_private_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def crops_with_random_words():
    """Nothing but a photo's other crops can tell its word, so a quarter of guesses are right."""
    random = np.random.default_rng(0)
    pictures = []
    for _ in range(80):
        palette = random.integers(256, size=(4, 3), dtype=np.uint8)
        patches = palette[random.integers(4, size=random.integers(8, 24, size=2))]
        pictures.append(Image.fromarray(patches).resize((192, 128)))
    write_crops(pictures, random.permutation(list("abcd") * 20)[:, None], 0.9)


@pytest.mark.usefixtures("crops_with_random_words")
@pytest.mark.parametrize(
    "command",
    [
        "evaluate --json",
        "evaluate --json --method patsi --features cedd",
        "evaluate --json --method mfom --features rgb-terms",
        "compare --format jsonl --features grid",
    ],
)
def test_crops_do_not_give_each_others_words_away(command, run):
    figures = json.loads(run(*command.split(), "crops.csv", "--top", 1).out)
    assert figures["micro_precision"] < 0.4


@pytest.mark.usefixtures("crops_with_random_words")
def test_fusion_does_not_learn_from_crops_of_its_held_out_photos():
    photos = kintag.read_collection("crops.csv")
    annotator = kintag.Annotator(method="mfom").fit(photos.images, photos.keywords)
    assert annotator.info()["expected_precision"] < 0.4


def test_subjects_that_are_each_one_tight_group_are_still_split(run):
    Y = np.repeat(np.eye(6), 12, axis=0)
    np.savez("rows.npz", X=Y + np.random.default_rng(0).normal(0, 0.01, Y.shape), Y=Y)
    assert json.loads(run("evaluate", "rows.npz", "--json").out)["micro_f1"] > 0.9


def test_real_crops_get_the_figures_of_single_photos(data, run):
    photos = kintag.read_collection(data / "corel5k" / "train.csv")
    write_crops(map(Image.open, photos.images[::15]), photos.keywords[::15], 0.8)
    crops, single = (
        json.loads(run("evaluate", name, "--json").out) for name in ("crops.csv", "single.csv")
    )
    assert crops["micro_f1"] == pytest.approx(single["micro_f1"], abs=0.05)
