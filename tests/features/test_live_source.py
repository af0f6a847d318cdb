"""When `annotate` reads ahead of its results, on a clock that the test moves."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

import kintag
from kintag.features import live_source

SECONDS_PER_ANSWER = 0.001


class Camera:
    """Yields one photo after each of some waits, and counts them."""

    def __init__(self, photo, monkeypatch):
        self.photo, self.now, self.taken = photo, 0.0, 0
        monkeypatch.setattr(live_source, "time", SimpleNamespace(perf_counter=self.clock))

    def clock(self):
        self.now += SECONDS_PER_ANSWER
        return self.now

    def frames(self, waits):
        for wait in waits:
            self.now += wait - SECONDS_PER_ANSWER  # Reading the clock adds that again.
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


@pytest.mark.parametrize("wait", [0.005, 0.05])
def test_a_slow_generator_gets_each_result_before_it_is_asked_again(read_ahead, wait):
    assert read_ahead([0] + [wait] * 99) == [0] * 100


@pytest.mark.parametrize("burst", [8, 150])
def test_so_does_a_queue_that_waits_for_bursts(read_ahead, burst):
    assert read_ahead(([5] + [0] * burst) * 2) == [0] * (burst + 1) * 2


def test_and_one_that_starts_with_a_backlog(read_ahead):
    assert read_ahead([0] * 64 + [5] + [0] * 20) == [0] * 85


def test_a_fast_generator_is_read_in_batches(read_ahead):
    assert max(read_ahead([0] * 300)) > 10


def test_a_generator_that_slows_down_gets_its_results_after_one_wait(read_ahead):
    assert read_ahead([0] * 100 + [1] * 10)[100:] == [0] * 10


def test_a_stall_costs_as_much_time_of_working_one_by_one(read_ahead):
    counts = read_ahead([0] * 100 + [0.12] + [0] * 250)
    assert counts[100:195] == [0] * 95
    assert max(counts[195:]) > 10


def test_a_generator_is_read_on_the_callers_thread(annotator, drawn):
    with closing(sqlite3.connect(":memory:")) as database:
        select = ["SELECT ?", [str(drawn / "new.jpg")]]
        photos = (database.execute(*select).fetchone()[0] for _ in range(100))
        assert [annotation.error for annotation in annotator.annotate(photos)] == [None] * 100


def test_one_slow_answer_does_not_make_a_slow_generator_seem_fast(drawn, monkeypatch):
    camera = Camera(drawn / "new.jpg", monkeypatch)

    def corner(images):
        if camera.taken == 70:
            camera.now += 60
        return [image.getpixel((0, 0)) for image in images]

    tagged = kintag.read_collection(drawn / "new.csv")
    annotator = kintag.Annotator(corner, method="jec").fit(tagged)
    for done, _ in enumerate(annotator.annotate(camera.frames([0.03] * 100)), start=1):
        assert camera.taken == done
