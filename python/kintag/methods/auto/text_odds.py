"""Zero-shot log-odds: what a word's text predicts for a photo, before any example.

Some photos are near every text, so similarity is measured from that to vague texts such as
"a photo of a place.". The model's other subjects are a word's *rivals*.

    margin   = scale * (cosine to the word's text - mean cosine to the vague texts)
    share    = margin - log(sum of exp(margin) over the word and its rivals)
    log-odds = a + b * share + c * margin

So a share is a log-softmax. With regions, the margin and share of the word's best region count too.
In this package, an array called `rivals` holds the log-sum-exp of the rivals' margins.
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
        whole: The log-odds from each photo's own vector.
        gains: What its regions would add to those, or None if no photo has regions.
    """

    whole: Floats
    gains: Floats | None

    def mixed(self, region_weights: Floats) -> Floats:
        """Return `whole + region_weights * gains`, with a weight for each word."""
        if self.gains is None:
            return self.whole
        return np.asarray(self.whole + region_weights * self.gains)

    def of_photos(self, photos: Integers) -> "TextOdds":
        """Keep only these rows."""
        if self.gains is None:
            return TextOdds(self.whole[photos], None)
        return TextOdds(self.whole[photos], self.gains[photos])

    def of_words(self, words: Integers) -> "TextOdds":
        """Keep only these columns."""
        whole = core.gather_columns(self.whole, words)
        if self.gains is None:
            return TextOdds(whole, None)
        return TextOdds(whole, core.gather_columns(self.gains, words))


def in_one_pass(
    texts: WordTexts, words: Integers, inputs: Floats, regions: RegionStore, threads: int
) -> TextOdds:
    """Compute the log-odds from rows of `linear_inputs`, and the rivals in the same pass."""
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


def given_rivals(
    texts: WordTexts,
    words: Integers,
    inputs: Floats,
    rivals: Floats,
    regions: RegionStore,
    threads: int,
) -> TextOdds:
    """Compute a few words' log-odds, given the results of `whole_rivals` and `with_region_rivals`.

    The values equal those of `in_one_pass`.
    """
    margins = _margins(texts, inputs, words, threads)
    directions = None
    if regions.has_any:
        directions = Directions(texts.directions[words])
    assert all(block.rivals is not None for block in regions.blocks)
    return _text_odds(texts, margins, rivals, regions, words, directions, threads)


def by_region(texts: WordTexts, words: Integers, regions: Regions) -> Floats:
    """Return what each region of one photo would add if it were the best, as (words, 7, 7)."""
    margins = regions.margins(Directions(texts.directions[words]))[0].reshape(REGIONS, len(words))
    shares = _shares(margins, region_rivals(texts, regions, 1)[0], texts.competes[words])
    *_, share_weight, margin_weight = CONSTANTS.region_coefficients
    terms = np.asarray(share_weight * shares + margin_weight * margins)
    return terms.T.reshape(len(words), SIDE, SIDE)


def whole_rivals(texts: WordTexts, inputs: Floats, threads: int) -> Floats:
    """For each photo, return the log-sum-exp of all rivals' margins."""
    step = max(1, _PAIRS_AT_ONCE // max(1, len(texts.read_words)))
    sums = [np.empty(0, np.float32)]
    for start in range(0, len(inputs), step):
        margins = _margins(texts, inputs[start : start + step], texts.read_words, threads)
        sums.append(_rivals_among(texts, margins))
    return np.concatenate(sums)


def region_rivals(texts: WordTexts, regions: Regions, threads: int) -> Floats:
    """For each region of each photo, return the log-sum-exp of all rivals' margins."""
    return regions.rivals(texts.rival_directions, CONSTANTS.none_of_these_margin, threads)


def with_region_rivals(texts: WordTexts | None, regions: RegionStore, threads: int) -> RegionStore:
    """Return the regions with `region_rivals` filled in wherever they are missing."""
    if texts is None:
        return regions
    return regions.with_rivals(lambda block: region_rivals(texts, block, threads))


def _margins(texts: WordTexts, inputs: Floats, words: Integers, threads: int) -> Floats:
    """Return the margins, as photos by words."""
    vectors = np.ascontiguousarray(inputs[:, texts.start : texts.start + len(texts.vague)])
    if words is texts.read_words:  # Their directions are cached; gathering them would be as slow.
        return core.products(vectors, texts.all_directions.vectors, threads)
    return core.products(vectors, texts.directions[words], threads)


def _rivals_among(texts: WordTexts, margins: Floats) -> Floats:
    """Return each photo's log-sum-exp over the rivals, from the margins of all `read_words`."""
    competes = texts.competes[texts.read_words]
    if not competes.all():
        margins = core.gather_columns(margins, np.flatnonzero(competes))
    none_of_these = CONSTANTS.none_of_these_margin
    highest = margins.max(axis=1, initial=none_of_these)
    below_highest = margins - highest[:, np.newaxis]
    total = np.exp(below_highest, out=below_highest).sum(axis=1)
    return np.asarray(highest + np.log(total + np.exp(none_of_these - highest)))


def _shares(margins: Floats, rivals: Floats, competes: Flags) -> Floats:
    shares = margins - rivals[:, np.newaxis]
    if not competes.all():  # Such a word is not in the rivals' sum, so add it to its own.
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
    intercept, share_weight, margin_weight = CONSTANTS.whole_coefficients
    whole = share_weight * shares
    whole += intercept
    whole += margin_weight * margins
    if directions is None or not regions.has_any:
        return TextOdds(whole, None)

    intercept, share_weight, best_share_weight, best_margin_weight = CONSTANTS.region_coefficients
    gains = np.zeros_like(whole)
    for photos, run in regions.runs():
        best = run.regions.best(
            directions, competes, CONSTANTS.none_of_these_margin, threads, run.rivals
        )
        by_regions = best_share_weight * best.shares + best_margin_weight * best.margins
        gains[photos] = intercept + share_weight * shares[photos] + by_regions - whole[photos]
    return TextOdds(whole, gains)
