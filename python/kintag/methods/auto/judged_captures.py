"""The data from which rules of time and place are made."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags
from kintag.data.captures import has_position
from kintag.data.judgements import Judgements
from kintag.data.kinds import Kind
from kintag.data.tree import NO_PARENT
from kintag.data.vocabulary import Vocabulary
from kintag.decision.context.rules import ContextRules
from kintag.decision.context.years import find_year_words
from kintag.sparse import SparseRows


class JudgedCaptures(NamedTuple):
    """A model's words, and its photos' judgements and captures.

    Attributes:
        kinds: For each word, the `Kind` that it is presumed to be.
        has_capture: For each photo, whether its capture is available. A model stores few captures,
            so after training most are missing, and their rows of `captures` are NaN.
    """

    vocabulary: Vocabulary
    kinds: NDArray[np.int8]
    judgements: Judgements
    captures: Doubles
    has_capture: Flags

    @property
    def names(self) -> Sequence[str]:
        """The words."""
        return self.vocabulary.words

    def own_examples(self, inherits: Flags) -> SparseRows:
        """Return the examples, without those that a parent has only because a child has them.

        A parent that is flagged in `inherits` keeps those too.
        """
        right = self.judgements.right
        parents = self.vocabulary.tree.parents
        children = right.where(parents[right.indices] != NO_PARENT)
        implied = SparseRows.from_entries(
            children.entry_rows(), parents[children.indices], right.shape
        )
        return right.where(inherits[right.indices] | ~right.found_in(implied))

    def has_all_captures(self, labels: SparseRows) -> Flags:
        """For each word, return whether all its photos in `labels` have their capture available."""
        missing = labels.where(~self.has_capture[labels.entry_rows()])
        return np.asarray(missing.column_counts() == 0)

    def with_position(self, labels: SparseRows, words: Flags) -> SparseRows:
        """Return the entries of these words whose photos have a position available."""
        is_placed = has_position(self.captures)[labels.entry_rows()]
        return labels.where(words[labels.indices] & is_placed)

    def year_rules(self, words: Flags) -> ContextRules:
        """Return rules for those of these words that name the year of their photos."""
        names = [""] * len(self.names)  # A blank name has no year in it, and so gets no rule.
        for word in np.flatnonzero(words).tolist():
            names[word] = self.names[word]
        year_words = find_year_words(
            names,
            self.kinds == Kind.TIME,
            self.judgements.right,
            self.judgements.wrong,
            self.judgements.is_whole,
            self.captures,
        )
        return ContextRules.of_years(year_words)
