"""The method `auto`: each word's discriminant gives a chance, and judged photos nearby correct it.

    score = chance + vote_share * sum over neighbours of weight * (label - chance)

A near-copy of a judged photo then takes that photo's verdicts.

A *whole* photo was keyworded as a whole, so a word that it lacks is probably wrong. A *partial*
photo has only *verdicts*: a yes or no for single words. Only whole photos vote as neighbours.
docs/methods/auto.md has the whole method, with a worked example.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kintag.arrays import Doubles, Flags, Floats, Integers, Progress, no_progress, resized
from kintag.data.judgements import Judgements
from kintag.data.roster import Roster
from kintag.data.training_set import TrainingSet
from kintag.data.vocabulary import Vocabulary
from kintag.decision.constants import CONSTANTS
from kintag.decision.decision import Decision
from kintag.decision.evidence import Blend, Evidence, Votes
from kintag.features.extraction import Extracted
from kintag.features.region_store import RegionStore
from kintag.methods.auto import text_odds
from kintag.methods.auto.contributions import contributions
from kintag.methods.auto.copies import (
    MOST_JUDGED_COPIES,
    Nearby,
    copied_verdicts,
    nearest_with_copies,
)
from kintag.methods.auto.discriminants import Discriminants
from kintag.methods.auto.inputs import linear_inputs
from kintag.methods.auto.queries import PreparedQueries
from kintag.methods.auto.text_odds import TextOdds
from kintag.methods.auto.text_reader import TextReader
from kintag.methods.auto.texts import (
    KindsAndTexts,
    WordTexts,
    find_siglip,
    read_vocabulary,
    read_words,
    reads_text,
)
from kintag.methods.neighbours.transfer import Neighbours
from kintag.methods.patsi.scorer import Patsi
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import (
    Contribution,
    Describer,
    LearnsVerdicts,
    Revision,
    ScorerAndDecision,
    Trained,
)
from kintag.search import Part, VectorStore
from kintag.sparse import SparseRows


@dataclass(frozen=True, eq=False)
class Auto(LearnsVerdicts):
    """The judged photos, and everything that has been learned from them.

    A *row* is a photo's number among all the judged photos, whole and partial.

    Attributes:
        patsi: The whole photos' vectors and words, in row order, with the tuned neighbour search.
        partial_store: The partial photos' vectors, in row order.
        judgements: The keywords and verdicts of every row.
        regions: The regions of every row, if there are texts. Their rivals are cached, not saved.
        listed: For each word, whether it is on the user's list and so needs no example.
        kinds: For each word, the `Kind` that it is presumed to be before any example.
        screened: For each word, whether tuning has tested if pixels, time or place predict it.
            `add` tests any other.
        texts: The words' text vectors, or None without SigLIP.
        discriminants: The words' logistic regressions.
        vote_share: The neighbours' share in the score of a word that has no verdicts.
        vote_unit: The factor that brings a published transfer function's weights to a sum of
            about 1. It is 0 if the neighbours were never tuned.
        copy_radius: The distance within which a photo is taken for a copy of a judged one.
        scales: A factor for each column of plain vectors, if tuning found that scaling helps.
        stand_ins: Synthetic inputs that replace the untagged photos when a word is learned again.
    """

    options = Patsi.options

    patsi: Patsi
    partial_store: VectorStore
    judgements: Judgements
    regions: RegionStore
    listed: Flags
    kinds: NDArray[np.int8]
    screened: Flags
    texts: WordTexts | None
    discriminants: Discriminants
    vote_share: float
    vote_unit: float
    copy_radius: float
    scales: Floats | None
    stand_ins: Floats | None = None

    @classmethod
    def train(cls, training: TrainingSet, recipe: Recipe) -> Trained:
        """Tune on the whole photos, and then learn the verdicts as `add` would."""
        from kintag.methods.auto.training import train  # It imports this module.

        return train(training, recipe)

    def revised(
        self, change: Revision, decision: Decision, recipe: Recipe, threads: int
    ) -> ScorerAndDecision:
        """Store a change, and refit the words that it affects."""
        from kintag.methods.auto.updating import revise

        return revise(self, change, decision, recipe, threads)

    def retuned(
        self,
        decision: Decision,
        vocabulary: Vocabulary,
        roster: Roster,
        recipe: Recipe,
        threads: int,
    ) -> ScorerAndDecision:
        """Tune again. Rules of time and place stay: the model has too few captures to redo them."""
        from kintag.methods.auto.training import retune

        return retune(self, decision, vocabulary, roster, recipe, threads)

    def with_texts(
        self,
        vocabulary: Vocabulary,
        describer: Describer,
        unread: Sequence[int],
        *,
        compete: bool,
        are_subjects: bool = False,
        progress: Progress = no_progress,
    ) -> Self:
        """Extend the vocabulary. Without SigLIP, a new word has nothing to start from."""
        features = describer.features
        old_words = len(self.kinds)
        words = len(vocabulary)

        reader = None
        texts = self.texts
        if texts or (compete and any(map(reads_text, features))):
            reader = TextReader(features[find_siglip(features)], progress)
            if not texts:  # Models of format 1 stored no texts.
                old_vocabulary = replace(vocabulary, words=vocabulary.words[:old_words])
                widths = [part.columns for part in self.patsi.store.parts]
                texts = read_vocabulary(old_vocabulary, features, widths, progress).texts
            elif unread and texts.classifier is None:  # Those of format 2 stored no classifier.
                texts = texts.with_classifier(reader)
        kinds, texts = read_words(
            KindsAndTexts(self.kinds, texts), vocabulary, unread, reader, are_subjects=are_subjects
        )

        regions = self.regions
        if texts and compete:
            were_rivals = self.in_use
            if self.texts:
                were_rivals = self.texts.competes
            joining = vocabulary.is_listed | (np.arange(words) >= old_words)
            texts = texts.among_rivals(resized(were_rivals, words) | joining, vocabulary.tree)
            regions = regions.without_rivals()
        return replace(
            self,
            patsi=replace(self.patsi, labels=replace(self.patsi.labels, n_columns=words)),
            judgements=self.judgements.extended(vocabulary),
            regions=regions,
            listed=vocabulary.is_listed,
            kinds=kinds,
            screened=resized(self.screened, words),
            texts=texts,
            discriminants=self.discriminants.extended(words, texts),
        )

    # Scoring

    def evidence(
        self, vectors: Floats, *, threads: int, known: SparseRows | None = None
    ) -> Evidence:
        """Score photos that have no regions."""
        photos = Extracted(vectors, RegionStore.none(len(vectors)))
        return self.evidence_with_regions(photos, threads=threads, known=known)

    def evidence_with_regions(
        self, photos: Extracted, *, threads: int, known: SparseRows | None = None
    ) -> Evidence:
        """Score photos. Neighbours that share a photo's `known` words count for more."""
        vectors = self.scaled(photos.rows)
        inputs = self.inputs(vectors)
        words, discriminants = self._words_with_discriminants
        by_text = None
        if self.texts:
            by_text = text_odds.in_one_pass(self.texts, words, inputs, photos.regions, threads)
        unused_rivals = np.zeros(len(inputs), np.float32)
        queries = self._search(vectors, inputs, unused_rivals, threads, known)
        return self._evidence(queries, words, discriminants, by_text, self.patsi.labels, threads)

    def prepare_queries(
        self, vectors: Floats, threads: int, known: SparseRows | None = None
    ) -> PreparedQueries:
        """Do the slow half of `evidence`, whose result can be kept while words are refitted."""
        vectors = self.scaled(vectors)
        inputs = self.inputs(vectors)
        return self._search(vectors, inputs, self.rivals(inputs, threads), threads, known)

    def evidence_for_words(
        self, queries: PreparedQueries, regions: RegionStore, words: Flags, threads: int
    ) -> Evidence:
        """Do the quick half of `evidence`, for these words. `regions` must have their rivals."""
        labels = self.patsi.labels.where(words[self.patsi.labels.indices])
        scored = np.flatnonzero(words & self.discriminants.exists)
        by_text = self.text_odds_of(queries, regions, scored, threads)
        discriminants = self.discriminants.take(scored)
        return self._evidence(queries, scored, discriminants, by_text, labels, threads)

    def nearest_partial(self, scaled_vectors: Floats, threads: int) -> tuple[Integers, Doubles]:
        """Return `nearest_partial` and `partial_distances`, as `PreparedQueries` defines them."""
        shape = len(scaled_vectors), MOST_JUDGED_COPIES
        rows = np.zeros(shape, np.int64)
        distances = np.full(shape, np.inf)
        k = min(len(self.partial_store), MOST_JUDGED_COPIES)
        if k:
            found = self.partial_store.search(scaled_vectors, k, threads=threads)
            distances[:, :k], rows[:, :k] = found
        is_copy = distances <= self.copy_radius
        return rows * is_copy, np.where(is_copy, distances, np.inf)

    def text_odds_of(
        self, queries: PreparedQueries, regions: RegionStore, words: Integers, threads: int
    ) -> TextOdds | None:
        """Return these words' zero-shot log-odds on the queries, or None without texts."""
        if self.texts is None:
            return None
        return text_odds.given_rivals(
            self.texts, words, queries.inputs, queries.rivals, regions, threads
        )

    def judged_nearby(self, queries: PreparedQueries) -> Nearby:
        """Return each query's nearest rows, whole and partial, among which its copies are."""
        whole = self.whole_rows[queries.neighbours[:, :MOST_JUDGED_COPIES]]
        distances = queries.distances[:, :MOST_JUDGED_COPIES]
        if not len(self.partial_rows):
            return Nearby(whole, distances)
        return Nearby(
            np.hstack([whole, self.partial_rows[queries.nearest_partial]]),
            np.hstack([distances, queries.partial_distances]),
        )

    def _search(
        self,
        vectors: Floats,
        inputs: Floats,
        rivals: Floats,
        threads: int,
        known: SparseRows | None,
    ) -> PreparedQueries:
        """Find and weigh the neighbours of some scaled vectors."""
        if not len(self.patsi.store):
            found = Neighbours(np.empty((len(vectors), 0)), np.empty((len(vectors), 0), np.int64))
            weights = found.distances
        elif not self.vote_share and known is None:  # Nothing votes, but copies must be found.
            found = nearest_with_copies(self.patsi.store, vectors, self.copy_radius, threads)
            weights = np.zeros_like(found.distances)
        else:
            found = self.patsi.neighbours(vectors, threads, known)
            shares = np.full((len(vectors), 1), self.vote_share)
            if known is not None:  # Only the neighbours can use a photo's known words.
                shares[known.lengths() > 0] = max(self.vote_share, CONSTANTS.completing_vote_share)
            weights = self.patsi.weights(found, threads) * (shares * self.vote_unit)
        nearest_partial, partial_distances = self.nearest_partial(vectors, threads)
        return PreparedQueries(
            inputs=inputs,
            rivals=rivals,
            neighbours=found.rows,
            weights=weights,
            distances=found.distances,
            nearest_partial=nearest_partial,
            partial_distances=partial_distances,
        )

    def _evidence(
        self,
        queries: PreparedQueries,
        words: Integers,
        discriminants: Discriminants,
        by_text: TextOdds | None,
        labels: SparseRows,
        threads: int,
    ) -> Evidence:
        """Gather the parts of each score. The core combines them, by the formula at the top."""
        found = Neighbours(queries.distances, queries.neighbours)
        t_values = SparseRows.blank(len(found.rows), labels.n_columns).with_data(np.empty(0))
        if queries.weights.any():
            t_values = found.t_values(queries.weights, labels, threads)

        familiarity = np.ones(len(found.rows))
        if found.k and self.patsi.kernel:
            familiarity = 1 / self.patsi.kernel.fading(found.distances)[:, 0]

        nearby = self.judged_nearby(queries)
        blend = Blend(
            words=words.astype(np.int32),
            log_odds=discriminants.log_odds(queries.inputs, by_text, threads),
            familiarity=familiarity,
            fading=(1 - discriminants.trust) * self._whole_shares[words],
            total_weights=queries.weights.sum(axis=1),
            vote_shares=self._whole_shares,
            discount=CONSTANTS.vote_discount,
            copies=copied_verdicts(nearby, self.copy_radius, self.judgements, self.in_use),
        )
        votes = Votes(self.whole_rows[found.rows], found.distances, queries.weights)
        return Evidence(t_values, votes, blend=blend, own_rows=nearby.identical())

    @cached_property
    def _words_with_discriminants(self) -> tuple[Integers, Discriminants]:
        words = np.flatnonzero(self.discriminants.exists)
        return words, self.discriminants.take(words)

    @cached_property
    def _whole_shares(self) -> Doubles:
        """For each word, `whole examples / (whole examples + verdicts)`.

        Neighbours know nothing of verdicts, so their votes for a word are scaled by this.
        """
        examples = self.judgements.whole_examples()
        verdicts = self.judgements.verdicts.column_counts()
        return np.asarray(examples / np.maximum(examples + verdicts, 1))

    # The stored photos

    @property
    def judged(self) -> Judgements:
        """The keywords and verdicts of whole and partial photos alike."""
        return self.judgements

    @cached_property
    def whole_rows(self) -> Integers:
        """For each row of `patsi`, its number among all rows."""
        return np.flatnonzero(self.judgements.is_whole)

    @cached_property
    def partial_rows(self) -> Integers:
        """For each row of `partial_store`, its number among all rows."""
        return np.flatnonzero(~self.judgements.is_whole)

    @cached_property
    def in_use(self) -> Flags:
        """For each word, whether the user tags with it, so that its absence is a no."""
        return np.asarray(self.listed | (self.judgements.whole_examples() > 0))

    def vectors(self, rows: Integers) -> Floats:
        """Return the scaled vectors of some rows."""
        is_whole = self.judgements.is_whole[rows]
        store = self.patsi.store
        if is_whole.all():
            return store.vectors(np.searchsorted(self.whole_rows, rows))
        vectors = np.empty((len(rows), store.columns), np.float32)
        vectors[is_whole] = store.vectors(np.searchsorted(self.whole_rows, rows[is_whole]))
        partial = np.searchsorted(self.partial_rows, rows[~is_whole])
        vectors[~is_whole] = self.partial_store.vectors(partial)
        return vectors

    def scaled(self, vectors: Floats) -> Floats:
        """Scale vectors' columns as those of the stored vectors are."""
        if self.scales is None:
            return vectors
        return vectors * self.scales

    @cached_property
    def input_parts(self) -> list[Part]:
        """The spaces as discriminants see them. Texts need SigLIP's space at unit length."""
        parts = []
        start = 0
        for part in self.patsi.store.parts:
            if self.texts and start == self.texts.start:
                part = part._replace(metric="cosine")
            parts.append(part)
            start += part.columns
        return parts

    def inputs(self, scaled_vectors: Floats) -> Floats:
        """Turn scaled vectors into the inputs of the discriminants."""
        return linear_inputs(scaled_vectors, self.input_parts)

    def rivals(self, inputs: Floats, threads: int) -> Floats:
        """Return `whole_rivals` for each row of inputs, or zeros without texts."""
        if self.texts is None:
            return np.zeros(len(inputs), np.float32)
        return text_odds.whole_rivals(self.texts, inputs, threads)

    def embedding(self, vectors: Floats) -> tuple[Floats, Sequence[Part]]:
        """Return the scaled vectors, and the distance that neighbours are found by."""
        return self.scaled(vectors), self.patsi.store.parts

    def originals(self, vectors: Floats, *, threads: int) -> Integers:
        """For each photo, return the row of which it is a near-copy, or -1."""
        vectors = self.scaled(vectors)
        among_whole = self.patsi.originals(vectors, threads=threads)
        originals = np.append(self.whole_rows, -1)[among_whole]  # So that -1 stays -1.
        nearest, distances = self.nearest_partial(vectors, threads)
        is_copy = (originals < 0) & (distances[:, 0] <= self.copy_radius)
        originals[is_copy] = self.partial_rows[nearest[is_copy, 0]]
        return originals

    def contributions(self, photo: Extracted, threads: int) -> list[Contribution]:
        """Return the terms that add up to each score of one photo."""
        return contributions(self, photo, threads)

    def summary(self) -> dict[str, Any]:
        """Return the settings that tuning chose."""
        if self.vote_unit:
            summary = self.patsi.summary()
        else:
            summary = self.patsi.store.summary()
        summary["vote_share"] = self.vote_share
        if self.texts:
            summary["text"] = True
        if self.scales is not None:
            summary["scaled_columns"] = True
        return summary
