"""The method `auto`: each word's discriminant gives a chance, and judged photos nearby correct it.

    score = chance + vote_share * sum over neighbours of weight * (label - chance)

A photo that nearly copies judged ones then takes their verdicts. docs/methods/auto.md has
the whole method, with a worked example.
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
from kintag.decision.evidence import ALL_PHOTOS, TEXT, Blend, Evidence, Votes
from kintag.features.extraction import Extracted
from kintag.features.region_store import RegionStore
from kintag.methods.auto import text_odds
from kintag.methods.auto.copies import MOST_JUDGED_COPIES, Nearby, copied_verdicts, copy_behind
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
    """All that was judged, and what has been learned from it.

    Attributes:
        patsi: The whole photos, in their order among all, and the way to weigh them as neighbours.
        partial_store: The vectors of the other photos, likewise.
        regions: Of all photos, if there are texts. Their rivals are kept but never saved.
        listed: For each word, whether it needs no example.
        kinds: For each word, the `Kind` that it is presumed to be before any example.
        screened: For each word, whether tuning has tested if pixels, time or place can tell it.
            `add` tests any other.
        vote_share: The neighbours' share in the score of a word that they know well.
        vote_unit: What brings a published transfer function's weights to a sum of about 1.
            It is 0 if the neighbours were never tuned.
        copy_radius: The distance within which a photo is taken for a copy of a judged one.
        scales: What each column is multiplied by before it is compared, if they differ so much.
        stand_ins: Inputs that take the place of untagged photos, if any were learned against.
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
        """Learn again the words that the change bears on."""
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
        """Time and place keep their rules, since the model holds too few captures to judge anew."""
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
        """Without SigLIP, a new word has nothing to start from."""
        read, words, before = (
            KindsAndTexts(self.kinds, self.texts),
            len(vocabulary),
            len(self.kinds),
        )
        features, reader = describer.features, None
        if self.texts or (compete and any(map(reads_text, features))):
            reader = TextReader(features[find_siglip(features)], progress)
        if reader and not self.texts:  # Models of format 1 kept no texts.
            earlier = replace(vocabulary, words=vocabulary.words[:before])
            widths = [part.columns for part in self.patsi.store.parts]
            read = read._replace(texts=read_vocabulary(earlier, features, widths, progress).texts)
        elif (
            reader and self.texts and unread and self.texts.classifier is None
        ):  # Nor format 2 this.
            read = read._replace(texts=self.texts.with_classifier(reader))
        kinds, texts = read_words(read, vocabulary, unread, reader, are_subjects=are_subjects)

        regions = self.regions
        if texts and compete:
            were_rivals = resized(self.texts.competes if self.texts else self.in_use, words)
            joining = vocabulary.is_listed | (np.arange(words) >= before)
            texts = texts.among_rivals(were_rivals | joining, vocabulary.tree)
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
        """Of photos without regions."""
        photos = Extracted(vectors, RegionStore.none(len(vectors)))
        return self.evidence_with_regions(photos, threads=threads, known=known)

    def evidence_with_regions(
        self, photos: Extracted, *, threads: int, known: SparseRows | None = None
    ) -> Evidence:
        """Neighbours that share a photo's `known` words count for more."""
        vectors = self.scaled(photos.rows)
        inputs, by_text = self.inputs(vectors), None
        words, discriminants = self._with_discriminants
        if self.texts:
            by_text = text_odds.of_words_with_rivals(
                self.texts, words, inputs, photos.regions, threads
            )
        unused_rivals = np.zeros(len(inputs), np.float32)
        placement = self._placed(vectors, inputs, unused_rivals, threads, known)
        return self._evidence(placement, words, discriminants, by_text, self.patsi.labels, threads)

    def prepare_queries(
        self, vectors: Floats, threads: int, known: SparseRows | None = None
    ) -> PreparedQueries:
        """The slow half of `evidence`."""
        vectors = self.scaled(vectors)
        inputs = self.inputs(vectors)
        return self._placed(vectors, inputs, self.rivals(inputs, threads), threads, known)

    def evidence_for_words(
        self, placement: PreparedQueries, regions: RegionStore, words: Flags, threads: int
    ) -> Evidence:
        """The quick half of `evidence`, for these words alone. The regions need their rivals."""
        labels = self.patsi.labels.where(words[self.patsi.labels.indices])
        scored = np.flatnonzero(words & self.discriminants.exists)
        by_text = self._text_odds(placement, regions, scored, threads)
        discriminants = self.discriminants.take(scored)
        return self._evidence(placement, scored, discriminants, by_text, labels, threads)

    def nearest_partial(self, scaled_vectors: Floats, threads: int) -> tuple[Integers, Doubles]:
        """The last two arrays of a `PreparedQueries`."""
        shape = len(scaled_vectors), MOST_JUDGED_COPIES
        rows, distances = np.zeros(shape, np.int64), np.full(shape, np.inf)
        if k := min(len(self.partial_store), MOST_JUDGED_COPIES):
            found = self.partial_store.search(scaled_vectors, k, threads=threads)
            distances[:, :k], rows[:, :k] = found
        is_copy = distances <= self.copy_radius
        return rows * is_copy, np.where(is_copy, distances, np.inf)

    def _placed(
        self,
        vectors: Floats,
        inputs: Floats,
        rivals: Floats,
        threads: int,
        known: SparseRows | None,
    ) -> PreparedQueries:
        if not len(self.patsi.store):
            found = Neighbours(np.empty((len(vectors), 0)), np.empty((len(vectors), 0), np.int64))
            weights = found.distances
        elif not self.vote_share and known is None:  # The nearest ones still show copies.
            found = replace(self.patsi, k=MOST_JUDGED_COPIES).neighbours(vectors, threads, known)
            weights = np.zeros_like(found.distances)
        else:
            found = self.patsi.neighbours(vectors, threads, known)
            shares = np.full((len(vectors), 1), self.vote_share)
            if known is not None:  # Only the neighbours can use a photo's known words.
                shares[known.lengths() > 0] = max(self.vote_share, CONSTANTS.completing_vote_share)
            weights = self.patsi.weights(found, threads) * (shares * self.vote_unit)
        nearest = self.nearest_partial(vectors, threads)
        return PreparedQueries(inputs, rivals, found.rows, weights, found.distances, *nearest)

    def _evidence(
        self,
        placement: PreparedQueries,
        words: Integers,
        discriminants: Discriminants,
        by_text: TextOdds | None,
        labels: SparseRows,
        threads: int,
    ) -> Evidence:
        found = Neighbours(placement.distances, placement.neighbours)
        familiarity = np.ones(len(found.rows))
        t_values = SparseRows.blank(len(found.rows), labels.n_columns).with_data(np.empty(0))
        if placement.weights.any():
            t_values = found.t_values(placement.weights, labels, threads)
        if found.k and self.patsi.kernel:
            familiarity = 1 / self.patsi.kernel.fading(found.distances)[:, 0]

        nearby = self._judged_nearby(placement)
        blend = Blend(
            words=words.astype(np.int32),
            log_odds=discriminants.log_odds(placement.inputs, by_text, threads),
            familiarity=familiarity,
            fading=(1 - discriminants.trust) * self._whole_shares[words],
            total_weights=placement.weights.sum(axis=1),
            vote_shares=self._whole_shares,
            discount=CONSTANTS.vote_discount,
            copies=copied_verdicts(nearby, self.copy_radius, self.judgements, self.in_use),
        )
        votes = Votes(self.whole_rows[found.rows], found.distances, placement.weights)
        return Evidence(t_values, votes, blend=blend, own_rows=nearby.identical())

    def _text_odds(
        self, placement: PreparedQueries, regions: RegionStore, words: Integers, threads: int
    ) -> TextOdds | None:
        if self.texts is None:
            return None
        return text_odds.of_some_words(
            self.texts, words, placement.inputs, placement.rivals, regions, threads
        )

    def _judged_nearby(self, placement: PreparedQueries) -> Nearby:
        """Each photo's nearest training rows, whole and partial."""
        whole = self.whole_rows[placement.neighbours[:, :MOST_JUDGED_COPIES]]
        distances = placement.distances[:, :MOST_JUDGED_COPIES]
        if not len(self.partial_rows):
            return Nearby(whole, distances)
        return Nearby(
            np.hstack([whole, self.partial_rows[placement.nearest_partial]]),
            np.hstack([distances, placement.partial_distances]),
        )

    @cached_property
    def _with_discriminants(self) -> tuple[Integers, Discriminants]:
        words = np.flatnonzero(self.discriminants.exists)
        return words, self.discriminants.take(words)

    @cached_property
    def _whole_shares(self) -> Doubles:
        """For each word, the share of what is known of it that the neighbours know."""
        examples = self.judgements.whole_examples()
        verdicts = self.judgements.verdicts.column_counts()
        return np.asarray(examples / np.maximum(examples + verdicts, 1))

    # Its photos

    @property
    def judged(self) -> Judgements:
        """Of whole and partial photos alike."""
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
        """For each word, whether the owner keywords with it, so that its absence is a no."""
        return np.asarray(self.listed | (self.judgements.whole_examples() > 0))

    def vectors(self, rows: Integers) -> Floats:
        """The scaled vectors of some rows."""
        is_whole, store = self.judgements.is_whole[rows], self.patsi.store
        if is_whole.all():
            return store.vectors(np.searchsorted(self.whole_rows, rows))
        vectors = np.empty((len(rows), store.columns), np.float32)
        vectors[is_whole] = store.vectors(np.searchsorted(self.whole_rows, rows[is_whole]))
        partial = np.searchsorted(self.partial_rows, rows[~is_whole])
        vectors[~is_whole] = self.partial_store.vectors(partial)
        return vectors

    def scaled(self, vectors: Floats) -> Floats:
        """Vectors as they are stored and compared."""
        return vectors if self.scales is None else vectors * self.scales

    @cached_property
    def input_parts(self) -> list[Part]:
        """The spaces as discriminants see them. Texts need SigLIP's at unit length."""
        parts, start = list(self.patsi.store.parts), 0
        for at, part in enumerate(self.patsi.store.parts):
            if self.texts and start == self.texts.start:
                parts[at] = part._replace(metric="cosine")
            start += part.columns
        return parts

    def inputs(self, scaled_vectors: Floats) -> Floats:
        """Their `linear_inputs`."""
        return linear_inputs(scaled_vectors, self.input_parts)

    def rivals(self, inputs: Floats, threads: int) -> Floats:
        """What `whole_rivals` gives, or zeros without texts."""
        if self.texts is None:
            return np.zeros(len(inputs), np.float32)
        return text_odds.whole_rivals(self.texts, inputs, threads)

    def embedding(self, vectors: Floats) -> tuple[Floats, Sequence[Part]]:
        """The vectors, and the distance that neighbours are found by."""
        return self.scaled(vectors), self.patsi.store.parts

    def originals(self, vectors: Floats, *, threads: int) -> Integers:
        """For each photo, the row that it nearly copies, or -1."""
        vectors = self.scaled(vectors)
        originals = np.append(self.whole_rows, -1)[self.patsi.originals(vectors, threads=threads)]
        nearest, distances = self.nearest_partial(vectors, threads)
        is_copy = (originals < 0) & (distances[:, 0] <= self.copy_radius)
        originals[is_copy] = self.partial_rows[nearest[is_copy, 0]]
        return originals

    def contributions(self, photo: Extracted, threads: int) -> list[Contribution]:
        """The text's, the discriminant's, each neighbour's, and last a copied photo's."""
        placement = self.prepare_queries(photo.rows, threads)
        regions = text_odds.with_region_rivals(self.texts, photo.regions, threads)
        everything = np.ones(self.judgements.words, bool)
        evidence = self.evidence_for_words(placement, regions, everything, threads)
        blend, votes = evidence.blend, evidence.votes
        assert blend
        assert votes
        nearby = self._judged_nearby(placement)
        uncopied = blend._replace(copies=copied_verdicts(nearby, 0.0, self.judgements, self.in_use))
        before_copy = evidence._replace(blend=uncopied)
        unvoted = before_copy._replace(raw=evidence.raw.with_data(0 * evidence.raw.data))
        own_part = unvoted.scores.to_dense()[0]

        terms, trust = [], self.discriminants.trust[blend.words]
        of_text = np.zeros(len(own_part))
        by_text = self._text_odds(placement, regions, blend.words.astype(np.int64), threads)
        if self.texts and by_text:  # The same part, had the discriminants learned nothing.
            start = trust * by_text.mixed(self.texts.region_weights[blend.words])
            start += (1 - trust) * np.float32(CONSTANTS.base_log_odds)
            untaught = unvoted._replace(blend=uncopied._replace(log_odds=start))
            of_text = untaught.scores.to_dense()[0]
        for word, trusted in zip(blend.words.tolist(), trust.tolist(), strict=True):
            amount = float(own_part[word])
            if trusted:
                terms.append(Contribution(word, TEXT, 0.0, float(of_text[word])))
                amount -= float(of_text[word])
            if amount:
                terms.append(Contribution(word, ALL_PHOTOS, 0.0, amount))

        for row, distance, weight in zip(*(array[0].tolist() for array in votes), strict=True):
            for word in self.judgements.right.columns_of(row) if self.vote_share else ():
                terms.append(
                    Contribution(word, row, distance, weight * float(blend.vote_shares[word]))
                )

        moved = (evidence.scores.to_dense() - before_copy.scores.to_dense())[0]
        for word in np.flatnonzero(moved).tolist():
            row, distance = copy_behind(word, nearby, self.judgements, self.in_use)
            terms.append(Contribution(word, row, distance, float(moved[word])))
        return terms

    def summary(self) -> dict[str, Any]:
        """What tuning chose."""
        summary = self.patsi.summary() if self.vote_unit else self.patsi.store.summary()
        summary["vote_share"] = self.vote_share
        if self.texts:
            summary["text"] = True
        if self.scales is not None:
            summary["scaled_columns"] = True
        return summary
