"""Each word's kind, once its examples have had their say."""

import numpy as np

from kintag.data.kinds import Kind
from kintag.data.vocabulary import Vocabulary
from kintag.decision.constants import CONSTANTS
from kintag.decision.decision import Decision
from kintag.methods.auto.scorer import Auto


def final_kinds(scorer: Auto, decision: Decision, vocabulary: Vocabulary) -> list[Kind]:
    """A kind that the list states stays. Any other follows the evidence that gives its word."""
    kinds = scorer.kinds.copy()
    if scorer.texts:
        is_trusted = scorer.discriminants.trust >= CONSTANTS.subject_trust
        is_described = np.array([bool(vocabulary.description(it)) for it in vocabulary.words], bool)
        # `Robin` may turn out to be a bird, and `Biscuit` a dog.
        kinds[is_trusted & ~is_described] = Kind.SUBJECT
        is_disproved = ~is_trusted & ~scorer.texts.is_proper_noun & scorer.discriminants.has_weights
        is_capitalised = np.array(
            [not it.rpartition("|")[2].islower() for it in vocabulary.words], bool
        )
        kinds[is_disproved & is_capitalised & (kinds == Kind.SUBJECT)] = Kind.NAME
    if decision.context:
        kinds[decision.context.settled_places] = Kind.PLACE
        kinds[decision.context.settled_times] = Kind.TIME

    stated = map(vocabulary.stated_kind, vocabulary.words)
    return [
        Kind(found) if kind is None else kind
        for found, kind in zip(kinds.tolist(), stated, strict=True)
    ]
