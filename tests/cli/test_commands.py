"""The commands, as a person types them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import precision_recall_curve

import kintag
from kintag.evaluation import plots
from kintag.sparse import SparseRows

FIGURES = {
    *("word_precision", "word_recall", "word_f1", "words_recalled", "micro_precision"),
    *("micro_recall", "micro_f1", "image_f1", "mean_average_precision", "det_error", "mean_length"),
}
KINTAG = [sys.executable, "-m", "kintag"]

pytestmark = pytest.mark.usefixtures("workspace")


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_train_says_what_to_expect_and_which_words_need_examples(run):
    with Path("tagged.csv").open("a") as table:
        table.write("new.jpg,zebra\n")
    status, out, err = run("train", "tagged.csv", "-o", "my.kintag", "--min-precision", "0.9")
    assert status == 0
    assert "121 tagged photos" in err
    assert "expect precision 0.9" in out
    assert "of 1 word: zebra" in out
    info = json.loads(run("info", "my.kintag", "--json").out)
    assert (info["photos"], info["words"], info["min_precision"]) == (121, 10, 0.9)
    assert "zebra (1)" in run("info", "my.kintag").out
    assert "new.jpg" in run("info", "my.kintag", "--ids").out.splitlines()


def test_annotate_follows_its_arguments_and_changes_no_file(run):
    Path("deep/er").mkdir(parents=True)
    shutil.copy("new.jpg", "deep/er/A.JPG")
    before = snapshot()
    names = ["new/1005.jpg", "deep/er/A.JPG", "new/1001.jpg"]
    status, out, _ = run("annotate", "my.kintag", names[0], "deep", names[2], "--format", "jsonl")
    assert (status, snapshot()) == (0, before)
    assert records(out) == [
        {"file_name": each.image, "keywords": each.keywords, "scores": each.scores}
        for each in kintag.Annotator.load("my.kintag").annotate(names)
    ]


def test_three_bad_files_among_a_thousand_are_listed_and_the_run_ends(run):
    Path("many").mkdir()
    photo = Path("new.jpg").read_bytes()
    bad = {"0100.jpg": photo[: len(photo) // 2], "0500.jpg": b"", "0900.jpg": b"some text"}
    for name in (f"{number:04}.jpg" for number in range(1003)):
        Path("many", name).write_bytes(bad.get(name, photo))
    status, out, err = run("annotate", "my.kintag", "many", "--format", "jsonl")
    assert (status, len(records(out))) == (1, 1003)
    failed = [record["file_name"] for record in records(out) if "error" in record]
    assert failed == [f"many/{name}" for name in bad]
    assert all(name in err for name in bad)


@pytest.mark.parametrize("command", ["train -o out.kintag", "evaluate --folds 2"])
def test_training_goes_on_past_a_bad_photo(command, run):
    Path("photos/0007.jpg").write_text("text")
    status, out, err = run(*command.split(), "tagged.csv", "--features", "grid")
    assert (status, err.count("0007.jpg:")) == (1, 1)
    assert "precision" in out


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.txt"])
def test_a_killed_run_resumes_to_the_output_of_a_whole_one(name, run):
    Path("photos/0002.jpg").write_text("text")
    arguments = ["annotate", "my.kintag", *["photos"] * 8, "-o", name]
    assert run(*arguments).status == 1
    whole = Path(name).read_bytes()
    Path(name).unlink()
    with subprocess.Popen([*KINTAG, *arguments], stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.stderr.readline()
        process.kill()
    for leftover in (Path(name).read_bytes(), whole[: len(whole) // 3], whole):
        Path(name).write_bytes(leftover)
        assert run(*arguments, "--resume").status == 1
        assert Path(name).read_bytes() == whole


def test_resume_refuses_the_file_of_another_run(run, monkeypatch):
    arguments = ["annotate", "my.kintag", "new", "-o", "out.jsonl"]
    annotate = kintag.Annotator.annotate

    def fail_at_the_end(*arguments, **options):
        yield from annotate(*arguments, **options)
        raise MemoryError

    with monkeypatch.context() as failing:
        failing.setattr(kintag.Annotator, "annotate", fail_at_the_end)
        assert run(*arguments).status == 1
    assert "other arguments" in run(*arguments, "--top", "1", "--resume").err
    assert run(*arguments, "--resume").status == 0
    assert list(Path().glob(".out*")) == [Path(".out.jsonl.checksums")]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.txt"])
def test_results_are_replaced_only_if_unedited(name, run):
    arguments = ["annotate", "my.kintag", "new", "-o", name]
    assert [run(*arguments, "--top", top).status for top in (1, 9)] == [0, 0]
    Path(name).write_text(edited := Path(name).read_text().replace("sea", "bay", 1))
    for _ in range(2):
        status, _, err = run(*arguments)
        assert (status, "has been edited" in err) == (1, True)
        assert run(*arguments, "--resume").status == 0
        assert Path(name).read_text() == edited


@pytest.mark.parametrize("room", [0, 70])
@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_a_full_disk_leaves_the_earlier_results(name, room, run):
    resource = pytest.importorskip("resource")
    arguments = ["annotate", "my.kintag", "new", "-o", name]
    run(*arguments, "--top", "1")
    before = {path: path.read_bytes() for path in Path().glob("*out.*")}
    failed = subprocess.run(
        [*KINTAG, *arguments, "--top", "6"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert (failed.returncode, failed.stderr.startswith(f"kintag: {name}: ")) == (1, True)
    assert {path: path.read_bytes() for path in Path().glob("*out.*")} == before
    assert run(*arguments).status == 0


def test_two_runs_on_one_file_take_turns(run):
    arguments = ["annotate", "my.kintag", *["photos"] * 4, "--format", "csv"]
    command = [*KINTAG, *arguments, "-o", "out.csv", "--resume"]
    processes = [subprocess.Popen(command) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert Path("out.csv").read_text() == run(*arguments).out


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.txt"])
def test_a_failed_write_is_recorded_and_tried_again(name, run):
    arguments = ["annotate", "my.kintag", "new", "--top", "2", "-o", name]
    run(*arguments)
    whole, sidecar = Path(name).read_text(), Path("new/1003.txt")
    sidecar.touch(0o444)
    assert run(*arguments, "--write", "txt").status == 1
    assert "read-only" in Path(name).read_text()
    assert run(*arguments, "--write", "txt", "--resume").status == 1
    sidecar.chmod(0o644)
    assert run(*arguments, "--write", "txt", "--resume").status == 0
    assert (Path(name).read_text(), sidecar.read_text().count(",")) == (whole, 1)
    assert run(*arguments).status == 0


@pytest.mark.parametrize(
    ("arguments", "file"),
    [
        ("annotate my.kintag photos -o out.csv", "out.csv"),
        ("annotate my.kintag photos", "standard output"),
        ("info my.kintag --ids", "standard output"),
        ("report my.kintag new", "report.html"),
        ("add my.kintag new.csv", "my.kintag"),
    ],
)
def test_a_failing_disk_is_told_in_words(arguments, file, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # The limit would cut it short.
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("printed").open("w") as printed:
        err = subprocess.run(
            [*KINTAG, *arguments.split()],
            stdout=printed,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        ).stderr
    assert err.splitlines()[-1].startswith(f"kintag: {file}: File too large; raise the limit")


def test_a_mistyped_option_is_named_with_those_on_offer():
    with pytest.raises(TypeError, match="no option 'tpo'; choose from top, "):
        kintag.Annotator.load("my.kintag").predict(["new.jpg"], tpo=1)


def test_a_slip_replaces_neither_results_nor_a_file_of_the_users(run):
    run("annotate", "my.kintag", "new", "-o", "out.csv")
    Path("empty").mkdir()
    Path("mine.tsv").write_text("a.jpg\tsea;sky")
    Image.open("new.jpg").save("holiday.png")
    before = snapshot()
    for slip in ("nwe -o out.csv", "empty -o out.csv", "new -o mine.tsv"):
        assert run("annotate", "my.kintag", *slip.split()).status == 1
    assert "not a plot" in run("evaluate", "new.csv", "--plot", "holiday.png").err
    assert snapshot() == before


def test_small_folds_do_not_flatter_the_figures(run):
    rows = [f"photos/{number:04}.jpg,word{number % 6}" for number in range(30)]
    Path("noise.csv").write_text("\n".join(["file_name,keywords", *rows]))
    arguments = "evaluate noise.csv --folds 30 --json --method patsi --features grid"
    assert json.loads(run(*arguments.split()).out)["mean_average_precision"] < 0.5


def test_output_is_learned_only_when_confirmed(run):
    run("annotate", "my.kintag", "new", "-o", "guesses.csv")
    status, _, err = run("add", "my.kintag", "guesses.csv")
    assert (status, "--confirmed" in err) == (1, True)
    assert "Added 24 photos" in run("add", "my.kintag", "guesses.csv", "--confirmed").out


def test_own_keywords_pass_a_photo_over_or_complete_it(run):
    Path("new/1000.txt").write_text("day, sunset, night")
    arguments = ["annotate", "my.kintag", "new", "--format", "jsonl", "--top", "6"]
    assert records(run(*arguments, "--only-untagged").out) == records(run(*arguments).out)[1:]
    completed = records(run(*arguments, "--complete").out)[0]["keywords"]
    assert sorted(completed) == ["balloon", "fence", "grass", "mountains", "sand", "sea"]


def test_a_dry_run_shows_what_writing_then_does(run):
    before, [words] = snapshot(), kintag.Annotator.load("my.kintag").predict(["new.jpg"])
    plan = run("annotate", "my.kintag", "new.jpg", "--write", "txt", "--dry-run").out
    assert all(word in plan for word in words)
    assert snapshot() == before
    assert run("annotate", "my.kintag", "new.jpg", "--write", "txt").status == 0
    assert Path("new.txt").read_text().strip() == ", ".join(words)


def test_word_options_are_lists_and_a_typo_is_pointed_out(run):
    options = ["--allow", "sea,sand", "--allow", "day", "--deny", "day,dya", "--top", "5"]
    _, out, err = run("annotate", "my.kintag", "new.jpg", "--format", "jsonl", *options)
    assert sorted(records(out)[0]["keywords"]) == ["sand", "sea"]
    assert "'dya'" in err


def test_evaluate_agrees_with_the_library(run):
    status, out, _ = run("evaluate", "tagged.csv", "--test", "new.csv", "--json", "--top", "3")
    figures, test = json.loads(out), kintag.read_collection("new.csv")
    predicted = kintag.Annotator.load("my.kintag").predict(test.images, top=3)
    correct = sum(len(set(a) & set(b)) for a, b in zip(predicted, test.keywords, strict=True))
    assert (status, FIGURES - set(figures), figures["mean_length"]) == (0, set(), 3)
    assert figures["micro_precision"] == pytest.approx(correct / (3 * 24))


def test_evaluate_counts_unknown_words_as_missed_and_warns_of_copies(run):
    Image.open("photos/0003.jpg").point(lambda level: level + 1).save("copy.png")
    Path("test.csv").write_text("file_name,keywords\ncopy.png,zebra\nnew.jpg,zebra\n")
    _, out, err = run("evaluate", "tagged.csv", "--test", "test.csv", "--json", "--per-word")
    assert json.loads(out)["words"]["zebra"]["true"] == 2
    assert json.loads(out)["word_recall"] == 0
    assert "copy.png ~ photos/0003.jpg" in err


def test_cross_validation_is_seeded_and_can_be_plotted(run, need_module):
    need_module("matplotlib")
    arguments = ["evaluate", "tagged.csv", "--features", "grid", "--folds", "3", "--per-word"]
    assert run(*arguments, "--plot", "curve.png").out == run(*arguments).out
    assert run(*arguments, "--seed", "1").out != run(*arguments).out
    assert Image.open("curve.png").size == (720, 540)


def test_a_fused_models_plot_has_a_curve_for_each_feature(run, need_module):
    need_module("matplotlib")
    run("evaluate", "tagged.csv", "--test", "new.csv", "--method", "mfom", "--plot", "curves.svg")
    drawing = Path("curves.svg").read_text()
    assert all(name in drawing for name in ("rgb-terms", "gabor-terms", "fused"))


def test_the_curve_is_scikit_learns():
    random = np.random.default_rng(0)
    truth, scores = random.random((30, 4)) < 0.3, random.integers(1, 9, (30, 4)).astype(float)
    ours = plots.precision_recall_curve(*map(SparseRows.from_dense, (truth, scores)))
    theirs = precision_recall_curve(truth.ravel(), scores.ravel())
    np.testing.assert_allclose(ours, [curve[-2::-1] for curve in theirs[:2]])


def test_vector_files_without_words_match_by_position(run):
    random = np.random.default_rng(0)
    Y = random.random((300, 12)) < 0.3
    Y[:, 0] = ~Y.any(axis=1)
    X = Y + random.normal(0, 0.1, Y.shape)
    np.savez("train.npz", X=X[:250], Y=Y[:250], words=list("zyxwvutsrqpo"))
    np.savez("test.npz", X=X[250:], Y=Y[250:])
    out = run("evaluate", "train.npz", "--test", "test.npz", "--metric", "cosine", "--json").out
    assert json.loads(out)["word_f1"] > 0.9


def test_an_approximate_index_is_measured_saved_and_corrected(run, need_module):
    need_module("usearch")
    X = np.random.default_rng(0).normal(size=(1500, 8))
    np.savez("rows.npz", X=X, Y=np.column_stack([X[:, 0] > 0, X[:, 0] <= 0]))
    assert "measured recall" not in run("train", "rows.npz", "-o", "exact.kintag").out
    assert "measured recall" in run("train", "rows.npz", "-o", "graph.kintag", "--approximate").out
    with kintag.Annotator.editing("graph.kintag") as annotator:
        annotator.add(X[:1] + 9, [["far"]]).remove(X[:10])
    exact, graph = map(kintag.Annotator.load, ("exact.kintag", "graph.kintag"))
    assert graph.info()["index_recall"] > 0.95
    assert "far" in graph.predict(X[:1] + 9)[0]
    assert graph.predict(X[10:60], top=1) == exact.predict(X[10:60], top=1)


def test_explain_lists_the_photos_behind_each_keyword(run):
    annotator = kintag.Annotator.load("my.kintag")
    [words], votes = annotator.predict(["new.jpg"]), annotator.explain("new.jpg")
    shown = json.loads(run("explain", "my.kintag", "new.jpg", "--json").out)
    assert shown == {word: [vote._asdict() for vote in votes[word]] for word in words}
    heaviest = max(votes[words[0]], key=lambda vote: vote.weight)
    assert heaviest.id in run("explain", "my.kintag", "new.jpg").out


def test_explain_shows_the_strength_that_decides_each_word(run):
    annotator = kintag.Annotator.load("my.kintag")
    [given], [chances] = annotator.predict(["new.jpg"]), annotator.predict_proba(["new.jpg"])
    for word in annotator.explain("new.jpg"):
        shown = run("explain", "my.kintag", "new.jpg", "--word", word, "--votes", "1").out
        strength, threshold, chance = map(float, re.findall(r"-?\d\.\d+", shown.splitlines()[-1]))
        assert (strength > threshold) == (word in given)
        assert chance == pytest.approx(chances[annotator.words.index(word)], abs=0.006)
        assert "(all photos)" in shown
    assert len(annotator.explain("new.jpg")) > len(given)


def test_add_and_remove_change_the_file(run):
    Path("fixes.csv").write_text("file_name,keywords\nnew/1001.jpg,zebra\nphotos/0001.jpg,sea\n")
    assert "Added 1 photo and retagged 1." in run("add", "my.kintag", "fixes.csv").out
    assert "zebra" in run("annotate", "my.kintag", "new/1001.jpg").out
    assert "119 photos left" in run("remove", "my.kintag", "new", "photos/0001.jpg").out
    assert "zebra" not in run("info", "my.kintag").out


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("train tagged.csv", 2, "--output"),
        ("train tagged.csv -o m --metric l3", 2, "choose from l1"),
        ("train tagged.csv -o m --features sift", 2, "unknown feature"),
        ("train tagged.csv -o m --synonyms men", 2, "WORD=PREFERRED"),
        ("train tagged.csv -o m --fusion tree", 1, "fusion does not apply"),
        ("train tagged.csv -o m --method mfom --approximate", 1, "does not apply"),
        ("train tagged.csv -o tagged.csv", 1, "not a kintag model"),
        ("train tagged.csv -o nowhere/m", 1, "does not exist"),
        ("train absent.csv -o m", 1, "absent.csv"),
        ("annotate absent.kintag new", 1, "absent.kintag"),
        ("annotate new.jpg my.kintag", 1, "not a kintag model"),
        ("annotate my.kintag new --top 0", 2, "--top"),
        ("annotate my.kintag new --resume", 2, "-o"),
        ("annotate my.kintag new -o tagged.csv", 1, "choose another name"),
        ("annotate my.kintag new -o my.kintag", 1, "choose another name"),
        ("annotate my.kintag new -o nowhere/out.csv", 1, "nowhere: No such"),
        ("annotate my.kintag new --also fog", 1, "SigLIP"),
        ("evaluate tagged.csv --test new.csv --folds 3", 2, "not both"),
        ("evaluate new.csv --folds 30", 1, "there are 24"),
        ("evaluate new.csv --plot new.jpg", 2, "plot format"),
        ("explain my.kintag new.jpg --word snad", 1, "did you mean sand"),
        ("remove my.kintag new.jpg", 1, "not in the model"),
        ("tag", 2, "No such command"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(arguments, status, cause, run):
    before = snapshot()
    outcome = run(*arguments.split())
    [complaint] = [line for line in outcome.err.splitlines() if line.startswith("kintag:")]
    assert (outcome.status, outcome.out) == (status, "")
    assert cause in complaint
    assert before == snapshot()


def test_progress_shows_on_a_terminal_only(run):
    termios = pytest.importorskip("termios")
    assert "Describing" not in run("train", "new.csv", "-o", "m").err
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([*KINTAG, "train", "new.csv", "-o", "m"], stderr=terminal, check=True)
    assert b"Describing photos" in os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(("name", "floor"), [("corel5k", 0.19), ("scenes", 0.70)])
def test_the_published_method_on_real_photos(name, floor, data, run):
    sources = [data / name / "train.csv", "--test", data / name / "test.csv"]
    method = "--method patsi --features grid --metric l1 --objective word_f1 --json"
    assert json.loads(run("evaluate", *sources, *method.split()).out)["word_f1"] >= floor


@pytest.mark.parametrize(
    ("name", "floors"),
    [("corel5k", {"word_f1": 0.34, "micro_f1": 0.52}), ("scenes", {"micro_f1": 0.82})],
)
def test_the_default_on_real_photos(name, floors, data, run):
    out = run(
        "evaluate", data / name / "train.csv", "--test", data / name / "test.csv", "--json"
    ).out
    assert all(json.loads(out)[figure] >= floor for figure, floor in floors.items()), out


@pytest.mark.parametrize("name", ["o.csv", "o.jsonl"])
def test_a_deleted_row_and_an_unended_last_one_are_edits_too(workspace, run, name):
    command, results = ["annotate", "my.kintag", "new", "--top", "1", "-o", name], Path(name)
    run(*command)
    lines = results.read_text().splitlines(keepends=True)
    results.write_text(shorter := "".join(lines[:2] + lines[3:]))
    assert (run(*command).status, results.read_text()) == (1, shorter)
    edited = "".join(lines[:-1]) + lines[-1].replace("0.", "0.0")
    results.write_text(edited.rstrip("\n"))
    assert (run(*command, "--resume").status, results.read_text()) == (0, edited)
    assert "other arguments" in run(*command, "--write", "xmp", "--resume").err


def test_a_report_is_no_more_open_than_its_photos(workspace, run):
    Path("new/1003.jpg").chmod(0o600)
    run("report", "my.kintag", "new")
    assert Path("report.html").stat().st_mode & 0o077 == 0
