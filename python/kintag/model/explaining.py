"""Breaking a photo's scores down into the votes of training photos."""

from collections import defaultdict
from collections.abc import Iterator
from math import isfinite

import numpy as np

from kintag.decision.evidence import CAPTURE, Evidence
from kintag.model.annotation import Vote
from kintag.model.batch import Batch
from kintag.model.model import Model


def voters(model: Model, evidence: Evidence, photo: int) -> Iterator[tuple[Vote, list[str]]]:
    """Yield the vote and the words of each neighbour of one photo, nearest first."""
    arrays = (array[photo].tolist() for array in evidence.votes or ())
    for row, distance, weight in zip(*arrays, strict=True):
        if isfinite(distance):  # Any other only pads the array.
            yield Vote(model.roster.ids[row], distance, weight), model.words_of(row)


def votes_by_word(model: Model, batch: Batch) -> dict[str, list[Vote]]:
    """Return the terms that add up to each word's raw score, for a batch of one photo.

    The words come from the highest score down, and each one's votes are sorted by distance.
    """
    scorer = model.scorer_with_photos("explain")
    votes = defaultdict[int, list[Vote]](list)
    for term in scorer.contributions(batch.photos, batch.threads):
        if isinstance(term.voter, str):
            voter = term.voter
        else:
            voter = model.roster.ids[term.voter]
        votes[term.word].append(Vote(voter, term.distance, term.amount))
    if batch.context:
        given = batch.context.given
        for word, chance in zip(given.indices.tolist(), given.data.tolist(), strict=True):
            votes[word] = [Vote(CAPTURE, 0.0, chance)]

    # Only candidates are explained: the votes for a withheld or ruled-out word decide nothing.
    # A parent that takes its chance from a word under it is explained by that word's votes.
    candidates = batch.candidates().chances
    likeliest_first = candidates.indices[np.argsort(-candidates.data, kind="stable")].tolist()
    explained_by = {word: word for word in candidates.columns_of(0)}
    explained_by |= model.tree.first_at_or_under(likeliest_first)
    by_word = {
        model.vocabulary.words[word]: sorted(votes[source], key=lambda vote: vote.distance)
        for word, source in explained_by.items()
    }
    return dict(sorted(by_word.items(), key=lambda item: -sum(vote.weight for vote in item[1])))
