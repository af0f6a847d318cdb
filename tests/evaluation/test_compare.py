"""`kintag compare`."""

import csv
import json
import re

import numpy as np
import pytest
from PIL import Image
from sklearn.neighbors import KNeighborsClassifier

import kintag
from kintag.evaluation import tables
from kintag.features import extraction
from scoring_support import as_keywords, tagged_rows

pytestmark = pytest.mark.usefixtures("workspace")


def rows_of(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


def test_each_combination_gets_the_figures_of_evaluate(run):
    study = ["--features", "grid,cedd+grid", "--metrics", "l1,js", "--transfers", "r1,t1"]
    rows = rows_of(run("compare", "tagged.csv", *study, "--seed", "3", "--format", "jsonl"))
    assert len({(row["features"], row["metric"], row["transfer"]) for row in rows}) == 8
    alone = "--method patsi --features cedd,grid --metric js --transfer t1 --objective word_f1"
    expected = json.loads(
        run("evaluate", "tagged.csv", *alone.split(), "--seed", "3", "--json").out
    )
    assert rows[-1].pop("options") == expected.pop("options")
    assert {name: rows[-1][name] for name in expected} == expected


def test_each_feature_is_extracted_once(run, monkeypatch):
    calls, describe = [], extraction.describe
    monkeypatch.setattr(extraction, "describe", lambda *it: calls.append(it[1]) or describe(*it))
    run("compare", "new.csv", "--features", "grid,cedd,grid+cedd", "--metrics", "l1,l2")
    default = kintag.Annotator.load("my.kintag").info()["features"]  # These find the near-copies.
    assert calls == [[*default, "grid", "cedd"]] * 24


def test_an_undefined_combination_is_left_out_with_its_reason(run):
    outcome = run("compare", "new.csv", "--features", "grid,cedd", "--metrics", "gauss-kl")
    assert [line.split()[0] for line in outcome.out.splitlines()] == ["features", "grid"]
    assert "cedd under gauss-kl is left out" in outcome.err
    assert run("compare", "new.csv", "--features", "cedd", "--metric", "gauss-kl").status == 1
    assert run("compare", "new.csv", "--metrics", "l3").status == 2


def test_csv_best_words_and_plot(run, need_module):
    need_module("matplotlib")
    extras = ["--best-words", "2", "--best-words", "99", "--plot", "bars.png", "--format", "csv"]
    [row] = csv.DictReader(
        run("compare", "new.csv", "--features", "grid", *extras).out.splitlines()
    )
    assert float(row["best_99_f1"]) == pytest.approx(float(row["word_f1"]))
    assert float(row["best_2_f1"]) > float(row["word_f1"])
    assert Image.open("bars.png").format == "PNG"


@pytest.mark.parametrize("test", [None, "new.csv"])
def test_each_method_gets_the_figures_of_evaluate(test):
    rows = kintag.compare("tagged.csv", test, "grid", ["auto", "mfom", "mlknn"], folds=2)
    for row in rows:
        alone = kintag.evaluate("tagged.csv", test, 2, features="grid", method=row["method"])
        assert {name: row[name] for name in alone} == alone
        assert row["micro_f1_low"] <= row["micro_f1"] <= row["micro_f1_high"]
        assert min(row["fit_seconds"], row["tag_seconds"]) > 0
    assert max(rows, key=lambda row: row["micro_f1"])["micro_f1_p"] is None


def test_a_result_says_what_it_came_from(run):
    result = kintag.evaluate("tagged.csv", "new.csv", method="jec", per_word=True)
    command = "evaluate tagged.csv --test new.csv --method jec --per-word --json"
    assert result == json.loads(run(*command.split()).out)
    assert (result["version"], result["options"]["method"]) == (kintag.__version__, "jec")

    X, Y = tagged_rows(40)
    words = as_keywords(Y)
    sources = [(X, words), (X.copy(), words), (X + 1, words), (X, [["other"], *words[1:]])]
    digests = [kintag.evaluate(source, method="jec")["data_digest"] for source in sources]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 3


def test_estimators_and_functions_can_be_rivals():
    def thumbnails(images):
        return [np.asarray(image.resize((3, 3))).ravel() for image in images]

    rivals = ["jec", KNeighborsClassifier(3)]
    rows = kintag.compare("tagged.csv", "new.csv", [["grid", thumbnails]], rivals)
    assert [(row["features"], row["method"]) for row in json.loads(json.dumps(rows))] == [
        ("grid+thumbnails", "jec"),
        ("grid+thumbnails", "KNeighborsClassifier"),
    ]


def test_options_may_be_singular_and_sources_must_match():
    X, Y = tagged_rows(40)
    source = X, as_keywords(Y)
    [row] = kintag.compare(source, method="jec", metric="l1")
    assert (row["features"], row["method"], row["metric"]) == ("precomputed", "jec", "l1")
    with pytest.raises(kintag.errors.InputError, match="24 and 3 columns"):
        kintag.compare(source, (X[:, :3], source[1]))


def test_tables_for_pages_and_papers(run):
    study = "compare tagged.csv --test new.csv --methods jec,patsi --figures hamming_loss --format"
    markdown, latex = (run(*study.split(), form).out.splitlines() for form in ("markdown", "latex"))
    assert markdown[0] == "| features | method | hamming_loss | p | fit_seconds | tag_seconds |"
    assert re.match(r"\| default \| jec \| 0\.\d{3} \(0\.\d{3}-0\.\d{3}\) \| ", markdown[2])
    assert re.match(r"default & jec & 0\.\d{3} \(0\.\d{3}--0\.\d{3}\) & ", latex[4])
    assert r"a\|b \<i\> \_c" in tables.as_markdown([["a|b <i> _c"]])
    assert r"50\% \textbackslash{}input\{a\_b\}" in tables.as_latex([[r"50% \input{a_b}"]])
    assert run(*study.replace("jec", "jek").split(), "csv").status == 2


def test_cross_validation_describes_each_photo_once(workspace):
    described = []

    def thumbnails(images):
        described.extend(images)
        return [np.asarray(image.resize((4, 4))).ravel() for image in images]

    kintag.evaluate("tagged.csv", features=thumbnails, folds=3)
    assert len(described) == 120
