"""Everything that is chosen on held-out photos once distances are settled."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from kintag.arrays import State
from kintag.scoring.calibration import Calibration
from kintag.scoring.candidates import Candidates
from kintag.scoring.expectation import Expectation
from kintag.scoring.favour import Favour, HeldOutFavour, Powers
from kintag.scoring.held_out import HeldOut
from kintag.scoring.settings import NeighbourSettings
from kintag.scoring.similarity import Similarity
from kintag.scoring.sweep import SIZES, exact_sweep, refine
from kintag.scoring.thresholds import best_threshold, merit, objective_at, strongest
from kintag.scoring.transfer import Kernel
from kintag.search import VectorStore
from kintag.sparse import SparseRows

_KRIGED_SIZES = (16, 32, 48, 64, 96, 128, 192)
# The share of squared error worth giving up for a smaller, faster neighbourhood.
_ERROR_TOLERANCE = 0.003

_POWERS = [Powers(*pair) for pair in itertools.product((0, 0.1, 0.2, 0.3, 0.4), (0, 0.25, 0.5))]
_USUAL_POWERS = Powers(0.1, 0.25)

# A kriged t-value is roughly a chance, so it has a usual threshold. Tuning takes over from that
# by degrees, and wholly once held-out photos have had this many of their words proposed.
_USUAL_THRESHOLD = 0.3
_ENOUGH_RIGHT = 50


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
    truth, objective = held_out.truth, settings.objective
    refined = None
    if kernel:
        k, t_values = _kriged(store, kernel, held_out, settings, threads)
    else:
        if settings.optimizer == "refinement":
            refined = refine(held_out, settings.transfer, objective, threads)
        k = refined.k if refined else _published_k(held_out, settings, threads)
        t_values = held_out.published_t_values(settings.transfer, k, threads)
    n_right = int(t_values.found_in(truth).sum())
    trust = min(1.0, n_right / _ENOUGH_RIGHT)

    favoured, powers = HeldOutFavour(t_values, truth, held_out.labels), Powers()
    if settings.rare_words:
        powers = _best_powers(favoured, _judge(settings, truth), n_right)
    strength = favoured.strengths(powers)

    if settings.threshold != "auto":
        threshold = float(settings.threshold)
    elif kernel:
        threshold = (
            trust * _best_cut(strength, truth, objective)[0] + (1 - trust) * _USUAL_THRESHOLD
        )
    elif not n_right:
        # No held-out photo was offered a word of its own. The nearest photo's are the best guess.
        threshold = float(strength.data.min(initial=1.0, where=strength.data > 0)) / 2
    elif refined and powers == Powers():
        threshold = refined.threshold
    else:
        threshold = _best_cut(strength, truth, objective)[0]

    calibration = Calibration.fit(t_values, truth)
    if kernel:
        calibration = calibration.blended_with_scores(trust)
    candidates = Candidates(strength, calibration.chances(t_values))
    return Tuning(
        transfer=settings.transfer,
        kernel=kernel,
        # A collection too small to try the k asked for may yet grow into it.
        k=k if settings.k == "auto" else int(settings.k),
        threshold=threshold,
        objective=objective,
        favour=favoured.favour(powers),
        calibration=calibration,
        expectation=Expectation.measure(candidates, truth, threshold, objective),
        copy_ratio=held_out.copy_ratio,
    )


def _best_cut(strength: SparseRows, truth: SparseRows, objective: str) -> tuple[float, float]:
    return best_threshold(strength.where(strength.data > 0), truth, objective)


def _judge(settings: NeighbourSettings, truth: SparseRows) -> Callable[[SparseRows], float]:
    """The merit of held-out strengths, when they are cut as the settings say."""

    def judge(strength: SparseRows) -> float:
        if settings.top is not None:
            kept = strongest(strength, settings.top)
            score = objective_at(kept, truth, settings.objective, [-math.inf], threads=1)[0]
        elif settings.threshold != "auto":
            score = objective_at(
                strength, truth, settings.objective, [settings.threshold], threads=1
            )[0]
        else:
            score = _best_cut(strength, truth, settings.objective)[1]
        return merit(score, settings.objective)

    return judge


def _published_k(held_out: HeldOut, settings: NeighbourSettings, threads: int) -> int:
    most = held_out.neighbours.k
    if settings.k != "auto":
        return most
    sizes = range(1, most + 1)
    if settings.top is None and settings.threshold == "auto":
        return exact_sweep(held_out, settings.transfer, sizes, settings.objective, threads).k
    judge = _judge(settings, held_out.truth)
    return max(
        sizes, key=lambda k: judge(held_out.published_t_values(settings.transfer, k, threads))
    )


def _kriged(
    store: VectorStore, kernel: Kernel, held_out: HeldOut, settings: NeighbourSettings, threads: int
) -> tuple[int, SparseRows]:
    """The smallest k that does about as well as any, and its t-values.

    Squared error decides, since it is far steadier than an objective that counts rare words.
    """
    neighbours, truth = held_out.neighbours, held_out.truth
    sizes = [k for k in _KRIGED_SIZES if k < neighbours.k and settings.k == "auto"] + [neighbours.k]
    weights = kernel.weights(store, neighbours, sizes, threads)

    def t_values(at: int) -> SparseRows:
        return neighbours.t_values(weights[at], held_out.labels, threads)

    def squared_error(found: SparseRows) -> float:
        values = np.maximum(found.data, 0)
        return float(values @ (values - 2 * found.found_in(truth))) + len(truth.indices)

    errors = np.array([squared_error(t_values(at)) for at in range(len(sizes))])
    best = int(np.argmax(errors <= errors.min() + _ERROR_TOLERANCE * abs(errors.min())))
    return sizes[best], t_values(best)


def _best_powers(
    favoured: HeldOutFavour, judge: Callable[[SparseRows], float], n_right: int
) -> Powers:
    """The powers that do best, by more than luck if they are not the usual ones."""
    luck = 1 / math.sqrt(1 + n_right)
    return max(
        _POWERS,
        key=lambda powers: (
            judge(favoured.strengths(powers)) - luck * math.dist(powers, _USUAL_POWERS)
        ),
    )
