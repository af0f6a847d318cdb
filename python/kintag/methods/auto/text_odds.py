"""What a word's text says of a photo, before any example.

Some photos are near every text, so a word is judged by its *margin*: how much nearer the photo is
to it than to texts that say next to nothing. The model's other words are its *rivals*, and its
*share* is its margin less the log-sum-exp of the margins of itself and its rivals. The log-odds are
linear in the margin and share of the whole photo, and in those of the word's best region.
"""

from typing import NamedTuple

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Flags, Floats, Integers
from kintag.decision.constants import CONSTANTS
from kintag.features.region_store import RegionStore
from kintag.features.regions import REGIONS, SIDE, Directions, Regions
from kintag.methods.auto.texts import WordTexts

_PAIRS_AT_ONCE = 1 << 21


class TextOdds(NamedTuple):
    """Log-odds by the texts alone, as photos by words.

    Attributes:
        whole: By the whole photo's vector.
        gains: What looking at its regions too would add, or None if no photo has any.
    """

    whole: Floats
    gains: Floats | None

    def mixed(self, region_weights: Floats) -> Floats:
        """With this much of each word's gains."""
        if self.gains is None:
            return self.whole
        return np.asarray(self.whole + region_weights * self.gains)

    def of_words(self, words: Integers) -> "TextOdds":
        """Only these columns."""
        # Indexing would give arrays in Fortran order, on which every later step is slow.
        whole = self.whole.take(words, axis=1)
        if self.gains is None:
            return TextOdds(whole, None)
        return TextOdds(whole, self.gains.take(words, axis=1))


def of_words_with_rivals(
    texts: WordTexts, words: Integers, inputs: Floats, regions: RegionStore, threads: int
) -> TextOdds:
    """From rows of `linear_inputs`. The rivals are found in the same pass."""
    read = texts.read_words
    margins = _margins(texts, inputs, read, threads)
    rivals = _rivals_among(texts, margins)
    found = _text_odds(texts, margins, rivals, regions, read, texts.all_directions, threads)
    if np.array_equal(words, read):
        return found
    if not len(read):
        return TextOdds(np.zeros((len(inputs), len(words)), np.float32), None)
    # A word that has no text has no trust in it either, so any column will do for that.
    return found.of_words(np.searchsorted(read, words).clip(max=len(read) - 1))


def of_some_words(
    texts: WordTexts,
    words: Integers,
    inputs: Floats,
    rivals: Floats,
    regions: RegionStore,
    threads: int,
) -> TextOdds:
    """The same values, given what `whole_rivals` and `with_region_rivals` make of the photos."""
    margins = _margins(texts, inputs, words, threads)
    directions = Directions(texts.directions[words]) if regions.has_any else None
    assert all(block.rivals is not None for block in regions.blocks)
    return _text_odds(texts, margins, rivals, regions, words, directions, threads)


def by_region(texts: WordTexts, words: Integers, regions: Regions) -> Floats:
    """Of shape (words, 7, 7): what each of one photo's regions would add, were it the best."""
    margins = regions.margins(Directions(texts.directions[words]))[0].reshape(REGIONS, len(words))
    shares = _shares(margins, region_rivals(texts, regions, 1)[0], texts.competes[words])
    *_, of_share, of_margin = CONSTANTS.region_coefficients
    return np.asarray(of_share * shares + of_margin * margins).T.reshape(len(words), SIDE, SIDE)


def whole_rivals(texts: WordTexts, inputs: Floats, threads: int) -> Floats:
    """For each photo, the log-sum-exp of all rivals' margins."""
    step = max(1, _PAIRS_AT_ONCE // max(1, len(texts.read_words)))
    sums = [np.empty(0, np.float32)]
    for start in range(0, len(inputs), step):
        margins = _margins(texts, inputs[start : start + step], texts.read_words, threads)
        sums.append(_rivals_among(texts, margins))
    return np.concatenate(sums)


def region_rivals(texts: WordTexts, regions: Regions, threads: int) -> Floats:
    """Likewise, for each region of each photo."""
    return regions.rivals(texts.rival_directions, CONSTANTS.none_of_these_margin, threads)


def with_region_rivals(texts: WordTexts | None, regions: RegionStore, threads: int) -> RegionStore:
    """With `region_rivals` wherever they are not known yet."""
    if texts is None:
        return regions
    return regions.with_rivals(lambda block: region_rivals(texts, block, threads))


def _margins(texts: WordTexts, inputs: Floats, words: Integers, threads: int) -> Floats:
    own = np.ascontiguousarray(inputs[:, texts.start : texts.start + len(texts.vague)])
    if words is texts.read_words:  # They are at hand, and gathering them takes as long as this.
        return core.products(own, texts.all_directions.vectors, threads)
    return core.products(own, texts.directions[words], threads)


def _rivals_among(texts: WordTexts, margins: Floats) -> Floats:
    """From the margins of the `read_words`."""
    if not (competes := texts.competes[texts.read_words]).all():
        margins = margins[:, competes]
    highest = margins.max(axis=1, initial=CONSTANTS.none_of_these_margin)
    total = np.exp(margins - highest[:, np.newaxis]).sum(axis=1)
    return np.asarray(highest + np.log(total + np.exp(CONSTANTS.none_of_these_margin - highest)))


def _shares(margins: Floats, rivals: Floats, competes: Flags) -> Floats:
    shares = margins - rivals[:, np.newaxis]
    if not competes.all():  # Such a word is not in the sum yet.
        shares[:, ~competes] = -np.logaddexp(0, -shares[:, ~competes])
    return shares


def _text_odds(
    texts: WordTexts,
    margins: Floats,
    rivals: Floats,
    regions: RegionStore,
    words: Integers,
    directions: Directions | None,
    threads: int,
) -> TextOdds:
    competes = texts.competes[words]
    shares = _shares(margins, rivals, competes)
    constant, of_share, of_margin = CONSTANTS.whole_coefficients
    whole = np.asarray(constant + of_share * shares + of_margin * margins)
    if directions is None or not regions.has_any:
        return TextOdds(whole, None)

    constant, of_share, of_best_share, of_best_margin = CONSTANTS.region_coefficients
    gains = np.zeros_like(whole)
    for photos, run in regions.runs():
        best = run.regions.best(
            directions, competes, CONSTANTS.none_of_these_margin, threads, run.rivals
        )
        by_regions = of_best_share * best.shares + of_best_margin * best.margins
        gains[photos] = constant + of_share * shares[photos] + by_regions - whole[photos]
    return TextOdds(whole, gains)
