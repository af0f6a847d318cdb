"""Each word's kind as users see it: the presumed kind, corrected by what its examples showed."""

import numpy as np

from kintag.data.kinds import Kind
from kintag.data.vocabulary import Vocabulary
from kintag.decision.constants import CONSTANTS
from kintag.decision.decision import Decision
from kintag.keywords.spelling import levels
from kintag.methods.auto.scorer import Auto


def final_kinds(scorer: Auto, decision: Decision, vocabulary: Vocabulary) -> list[Kind]:
    """Return the kind that the list states, or else that of the evidence which gives the word."""
    words = vocabulary.words
    kinds = scorer.kinds.copy()
    if scorer.texts:
        # `Robin` may turn out to be a bird.
        is_trusted = scorer.discriminants.trust >= CONSTANTS.subject_trust
        kinds[is_trusted & ~vocabulary.is_described] = Kind.SUBJECT

        # `Biscuit` may turn out to be a dog.
        is_disproved = ~is_trusted & ~scorer.texts.is_proper_noun & scorer.discriminants.has_weights
        for number in np.flatnonzero(is_disproved & (kinds == Kind.SUBJECT)).tolist():
            if not levels(words[number])[-1].islower():
                kinds[number] = Kind.NAME
    if decision.context:
        kinds[decision.context.settled_places] = Kind.PLACE
        kinds[decision.context.settled_times] = Kind.TIME

    for number, stated in vocabulary.stated_kinds.items():
        kinds[number] = stated
    return [Kind(kind) for kind in kinds.tolist()]
