"""A store of regions behaves as a plain list of records would."""

import numpy as np
import pytest

from kintag.features.region_store import RegionStore
from kintag.features.regions import REGIONS, Regions


def as_list(store):
    records = [None] * len(store)
    for photos, run in store.runs():
        for photo, record, rivals in zip(photos, run.regions.codes, run.rivals, strict=True):
            assert (rivals == record[:REGIONS]).all()
            records[photo] = record.tobytes()
    return records


@pytest.mark.parametrize("seed", range(5))
def test_taking_stacking_and_compacting(seed):
    random = np.random.default_rng(seed)
    store, expected = RegionStore.none(3), [None] * 3
    for _ in range(50):
        regions = Regions.encode(random.normal(size=(4, REGIONS, 64)).astype("f4"))
        regions.codes[random.random(4) < 0.3] = 0
        expected += [record.tobytes() if record.any() else None for record in regions.codes]
        store = RegionStore.stack([store, RegionStore.of(regions)])
        store = store.with_rivals(lambda new: new.codes[:, :REGIONS].astype("f4"))

        kept = random.permutation(len(store))[2:]
        store, expected = store.take(kept).compacted_if_fragmented(), [expected[at] for at in kept]
        assert as_list(store) == expected
    [block] = store.compacted().blocks
    assert len(block.regions) == sum(record is not None for record in expected)
    assert as_list(store.compacted()) == expected
