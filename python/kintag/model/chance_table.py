"""A model's chances for every photo of one collection, kept up to date as the model changes."""

import math
import tempfile
from collections.abc import Mapping, Sequence

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers, resized
from kintag.data.captures import unknown_captures
from kintag.decision.evidence import Evidence
from kintag.decision.logistic import logit, sigmoid
from kintag.features.extraction import Extracted
from kintag.features.region_store import RegionBlock, RegionStore
from kintag.features.regions import REGIONS, Regions
from kintag.methods.auto.queries import PreparedQueries
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.text_odds import region_rivals
from kintag.model.model import Model
from kintag.search import VectorStore
from kintag.sparse import SparseRows

# A word that is withheld or ruled out has no chance. So that its photos can still be ranked for
# review, it gets up to this much, by its raw score. That is far too little for it to be guessed.
_RANKING_CHANCE = 1e-3
_PAIRS_AT_ONCE = 1 << 21  # Pairs of a photo and a word.
_QUERIES_AT_ONCE = 1024
# The most near-copies of one photo that a verdict on it is passed on to at once.
_MOST_COPIES = 256


class ChanceTable:
    """The chance of every word for every photo, stored as float16 log-odds.

    A photo is identified by its position in the collection, and photos may be added in any order.
    The neighbour search for each is kept, so that a verdict costs only the words that it changes.
    It is not thread-safe.

    Attributes:
        model: The model whose chances these are.
        is_read: For each photo, whether it has been added.
        captures: Each photo's time and position.
        versions: For each word, a number that changes when any photo's chance is replaced.
    """

    def __init__(self, model: Model, photos: int, threads: int) -> None:
        self.model = model
        self._threads = threads
        self.is_read: Flags = np.zeros(photos, bool)
        self.captures: Doubles = unknown_captures(photos)
        self.versions: Integers = np.zeros(len(model.vocabulary), np.int64)
        self._log_odds = np.zeros((len(model.vocabulary), photos), np.float16)
        self._known: list[frozenset[str]] = [frozenset()] * photos
        self._queries: PreparedQueries | None = None
        self._regions = RegionStore.none(photos)
        # A photo that is replaced gets a new row, and its old one stays behind unused.
        self._store: VectorStore | None = None
        self._store_rows: Integers = np.zeros(photos, np.int64)
        self._photo_of_row: Integers = np.empty(0, np.int64)

    def put(
        self,
        photos: Integers,
        features: Extracted,
        captures: Doubles,
        known: Sequence[frozenset[str]],
    ) -> None:
        """Add or replace photos, and score them. `known` words are evidence for their others."""
        rows, parts = self.model.scorer.embedding(features.rows)
        self._store = (self._store or VectorStore(parts)).added(rows, threads=self._threads)
        self._store_rows[photos] = len(self._photo_of_row) + np.arange(len(photos))
        self._photo_of_row = np.append(self._photo_of_row, photos)
        if self.is_read[photos].any():  # Some chances are being replaced.
            self.versions += 1
        self.is_read[photos] = True
        self.captures[photos] = captures
        for photo, words in zip(photos.tolist(), known, strict=True):
            self._known[photo] = words

        all_words = np.ones(len(self.versions), bool)
        if isinstance(self.model.scorer, Auto):
            self._keep_regions(photos, features.regions)
            self._prepare_queries(photos)
            self._score(photos, all_words)
        else:
            evidence = self.model.scorer.evidence(features.rows, threads=self._threads)
            self._log_odds[:, photos] = self._calibrated_log_odds(
                self.model, evidence, photos, all_words
            )

    def set_known_words(self, known: Mapping[int, frozenset[str]]) -> None:
        """Set the known words of added photos, and rescore the photos for which they changed."""
        changed = [photo for photo, words in known.items() if words != self._known[photo]]
        photos = np.array(sorted(changed), np.int64)
        for photo in photos.tolist():
            self._known[photo] = known[photo]
        if len(photos) and isinstance(self.model.scorer, Auto):
            self._prepare_queries(photos)
            self._score_again(photos)

    def chances(self, word: int, photos: slice = slice(None)) -> Floats:
        """Return one word's chances, for all photos or a slice. A photo not yet added has 0.

        A parent is at least as likely as any word under it.
        """
        log_odds = self._log_odds[word, photos].astype(np.float32)
        for member in self.model.tree.family(word)[1:]:
            np.maximum(log_odds, self._log_odds[member, photos], out=log_odds)
        return sigmoid(log_odds) * self.is_read[photos]

    def version(self, word: int) -> int:
        """Return a number that changes when any of a word's `chances` does."""
        return int(self.versions[self.model.tree.family(word)].sum())

    def chances_of(self, photo: int) -> Floats:
        """Return one photo's chance for every word."""
        return sigmoid(self._log_odds[:, photo].astype(np.float32)) * bool(self.is_read[photo])

    def chances_under(self, model: Model, word: int) -> Floats:
        """Return the chances of a word of `model`, which is this table's model with more words."""
        chances = np.zeros(len(self.is_read), np.float32)
        photos = np.flatnonzero(self.is_read)
        wanted = np.arange(len(model.vocabulary)) == word
        if len(photos):
            chances[photos] = sigmoid(self._log_odds_under(model, photos, wanted)[0])
        return chances

    def vectors(self, photos: Integers) -> Floats:
        """Return the vectors of photos that have been added."""
        if self._store is None:
            return np.empty((0, 0), np.float32)
        return self._store.vectors(self._store_rows[photos])

    def regions(self, photos: Integers | slice) -> RegionStore:
        """Return the photos' regions and rivals. It is a view, so replacing a photo changes it."""
        return self._regions.take(photos)

    def rivals(self, photos: Integers) -> Floats | None:
        """Return the log of the softmax's denominator over the words' texts, for each photo."""
        if self._queries is None:
            return None
        return self._queries.rivals[photos]

    def nearest_first(self, photo: int, among: Integers) -> Integers:
        """Sort some photos by their distance from one. All of them must have been added."""
        if self._store is None or not len(among):
            return among
        query = self.vectors(np.array([photo]))
        rows = self._store_rows[among][np.newaxis]
        by_part = self._store.part_distances(query, rows, threads=self._threads)[0]
        distances = (by_part * [part.weight for part in self._store.parts]).sum(axis=1)
        return among[np.argsort(distances, kind="stable")]

    def voters(self, photo: int) -> list[int]:
        """Return the model's rows that have a positive weight on a photo, the heaviest first."""
        scorer = self.model.scorer
        queries = self._queries
        if not (isinstance(scorer, Auto) and queries and self.is_read[photo]):
            return []
        weights = queries.weights[photo]
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > 0)]
        return list(map(int, scorer.whole_rows[queries.neighbours[photo, order]]))

    def follow(self, model: Model, changed: Flags, judged: Integers) -> None:
        """Switch to a later model, whose vocabulary extends this one's, and update the chances.

        Args:
            changed: For each word, whether it was trained again.
            judged: The photos that were appended to the model.
        """
        before = self.model.scorer
        earlier_rules = self.model.decision.context
        self.model = model
        words = len(model.vocabulary)
        photos = np.flatnonzero(self.is_read)
        if words > len(self.versions):
            changed = resized(changed, words) | (np.arange(words) >= len(self.versions))
            self.versions = resized(self.versions, words)
            self._log_odds = resized(self._log_odds, words)
        if rules := model.decision.context:
            changed = changed | rules.places_affected(changed, earlier_rules)
        self.versions += changed
        scorer = model.scorer
        if not (isinstance(scorer, Auto) and isinstance(before, Auto)):
            self._log_odds[changed] = logit(0.0)
            return
        if not len(photos):
            return

        if scorer.patsi.store is not before.patsi.store or scorer.copy_radius != before.copy_radius:
            # The neighbours may be different, and they affect every word.
            self._queries = None
            self._prepare_queries(photos)
            changed = np.ones(words, bool)
            self.versions = self.versions + 1
        elif scorer.partial_store is not before.partial_store:
            self._score_again(self._find_copies_again(scorer, judged, before))
        self._score(photos, changed)

    def _keep_regions(self, photos: Integers, regions: RegionStore) -> None:
        """Store photos' regions. Their rivals are computed once, as no review changes those."""
        assert isinstance(self.model.scorer, Auto)
        self._regions.rows[photos] = RegionStore.none(len(photos)).rows
        texts = self.model.scorer.texts
        if texts is None:
            return
        for positions, run in regions.runs():
            if not self._regions.blocks:
                empty = _empty_block(len(self.is_read), run.regions)
                self._regions = RegionStore((empty,), self._regions.rows)
            [block] = self._regions.blocks
            rows = photos[positions]
            assert block.rivals is not None
            block.regions.codes[rows] = run.regions.codes
            block.rivals[rows] = region_rivals(texts, run.regions, self._threads)
            self._regions.rows[rows] = rows

    def _prepare_queries(self, photos: Integers) -> None:
        scorer = self.model.scorer
        assert isinstance(scorer, Auto)
        for run in np.array_split(photos, math.ceil(len(photos) / _QUERIES_AT_ONCE)):
            known = self.model.vocabulary.labels([self._known[photo] for photo in run.tolist()])
            prepared = scorer.prepare_queries(self.vectors(run), self._threads, known)
            if self._queries is None:
                self._queries = prepared.blank(len(self.is_read))
            self._queries.put(run, prepared)

    def _find_copies_again(self, scorer: Auto, judged: Integers, before: Auto) -> Integers:
        """Update the nearest partial photos where they can matter, and return those photos."""
        assert self._store
        assert self._queries
        queries = self._queries
        radius = scorer.copy_radius
        was_copy = queries.partial_distances[:, 0] < radius

        distances, rows = self._store.search(
            self.vectors(judged), _MOST_COPIES, threads=self._threads
        )
        photos = self._photo_of_row[rows[distances <= radius]]
        if len(scorer.partial_store) != len(before.partial_store) + len(judged):
            photos = np.append(photos, np.flatnonzero(was_copy & self.is_read))  # Rows have moved.
        photos = np.unique(photos)
        if len(photos):
            nearest = scorer.nearest_partial(self.vectors(photos), self._threads)
            queries.nearest_partial[photos], queries.partial_distances[photos] = nearest
        return photos

    def _score_again(self, photos: Integers) -> None:
        earlier = self._log_odds[:, photos]
        self._score(photos, np.ones(len(self.versions), bool))
        self.versions += (earlier != self._log_odds[:, photos]).any(axis=1)

    def _score(self, photos: Integers, words: Flags) -> None:
        columns = np.flatnonzero(words)
        if not len(columns):
            return
        step = max(1, _PAIRS_AT_ONCE // len(columns))
        for start in range(0, len(photos), step):
            run = photos[start : start + step]
            self._log_odds[np.ix_(columns, run)] = self._log_odds_under(self.model, run, words)

    def _log_odds_under(self, model: Model, photos: Integers, words: Flags) -> Floats:
        assert isinstance(model.scorer, Auto)
        assert self._queries
        # Copying the photos' inputs takes longer than scoring them. So if they fill at least half
        # of a range, the whole range is scored through a slice.
        rows: slice | Integers = photos
        if photos[-1] - photos[0] < 2 * len(photos) and (np.diff(photos) > 0).all():
            rows = slice(photos[0], photos[-1] + 1)
        queries = self._queries.take(rows)
        regions = self.regions(rows)
        evidence = model.scorer.evidence_for_words(queries, regions, words, self._threads)
        scored = np.arange(len(self.is_read))[rows]
        log_odds = self._calibrated_log_odds(model, evidence, scored, words)
        if isinstance(rows, slice):
            return log_odds[:, photos - photos[0]]
        return log_odds

    def _calibrated_log_odds(
        self, model: Model, evidence: Evidence, photos: Integers, words: Flags
    ) -> Floats:
        """Return the log-odds of the chances of these words, as (words, photos)."""
        has_known = [bool(self._known[photo]) for photo in photos.tolist()]
        context = model.context_words(evidence, self.captures[photos], has_known, words)
        chances = _columns(model.decision.weigh(evidence, context, self._threads).chances, words)
        if not (chances > 0).all():
            for_ranking = _RANKING_CHANCE * np.clip(1 + _columns(evidence.scores, words), 0, 2) / 2
            chances = np.where(chances > 0, chances, for_ranking)
        return logit(chances.T)


def _empty_block(photos: int, like: Regions) -> RegionBlock:
    """Return a block with room for this many photos.

    200,000 photos take 2 GB, so the codes are in a temporary file, which the system can page out.
    """
    with tempfile.TemporaryFile() as file:
        codes = np.memmap(file, np.uint8, "w+", shape=(photos, like.codes.shape[1]))
    rivals = np.zeros((photos, REGIONS), np.float32)
    return RegionBlock(Regions(np.asarray(codes), like.columns), rivals)


def _columns(values: SparseRows, words: Flags) -> Doubles:
    wide = SparseRows(values.indptr, values.indices, values.data, len(words))
    return wide.with_columns(words).to_dense()
