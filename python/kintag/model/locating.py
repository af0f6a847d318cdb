"""Finding where in a photo a word is seen."""

from collections.abc import Sequence

import numpy as np

from kintag.arrays import Floats, no_progress
from kintag.errors import InputError, NotApplicableError
from kintag.features.extraction import Extracted
from kintag.features.regions import Directions, Regions
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.text_odds import by_region
from kintag.methods.auto.texts import reads_text
from kintag.model.model import Model
from kintag.model.text_words import TextWords
from kintag.pixels import Photo

# A word whose regions weigh less than this in its score counts as being about the whole photo.
_MIN_REGION_WEIGHT = 0.1


def check_can_locate(model: Model) -> None:
    """Refuse a model that has no SigLIP."""
    if not any(map(reads_text, model.describer.features)):
        raise NotApplicableError(
            "locating a word needs a model trained with --features best, or another SigLIP"
        )


def why_in_no_region(model: Model, word: str) -> str | None:
    """Return the reason why a word's chance hardly depends on any region, or None if it does."""
    number = model.vocabulary.require(word)
    context = model.decision.context
    if context and number in np.flatnonzero(context.is_context_only):
        return "given by time or place"
    scorer = model.scorer
    if (
        isinstance(scorer, Auto)
        and scorer.discriminants.region_weights[number] < _MIN_REGION_WEIGHT
    ):
        return "about the whole photo"
    return None


def regions_of(model: Model, photo: Photo) -> Regions:
    """Compute one photo's regions with the model's SigLIP."""
    check_can_locate(model)
    describer = model.describer
    return regions_in(describer.finish_with_regions([describer.prepare(photo)]))


def regions_in(photo: Extracted) -> Regions:
    """Return the regions from one photo's extracted features."""
    for _, run in photo.regions.runs():
        return run.regions
    raise InputError("a word is located in a photo's regions, and a ready vector has none")


def heat_maps(model: Model, regions: Regions, words: Sequence[str]) -> Floats:
    """Return how strongly each region of one photo supports each word, as (words, 7, 7).

    The map is `trust * map from the word's text + (1 - trust) * map from its learned weights`.
    So a word whose text says nothing, such as a pet's name, is located by its examples.
    """
    if isinstance(model.scorer, Auto):
        model = model.with_words(words, compete=False, are_subjects=True)
    scorer = model.scorer
    if not isinstance(scorer, Auto) or scorer.texts is None:
        texts = TextWords.read(words, model.describer, no_progress, are_subjects=True).texts
        return by_region(texts, np.arange(len(words)), regions)

    numbers = np.array([model.vocabulary.require(word) for word in words], np.int64)
    learned = scorer.discriminants.take(numbers)
    start = scorer.texts.start
    weights = np.zeros((len(words), regions.columns), np.float32)
    weights[learned.has_weights] = learned.weights[:, start : start + regions.columns]
    by_examples = np.moveaxis(regions.margins(Directions(weights))[0], -1, 0)
    trust = np.where(learned.has_weights, learned.trust, 1)[:, np.newaxis, np.newaxis]
    maps = trust * by_region(scorer.texts, numbers, regions) + (1 - trust) * by_examples
    return np.asarray(maps, np.float32)
