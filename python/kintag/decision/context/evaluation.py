"""Cross-validating a space: how well would nearness to its examples predict each word?

Photos of one trip at one point of the space form a *site*, and are evaluated together. A word is
*typical* of a site if at least half of the site's photos have it. The rule under test gives a word
to every photo within a radius of a site that it is typical of.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Integers
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.spaces import ContextSpace, WordPoints, unique_rows
from kintag.decision.learnability import correlation_from_sums
from kintag.sparse import SparseRows


class SpaceEvaluation(NamedTuple):
    """For each word, its best radius and how well that predicts it.

    Attributes:
        chance: The smoothed precision within that radius.
        correlation: Between predictions and labels, on photos that were held out one by one. It is
            0 unless it is significant.
        correlation_on_other_trips: On photos that were held out with their whole trip.
        share: Of the word's photos, those that have a value in this space.
        typical: For each entry of the labels, whether the word is typical of the photo's site.
    """

    radius: Doubles
    chance: Doubles
    correlation: Doubles
    correlation_on_other_trips: Doubles
    share: Doubles
    typical: Flags


class _PredictionCounts(NamedTuple):
    """Counts of held-out photos, of shape (radii, words)."""

    right: Doubles
    given: Doubles


@dataclass(frozen=True, eq=False)
class _Sites:
    """Sites, and the pairs of a site and a word that some photo there has.

    Attributes:
        points: Each site's point.
        sizes: Each site's number of photos.
        pair_sites: Each pair's site. Pairs ascend by site, and then by word.
        pair_words: Each pair's word.
        pair_counts: For each pair, the site's photos that have the word.
    """

    points: Doubles
    sizes: Integers
    pair_sites: Integers
    pair_words: NDArray[np.int32]
    pair_counts: Integers
    n_words: int

    @classmethod
    def of(
        cls, points: Doubles, sizes: Integers, keys: Integers, counts: Integers, n_words: int
    ) -> Self:
        """Build from the pairs' `keys`, which are `site * n_words + word`."""
        sites, words = np.divmod(keys, n_words)
        return cls(points, sizes, sites, words.astype(np.int32), counts, n_words)

    @property
    def is_typical(self) -> Flags:
        """For each pair, whether the word is typical of the site."""
        return 2 * self.pair_counts >= self.sizes[self.pair_sites]

    def predictions(
        self, radii: tuple[float, ...], groups: Integers, *, uses_own_site: bool
    ) -> _PredictionCounts:
        """Predict each site's words from the sites of other `groups`.

        Args:
            uses_own_site: Whether a photo with no such site nearby follows the rest of its own.
        """
        is_typical = self.is_typical
        sources = self.pair_sites[is_typical]
        examples = WordPoints.of(self.points[sources], self.pair_words[is_typical], groups[sources])
        nearest = examples.nearest(self.points, groups, max(radii), self.n_words)
        photos_at_nearest = self.sizes[nearest.entry_rows()]
        distances = self._distances_of_pairs(nearest)

        # Leave one photo out: the rest of its site gives it a word if half of them have the word.
        # These count the photos that get it in that way, rightly and wrongly.
        counts = self.pair_counts
        sizes = self.sizes[self.pair_sites]
        own_right = counts * ((counts > 1) & (2 * (counts - 1) >= sizes - 1))
        own_wrong = (sizes - counts) * (2 * counts >= sizes - 1)

        right, given = np.zeros((2, len(radii), self.n_words))
        for row, radius in enumerate(radii):
            is_near = distances <= radius
            follows_own = ~is_near & uses_own_site
            right[row] = self._sum_by_word(is_near * counts + follows_own * own_right)
            photos_near = photos_at_nearest * (nearest.data <= radius)
            given[row] = np.bincount(nearest.indices, photos_near, self.n_words)
            given[row] += self._sum_by_word(follows_own * (own_right + own_wrong))
        return _PredictionCounts(right, given)

    def _distances_of_pairs(self, nearest: SparseRows) -> Doubles:
        """Look up each pair in sites by words. A pair with no entry is infinitely far."""
        wanted = self.pair_sites * self.n_words + self.pair_words
        end = len(self.points) * self.n_words  # A sentinel, so that every search lands somewhere.
        keys = np.append(nearest.entry_rows() * self.n_words + nearest.indices, end)
        found = np.searchsorted(keys, wanted)
        return np.where(keys[found] == wanted, np.append(nearest.data, np.inf)[found], np.inf)

    def _sum_by_word(self, values: Integers) -> Doubles:
        return np.asarray(np.bincount(self.pair_words, values, self.n_words), np.float64)


def evaluate_space(
    space: ContextSpace, labels: SparseRows, captures: Doubles, trips: Integers
) -> SpaceEvaluation:
    """Choose each word's radius in a space. Photos with no value in it take no part."""
    n_words = labels.n_columns
    points = space.points(captures)
    has_value = ~np.isnan(points[:, 0])
    photos = np.flatnonzero(has_value)
    photo_labels = labels.take(photos)
    positives = photo_labels.column_counts()
    firsts, site_of = unique_rows(*points[photos].T, trips[photos])
    site_photos = photos[firsts]

    # Most words are scattered, and this cheap test spares them the search.
    is_tried = positives >= CONSTANTS.fewest_for_context
    is_tried &= _autocorrelation(photo_labels, site_of) >= CONSTANTS.least_clumping
    entries = np.flatnonzero(is_tried[photo_labels.indices])
    keys = site_of[photo_labels.entry_rows()[entries]] * n_words + photo_labels.indices[entries]
    keys, pair_of, counts = np.unique(keys, return_inverse=True, return_counts=True)
    sites = _Sites.of(points[site_photos], np.bincount(site_of), keys, counts, n_words)

    def correlations(found: _PredictionCounts) -> Doubles:
        # Predictions are 0 or 1, so their sum is also their sum of squares.
        return correlation_from_sums(found.right, found.given, found.given, positives, len(photos))

    by_photo = sites.predictions(space.radii, np.arange(len(site_photos)), uses_own_site=True)
    by_trip = sites.predictions(space.radii, trips[site_photos], uses_own_site=False)
    overall = correlations(by_photo)
    on_other_trips = correlations(by_trip)
    costs = CONSTANTS.radius_cost * np.arange(len(space.radii))[:, np.newaxis]
    best_radius = np.argmax(overall + np.maximum(on_other_trips, 0) - costs, axis=0)
    best = (best_radius, np.arange(n_words))
    is_significant = overall[best] * np.sqrt(len(photos)) >= CONSTANTS.common_word_z

    typical = np.zeros(len(labels.indices), bool)
    entries_with_value = np.flatnonzero(has_value[labels.entry_rows()])
    typical[entries_with_value[entries]] = sites.is_typical[pair_of]
    return SpaceEvaluation(
        radius=np.array(space.radii, float)[best_radius],
        chance=(by_photo.right[best] + 0.5) / (by_photo.given[best] + 1),
        correlation=overall[best] * is_significant,
        correlation_on_other_trips=on_other_trips[best],
        share=positives / np.maximum(labels.column_counts(), 1),
        typical=typical,
    )


def _autocorrelation(labels: SparseRows, sites: Integers) -> Doubles:
    """For each word, the correlation between consecutive photos' labels, in order of site."""
    order = np.argsort(sites, kind="stable")
    earlier = labels.take(order[:-1])
    later = labels.take(order[1:])
    on_both = earlier.where(earlier.found_in(later)).column_counts()
    positives = labels.column_counts()
    return correlation_from_sums(on_both, positives, positives, positives, len(labels))
