"""Making `auto` models of those that another learner made.

Of formats 1 and 2, a model that had only neighbours is the present learner with no discriminant,
and so gives exactly its old answers. One that also had texts, a ridge regression or rejections
holds all its photos, words and texts, so the present learner is fitted to those. Nothing is
downloaded.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kintag.arrays import Floats, Progress, State
from kintag.data.judgements import Judgements
from kintag.features.region_store import RegionStore
from kintag.methods.auto.discriminants import Discriminants
from kintag.methods.auto.kinds import Belief, presume
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.texts import KindsAndTexts, WordTexts, read_vocabulary, reads_text
from kintag.methods.auto.training import FitInputs, fit
from kintag.methods.neighbours.layout import layout_of
from kintag.methods.patsi.scorer import Patsi
from kintag.methods.recipe import Recipe
from kintag.model.model import Model
from kintag.search import VectorStore
from kintag.sparse import SparseRows


class _EarlierParts(NamedTuple):
    """What the earlier learner stored beside its neighbours."""

    scales: Floats | None
    names: dict[str, Any] | None
    ridge: object
    rejected: dict[str, Any] | None


def as_auto(model: Model, scorer_tree: State, threads: int) -> Model:
    """From a model that was read as if its method were `patsi`, and the tree of its scorer."""
    patsi = model.scorer
    assert isinstance(patsi, Patsi)
    earlier = _EarlierParts(
        scorer_tree["tuning"].get("scales"), *map(scorer_tree.get, ("names", "ridge", "rejected"))
    )
    if not (earlier.names or earlier.ridge or earlier.rejected):
        return replace(model, scorer=_of_neighbours_alone(model, patsi, earlier.scales))

    judgements = patsi.judged
    if earlier.rejected:  # Those rows had no keyword.
        wrong = SparseRows(**earlier.rejected).as_labels()
        judgements = replace(judgements, wrong=wrong, is_whole=wrong.lengths() == 0)
    presumed, texts = presume(model.vocabulary, range(len(model.vocabulary)), None), None
    if names := earlier.names:
        has_text = np.array([[word.belief is not Belief.NEVER] for word in presumed])
        texts = WordTexts.of_no_words(names["start"], names["vague"])
        texts = texts.with_directions(dict(enumerate(presumed)), names["directions"] * has_text)
    read = KindsAndTexts(np.array([word.kind for word in presumed], np.int8), texts)
    vectors = patsi.store.vectors(np.arange(len(patsi.store)))
    return _with_auto_fitted(model, vectors, judgements, read, earlier.scales, threads)


def as_learner_of_verdicts(model: Model, threads: int, progress: Progress) -> Model:
    """A model that keeps its photos as one of `auto`, with its words' texts if it can have them."""
    scorer, features = model.scorer_with_photos("review"), model.describer.features
    has_siglip = any(map(reads_text, features))
    if isinstance(scorer, Auto) and (scorer.texts or not has_siglip):
        return model
    rows = np.arange(len(model.roster))
    if isinstance(scorer, Auto):
        vectors = scorer.vectors(rows)
    else:
        assert isinstance(scorer, Patsi)
        vectors = scorer.store.vectors(rows)
    widths = [part.columns for part in scorer.embedding(vectors[:0])[1]]
    read = read_vocabulary(model.vocabulary, features, widths, progress)
    model = replace(model, recipe=Recipe("auto", model.recipe.spaces, context=model.recipe.context))
    return _with_auto_fitted(model, vectors, scorer.judged, read, None, threads)


def _with_auto_fitted(
    model: Model,
    vectors: Floats,
    judgements: Judgements,
    read: KindsAndTexts,
    scales: Floats | None,
    threads: int,
) -> Model:
    """With `auto` fitted to the model's rows. Its rules of time and place stay."""
    _, parts = model.scorer.embedding(vectors[:0])
    material = FitInputs(
        vectors=vectors,
        regions=RegionStore.none(len(vectors)),
        layout=layout_of(parts, model.recipe),
        scales=scales,
        judgements=judgements,
        vocabulary=model.vocabulary,
        roster=model.roster,
        kinds=read.kinds,
        texts=read.texts,
        captures=None,
        earlier=model.decision,
    )
    scorer, decision = fit(material, model.recipe, threads)
    examples = scorer.judged.right.column_counts()
    return replace(model, scorer=scorer, decision=decision, examples=examples)


def _of_neighbours_alone(model: Model, patsi: Patsi, scales: Floats | None) -> Auto:
    words, withheld = len(model.vocabulary), model.decision.reasons(model.vocabulary.words)
    return Auto(
        patsi=patsi,
        partial_store=VectorStore(patsi.store.parts),
        judgements=patsi.judged,
        regions=RegionStore.none(len(patsi.store)),
        listed=model.vocabulary.is_listed,
        kinds=np.zeros(words, np.int8),
        screened=np.array([word not in withheld for word in model.vocabulary.words], bool),
        texts=None,
        discriminants=Discriminants.none(words, patsi.store.columns),
        vote_share=1.0,
        vote_unit=1.0,
        copy_radius=0.0,  # It passed nothing on to copies. Its first verdict sets a radius.
        scales=scales,
    )
