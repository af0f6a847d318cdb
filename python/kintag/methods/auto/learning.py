"""Fits the discriminants: a logistic regression for each word, which starts from the word's text.

A word's result depends on the photos and on that word's judgements, and on no other word's
verdicts. So a decision on the review page refits one word, and gives what training would.
"""

from typing import NamedTuple, Self

import numpy as np

from kintag._core import scoring as core
from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.decision.constants import CONSTANTS
from kintag.decision.logistic import Coefficients, fit_logistic, sigmoid
from kintag.methods.auto import trust
from kintag.methods.auto.discriminants import Discriminants
from kintag.methods.auto.learning_set import LearningSet
from kintag.methods.auto.pairs import Expectation, TrainingPairs, WordJudgements, pairs_for
from kintag.methods.auto.text_odds import TextOdds

# The fit stops at a gain in log-likelihood this small, which changes no answer.
_TOLERANCE = 0.01


class _WordPriors(NamedTuple):
    """Where some words start, before their regressions are fitted.

    Attributes:
        trust: For each word, how far its text is believed.
        region_weights: For each word, its text's region weight times its trust.
        by_text: The texts' log-odds, or None without texts.
        log_odds: Words by photos: `trust * text's log-odds + (1 - trust) * base log-odds`.
    """

    trust: Floats
    region_weights: Floats
    by_text: TextOdds | None
    log_odds: Floats

    def take(self, words: Integers) -> "_WordPriors":
        by_text = None
        if self.by_text:
            by_text = self.by_text.of_words(words)
        return _WordPriors(
            self.trust[words], self.region_weights[words], by_text, self.log_odds[words]
        )


def learn(photos: LearningSet, words: Integers, threads: int) -> Discriminants:
    """Fit the discriminants of these words, and return them in that order."""
    learned = Discriminants.none(len(words), photos.inputs.shape[1])
    for block in photos.blocks(np.arange(len(words))):
        learned = learned.replaced(block, _learn_block(photos, words[block], threads))
    return learned


def _learn_block(photos: LearningSet, words: Integers, threads: int) -> Discriminants:
    judged = photos.judgements_of(words)
    priors = _priors(photos, words, judged, threads)
    reliability = np.maximum(priors.trust, judged.on_whole.any(axis=1))
    credit = priors.trust * photos.in_use[words]

    # First fit the whole photos alone. That shows what to expect of the photos that nobody judged.
    no_verdicts = np.zeros_like(judged.confirmed)
    whole_only = judged._replace(confirmed=no_verdicts, rejected=no_verdicts)
    chances = sigmoid(priors.log_odds)
    expected = [
        Expectation(chances[word], reliability[word], credit[word]) for word in range(len(words))
    ]
    learned = _fit(photos, priors, whole_only, expected, threads)

    # Then fit the words that have verdicts again, from the same priors, on all judged photos.
    with_verdicts = np.flatnonzero((judged.confirmed | judged.rejected).any(axis=1))
    if not len(with_verdicts):
        return learned
    chances = sigmoid(learned.log_odds(photos.inputs, priors.by_text, threads).T)
    expected = []
    for word in with_verdicts:
        alike_share = _alike_share(photos, judged.confirmed[word])
        expected.append(Expectation(chances[word], reliability[word], credit[word], alike_share))
    refitted = _fit(
        photos, priors.take(with_verdicts), judged.take(with_verdicts), expected, threads
    )
    return learned.replaced(with_verdicts, refitted)


def _priors(
    photos: LearningSet, words: Integers, judged: WordJudgements, threads: int
) -> _WordPriors:
    """Test each word's text on its examples, and start the word from it as far as it is trusted."""
    texts = photos.texts
    by_text = photos.text_odds(words, threads)
    if texts is None or by_text is None:
        zeros = np.zeros(len(words), np.float32)
        log_odds = np.full((len(words), len(photos)), CONSTANTS.base_log_odds, np.float32)
        return _WordPriors(trust=zeros, region_weights=zeros, by_text=None, log_odds=log_odds)

    text_log_odds = np.ascontiguousarray(by_text.mixed(texts.region_weights[words]).T)
    chances = sigmoid(text_log_odds)
    is_right = judged.on_whole | judged.confirmed
    log_ratios = trust.log_likelihood_ratios(chances, is_right, photos.is_sampled)
    prior_shares = texts.descriptive_share_for(photos.listed[words])
    word_trust = trust.trust_in(log_ratios, prior_shares).astype(np.float32)
    word_trust[~trust.is_believed(texts.beliefs[words], chances, is_right)] = 0

    mix = word_trust[:, np.newaxis]
    return _WordPriors(
        trust=word_trust,
        region_weights=word_trust * texts.region_weights[words],
        by_text=by_text,
        log_odds=mix * text_log_odds + (1 - mix) * CONSTANTS.base_log_odds,
    )


