"""Words' names as a trend: what SigLIP expects of a photo before any example corrects it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers
from kintag.features.zero_shot import Reading
from kintag.search import VectorStore
from kintag.sparse import SparseRows

# A word's log-odds: a constant, and the weights of its margin, of its rivals' margins, and of how
# many examples it has for those expected. Fitted to `scenes`, Corel5k and subsets of its words.
_USUAL = np.array([-2.5, 1.33, -0.45, 0.7])
_PRECISIONS = np.array([0.3, 3.0, 3.0, 3.0])
# The margin of the rival that every word has, however short the list.
_NO_WORD = 2.0
_PRIOR_EXAMPLES = 2.0

# Once there are photos to set its level, part of the chance gives way to the margin itself, which
# also orders the photos whose chance is next to nothing.
_CHANCE_GIVEN_UP, _MARGIN_TAKEN, _PHOTOS_FOR_HALF = 0.6, 0.06, 60

# How many names mean what they say, and how many examples even such a name does not foresee.
_USUAL_TRUST, _UNFORESEEN = 0.8, 0.2
# The chance at which a name alone counts as having found an example.
_FOUND = 0.2

# The photos that show a word's usual chance, the examples that test its name, and the pairs of
# photo and word that are held at once.
_SAMPLE, _WITNESSES, _PAIRS = 1024, 64, 1 << 19


class Standing(NamedTuple):
    """What the tagged photos show of each word.

    Attributes:
        photos: How many there are.
        examples: Those that carry the word.
        usual: Its mean chance on them, by its name alone.
        support: The log of how much likelier its examples are if its name is apt.
    """

    photos: int
    examples: Integers
    usual: Doubles
    support: Doubles


@dataclass(frozen=True, eq=False)
class Names:
    """The text of each of a model's words, and how far it is believed.

    Attributes:
        start: The first of SigLIP's columns in a photo's row.
        listed: For each word, whether the user named it, so that it needs no example.
        coefficients: Of the logistic regression that all words share.
        apt: The share of names that are apt, among the other words and among the listed.
    """

    reading: Reading
    start: int
    listed: Flags
    coefficients: Doubles
    apt: Doubles
    standing: Standing

    @classmethod
    def untested(cls, reading: Reading, start: int, listed: Flags) -> Self:
        """As they are before any photo is tagged."""
        nothing = np.zeros(len(listed))
        standing = Standing(0, nothing.astype(np.int64), nothing, nothing)
        return cls(reading, start, listed, _USUAL, np.full(2, _USUAL_TRUST), standing)

    def tested(self, store: VectorStore, labels: SparseRows, threads: int) -> Self:
        """Against these photos. A row without a word is not one of them."""
        lots, tagged = _lots(len(labels)), labels.lengths() > 0
        photos, examples = int(tagged.sum()), labels.column_counts()
        sample = np.flatnonzero(tagged & (lots * photos < _SAMPLE))
        total = sum(chances.sum(axis=0) for _, chances in self._alone(store, sample, threads))
        usual = (total + np.full(len(examples), 0.06)) / (len(sample) + 3)  # As if three at 0.02.

        words, chances = self._on_examples(store, labels, threads)
        support = np.bincount(words, _support(chances, usual[words]), len(examples)).astype(float)
        return replace(self, standing=Standing(photos, examples, usual, support))

    def recognised(self, store: VectorStore, labels: SparseRows, threads: int) -> Doubles:
        """For each word, the share of its examples that its name alone finds, if that is most.

        It is 0 for a name such as "Anna's wedding", which would find every other wedding too.
        """
        words, chances = self._on_examples(store, labels, threads)
        found = np.bincount(words, chances >= _FOUND, labels.n_columns)
        share = found / np.maximum(np.bincount(words, minlength=labels.n_columns), 1)
        is_common_noun = [it.isalpha() or it.islower() for it in self.reading.subjects]
        return np.where((share > 0.5) & is_common_noun, share, 0)

    def fitted(self, store: VectorStore, labels: SparseRows, threads: int) -> Self:
        """Tested, and with the shared settings learned from these photos too."""
        names = self.tested(store, labels, threads)
        _, examples, _, support = names.standing
        groups = ((examples > 0) & (self.listed == is_listed) for is_listed in (False, True))
        names = replace(names, apt=np.array([_share_apt(support[group]) for group in groups]))

        rows = np.sort(np.argsort(_lots(len(labels)))[: max(1, _PAIRS // len(examples))])
        inputs, trust = names._held_out(store.vectors(rows), rows, labels, threads)
        heeded = trust > 0.5
        columns = np.array([np.broadcast_to(each, trust.shape)[heeded] for each in inputs], float)
        return replace(names, coefficients=_logistic(columns, labels.take(rows).to_dense()[heeded]))

    @property
    def trust(self) -> Doubles:
        """For each word, from 0 to 1, how far its name counts."""
        return self._trust(self.standing.support)

    @property
    def belief(self) -> float:
        """The mean trust, which says how far the names as a whole shape the scores."""
        return float(self.trust.mean())

    def expected(self, vectors: Floats, threads: int) -> Floats:
        """The trend (photos, words), were every name trusted."""
        return self._trend(self._inputs(vectors, self.standing.examples, threads))

    def held_out(
        self, vectors: Floats, rows: Integers, labels: SparseRows, threads: int
    ) -> tuple[Floats, Doubles]:
        """The trend and the trust for some training `rows`, each as if it had not been tagged."""
        inputs, trust = self._held_out(vectors, rows, labels, threads)
        return self._trend(inputs), trust

    def _held_out(
        self, vectors: Floats, rows: Integers, labels: SparseRows, threads: int
    ) -> tuple[list[Floats], Doubles]:
        _, examples, usual, support = self.standing
        own = labels.take(rows)
        others = examples - own.to_dense()
        inputs = self._inputs(vectors, others, threads)
        testified = _witnesses(own, _lots(len(labels))[rows], examples).to_dense()
        said = _support(_chances(inputs[:3], _USUAL), usual) * testified
        return inputs, self._trust(support - said) * (self.listed | (others > 0))

    def _inputs(self, vectors: Floats, examples: Integers, threads: int) -> list[Floats]:
        """What `_USUAL` describes. Each broadcasts to (photos, words)."""
        foreseen = self.standing.photos * self.standing.usual
        surplus = np.log((examples + _PRIOR_EXAMPLES) / (foreseen + _PRIOR_EXAMPLES))
        return [*self._margins(vectors, threads), surplus.astype(np.float32)]

    def _margins(self, vectors: Floats, threads: int) -> list[Floats]:
        own = vectors[:, self.start : self.start + self.reading.directions.shape[1]]
        margins = self.reading.margins(own, threads)
        # In float64, since a margin can reach 100.
        rivals = np.log(np.exp(margins, dtype=float).sum(axis=1, keepdims=True) + np.exp(_NO_WORD))
        return [np.ones(1, np.float32), margins, rivals.astype(np.float32)]

    def _alone(
        self, store: VectorStore, rows: Integers, threads: int
    ) -> Iterator[tuple[Integers, Doubles]]:
        """Runs of stored rows, with their chances by the names alone."""
        step = max(1, _PAIRS // len(self.listed))
        for run in (rows[at : at + step] for at in range(0, len(rows), step)):
            yield run, _chances(self._margins(store.vectors(run), threads), _USUAL).astype(float)

    def _on_examples(
        self, store: VectorStore, labels: SparseRows, threads: int
    ) -> tuple[Integers, Doubles]:
        """For a sample of each word's examples: the word, and its chance by its name alone."""
        witnesses = _witnesses(labels, _lots(len(labels)), labels.column_counts())
        found = [np.empty(0)]
        for rows, chances in self._alone(store, np.flatnonzero(witnesses.lengths()), threads):
            seen = witnesses.take(rows)
            found.append(chances[seen.entry_rows(), seen.indices])
        return witnesses.indices.astype(np.int64), np.concatenate(found)

    def _trend(self, inputs: list[Floats]) -> Floats:
        grown = self.standing.photos / (self.standing.photos + _PHOTOS_FOR_HALF)
        trend = (1 - grown * _CHANCE_GIVEN_UP) * _chances(inputs, self.coefficients)
        return np.asarray(trend + grown * _MARGIN_TAKEN * inputs[1], np.float32)

    def _trust(self, support: Doubles) -> Doubles:
        apt = np.where(self.listed, self.apt[1], self.apt[0])
        return np.minimum(_is_apt(apt, support) / _USUAL_TRUST, 1)


