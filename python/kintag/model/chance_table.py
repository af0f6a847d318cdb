"""A model's chances for every photo of one collection, kept up to date as the model changes."""

import tempfile
from collections.abc import Mapping, Sequence

import numpy as np

from kintag.arrays import Doubles, Flags, Floats, Integers, resized
from kintag.decision.evidence import Evidence
from kintag.decision.logistic import logit, sigmoid
from kintag.features.extraction import Extracted
from kintag.features.region_store import Block, RegionStore
from kintag.features.regions import REGIONS, Regions
from kintag.methods.auto.queries import PreparedQueries
from kintag.methods.auto.scorer import Auto
from kintag.methods.auto.text_odds import region_rivals
from kintag.model.model import Model
from kintag.search import VectorStore
from kintag.sparse import SparseRows

# A word that is withheld or ruled out has no chance. It gets up to this much by its score, which is
# far too little to be guessed, so that its photos can still be ranked for review.
_TRACE = 1e-3
_PAIRS_AT_ONCE = 1 << 21
# The most near-copies of one photo that a verdict on it is passed on to at once.
_MOST_COPIES = 256


class ChanceTable:
    """Photos are numbers, and arrive in any order. It is for one thread at a time.

    Attributes:
        model: The model whose chances these are.
        is_read: For each photo, whether it has arrived.
        captures: Each photo's time and place.
        versions: For each word, a number that changes when any photo's chance is replaced.
    """

    def __init__(self, model: Model, photos: int, threads: int) -> None:
        self.model, self._threads = model, threads
        self.is_read: Flags = np.zeros(photos, bool)
        self.captures: Doubles = np.full((photos, 3), np.nan)
        self.versions: Integers = np.zeros(len(model.vocabulary), np.int64)
        self._log_odds = np.zeros((len(model.vocabulary), photos), np.float16)
        self._known: list[frozenset[str]] = [frozenset()] * photos
        self._placement: PreparedQueries | None = None
        self._regions = RegionStore.none(photos)
        # A photo that is replaced gets a new row, and its old one stays behind unused.
        self._store: VectorStore | None = None
        self._store_rows: Integers = np.zeros(photos, np.int64)
        self._photo_of_row: Integers = np.empty(0, np.int64)

    def put(
        self,
        photos: Integers,
        described: Extracted,
        captures: Doubles,
        known: Sequence[frozenset[str]],
    ) -> None:
        """Score photos. Each one's `known` words count as evidence for its others."""
        rows, parts = self.model.scorer.embedding(described.rows)
        self._store = (self._store or VectorStore(parts)).added(rows, threads=self._threads)
        self._store_rows[photos] = len(self._photo_of_row) + np.arange(len(photos))
        self._photo_of_row = np.append(self._photo_of_row, photos)
        self.versions += self.is_read[photos].any()
        self.is_read[photos], self.captures[photos] = True, captures
        for photo, words in zip(photos.tolist(), known, strict=True):
            self._known[photo] = words

        everything = np.ones(len(self.versions), bool)
        if isinstance(self.model.scorer, Auto):
            self._keep_regions(photos, described.regions)
            self._place(photos)
            self._score(photos, everything)
        else:
            evidence = self.model.scorer.evidence(described.rows, threads=self._threads)
            self._log_odds[:, photos] = self._weighed(self.model, evidence, photos, everything)

    def know(self, known: Mapping[int, frozenset[str]]) -> None:
        """Score photos that have arrived again, if their known words are no longer the same."""
        photos = np.array(sorted(it for it in known if known[it] != self._known[it]), np.int64)
        for photo in photos.tolist():
            self._known[photo] = known[photo]
        if len(photos) and isinstance(self.model.scorer, Auto):
            self._place(photos)
            self._score_again(photos)

    def chances(self, word: int, photos: slice = slice(None)) -> Floats:
        """One word's, for all photos or a run of them. A photo that has not arrived has 0.

        A parent is as likely as any word under it.
        """
        log_odds = self._log_odds[word, photos].astype(np.float32)
        for member in self.model.tree.family(word)[1:]:
            np.maximum(log_odds, self._log_odds[member, photos], out=log_odds)
        return sigmoid(log_odds) * self.is_read[photos]

    def version(self, word: int) -> int:
        """A number that changes when any of a word's `chances` does."""
        return int(self.versions[self.model.tree.family(word)].sum())

    def chances_of(self, photo: int) -> Floats:
        """One photo's, for every word."""
        return sigmoid(self._log_odds[:, photo].astype(np.float32)) * bool(self.is_read[photo])

    def chances_under(self, model: Model, word: int) -> Floats:
        """As `chances`, for a word that only an extension of this model has."""
        chances, photos = np.zeros(len(self.is_read), np.float32), np.flatnonzero(self.is_read)
        wanted = np.arange(len(model.vocabulary)) == word
        if len(photos):
            chances[photos] = sigmoid(self._log_odds_under(model, photos, wanted)[0])
        return chances

    def vectors(self, photos: Integers) -> Floats:
        """Of photos that have arrived."""
        if self._store is None:
            return np.empty((0, 0), np.float32)
        return self._store.vectors(self._store_rows[photos])

    def regions(self, photos: Integers | slice) -> RegionStore:
        """Theirs, with their rivals. They change if one of the photos is replaced."""
        return self._regions.take(photos)

    def rivals(self, photos: Integers) -> Floats | None:
        """What `whole_rivals` gives for them."""
        return self._placement.rivals[photos] if self._placement else None

    def nearest_first(self, photo: int, among: Integers) -> Integers:
        """Some photos in the order of the model's distance from one. All must have arrived."""
        if self._store is None or not len(among):
            return among
        query, rows = self.vectors(np.array([photo])), self._store_rows[among][np.newaxis]
        by_part = self._store.part_distances(query, rows, threads=self._threads)[0]
        distances = (by_part * [part.weight for part in self._store.parts]).sum(axis=1)
        return among[np.argsort(distances, kind="stable")]

    def voters(self, photo: int) -> list[int]:
        """The model's rows that speak for their words on a photo, the weightiest first."""
        scorer, placement = self.model.scorer, self._placement
        if not (isinstance(scorer, Auto) and placement and self.is_read[photo]):
            return []
        weights = placement.weights[photo]
        order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > 0)]
        return list(map(int, scorer.whole_rows[placement.neighbours[photo, order]]))

    def follow(self, model: Model, changed: Flags, judged: Integers) -> None:
        """Take the next model, in which some words have `changed` and some photos been `judged`.

        Its words must begin with this one's.
        """
        before, earlier_rules, self.model = self.model.scorer, self.model.decision.context, model
        words, photos = len(model.vocabulary), np.flatnonzero(self.is_read)
        if words > len(self.versions):
            changed = resized(changed, words) | (np.arange(words) >= len(self.versions))
            self.versions, self._log_odds = (
                resized(self.versions, words),
                resized(self._log_odds, words),
            )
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
            self._placement = None
            self._place(photos)
            changed, self.versions = np.ones(words, bool), self.versions + 1
        elif scorer.partial_store is not before.partial_store:
            self._score_again(self._find_copies_again(scorer, judged, before))
        self._score(photos, changed)

    def _keep_regions(self, photos: Integers, regions: RegionStore) -> None:
        """The words that compete stay the same during a review, so the rivals are found once."""
        assert isinstance(self.model.scorer, Auto)
        self._regions.rows[photos] = RegionStore.none(len(photos)).rows
        if (texts := self.model.scorer.texts) is None:
            return
        for positions, run in regions.runs():
            if not self._regions.blocks:
                room = _room_for_regions(len(self.is_read), run.regions)
                self._regions = RegionStore((room,), self._regions.rows)
            [kept], rows = self._regions.blocks, photos[positions]
            assert kept.rivals is not None
            kept.regions.codes[rows] = run.regions.codes
            kept.rivals[rows] = region_rivals(texts, run.regions, self._threads)
            self._regions.rows[rows] = rows

    def _place(self, photos: Integers) -> None:
        scorer = self.model.scorer
        assert isinstance(scorer, Auto)
        for run in np.array_split(photos, -(-len(photos) // 1024)):
            known = self.model.vocabulary.labels([self._known[photo] for photo in run.tolist()])
            placed = scorer.prepare_queries(self.vectors(run), self._threads, known)
            if self._placement is None:
                self._placement = placed.blank(len(self.is_read))
            self._placement.put(run, placed)

    def _find_copies_again(self, scorer: Auto, judged: Integers, before: Auto) -> Integers:
        """Update the nearest partial photos where they can matter, and return those photos."""
        assert self._store
        assert self._placement
        placement, radius = self._placement, scorer.copy_radius
        was_copy = placement.partial_distances[:, 0] < radius

        distances, rows = self._store.search(
            self.vectors(judged), _MOST_COPIES, threads=self._threads
        )
        photos = self._photo_of_row[rows[distances <= radius]]
        if len(scorer.partial_store) != len(before.partial_store) + len(judged):
            photos = np.append(photos, np.flatnonzero(was_copy & self.is_read))  # Rows have moved.
        photos = np.unique(photos)
        if len(photos):
            nearest = scorer.nearest_partial(self.vectors(photos), self._threads)
            placement.nearest_partial[photos], placement.partial_distances[photos] = nearest
        return photos

    def _score_again(self, photos: Integers) -> None:
        earlier = self._log_odds[:, photos]
        self._score(photos, np.ones(len(self.versions), bool))
        self.versions += (earlier != self._log_odds[:, photos]).any(axis=1)

    def _score(self, photos: Integers, words: Flags) -> None:
        columns = np.flatnonzero(words)
        step = max(1, _PAIRS_AT_ONCE // max(1, len(columns)))
        for start in range(0, len(photos) if len(columns) else 0, step):
            run = photos[start : start + step]
            self._log_odds[np.ix_(columns, run)] = self._log_odds_under(self.model, run, words)

    def _log_odds_under(self, model: Model, photos: Integers, words: Flags) -> Floats:
        assert isinstance(model.scorer, Auto)
        assert self._placement
        # A run of photos needs no copy of their inputs, which would take longer than scoring them.
        rows: slice | Integers = photos
        if photos[-1] - photos[0] < 2 * len(photos) and (np.diff(photos) > 0).all():
            rows = slice(photos[0], photos[-1] + 1)
        placement, regions = self._placement.take(rows), self.regions(rows)
        evidence = model.scorer.evidence_for_words(placement, regions, words, self._threads)
        scored = np.arange(len(self.is_read))[rows]
        log_odds = self._weighed(model, evidence, scored, words)
        return log_odds[:, photos - photos[0]] if isinstance(rows, slice) else log_odds

    def _weighed(self, model: Model, evidence: Evidence, photos: Integers, words: Flags) -> Floats:
        """The log-odds of these words, as words by photos."""
        has_known = [bool(self._known[photo]) for photo in photos.tolist()]
        context = model.context_words(evidence, self.captures[photos], has_known, words)
        chances = _columns(model.decision.weigh(evidence, context, self._threads).chances, words)
        if not (chances > 0).all():
            traces = _TRACE * np.clip(1 + _columns(evidence.scores, words), 0, 2) / 2
            chances = np.where(chances > 0, chances, traces)
        return logit(chances.T)


def _room_for_regions(photos: int, like: Regions) -> Block:
    """200,000 photos take 2 GB, so they lie in a nameless file, which the system can page."""
    with tempfile.TemporaryFile() as file:
        codes = np.memmap(file, np.uint8, "w+", shape=(photos, like.codes.shape[1]))
    rivals = np.zeros((photos, REGIONS), np.float32)
    return Block(Regions(np.asarray(codes), like.columns), rivals)


def _columns(values: SparseRows, words: Flags) -> Doubles:
    wide = SparseRows(values.indptr, values.indices, values.data, len(words))
    return wide.with_columns(words).to_dense()
