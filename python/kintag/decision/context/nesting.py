"""Which places a photo can be in at once. Any other two exclude each other."""

from dataclasses import dataclass

import numpy as np

from kintag.arrays import Doubles, Flags
from kintag.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class Nesting:
    """Places by the numbers of their words.

    Attributes:
        pairs: Those of which one lies in the other, each in both orders.
        is_place: For each word, whether it is a place at all.
        is_wide: For each word, whether it is an area that examples taught, which may hold any town
            or county of the map.
        is_unlocated: For each word, whether it is a place with no position, which may be anywhere.
        is_country: For each word, whether the map has it as a country or continent.
    """

    pairs: set[tuple[int, int]]
    is_place: Flags
    is_wide: Flags
    is_unlocated: Flags
    is_country: Flags

    def consistent(self, on_map: SparseRows, reached: SparseRows, distances: Doubles) -> Flags:
        """For each entry of `reached`, whether no surer place of its photo excludes it.

        The map is the surest, and then the place with the nearest example.
        """
        is_kept, photos = np.ones(len(reached.indices), bool), reached.entry_rows()
        order = np.lexsort((-reached.data, distances))
        taken: dict[int, list[int]] = {}
        for entry in order[self.is_place[reached.indices[order]]].tolist():
            photo, word = int(photos[entry]), int(reached.indices[entry])
            earlier = taken.setdefault(photo, [])
            is_kept[entry] = all(
                self._fits_the_map(word, mapped) for mapped in on_map.columns_of(photo)
            ) and all((word, other) in self.pairs for other in earlier)
            if is_kept[entry] and reached.data[entry] > 0.5:
                earlier.append(word)
        return is_kept

    def _fits_the_map(self, word: int, mapped: int) -> bool:
        if (word, mapped) in self.pairs or self.is_unlocated[word]:
            return True
        return bool(self.is_wide[word] and not self.is_country[mapped])
