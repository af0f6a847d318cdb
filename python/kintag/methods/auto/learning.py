"""Fitting discriminants: a logistic regression for each word, which starts from the word's text.

A word's result depends on the photos and on what was said of that word, and on no other word's
verdicts. So a decision on the review page refits one word, and gives what training would.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Flags, Floats, Integers
from kintag.data.judgements import Judgements
from kintag.decision.constants import CONSTANTS
from kintag.decision.logistic import fit_logistic, sigmoid
from kintag.features.region_store import RegionStore
from kintag.methods.auto import text_odds, trust
from kintag.methods.auto.discriminants import Discriminants
from kintag.methods.auto.inputs import Standardiser
from kintag.methods.auto.pairs import Expectation, Pairs, WordJudgements, pairs_for
from kintag.methods.auto.text_odds import TextOdds
from kintag.methods.auto.texts import WordTexts
from kintag.search import Part
from kintag.sparse import SparseRows

_PAIRS_AT_ONCE = 1 << 21
# A gain in log-likelihood that changes no answer.
_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class LearningSet:
    """Photos to learn from, and what is known of the words.

    Attributes:
        inputs: Rows of `linear_inputs`, in which the `parts` lie side by side.
        rivals: For each photo, what `whole_rivals` gives, or zero without texts.
        regions: With their rivals.
        is_sampled: The photos that are a fair sample of the collection.
        represents: The number of the collection's photos that each of those stands for.
        listed: For each word, whether it needs no example.
        in_use: For each word, whether its absence from a whole photo is a no.
    """

    inputs: Floats
    parts: Sequence[Part]
    rivals: Floats
    regions: RegionStore
    judgements: Judgements
    is_sampled: Flags
    represents: float
    texts: WordTexts | None
    listed: Flags
    in_use: Flags

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Integers) -> Self:
        """Only these photos."""
        return replace(
            self,
            inputs=self.inputs[rows],
            rivals=self.rivals[rows],
            regions=self.regions.take(rows),
            judgements=self.judgements.take(rows),
            is_sampled=self.is_sampled[rows],
        )

    def blocks(self, words: Integers) -> Iterator[Integers]:
        """Runs of words that are few enough to hold a value for each photo."""
        step = max(1, _PAIRS_AT_ONCE // max(1, len(self)))
        return (words[at : at + step] for at in range(0, len(words), step))

    def text_odds(self, words: Integers, threads: int) -> TextOdds | None:
        """What these words' texts say of the photos, if there are texts."""
        if self.texts is None:
            return None
        return text_odds.of_some_words(
            self.texts, words, self.inputs, self.rivals, self.regions, threads
        )

    def text_chances(self, words: Integers, threads: int) -> Floats:
        """Words by photos, before any example. There must be texts."""
        by_text = self.text_odds(words, threads)
        assert by_text
        assert self.texts
        return sigmoid(by_text.mixed(self.texts.region_weights[words]).T)

    def log_odds(self, discriminants: Discriminants, words: Integers, threads: int) -> Floats:
        """Photos by words, under the discriminants of just these words."""
        return discriminants.log_odds(self.inputs, self.text_odds(words, threads), threads)

    def said_of(self, words: Integers) -> WordJudgements:
        """With a row for each of these words in each array."""
        right = words_by_photos(self.judgements.right, words)
        confirmed = words_by_photos(self.judgements.confirmed, words)
        absent = self.judgements.is_whole & ~right & self.in_use[words, np.newaxis]
        rejected = words_by_photos(self.judgements.wrong, words)
        return WordJudgements(right & ~confirmed, absent, confirmed, rejected)

    @cached_property
    def standardiser(self) -> Standardiser:
        """Of the sampled photos or, lacking those, of all."""
        sample = self.inputs
        if self.is_sampled.any() and not self.is_sampled.all():
            sample = sample[self.is_sampled]
        return Standardiser.fit(sample, self.parts)


def words_by_photos(labels: SparseRows, words: Integers) -> Flags:
    """Some columns of the labels, turned on their side."""
    places = np.full(labels.n_columns, -1)
    places[words] = np.arange(len(words))
    is_wanted = places[labels.indices] >= 0
    flags = np.zeros((len(words), len(labels)), bool)
    flags[places[labels.indices[is_wanted]], labels.entry_rows()[is_wanted]] = True
    return flags


