"""The programs in examples/, run as their readers would run them."""

import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import kintag

EXAMPLES = Path(__file__).parents[1] / "examples"


def output_of(example, *arguments):
    return subprocess.check_output([sys.executable, EXAMPLES / example, *arguments], text=True)


def test_the_demo_prints_keywords_and_says_that_it_is_synthetic():
    output = output_of("demo.py")
    assert "synthetic" in output
    assert "train TAGGED -o my.kintag" in output
    lines = output.splitlines()
    pairs = [(lines[at - 1], line) for at, line in enumerate(lines) if line.startswith("   drawn")]
    assert len(pairs) == 8
    assert all(drawn.split()[1].rstrip(",") in given for given, drawn in pairs)


def test_the_pipeline_finds_good_settings(workspace):
    assert float(output_of("sklearn_pipeline.py", "tagged.csv").split()[1]) > 0.75


def test_the_batch_job_tags_each_photo_once(workspace):
    arguments = ["batch_job.py", "my.kintag", "new", "keywords.sqlite"]
    assert output_of(*arguments) == "24 new photos\n"
    shutil.copy("new.jpg", "new/late.jpg")
    assert output_of(*arguments) == "1 new photos\n"
    with closing(sqlite3.connect("keywords.sqlite")) as db:
        words = [
            word for (word,) in db.execute("SELECT word FROM keyword WHERE path LIKE '%late%'")
        ]
    assert [words] == kintag.Annotator.load("my.kintag").predict(["new.jpg"])


class WebService:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()

    def post(self, path, photo="new.jpg"):
        request = Request(self.address + path, Path(photo).read_bytes())
        with build_opener(ProxyHandler({})).open(request) as reply:
            return json.load(reply)


@contextmanager
def web_service(*options):
    command = [sys.executable, EXAMPLES / "web_service.py", "my.kintag", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield WebService(process)
        finally:
            process.terminate()


@pytest.mark.parametrize("features", ["default", "fast"])
def test_the_web_service_annotates_and_learns(features, workspace, request):
    if features == "fast":
        request.getfixturevalue("data")  # Like the other tests that download a network.
        photos = kintag.read_collection("tagged.csv")
        kintag.Annotator(features).fit(photos.images, photos.keywords).save("my.kintag")
    [expected] = kintag.Annotator.load("my.kintag").predict(["new.jpg"])
    with web_service() as service:
        with ThreadPoolExecutor(4) as pool:
            replies = list(pool.map(service.post, ["/annotate"] * 8))
        assert [reply["keywords"] for reply in replies] == [expected] * 8
        assert service.post("/add?keyword=zebra") == {"photos": 121}
        learned = service.post("/annotate")["keywords"]
        assert "zebra" in learned or features == "fast"  # To that, drawings are near twins.
        for path in ("/annotate", "/add?keyword=text"):
            with pytest.raises(HTTPError, match="400"):
                service.post(path, "tagged.csv")
    saved = kintag.Annotator.load("my.kintag")
    assert "zebra" in saved.words
    assert saved.predict(["new.jpg"]) == [learned]


def test_the_web_service_loses_no_correction_in_a_crash(workspace):
    original = Path("my.kintag").read_bytes()
    with web_service() as service:
        service.post("/add?keyword=horse")
        service.post("/add?keyword=zebra")
        service.post("/add?keyword=kite", "new/1001.jpg")
        before = service.post("/annotate")
        service.process.kill()
    assert Path("my.kintag").read_bytes() == original

    journal = Path("my.kintag.journal").read_bytes()
    for _ in range(2):  # The second is as after a crash between saving and clearing the journal.
        Path("my.kintag.journal").write_bytes(journal)
        with web_service() as service:
            assert service.post("/annotate")["keywords"] == before["keywords"] == ["zebra"]
        saved = kintag.Annotator.load("my.kintag")
        assert len(saved.ids) == 122
        assert {"horse", "zebra", "kite"} & set(saved.words) == {"zebra", "kite"}


def test_the_web_service_saves_now_and_then_and_keeps_other_editors_changes(workspace):
    with web_service("--save-every", "2") as service:
        service.post("/add?keyword=zebra")
        with kintag.Annotator.editing("my.kintag") as annotator:
            assert "zebra" not in annotator.words
            annotator.rename({"sea": "ocean"})
        service.post("/add?keyword=kite", "new/1001.jpg")
        assert {"zebra", "kite", "ocean"} <= set(kintag.Annotator.load("my.kintag").words)
