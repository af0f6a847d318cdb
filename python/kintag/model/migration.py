"""Converting older models, and `patsi` models, to the current `auto`.

An `auto` model of format 1 or 2 is one of two sorts:

- It has only neighbours. That equals the current scorer with no discriminants, so it gives exactly
  its old answers.
- It also has texts, a ridge regression or rejections. The current scorer is then fitted to the
  vectors, words and texts in the file. Nothing is downloaded.
"""

from dataclasses import replace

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


def as_auto(model: Model, scorer_tree: State, threads: int) -> Model:
    """Convert an `auto` model of format 1 or 2.

    Args:
        model: The model, read as if its method were `patsi`.
        scorer_tree: The stored tree of its scorer, which has the keys that `patsi` ignores.
    """
    patsi = model.scorer
    assert isinstance(patsi, Patsi)
    scales = scorer_tree["tuning"].get("scales")
    names = scorer_tree.get("names")
    rejected = scorer_tree.get("rejected")
    if not (names or scorer_tree.get("ridge") or rejected):
        return replace(model, scorer=_of_neighbours_alone(model, patsi, scales))

    judgements = patsi.judged
    if rejected:  # A row with rejections had no keywords, so it is a partial photo.
        wrong = SparseRows(**rejected).as_labels()
        judgements = replace(judgements, wrong=wrong, is_whole=wrong.lengths() == 0)
    presumed = presume(model.vocabulary, range(len(model.vocabulary)), None)
    texts = None
    if names:
        has_text = np.array([[word.belief is not Belief.NEVER] for word in presumed])
        texts = WordTexts.of_no_words(names["start"], names["vague"])
        texts = texts.with_directions(dict(enumerate(presumed)), names["directions"] * has_text)
    words = KindsAndTexts(np.array([word.kind for word in presumed], np.int8), texts)
    vectors = patsi.store.vectors(np.arange(len(patsi.store)))
    return _with_auto_fitted(model, vectors, judgements, words, scales, threads)


def as_learner_of_verdicts(model: Model, threads: int, progress: Progress) -> Model:
    """Convert a model that keeps its photos to `auto`, with its words' texts if it has SigLIP."""
    scorer = model.scorer_with_photos("review")
    features = model.describer.features
    has_siglip = any(map(reads_text, features))
    if isinstance(scorer, Auto) and (scorer.texts or not has_siglip):
        return model
    rows = np.arange(len(model.roster))
    if isinstance(scorer, Auto):
        vectors = scorer.vectors(rows)
    else:
        assert isinstance(scorer, Patsi)
        vectors = scorer.store.vectors(rows)
    _, parts = scorer.embedding(vectors[:0])
    widths = [part.columns for part in parts]
    words = read_vocabulary(model.vocabulary, features, widths, progress)
    model = replace(model, recipe=Recipe("auto", model.recipe.spaces, context=model.recipe.context))
    return _with_auto_fitted(model, vectors, scorer.judged, words, None, threads)


def _with_auto_fitted(
    model: Model,
    vectors: Floats,
    judgements: Judgements,
    words: KindsAndTexts,
    scales: Floats | None,
    threads: int,
) -> Model:
    """Fit `auto` to the model's photos, keeping the model's rules for time and place."""
    _, parts = model.scorer.embedding(vectors[:0])
    inputs = FitInputs(
        vectors=vectors,
        regions=RegionStore.none(len(vectors)),
        layout=layout_of(parts, model.recipe),
        scales=scales,
        judgements=judgements,
        vocabulary=model.vocabulary,
        roster=model.roster,
        kinds=words.kinds,
        texts=words.texts,
        captures=None,
        earlier=model.decision,
    )
    scorer, decision = fit(inputs, model.recipe, threads)
    examples = scorer.judged.right.column_counts()
    return replace(model, scorer=scorer, decision=decision, examples=examples)


def _of_neighbours_alone(model: Model, patsi: Patsi, scales: Floats | None) -> Auto:
    words = len(model.vocabulary)
    withheld = model.decision.reasons(model.vocabulary.words)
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
        # Old models did not pass verdicts on to near copies. The first verdict sets a radius.
        copy_radius=0.0,
        scales=scales,
    )