class _Start(NamedTuple):
    """Some words before they learn.

    Attributes:
        region_weights: Those of their texts, times their `trust`.
        log_odds: Words by photos.
    """

    trust: Floats
    region_weights: Floats
    by_text: TextOdds | None
    log_odds: Floats

    def take(self, words: Integers) -> "_Start":
        by_text = self.by_text and self.by_text.of_words(words)
        return _Start(self.trust[words], self.region_weights[words], by_text, self.log_odds[words])


def learn(photos: LearningSet, words: Integers, threads: int) -> Discriminants:
    """The discriminants of these words, in their order."""
    learned = Discriminants.none(len(words), photos.inputs.shape[1])
    for places in photos.blocks(np.arange(len(words))):
        learned = learned.replaced(places, _learn_block(photos, words[places], threads))
    return learned


def _learn_block(photos: LearningSet, words: Integers, threads: int) -> Discriminants:
    said = photos.said_of(words)
    start = _start(photos, words, said, threads)
    has_whole_examples = said.on_whole.any(axis=1)

    # First the whole photos alone. They show what to expect of the photos that nobody judged.
    nothing = np.zeros_like(said.confirmed)
    whole_only = said._replace(confirmed=nothing, rejected=nothing)
    reliability = np.maximum(start.trust, has_whole_examples)
    credit = start.trust * photos.in_use[words]
    expected = list(map(Expectation, sigmoid(start.log_odds), reliability, credit))
    learned = _fit(photos, start, whole_only, expected, threads)

    # Then every judged pair together.
    has_verdicts = np.asarray((said.confirmed | said.rejected).any(axis=1))
    if has_verdicts.any():
        log_odds = learned.log_odds(photos.inputs, start.by_text, threads).T
        alike_shares = (_alike_share(photos, is_yes) for is_yes in said.confirmed)
        expected = list(map(Expectation, sigmoid(log_odds), reliability, credit, alike_shares))
        places = np.flatnonzero(has_verdicts)
        with_verdicts = _fit(
            photos,
            start.take(places),
            WordJudgements(*(flags[has_verdicts] for flags in said)),
            [expected[place] for place in places],
            threads,
        )
        learned = learned.replaced(places, with_verdicts)
    return learned


def _start(photos: LearningSet, words: Integers, said: WordJudgements, threads: int) -> _Start:
    texts, by_text = photos.texts, photos.text_odds(words, threads)
    if texts is None or by_text is None:
        no_trust = np.zeros(len(words), np.float32)
        log_odds = np.full((len(words), len(photos)), CONSTANTS.base_log_odds, np.float32)
        return _Start(no_trust, no_trust, None, log_odds)

    log_odds = np.ascontiguousarray(by_text.mixed(texts.region_weights[words]).T)
    is_right = said.on_whole | said.confirmed
    chances = sigmoid(log_odds)
    support = trust.support(chances, is_right, photos.is_sampled)
    trusted = trust.trust_in(support, texts.descriptive_share_for(photos.listed[words])).astype(
        np.float32
    )
    trusted[~trust.is_believed(texts.beliefs[words], chances, is_right)] = 0
    share = trusted[:, np.newaxis]
    log_odds = share * log_odds + (1 - share) * CONSTANTS.base_log_odds
    return _Start(trusted, trusted * texts.region_weights[words], by_text, log_odds)


