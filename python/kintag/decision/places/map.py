"""Where a model's known places lie. A model holds its map, so tagging needs no gazetteer.

The gazetteer has towns and no borders. So the map is a set of points, each in a *zone*: the points
that lie in just the same places. A photo belongs to each zone by a share that falls steeply with
the distance to the zone's nearest point. The shares sum to at most 1, so of two places that have no
zone in common, only one can be likelier than not.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Floats
from kintag.decision.context.spaces import NO_GROUP, WordPoints, on_the_globe
from kintag.sparse import SparseRows

FARTHEST_KM = 300.0
"""A point has no effect on a photo that is farther away."""

# Most photos have a point within half of this, and then farther ones add nothing.
_FIRST_SEARCH_KM = 50.0
# A zone's weight is (distance + _BLUR_KM) ** -_STEEPNESS. A town is no sharper than that blur.
_BLUR_KM = 0.3
_STEEPNESS = 8
_SUREST = 0.99


@dataclass(frozen=True, eq=False)
class PlaceMap:
    """Points that outline some places. Coordinates are in km from the centre of the Earth.

    Attributes:
        words: For each place, the number of its word.
        names: For each place, the keyword by which the gazetteer found it.
        levels: For each place, its `PlaceLevel`.
        centres: Of shape (places, 3). Only a town's is used.
        radii: For each town, the distance from its centre at which its chance is a half. Else 0.
        points: Of shape (points, 3), ascending by the first coordinate.
        zones: For each point, its zone.
        zone_radii: For each zone, the distance from its points at which its chance is a half.
            Beyond it may lie the sea.
        zone_places: Zones by the places that they lie in.
    """

    words: NDArray[np.int32]
    names: tuple[str, ...]
    levels: NDArray[np.int8]
    centres: Floats
    radii: Floats
    points: Floats
    zones: NDArray[np.int32]
    zone_radii: Floats
    zone_places: SparseRows

    def places_at(self, captures: Doubles, words: int) -> SparseRows:
        """Return photos by words: the chance of each place that is likelier than not."""
        positions = on_the_globe(captures)
        near = self._nearest(positions, _FIRST_SEARCH_KM)
        is_remote = ~np.isnan(positions[:, 0])
        is_remote[near.entry_rows()[near.data < _FIRST_SEARCH_KM / 2]] = False
        if is_remote.any():
            remote = np.where(is_remote[:, np.newaxis], positions, np.nan)
            near = near.joined(self._nearest(remote, FARTHEST_KM))

        # Each photo's share in each zone.
        photos = near.entry_rows()
        weights = (near.data + _BLUR_KM) ** -_STEEPNESS
        shares = weights / np.bincount(photos, weights)[photos]
        shares *= _within(near.data, self.zone_radii[near.indices])

        # A place's chance is the sum of the shares of its zones.
        n_places = len(self.words)
        places = self.zone_places.take(near.indices.astype(np.int64))
        entries = places.entry_rows()
        pairs, pair_of = np.unique(photos[entries] * n_places + places.indices, return_inverse=True)
        photo, place = np.divmod(pairs, n_places)
        chances = _SUREST * np.bincount(pair_of, shares[entries])

        # A town also ends at its own radius.
        towns = np.flatnonzero(self.radii[place] > 0)
        from_centre = np.linalg.norm(positions[photo[towns]] - self.centres[place[towns]], axis=1)
        chances[towns] *= _within(from_centre, self.radii[place[towns]])

        likely = chances > 0.5
        return SparseRows.from_entries(
            photo[likely], self.words[place[likely]], (len(captures), words), chances[likely]
        )

    def are_near(self, labels: SparseRows, captures: Doubles) -> Flags:
        """For each entry of photos by words, whether the photo is within 50 km of that place."""
        near = self._nearest(on_the_globe(captures), _FIRST_SEARCH_KM)
        places = self.zone_places.take(near.indices.astype(np.int64))
        photos = near.entry_rows()[places.entry_rows()]
        found = SparseRows.from_entries(photos, self.words[places.indices], labels.shape)
        return labels.found_in(found)

    def overlaps(self) -> set[tuple[int, int]]:
        """Return the pairs of words that can both be right for a photo, each in both orders."""
        pairs: set[tuple[int, int]] = set()
        for zone in range(len(self.zone_places)):
            pairs.update(permutations(self.words[self.zone_places.columns_of(zone)].tolist(), 2))
        return pairs

    def _nearest(self, positions: Doubles, radius: float) -> SparseRows:
        """Return photos by zones: the distance to the zone's nearest point."""
        no_groups = np.full(len(positions), NO_GROUP)
        return self._index.nearest(positions, no_groups, radius, len(self.zone_radii))

    @cached_property
    def _index(self) -> WordPoints:
        no_groups = np.full(len(self.zones), NO_GROUP)
        return WordPoints(self.points.astype(np.float64), self.zones, no_groups)


def _within(distances: Doubles, radii: Floats) -> Doubles:
    """A soft step: nearly 1 well inside a radius, 0.85 at four fifths of it, and a half at it."""
    return np.asarray(1 / (1 + (distances / radii) ** _STEEPNESS))
