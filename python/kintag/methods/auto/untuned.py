"""The default distance, for a model that has too few whole photos to tune one on.

Its neighbours do not vote, as nothing has shown that they would help. They only find copies.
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

# These metrics grow with the square of a small difference, as cosine distance does.
_SQUARED = ("cosine", "correlation", "chi2", "tanimoto", "kl", "js")


def untuned_neighbours(
    layout: Sequence[SpaceLayout],
    sample: Floats,
    texts: WordTexts | None,
    labels: SparseRows,
    settings: NeighbourSettings,
) -> tuple[Patsi, float]:
    """Return a neighbour scorer with an empty store, and the copy radius.

    With texts, only SigLIP's space counts. Otherwise each space is divided by its mean distance in
    a `sample` of the collection.
    """
    # The constants are those of cosine distance. `power` converts them for any other metric.
    power = 1.0
    if texts:
        parts = _only_siglip(layout, texts.start)
        mean_distance = CONSTANTS.siglip_mean_distance
    else:
        parts = [Part(metric, columns, weight or 1.0) for metric, columns, weight in layout]
        if len(sample) > 1:
            parts = _balanced(parts, sample)
        mean_distance = 1.0
        if parts[0].metric not in _SQUARED:
            power = 0.5

    patsi = Patsi(
        store=VectorStore(parts),
        labels=labels,
        transfer="r1",
        kernel=None,
        k=1,
        objective=settings.objective,
        copy_ratio=CONSTANTS.untuned_copy_ratio**power,
    )
    return patsi, CONSTANTS.copy_radius * mean_distance * CONSTANTS.untuned_copy_radius**power


def _only_siglip(layout: Sequence[SpaceLayout], siglip_start: int) -> list[Part]:
    """Compare SigLIP's space by cosine, and give every other space a weight of 0."""
    parts = []
    start = 0
    for metric, columns, _ in layout:
        if start == siglip_start:
            parts.append(Part("cosine", columns))
        else:
            parts.append(Part(metric, columns, 0.0))
        start += columns
    return parts


def _balanced(parts: list[Part], sample: Floats) -> list[Part]:
    """Reweight the spaces so that the sample's photos lie 1 apart on average."""
    # Sorting gives an order that does not depend on which photos have been judged.
    store = VectorStore.build(sample[np.argsort(sample.sum(axis=1))], parts, threads=1)
    shares = np.array([part.weight for part in parts])
    weights = shares / shares.sum() / mean_distances(store, 1)
    return list(store.reweighted(weights.tolist()).parts)
