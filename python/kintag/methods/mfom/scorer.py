"""An MFoM classifier for each feature, and a fuser over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from kintag.arrays import Floats
from kintag.data.folds import Folds
from kintag.data.training_set import TrainingSet
from kintag.decision.decision import Decision
from kintag.decision.evidence import Evidence
from kintag.decision.held_out import Criterion, HeldOut
from kintag.errors import InputError, NotApplicableError, check_choice
from kintag.features.spaces import Space
from kintag.methods.mfom.classifier import Classifier, MFoMSettings, check_size
from kintag.methods.mfom.features import FeatureSet, partition_spaces
from kintag.methods.mfom.fusers import FUSERS, Fuser, SumFuser
from kintag.methods.recipe import Recipe
from kintag.methods.scorer import Scorer, Trained
from kintag.search import Part
from kintag.sparse import Rows, SparseRows, as_scores


@dataclass(frozen=True, eq=False)
class MFoMScorer(Scorer):
    """It keeps no training photos, only weights."""

    options = ("objective", "fusion")

    classifiers: tuple[Classifier, ...]
    fuser: Fuser
    settings: MFoMSettings

    @classmethod
    def train(cls, training: TrainingSet, recipe: Recipe) -> Trained:
        """Learn the dictionaries, then a classifier for each feature, then their fusion."""
        settings, threads = _settings(recipe), training.threads
        fusion = check_choice("fusion", recipe.fusion or "sum", FUSERS)
        terms, others = partition_spaces(training, recipe.spaces)
        weights = _given_weights(terms + others, fusion)
        check_size(len(training), len(training.known_words.extended(training.photos.keywords)))

        features, vectors = FeatureSet.fit(training, terms, others)
        labels = training.labels
        if len(training) < 2 or labels.n_columns < 2:
            raise InputError(
                "the method mfom learns what sets keywords apart, so it needs at least 2 tagged "
                "photos and 2 keywords"
            )
        folds = training.folds()
        if fusion != "sum" and not folds.informative:
            raise InputError(
                f"the fusion {fusion} learns from photos that are held out, but most keywords have "
                "only one photo; tag more photos, or use the fusion sum"
            )
        # Each classifier and the fuser are fitted once for each fold, and once on all photos.
        total = (len(vectors) + 1) * (len(folds) + 1)
        done = count(1)

        def classify(rows: Rows, truth: SparseRows, threads: int) -> Classifier:
            classifier = Classifier.fit(rows, truth, settings, threads=threads)
            training.progress("Training classifiers", next(done), total)
            return classifier

        def fuse(scores: Floats, truth: SparseRows, threads: int) -> Fuser:
            if weights is None and folds.informative:
                fuser = FUSERS[fusion].fit(scores, truth, settings, threads=threads)
            else:
                fuser = SumFuser.given(scores, truth.n_columns, weights)
            training.progress("Training classifiers", next(done), total)
            return fuser

        held_out = np.hstack([folds.held_out(classify, rows, threads=threads) for rows in vectors])
        classifiers = tuple(classify(rows, labels, threads) for rows in vectors)
        fused = folds.held_out(fuse, held_out, threads=threads)
        scorer = cls(classifiers, fuse(held_out, labels, threads), settings)
        criterion = Criterion(objective=settings.objectives.threshold)
        decision = _decide(scorer, vectors, folds, fused, criterion, threads)
        return Trained(features, scorer, decision)

    def evidence(
        self, vectors: list[Rows], *, threads: int, known: SparseRows | None = None
    ) -> Evidence:
        """Every word's fused score. The words that photos have already play no part."""
        scores = self._side_by_side(vectors, threads)
        by_feature: tuple[Floats, ...] = ()
        if len(vectors) > 1:
            by_feature = tuple(np.hsplit(scores, len(vectors)))
        return Evidence(as_scores(self.fuser.scores(scores, threads=threads)), None, by_feature)

    def summary(self) -> dict[str, Any]:
        """The fusion, and what training and the threshold aimed at."""
        summary: dict[str, Any] = {"fusion": self.fuser.kind}
        if isinstance(self.fuser, SumFuser):
            summary["weights"] = self.fuser.weights.tolist()
        training, threshold = self.settings.objectives
        return summary | {"objective": training, "tuned_for": threshold}

    def embedding(self, vectors: list[Rows]) -> tuple[Floats, Sequence[Part]]:
        """The classifiers' scores, under their cosine."""
        return super().embedding(self._side_by_side(vectors, 1))

    def _side_by_side(self, vectors: list[Rows], threads: int) -> Floats:
        pairs = zip(self.classifiers, vectors, strict=True)
        scores = [classifier.scores(rows, threads=threads) for classifier, rows in pairs]
        return np.hstack(scores, dtype=np.float32)


def _decide(
    scorer: Scorer, vectors: Any, folds: Folds, held_out: Floats, criterion: Criterion, threads: int
) -> Decision:
    """Fit a decision to the scores (photos, words) that `vectors` got in the folds."""
    labels = folds.labels
    if not folds.informative:  # A threshold tuned on noise would keep every word or none.
        own = scorer.evidence(vectors, threads=threads).scores.to_dense()
        threshold = HeldOut.sampled(own, labels).trial(criterion).threshold
        criterion = Criterion(objective=criterion.objective, threshold=threshold)
    one_label = bool((labels.lengths() == 1).all())
    return Decision.fit(HeldOut.sampled(held_out, labels, one_label=one_label), criterion)


def _settings(recipe: Recipe) -> MFoMSettings:
    given = recipe.parameters or {}
    if given.get("threshold", "auto") != "auto":
        raise NotApplicableError("an annotator tunes its own threshold; give MFoM none")
    training = {name: given[name] for name in ("eta", "epochs") if name in given}
    return MFoMSettings(recipe.objective or given.get("objective", "auto"), **training)


def _given_weights(spaces: Sequence[Space], fusion: str) -> list[float] | None:
    if all(space.weight is None for space in spaces):
        return None
    if fusion != "sum":
        raise NotApplicableError(f"features have weights under the fusion sum only, not {fusion}")
    return [space.weight or 1.0 for space in spaces]
