"""How photos are dealt out to threads."""

import numpy as np
import pytest

import kintag
from kintag.features import pipeline
from kintag.features.pipeline import Steps, map_photos
from kintag.pixels import Decoding


class Miscounted(list):
    def __len__(self):
        return 40


def batch_sizes(photos, fewest=1):
    """For each photo, in order, the size of the batch that it was in."""
    steps = Steps(lambda photo: photo, lambda batch, _: [len(batch)] * len(batch), fewest)
    return [size for _, size in map_photos(photos, steps, decoding=Decoding(), threads=2)]


PHOTOS = [np.zeros((1, 1, 3), np.uint8)] * 2000


@pytest.mark.parametrize(("fewest", "last"), [(1, 16), (24, 24)])
def test_the_last_batches_of_a_list_are_small(fewest, last, monkeypatch):
    monkeypatch.setattr(pipeline, "_SECONDS_PER_BATCH", 1e9)
    sizes = batch_sizes(PHOTOS, fewest)
    assert max(sizes) > 32
    assert max(sizes[-32:]) == last


def test_only_one_batch_for_each_thread_is_cut_before_the_pace_is_known(monkeypatch):
    monkeypatch.setattr(pipeline, "_SECONDS_PER_BATCH", 1e9)
    assert batch_sizes(PHOTOS).count(1) <= 2


@pytest.mark.parametrize("kind", [iter, Miscounted])
def test_no_photo_is_lost_when_their_number_is_unknown_or_wrong(kind):
    assert len(kintag.extract(kind(PHOTOS), lambda images: [[0]] * len(images), threads=2)) == 2000
