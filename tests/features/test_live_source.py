"""When `annotate` reads ahead of its results, on a clock that only the source moves."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

import kintag
from kintag.features import live_source, pipeline


class Camera:
    """Yields one photo after each of some waits, and counts them."""

    def __init__(self, photo, monkeypatch):
        self.photo, self.now, self.taken = photo, 0.0, 0
        clock = SimpleNamespace(perf_counter=lambda: self.now)
        monkeypatch.setattr(live_source, "time", clock)
        monkeypatch.setattr(pipeline, "time", clock)

    def frames(self, waits):
        for wait in waits:
            self.now += wait
            self.taken += 1
            yield self.photo


@pytest.fixture(params=[1, 2], ids=["1 thread", "2 threads"])
def annotator(drawn, request):
    return kintag.Annotator.load(drawn / "my.kintag", threads=request.param)


@pytest.fixture
def read_ahead(annotator, drawn, monkeypatch):
    """For each result, how many later photos had been taken when it was yielded."""

    def run(waits):
        camera = Camera(drawn / "new.jpg", monkeypatch)
        [expected] = annotator.annotate([camera.photo])
        counts = []
        for done, annotation in enumerate(annotator.annotate(camera.frames(waits)), start=1):
            assert annotation == expected
            counts.append(camera.taken - done)
        assert len(counts) == len(waits)
        return counts

    return run


def test_a_slow_generator_gets_each_result_before_it_is_asked_again(read_ahead):
    assert read_ahead([0] + [0.05] * 29) == [0] * 30


def test_so_does_one_that_gives_short_bursts(read_ahead):
    assert read_ahead([5, 0, 0, 0, 0, 0] * 5) == [0] * 30


def test_a_fast_generator_is_read_in_batches(read_ahead):
    assert max(read_ahead([0] * 300)) > 100


def test_a_generator_that_slows_down_gets_its_results_after_one_wait(read_ahead):
    assert read_ahead([0] * 50 + [1] * 10)[50:] == [0] * 10


def test_a_trickle_does_not_wait_for_full_batches(read_ahead, annotator):
    # A batch is cut after four such waits, and two batches for each thread may be under way.
    assert max(read_ahead([0.01] * 200)) <= 4 * (2 * annotator.threads + 1)


def test_a_generator_is_read_on_the_callers_thread(annotator, drawn):
    with closing(sqlite3.connect(":memory:")) as database:
        select = ["SELECT ?", [str(drawn / "new.jpg")]]
        photos = (database.execute(*select).fetchone()[0] for _ in range(50))
        assert [annotation.error for annotation in annotator.annotate(photos)] == [None] * 50
