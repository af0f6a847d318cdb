"""Work on a real Dask cluster of worker processes, on this machine only."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import kintag


@pytest.fixture(scope="module")
def client(need_module):
    distributed = need_module("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_the_commands_give_what_a_local_run_gives(client, workspace, run):
    Path("new/broken.jpg").write_text("text")
    on_cluster = ["--scheduler", client.scheduler.address]
    annotate = ["annotate", "my.kintag", "photos", "new", "--format", "jsonl"]
    assert run(*annotate, *on_cluster) == run(*annotate)
    assert run("train", "tagged.csv", "-o", "again.kintag", *on_cluster).status == 0
    assert Path("again.kintag").read_bytes() == Path("my.kintag").read_bytes()


def test_the_work_goes_to_each_worker_once(client, workspace):
    log = workspace / "arrivals"

    class Thumbnails:
        def __reduce__(self):
            return arrive, ()

        def __call__(self, images):
            return thumbnails(images)

    def thumbnails(images):
        return [np.asarray(image.resize((2, 2))).ravel() for image in images]

    def arrive():
        with log.open("a") as file:
            print(os.getpid(), file=file)
        return thumbnails

    photos = sorted(Path("photos").iterdir()) * 6
    vectors = kintag.extract(photos, Thumbnails(), scheduler=client)
    np.testing.assert_array_equal(vectors, kintag.extract(photos, thumbnails))
    workers = sorted(client.run(os.getpid).values())
    assert sorted(pid for pid in map(int, log.read_text().split()) if pid in workers) == workers


def test_a_worker_with_another_version_is_named(client, workspace, monkeypatch):
    monkeypatch.setattr("kintag.features.cluster.__version__", "0.0.1")
    with pytest.raises(kintag.KintagError, match=r"worker tcp://127.* install 0\.0\.1 there"):
        kintag.extract(["new.jpg"], scheduler=client)


def test_a_worker_that_cannot_do_the_work_is_named(client, workspace):
    def absent_encoder(images):
        raise kintag.errors.InputError("the encoder is not on this machine")

    with pytest.raises(kintag.errors.InputError, match=r"worker tcp://127.*: the encoder is not"):
        kintag.extract(["new.jpg"], absent_encoder, scheduler=client)


def test_costly_photos_are_shared_among_the_workers(client, workspace):
    def process_id(images):
        time.sleep(0.02 * len(images))
        return [[os.getpid() % 2**20]] * len(images)

    client.wait_for_workers(2)
    vectors = kintag.extract(sorted(Path("photos").iterdir()), process_id, scheduler=client)
    assert len(np.unique(vectors)) == 2


def test_a_lost_worker_loses_no_result(client, workspace):
    annotator, photos = kintag.Annotator.load("my.kintag"), sorted(Path("photos").iterdir())
    annotations = annotator.annotate(photos * 12, scheduler=client)
    first = next(annotations)
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
    assert [first, *annotations] == list(annotator.annotate(photos)) * 12
