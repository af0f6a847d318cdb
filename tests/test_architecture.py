"""What docs/architecture.md says of the code's shape."""

import json
import re
from pathlib import Path

import pytest

import kintag
from kintag.errors import NotApplicableError
from kintag.model import format as model_format


def add_the_pages_method(monkeypatch, subclass=""):
    page = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
    scorer, line = re.findall(r"^```py\n(.*?)^```", page, re.M | re.S)
    names = dict(vars(model_format))
    exec(scorer + subclass, names)
    monkeypatch.setattr(model_format, "METHODS", model_format.METHODS | eval(f"{{{line}}}", names))


def test_the_pages_new_method_is_tuned_evaluated_and_saved(workspace, run, monkeypatch):
    add_the_pages_method(monkeypatch)
    assert "expect precision" in run("train", "tagged.csv", "-o", "m", "--method", "centroid").out
    photos = kintag.read_collection("tagged.csv")
    fresh = kintag.Annotator(method="centroid").fit(photos.images, photos.keywords)
    [annotation] = kintag.Annotator.load("m").annotate(["new.jpg"], min_precision=0.7)
    assert [annotation] == list(fresh.annotate(["new.jpg"], min_precision=0.7))
    assert 0.3 < annotation.scores[0] < 1
    figures = json.loads(run("evaluate", "tagged.csv", "--method", "centroid", "--json").out)
    assert figures["micro_f1"] > 0.6
    assert "1000.jpg" in run("search", "m", "new", "--like", "new.jpg").out.splitlines()[0]
    assert "does not apply to the method centroid" in run("add", "m", "new.csv").err


def test_a_field_that_the_record_lacks_is_not_lost_in_silence(workspace, monkeypatch):
    with_another_field = """
@dataclass(frozen=True, eq=False)
class CentroidScorer(CentroidScorer):
    smoothing: float = 0.1
"""
    add_the_pages_method(monkeypatch, with_another_field)
    annotator = kintag.Annotator(method="centroid").fit(kintag.read_collection("new.csv"))
    with pytest.raises(NotApplicableError, match=r"CentroidScorer .* losing smoothing; .* Record"):
        annotator.save("m")
    assert not Path("m").exists()
