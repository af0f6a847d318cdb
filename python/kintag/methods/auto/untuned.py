"""The distance of a model that had too few whole photos to tune one on.

Its neighbours do not vote, as nothing has shown that they would help. They only mark copies.
"""

from collections.abc import Sequence

import numpy as np

from kintag.arrays import Floats
from kintag.decision.constants import CONSTANTS
from kintag.methods.auto.texts import WordTexts
from kintag.methods.neighbours.metric_learning import SpaceLayout, mean_distances
from kintag.methods.neighbours.settings import NeighbourSettings
from kintag.methods.patsi.scorer import Patsi
from kintag.search import Part, VectorStore
from kintag.sparse import SparseRows

# Such a distance is like the square of an ordinary one.
_SQUARED = ("cosine", "correlation", "chi2", "tanimoto", "kl", "js")


def untuned_neighbours(
    layout: Sequence[SpaceLayout],
    sample: Floats,
    texts: WordTexts | None,
    labels: SparseRows,
    settings: NeighbourSettings,
) -> tuple[Patsi, float]:
    """A scorer whose store is yet to be filled, and the copy radius.

    With texts, only SigLIP's space counts. Otherwise each space is divided by its mean distance in
    a `sample` of the collection.
    """
    if texts:
        starts = np.cumsum([0, *(columns for _, columns, _ in layout)])
        parts = [
            Part("cosine", columns) if start == texts.start else Part(metric, columns, 0.0)
            for start, (metric, columns, _) in zip(starts, layout, strict=False)
        ]
        mean, power = CONSTANTS.siglip_mean_distance, 1.0
    else:
        parts = [Part(metric, columns, weight or 1.0) for metric, columns, weight in layout]
        parts = _balanced(parts, sample) if len(sample) > 1 else parts
        mean, power = 1.0, 1.0 if parts[0].metric in _SQUARED else 0.5

    patsi = Patsi(
        VectorStore(parts),
        labels,
        "r1",
        None,
        1,
        settings.objective,
        CONSTANTS.untuned_copy_ratio**power,
    )
    return patsi, CONSTANTS.copy_radius * mean * CONSTANTS.untuned_copy_radius**power


def _balanced(parts: list[Part], sample: Floats) -> list[Part]:
    """With weights under which the sample's photos lie 1 apart on average."""
    # In an order that does not depend on which photos have been judged.
    store = VectorStore.build(sample[np.argsort(sample.sum(axis=1))], parts, threads=1)
    shares = np.array([part.weight for part in parts])
    return list(store.reweighted((shares / shares.sum() / mean_distances(store, 1)).tolist()).parts)
