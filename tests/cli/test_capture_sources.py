"""Years and events, as `train` and `annotate` take them from all of a photo's files."""

import json
from pathlib import Path

import pytest

import kintag
from drawings import draw
from encoders_support import save_network
from kintag.keywords import companions
from metadata_support import exif_block, xmp_packet


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KINTAG_CACHE", str(tmp_path / "cache"))


def train(run, dates_of_words, *options):
    """Eight photos for each word. `{}` in its date stands for an hour, which differs for each."""
    rows = ["file_name,keywords"]
    for word, date in dates_of_words.items():
        for hour in range(10, 18):
            name = f"{len(rows)}.jpg"
            draw(len(rows))[0].save(name, exif=exif_block(date.format(hour)))
            rows.append(f"{name},{word}")
    Path("tagged.csv").write_text("\n".join(rows))
    run("train", "tagged.csv", "-o", "my.kintag", *options)


def words_for(run, name):
    return json.loads(run("annotate", "my.kintag", name, "--format", "jsonl").out)["keywords"]


YEARS = {"1975": "1975", "2019": "2019:07:14 {}:30:00", "2021": "2021:03:04 {}:30:00"}


@pytest.mark.parametrize("date", ["2000:01:01 00:00:00", "1975", "1968:06"])
def test_photos_that_share_a_factory_date_or_a_vague_one_are_no_event(run, date):
    events = {"fair": date, "wedding": "2018:06:03 {}:00:00", "regatta": "2020:09:12 {}:00:00"}
    train(run, events)
    assert set(kintag.Annotator.load("my.kintag").info()["context"]["words"]) == {
        "wedding",
        "regatta",
    }


def test_a_date_is_the_same_with_the_cache_and_follows_a_new_sidecar(run, need_module, tmp_path):
    need_module("transformers")
    save_network(tmp_path / "tiny")
    train(run, YEARS, "--features", f"hf:{tmp_path / 'tiny'}")
    draw(99)[0].save("scan.tif", tiffinfo={700: xmp_packet('photoshop:DateCreated="2019-02-03"')})
    assert [words_for(run, "scan.tif") for _ in range(3)] == [["2019"]] * 3
    assert (tmp_path / "cache" / "features.sqlite").exists()
    for year in ("1975", "2021"):
        Path("scan.tif.xmp").write_bytes(xmp_packet(f'exif:DateTimeOriginal="{year}"'))
        assert words_for(run, "scan.tif") == [year]


@pytest.mark.parametrize(("option", "looks"), [("--context", 1), ("--no-context", 0)])
def test_only_a_model_that_goes_by_time_looks_for_sidecars(run, monkeypatch, option, looks):
    train(run, YEARS, option)
    asked = []
    monkeypatch.setattr(companions, "sidecars", lambda photo: asked.append(photo) or [])
    kintag.Annotator.load("my.kintag").predict(["1.jpg"])
    assert len(asked) == looks
