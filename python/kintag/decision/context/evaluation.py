"""How well one space would tell each word, on photos and on trips that are held out."""

from typing import NamedTuple

import numpy as np

from kintag.arrays import Doubles, Flags, Integers
from kintag.decision.constants import CONSTANTS
from kintag.decision.context.spaces import ContextSpace, WordPoints, unique_rows
from kintag.decision.learnability import correlation_from_sums
from kintag.sparse import SparseRows


class SpaceEvaluation(NamedTuple):
    """For each word, its best reach and how that did. Skill is correlation with the truth.

    Attributes:
        correlation: On photos that were held out one by one.
        correlation_on_other_trips: On photos that were held out with their whole trip.
        share: Of the word's photos, those that have a value in this space.
        typical: For each entry of the labels, whether most photos around it have that word too.
    """

    radius: Doubles
    chance: Doubles
    correlation: Doubles
    correlation_on_other_trips: Doubles
    share: Doubles
    typical: Flags


def evaluate_space(
    space: ContextSpace, labels: SparseRows, captures: Doubles, trips: Integers
) -> SpaceEvaluation:
    """Photos of one trip at one point are judged together, as a site."""
    points, words = space.points(captures), labels.n_columns
    photos = np.flatnonzero(~np.isnan(points[:, 0]))
    firsts, site_of = unique_rows(*points[photos].T, trips[photos])
    sites, sizes = photos[firsts], np.bincount(site_of)
    present = labels.take(photos)
    true = present.column_counts()
    tried = (true >= CONSTANTS.fewest_for_context) & (
        _clumping(present, site_of) >= CONSTANTS.least_clumping
    )

    entries = np.flatnonzero(tried[present.indices])
    keys = site_of[present.entry_rows()[entries]] * words + present.indices[entries]
    keys, pair_of, counts = np.unique(keys, return_inverse=True, return_counts=True)
    site, word = keys // words, (keys % words).astype(np.int32)
    others, is_typical = sizes[site] - 1, 2 * counts >= sizes[site]
    # What the rest of its own site gives a photo that has the word, and one that lacks it.
    own_right = counts * ((counts > 1) & (2 * (counts - 1) >= others))
    own_wrong = (sizes[site] - counts) * (2 * counts >= others)

    def outcomes(groups: Integers, *, own_site: bool) -> tuple[Doubles, Doubles]:
        at = site[is_typical]
        examples = WordPoints.of(points[sites[at]], word[is_typical], groups[at])
        near = examples.nearest(points[sites], groups, max(space.radii), words)
        places = np.append(near.entry_rows() * words + near.indices, len(sites) * words)
        found = np.searchsorted(places, keys)
        distances = np.where(places[found] == keys, np.append(near.data, np.inf)[found], np.inf)
        weights, right, given = sizes[near.entry_rows()], [], []
        for reach in space.radii:
            reached, alone = distances <= reach, (distances > reach) * own_site
            right.append(np.bincount(word, reached * counts + alone * own_right, words))
            given.append(
                np.bincount(near.indices, weights * (near.data <= reach), words)
                + np.bincount(word, alone * (own_right + own_wrong), words)
            )
        hits, total = np.array(right, float), np.array(given, float)
        return correlation_from_sums(hits, total, total, true, len(photos)), (hits + 0.5) / (
            total + 1
        )

    skill, chance = outcomes(np.arange(len(sites)), own_site=True)
    elsewhere, _ = outcomes(trips[sites], own_site=False)
    costs = CONSTANTS.radius_cost * np.arange(len(space.radii))[:, None]
    best = np.argmax(skill + np.maximum(elsewhere, 0) - costs, axis=0), np.arange(words)
    typical = np.zeros(len(labels.indices), bool)
    has_value = np.flatnonzero(~np.isnan(points[labels.entry_rows(), 0]))
    typical[has_value[entries]] = is_typical[pair_of]
    return SpaceEvaluation(
        np.array(space.radii, float)[best[0]],
        chance[best],
        skill[best] * (skill[best] * np.sqrt(len(photos)) >= CONSTANTS.common_word_z),
        elsewhere[best],
        true / np.maximum(labels.column_counts(), 1),
        typical,
    )


def _clumping(labels: SparseRows, sites: Integers) -> Doubles:
    """For each word, the correlation between one photo's having it and the next one's."""
    order = np.argsort(sites, kind="stable")
    these, following = labels.take(order[:-1]), labels.take(order[1:])
    both, true = these.where(these.found_in(following)).column_counts(), labels.column_counts()
    return correlation_from_sums(both, true, true, true, len(labels))
