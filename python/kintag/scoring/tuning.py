"""Everything that is chosen on held-out photos once distances are settled."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Self

from kintag.arrays import State
from kintag.scoring.calibration import Calibration
from kintag.scoring.candidates import Candidates
from kintag.scoring.expectation import Expectation
from kintag.scoring.favour import Favour, Powers
from kintag.scoring.held_out import HeldOut
from kintag.scoring.judge import Judge
from kintag.scoring.settings import NeighbourSettings
from kintag.scoring.similarity import Similarity
from kintag.scoring.sweep import SIZES, exact_sweep, refine
from kintag.scoring.transfer import Kernel
from kintag.search import VectorStore
from kintag.sparse import SparseRows

_KRIGED_SIZES = (32, 48, 64, 96, 128, 192)
# Kriging's time goes with k squared. This asks 0.004 of the objective for going from 128 to 192.
_COST_OF_A_PAIR = 2e-7
# A smaller k must win by more than this many labels, which matters in a small collection.
_LUCKY_WORDS = 5

_USUAL_POWERS = Powers(rarity=0.1, difficulty=0.15, filling=0.5)
_RARITIES, _DIFFICULTIES, _FILLINGS = (0.0, 0.1, 0.2, 0.3), (0.0, 0.15, 0.3, 0.5), (0.5, 1.0)
# Leave-one-out misjudges rare words in a small collection. Moving the powers by d must gain this
# times d, over the number of right words that it was judged on.
_DOUBT = 40


@dataclass(frozen=True, eq=False)
class Tuning:
    """How neighbours become candidates, and how well that did on held-out photos."""

    transfer: str
    kernel: Kernel | None
    k: int
    threshold: float
    objective: str
    favour: Favour
    calibration: Calibration
    expectation: Expectation
    copy_ratio: float

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The inverse of `to_state`."""
        parts: State = {
            "kernel": state["kernel"] and Kernel(**state["kernel"]),
            "favour": Favour.from_state(state["favour"]),
            "calibration": Calibration.from_state(state["calibration"]),
            "expectation": Expectation.from_state(state["expectation"]),
        }
        return cls(**(state | parts))

    def to_state(self) -> State:
        """What a model file stores."""
        return vars(self) | {
            "kernel": self.kernel and self.kernel._asdict(),
            "favour": self.favour.to_state(),
            "calibration": self.calibration.to_state(),
            "expectation": self.expectation.to_state(),
        }


def neighbours_needed(settings: NeighbourSettings, kernel: Kernel | None) -> int:
    """The largest k that tuning will try."""
    if settings.k != "auto":
        return int(settings.k)
    return max(_KRIGED_SIZES if kernel else SIZES)


def tune(
    similarity: Similarity, held_out: HeldOut, settings: NeighbourSettings, threads: int
) -> Tuning:
    """Choose k, then the favour for rare words, then the threshold, and calibrate."""
    store, kernel = similarity
    if settings.optimizer == "refinement":
        refined = refine(held_out, settings.transfer, settings.objective, threads)
        settings = replace(settings, k=refined.k, threshold=refined.threshold, optimizer="sweep")
    if kernel:
        k, t_values = _kriged(store, kernel, held_out, settings, threads)
    else:
        k, t_values = _published(held_out, settings, threads)

    judge = Judge(t_values, held_out.truth, held_out.labels, settings)
    powers = _best_powers(judge, settings.top) if settings.rare_words else Powers()
    trial = judge.trial(powers)
    calibration = Calibration.fit(t_values, held_out.truth)
    if kernel:
        calibration = calibration.blended_with_scores(judge.trust)
    found = Candidates(trial.strength, calibration.chances(t_values))
    return Tuning(
        transfer=settings.transfer,
        kernel=kernel,
        k=k,
        threshold=trial.threshold,
        objective=settings.objective,
        favour=judge.favoured.favour(powers),
        calibration=calibration,
        expectation=Expectation.measure(found, held_out.truth, trial.threshold, settings.objective),
        copy_ratio=held_out.copy_ratio,
    )


def _merit(t_values: SparseRows, held_out: HeldOut, settings: NeighbourSettings) -> float:
    judge = Judge(t_values, held_out.truth, held_out.labels, settings)
    return judge.trial(_USUAL_POWERS if settings.rare_words else Powers()).merit


def _published(
    held_out: HeldOut, settings: NeighbourSettings, threads: int
) -> tuple[int, SparseRows]:
    """The best k, and its t-values."""

    def t_values(k: int) -> SparseRows:
        return held_out.published_t_values(settings.transfer, k, threads)

    sizes = range(1, held_out.neighbours.k + 1)
    if settings.k != "auto":
        k = int(settings.k)
    elif settings.top is None and settings.threshold == "auto":
        k = exact_sweep(held_out, settings.transfer, sizes, settings.objective, threads).k
    else:
        k = max(sizes, key=lambda k: _merit(t_values(k), held_out, settings))
    return k, t_values(k)


def _kriged(
    store: VectorStore, kernel: Kernel, held_out: HeldOut, settings: NeighbourSettings, threads: int
) -> tuple[int, SparseRows]:
    """The k below which accuracy falls faster than time, and its t-values.

    More neighbours do kriging no harm, so the search runs downwards and is not drawn to a small
    k that was lucky.
    """
    neighbours = held_out.neighbours
    sizes = _KRIGED_SIZES if settings.k == "auto" else (int(settings.k),)
    weights = kernel.weights(store, neighbours, [min(k, neighbours.k) for k in sizes], threads)
    trials = (
        (k, neighbours.t_values(each, held_out.labels, threads), each.shape[1] ** 2)
        for k, each in zip(sizes[::-1], weights[::-1], strict=True)
    )
    best_worth, luck = -math.inf, _LUCKY_WORDS / max(1, len(held_out.truth.indices))
    for k, t_values, pairs in trials:
        worth = _merit(t_values, held_out, settings) - _COST_OF_A_PAIR * pairs
        if worth < best_worth + luck:
            break
        best_worth, chosen = worth, (k, t_values)
    return chosen


def _best_powers(judge: Judge, top: int | None) -> Powers:
    """The powers that do best. The fewer the photos, the more it takes to leave the usual ones."""

    def worth(powers: Powers) -> float:
        doubt = _DOUBT * math.dist(powers, _USUAL_POWERS) / (1 + judge.n_right)
        return judge.trial(powers).merit - doubt

    fillings = _FILLINGS if top else [_USUAL_POWERS.filling]
    return max(map(Powers._make, itertools.product(_RARITIES, _DIFFICULTIES, fillings)), key=worth)