def _fit(
    photos: LearningSet,
    start: _Start,
    said: WordJudgements,
    expected: list[Expectation],
    threads: int,
) -> Discriminants:
    """One regression for each word, with its start as the offset."""
    words, columns = len(expected), photos.inputs.shape[1]
    of_words = [WordJudgements(*flags) for flags in zip(*said, strict=True)]
    pairs = [
        pairs_for(of_word, belief, photos.is_sampled, photos.represents)
        for of_word, belief in zip(of_words, expected, strict=True)
    ]
    # A whole photo's lacking a word that has no example says that it is rare, not what it is like.
    has_weights = np.asarray((said.on_whole | said.confirmed | said.rejected).any(axis=1))
    has_level_alone = ~has_weights & said.absent.any(axis=1)
    bias = np.zeros(words, np.float32)
    weights = np.zeros((words, columns), np.float32)
    region_weights = start.region_weights.copy()

    for group, uses_inputs in ((has_weights, True), (has_level_alone, False)):
        if not len(members := np.flatnonzero(group)):
            continue
        problem = _Problem.of(start.log_odds[group], [pairs[at] for at in members])
        shared, own, deviations = None, [], np.zeros(len(members))
        priors = [deviations, np.full(len(members), CONSTANTS.bias_deviation)]
        if uses_inputs:
            shared = photos.standardiser.apply(photos.inputs, np.append(problem.rows, 0))
            shared[-1] = 0  # The mean photo.
            deviations[:] = [
                _deviation(of_words[at], expected[at], start.trust[at]) for at in members
            ]
            if start.by_text and start.by_text.gains is not None:
                own.append(problem.with_mean_photo(start.by_text.gains[:, group].T))
                priors.append(CONSTANTS.region_deviation * start.trust[group])
        fitted = fit_logistic(
            problem.targets,
            shared=shared,
            own=own,
            offsets=problem.offsets,
            weights=problem.weights,
            deviations=np.column_stack(priors),
            tolerance=_TOLERANCE,
            threads=threads,
        )
        bias[group] = fitted.bias
        if own:
            region_weights[group] += fitted.own[:, 0]
        if uses_inputs:  # So that they apply to inputs as they are.
            centre, scale = photos.standardiser
            weights[group] = fitted.shared * scale
            bias[group] -= (weights[group] * centre).sum(axis=1, dtype=np.float64)

    return Discriminants(
        exists=(start.trust > 0) | has_weights,
        trust=start.trust,
        region_weights=region_weights,
        bias=bias + (1 - start.trust) * np.float32(CONSTANTS.base_log_odds),
        has_weights=has_weights,
        weights=weights[has_weights],
    )


def _deviation(said: WordJudgements, expected: Expectation, trusted: float) -> float:
    """How much one word's weights are expected to add to a typical photo's log-odds."""
    with_text, without_text = CONSTANTS.deviation_with_text, CONSTANTS.deviation_without_text
    if examples := int(said.on_whole.sum()):
        rarity = (max(examples, 3) / 10) ** -CONSTANTS.rare_word_power
        with_text, without_text = with_text * rarity, without_text * rarity
    else:
        # Weights could single out photos that have nothing in common, and would then misfire.
        without_text *= max(expected.alike_share, CONSTANTS.least_deviation_share)
    return float(trusted * with_text + (1 - trusted) * without_text)


def _alike_share(photos: LearningSet, is_yes: Flags) -> float:
    """The share of the yeses that rank near the top by their likeness to the other yeses."""
    is_other = photos.is_sampled & ~is_yes
    if is_yes.sum() < 2 or not is_other.any():  # Nothing speaks against it.
        return 1.0
    centre, scale = photos.standardiser
    yeses = photos.standardiser.apply(photos.inputs, np.flatnonzero(is_yes))
    total = yeses.sum(axis=0, dtype=np.float64)
    to_the_rest = (yeses * (total - yeses)).sum(axis=1) / (len(yeses) - 1)
    direction = (scale * total / len(yeses)).astype(np.float32)
    of_all = core.products(photos.inputs, direction[np.newaxis], 1)[:, 0]
    bar = np.quantile(of_all[is_other], 1 - CONSTANTS.alike_rank) - (centre * direction).sum()
    return float(np.mean(to_the_rest > bar))


class _Problem(NamedTuple):
    """Matrices of words by the `rows` that count for any of them, and then the mean photo."""

    rows: Integers
    offsets: Floats
    targets: Floats
    weights: Floats

    @classmethod
    def of(cls, log_odds: Floats, pairs: list[Pairs]) -> Self:
        weights = np.array([each.weights for each in pairs])
        rows = np.flatnonzero(weights.any(axis=0))
        targets = np.array([each.targets[rows] for each in pairs])
        centre_weights = np.array([each.centre_weight for each in pairs], np.float32)
        at_centre = log_odds.mean(axis=1)
        return cls(
            rows,
            offsets=np.column_stack([log_odds[:, rows], at_centre]),
            targets=np.column_stack([targets, sigmoid(at_centre)]),
            weights=np.column_stack([weights[:, rows], centre_weights]),
        )

    def with_mean_photo(self, values: Floats) -> Floats:
        """A matrix of words by all photos, in the shape of its own."""
        return np.column_stack([values[:, self.rows], values.mean(axis=1)])