def _lots(rows: int) -> Doubles:
    """A number from 0 to 1 for each row, to sample by. Rows added later change none."""
    return np.random.default_rng(0).random(rows)


def _witnesses(labels: SparseRows, lots: Doubles, examples: Integers) -> SparseRows:
    return labels.where(lots[labels.entry_rows()] * examples[labels.indices] < _WITNESSES)


def _support(chances: Floats | Doubles, usual: Doubles) -> Doubles:
    """An apt name picks its examples in proportion to their chances, and any other at random."""
    return np.log(_UNFORESEEN + (1 - _UNFORESEEN) * chances / usual)


def _is_apt(share: Doubles | float, support: Doubles) -> Doubles:
    return np.asarray(0.5 + 0.5 * np.tanh((np.log(share / (1 - share)) + support) / 2))


def _share_apt(support: Doubles) -> float:
    """By expectation-maximisation, with two words' worth of the usual share."""
    share = _USUAL_TRUST
    for _ in range(30):
        share = (_is_apt(share, support).sum() + 2 * _USUAL_TRUST) / (len(support) + 2)
    return float(share)


def _chances(inputs: list[Floats], coefficients: Doubles) -> Floats:
    odds = sum(each * weight for each, weight in zip(inputs, coefficients.tolist(), strict=False))
    return np.asarray(1 / (1 + np.exp(-np.maximum(odds, -60))), np.float32)


def _logistic(inputs: Doubles, right: Flags) -> Doubles:
    """Newton's method on `inputs` (coefficients, cases), with a prior at the usual values."""
    coefficients = _USUAL
    for _ in range(20):
        # einsum, because BLAS would start its own threads and sum in an order that depends on them.
        chance = 0.5 + 0.5 * np.tanh(np.einsum("i,ij", coefficients, inputs) / 2)
        slope = np.einsum("ij,j", inputs, right - chance) - _PRECISIONS * (coefficients - _USUAL)
        curvature = np.einsum("ij,kj", inputs * (chance * (1 - chance)), inputs)
        step = np.linalg.solve(curvature + np.diag(_PRECISIONS), slope)
        coefficients = coefficients + step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 0.01:
            break
    return coefficients
