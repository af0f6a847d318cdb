"""`kintag explain --picture`, with the real SigLIP."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kintag
from drawings import draw
from review_support import save_dog_at_top_right


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def explain(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    save_dog_at_top_right(data, photo := folder / "turned.jpg")
    kintag.Annotator("best").fit(words=["dog", "sunset", "bus"]).save(model := folder / "my.kintag")
    return "explain", model, photo


def brightness_kept(picture, photo):
    """Of a picture with one panel, the share of the upright photo's light left in each quarter."""
    panel = Image.open(picture).convert("L").crop((20, 20, 660, 500))
    upright = Image.open(photo).convert("L").rotate(-90, expand=True)
    panel, upright = (it.resize((2, 2), Image.Resampling.BOX) for it in (panel, upright))
    return np.asarray(panel, float) / np.asarray(upright)


@pytest.mark.parametrize("word", ["dog", "a puppy"])
def test_the_upright_photo_stays_bright_where_the_word_is(run, explain, word):
    assert run(*explain, "--word", word, "--picture", "out.png").status == 0
    kept = brightness_kept("out.png", explain[-1])
    assert kept[0, 1] > 0.55 > kept[1, 0]


def test_a_word_about_the_whole_photo_dims_nothing(run, explain):
    run(*explain, "--word", "sunset", "--picture", "out.png")
    assert brightness_kept("out.png", explain[-1]) == pytest.approx(np.ones((2, 2)), abs=0.03)


def test_each_word_in_any_script_has_a_panel_and_an_earlier_picture_is_replaced(run, explain):
    assert run(*explain, "--word", "dog", "--picture", "out.png").status == 0
    width, height = Image.open("out.png").size
    words = ["犬", "كلب", "собака\n🐕", "very " * 200]
    outcome = run(*explain, *(f"--word={word}" for word in words), "--picture", "out.png")
    assert "犬: not a word of the model" in outcome.out
    assert Image.open("out.png").size == (2 * width - 20, 2 * height - 20)


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        ("0.png", "is the photo itself"),
        ("link.png", "is the photo itself"),
        ("1.png", "was not drawn by kintag"),
        ("model.png", "was not drawn by kintag"),
        ("out.jpg", "ends in .png"),
        ("absent/out.png", "does not exist"),
        ("out.png", "--features best"),
    ],
)
def test_a_refusal_changes_no_file(run, picture, message):
    images, keywords = zip(*map(draw, range(6)), strict=True)
    kintag.Annotator().fit(images, keywords).save("model.png")
    for number in range(2):
        images[number].save(f"{number}.png")
    Path("link.png").symlink_to("0.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run("explain", "model.png", "0.png", "--picture", picture)
    assert (outcome.status, message in outcome.err) == (1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