def _fit(
    photos: LearningSet,
    priors: _WordPriors,
    judged: WordJudgements,
    expected: list[Expectation],
    threads: int,
) -> Discriminants:
    """Fit one regression for each word, with its prior log-odds as the offset."""
    words = len(expected)
    pairs = [
        pairs_for(judged.take(word), expected[word], photos.is_sampled, photos.represents)
        for word in range(words)
    ]
    bias = np.zeros(words, np.float32)
    weights = np.zeros((words, photos.inputs.shape[1]), np.float32)
    region_weights = priors.region_weights.copy()

    # A word with an example or a verdict learns all its coefficients.
    has_weights = np.asarray((judged.on_whole | judged.confirmed | judged.rejected).any(axis=1))
    group = np.flatnonzero(has_weights)
    if len(group):
        problem = _RegressionData.of(priors.log_odds[group], [pairs[word] for word in group])
        inputs = photos.standardiser.apply(photos.inputs, np.append(problem.rows, 0))
        inputs[-1] = 0  # The mean photo.
        weight_deviations = [
            _weight_deviation(judged.take(word), expected[word], priors.trust[word])
            for word in group.tolist()
        ]
        deviations = [np.array(weight_deviations), np.full(len(group), CONSTANTS.bias_deviation)]
        region_gains = []
        if priors.by_text and priors.by_text.gains is not None:
            region_gains.append(problem.with_mean_photo(priors.by_text.gains[:, group].T))
            deviations.append(CONSTANTS.region_deviation * priors.trust[group])
        fitted = problem.solve(inputs, region_gains, np.column_stack(deviations), threads)
        if region_gains:
            region_weights[group] += fitted.own[:, 0]

        # Fold the standardisation into the coefficients, so that they apply to inputs as they are.
        centre, scale = photos.standardiser
        weights[group] = fitted.shared * scale
        bias[group] = fitted.bias
        bias[group] -= (weights[group] * centre).sum(axis=1, dtype=np.float64)

    # Any other word learns only a bias. Its absence from whole photos shows that it is rare, and
    # not what it looks like.
    group = np.flatnonzero(~has_weights & judged.absent.any(axis=1))
    if len(group):
        problem = _RegressionData.of(priors.log_odds[group], [pairs[word] for word in group])
        deviations = [np.zeros(len(group)), np.full(len(group), CONSTANTS.bias_deviation)]
        bias[group] = problem.solve(None, [], np.column_stack(deviations), threads).bias

    return Discriminants(
        exists=(priors.trust > 0) | has_weights,
        trust=priors.trust,
        region_weights=region_weights,
        bias=bias + (1 - priors.trust) * np.float32(CONSTANTS.base_log_odds),
        has_weights=has_weights,
        weights=weights[has_weights],
    )


def _weight_deviation(judged: WordJudgements, expected: Expectation, word_trust: float) -> float:
    """Return the prior deviation of what one word's weights add to a typical photo's log-odds."""
    with_text = CONSTANTS.deviation_with_text
    without_text = CONSTANTS.deviation_without_text
    examples = int(judged.on_whole.sum())
    if examples:
        rarity = (max(examples, 3) / 10) ** -CONSTANTS.rare_word_power
        with_text *= rarity
        without_text *= rarity
    else:
        # Loose weights could single out yeses that have nothing in common, and would then misfire.
        without_text *= max(expected.alike_share, CONSTANTS.least_deviation_share)
    return float(word_trust * with_text + (1 - word_trust) * without_text)


def _alike_share(photos: LearningSet, is_yes: Flags) -> float:
    """Return the share of a word's yeses that resemble its other yeses.

    A yes does so if its product with the mean of the other yeses is higher than that of nearly all
    the sampled photos with the mean of the yeses.
    """
    is_other = photos.is_sampled & ~is_yes
    if is_yes.sum() < 2 or not is_other.any():  # There is nothing to compare.
        return 1.0
    yeses = photos.standardiser.apply(photos.inputs, np.flatnonzero(is_yes))
    total = yeses.sum(axis=0, dtype=np.float64)
    similarity_of_yeses = (yeses * (total - yeses)).sum(axis=1) / (len(yeses) - 1)

    # The standardisation is folded into the direction, which saves a copy of all the inputs.
    centre, scale = photos.standardiser
    direction = (scale * total / len(yeses)).astype(np.float32)
    products = core.products(photos.inputs, direction[np.newaxis], 1)[:, 0]
    cutoff = np.quantile(products[is_other], 1 - CONSTANTS.alike_rank) - (centre * direction).sum()
    return float(np.mean(similarity_of_yeses > cutoff))


class _RegressionData(NamedTuple):
    """The data of several words' regressions.

    Each matrix has a row for each word. It has a column for each photo in `rows`, and a last one
    for the collection's mean photo.

    Attributes:
        rows: The photos that have a sample weight for any of the words.
        offsets: The prior log-odds.
        targets: The chances to fit.
        weights: The sample weights.
    """

    rows: Integers
    offsets: Floats
    targets: Floats
    weights: Floats

    @classmethod
    def of(cls, log_odds: Floats, pairs: list[TrainingPairs]) -> Self:
        weights = np.array([of_word.weights for of_word in pairs])
        rows = np.flatnonzero(weights.any(axis=0))
        targets = np.array([of_word.targets[rows] for of_word in pairs])
        centre_weights = np.array([of_word.centre_weight for of_word in pairs], np.float32)
        mean_log_odds = log_odds.mean(axis=1)
        return cls(
            rows,
            offsets=np.column_stack([log_odds[:, rows], mean_log_odds]),
            targets=np.column_stack([targets, sigmoid(mean_log_odds)]),
            weights=np.column_stack([weights[:, rows], centre_weights]),
        )

    def with_mean_photo(self, values: Floats) -> Floats:
        """Bring a matrix of words by all photos into the shape of the other matrices."""
        return np.column_stack([values[:, self.rows], values.mean(axis=1)])

    def solve(
        self, inputs: Floats | None, region_gains: list[Floats], deviations: Doubles, threads: int
    ) -> Coefficients:
        """Fit them. `deviations` has a column each for the weights, the bias and any gains."""
        return fit_logistic(
            self.targets,
            shared=inputs,
            own=region_gains,
            offsets=self.offsets,
            weights=self.weights,
            deviations=deviations,
            tolerance=_TOLERANCE,
            threads=threads,
        )
