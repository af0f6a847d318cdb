"""A keyword tool as a careful user of Pillow, NumPy and faiss would write it.

It is the peer of `Annotator` and of the commands. The method is PATSI on the grid descriptor. It
has none of `auto`'s discriminants, calibration or checks, and its files are pickles.

    python benches/peer_script.py train tagged.csv model.pickle
"""

import csv
import pickle
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.float32]
Keywords = Sequence[Sequence[str]]

CELLS = 5
THREADS = 2
NEIGHBOURS_TRIED = (4, 8, 16, 32)
THRESHOLDS_TRIED = np.linspace(0.3, 1.5, 13)


@cache
def _averaging(length: int) -> Floats:
    """The matrix that takes the mean of each fifth."""
    members = np.arange(length) * CELLS // length == np.arange(CELLS)[:, None]
    return (members / members.sum(axis=1, keepdims=True)).astype(np.float32)


def grid(path: Path) -> Floats:
    """Each cell's mean, deviation and mean absolute Hessian eigenvalue in H, S and V."""
    with Image.open(path) as image:
        hsv = np.asarray(image.convert("HSV")).transpose(2, 0, 1)
    padded = np.pad(hsv, [(0, 0), (1, 1), (1, 1)], "edge").astype(np.int16, order="C")
    middle = padded[:, 1:-1, 1:-1]
    xx = padded[:, 1:-1, 2:] + padded[:, 1:-1, :-2] - 2 * middle
    yy = padded[:, 2:, 1:-1] + padded[:, :-2, 1:-1] - 2 * middle
    slope = padded[:, :, 2:] - padded[:, :, :-2]
    radius = np.square(2 * (xx - yy), dtype=np.float32)
    radius += np.square(slope[:, 2:] - slope[:, :-2], dtype=np.float32)
    curvature = np.maximum(np.sqrt(radius, out=radius), np.abs(2 * (xx + yy)), out=radius)
    values = middle.astype(np.float32)
    down, across = _averaging(hsv.shape[1]), _averaging(hsv.shape[2]).T
    mean, square, bend = (down @ planes @ across for planes in (values, values**2, curvature))
    statistics = np.concatenate([mean, np.sqrt(np.maximum(square - mean**2, 0)), bend / 4])
    return statistics.transpose(1, 2, 0).ravel() / 255


def describe(paths: Sequence[Path]) -> Floats:
    """The grid descriptor of each photo."""
    if len(paths) == 1:
        return grid(paths[0])[None]
    with ThreadPoolExecutor(THREADS) as pool:
        shares = np.array_split(np.array(paths), THREADS)
        return np.vstack(list(pool.map(lambda share: [grid(path) for path in share], shares)))


def word_f1(truth: NDArray[np.bool_], given: NDArray[np.bool_]) -> float:
    """The harmonic mean of the words' mean precision and mean recall."""
    right = (truth & given).sum(axis=0)
    precision = np.mean(right / np.maximum(given.sum(axis=0), 1))
    recall = np.mean(right / np.maximum(truth.sum(axis=0), 1))
    return float(2 * precision * recall / max(precision + recall, 1e-9))


@dataclass
class PeerTagger:
    """Sums 1 / rank over the k nearest photos under L1, and keeps the words above a threshold."""

    ids: list[str]
    vectors: Floats
    keywords: Keywords
    k: int = 16
    threshold: float = 0.6
    metric: str = "L1"

    def __post_init__(self) -> None:
        self.words = np.array(sorted({word for words in self.keywords for word in words}))
        columns = {word: column for column, word in enumerate(self.words.tolist())}
        self.labels = np.zeros((len(self.ids), len(self.words)), bool)
        for row, words in enumerate(self.keywords):
            self.labels[row, [columns[word] for word in words]] = True

    @classmethod
    def fit(cls, paths: Sequence[Path], keywords: Keywords) -> Self:
        return cls(list(map(str, paths)), describe(paths), keywords).tuned()

    def tuned(self) -> Self:
        """Choose k and the threshold, leaving each photo out in turn."""
        _, nearest = self.nearest(self.vectors, max(NEIGHBOURS_TRIED) + 1)
        figures = {}
        for k in NEIGHBOURS_TRIED:
            scores = self.votes(nearest[:, 1 : k + 1])
            for threshold in THRESHOLDS_TRIED:
                figures[k, threshold] = word_f1(self.labels, scores > threshold)
        self.k, self.threshold = max(figures, key=figures.get)
        return self

    def nearest(self, vectors: Floats, k: int) -> tuple[Floats, NDArray[np.int64]]:
        import faiss

        return faiss.knn(vectors, self.vectors, k, getattr(faiss, f"METRIC_{self.metric}"))

    def votes(self, nearest: NDArray[np.int64]) -> Floats:
        return sum(self.labels[rows] / np.float32(rank) for rank, rows in enumerate(nearest.T, 1))

    def scores(self, vectors: Floats) -> Floats:
        return self.votes(self.nearest(vectors, self.k)[1])

    def predict(self, paths: Sequence[Path]) -> list[list[str]]:
        return [self.words[kept].tolist() for kept in self.scores(describe(paths)) > self.threshold]

    def explain(self, path: Path) -> dict[str, list[tuple[str, float]]]:
        [distances], [rows] = self.nearest(describe([path]), self.k)
        voters = {}
        for distance, row in zip(distances.tolist(), rows, strict=True):
            for word in self.keywords[row]:
                voters.setdefault(word, []).append((self.ids[row], distance))
        return voters

    def search(self, paths: Sequence[Path], word: str) -> list[Path]:
        scores = self.scores(describe(paths))[:, self.words.tolist().index(word)]
        return [paths[row] for row in np.argsort(-scores)]

    def added(self, paths: Sequence[Path], keywords: Keywords) -> "PeerTagger":
        ids, vectors = [*self.ids, *map(str, paths)], np.vstack([self.vectors, describe(paths)])
        return PeerTagger(ids, vectors, [*self.keywords, *keywords], self.k, self.threshold)

    def without_photo(self, name: str) -> "PeerTagger":
        row = self.ids.index(name)
        ids = self.ids[:row] + self.ids[row + 1 :]
        keywords = [*self.keywords[:row], *self.keywords[row + 1 :]]
        return PeerTagger(ids, np.delete(self.vectors, row, 0), keywords, self.k, self.threshold)

    def renamed(self, old: str, new: str) -> "PeerTagger":
        keywords = [[new if word == old else word for word in words] for words in self.keywords]
        return PeerTagger(self.ids, self.vectors, keywords, self.k, self.threshold)

    def without_word(self, unwanted: str) -> "PeerTagger":
        keywords = [[word for word in words if word != unwanted] for words in self.keywords]
        return PeerTagger(self.ids, self.vectors, keywords, self.k, self.threshold)

    def info(self) -> dict[str, object]:
        examples = Counter(word for words in self.keywords for word in words)
        return {"photos": len(self.ids), "k": self.k, "examples": dict(examples.most_common())}

    def save(self, path: Path | str) -> None:
        Path(path).write_bytes(pickle.dumps(vars(self)))

    @classmethod
    def load(cls, path: Path | str) -> Self:
        tagger = object.__new__(cls)
        vars(tagger).update(pickle.loads(Path(path).read_bytes()))
        return tagger


def read_table(table: Path | str) -> tuple[list[Path], list[list[str]]]:
    """The files and keywords of a CSV file."""
    with Path(table).open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [Path(row["file_name"]) for row in rows], [row["keywords"].split(";") for row in rows]


def photos_at(path: str) -> list[Path]:
    if Path(path).is_dir():
        return sorted(Path(path).rglob("*.jpeg"))
    return [Path(path)]


def cross_validate(
    vectors: Floats, keywords: Keywords, folds: int = 4, metric: str = "L1"
) -> tuple[PeerTagger, Floats, NDArray[np.bool_]]:
    """A tagger of all photos, and each photo's scores and words from the other folds."""
    whole = PeerTagger([""] * len(vectors), vectors, keywords)
    scores, given = np.zeros(whole.labels.shape, np.float32), np.zeros_like(whole.labels)
    fold_of = np.random.default_rng(0).permutation(len(vectors)) % folds
    for fold in range(folds):
        train, test = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        known = [keywords[row] for row in train]
        tagger = PeerTagger([""] * len(train), vectors[train], known, metric=metric).tuned()
        cells = np.ix_(test, np.searchsorted(whole.words, tagger.words))
        scores[cells] = tagger.scores(vectors[test])
        given[cells] = scores[cells] > tagger.threshold
    return whole, scores, given


def evaluate(vectors: Floats, keywords: Keywords, metric: str = "L1") -> dict[str, float]:
    from sklearn.metrics import average_precision_score, f1_score

    whole, scores, given = cross_validate(vectors, keywords, metric=metric)
    return {
        "word_f1": word_f1(whole.labels, given),
        "micro_f1": f1_score(whole.labels, given, average="micro"),
        "mean_average_precision": average_precision_score(whole.labels, scores),
    }


def audit(table: str) -> list[tuple[Path, str]]:
    """The 50 pairs of a photo and a word on which the other photos disagree most."""
    paths, keywords = read_table(table)
    whole, scores, _ = cross_validate(describe(paths), keywords, folds=10)
    doubts = np.abs(whole.labels - scores / scores.max())
    rows, columns = np.unravel_index(np.argsort(-doubts, axis=None)[:50], doubts.shape)
    return [(paths[row], whole.words[column]) for row, column in zip(rows, columns, strict=True)]


def report(tagger: PeerTagger, paths: Sequence[Path]) -> str:
    """A page of thumbnails, each with its words."""
    import base64
    import html
    import io

    def figure(path: Path, words: list[str]) -> str:
        with Image.open(path) as image:
            image.thumbnail((320, 320))
            image.save(thumbnail := io.BytesIO(), "JPEG")
        source = "data:image/jpeg;base64," + base64.b64encode(thumbnail.getvalue()).decode()
        return f'<figure><img src="{source}">{html.escape(", ".join(words))}</figure>'

    with ThreadPoolExecutor(THREADS) as pool:
        return "\n".join(pool.map(figure, paths, tagger.predict(paths)))


def main() -> None:
    load = PeerTagger.load
    match sys.argv[1:]:
        case ["train", table, model]:
            PeerTagger.fit(*read_table(table)).save(model)
        case ["annotate", model, path]:
            paths = photos_at(path)
            for photo, words in zip(paths, load(model).predict(paths), strict=True):
                print(photo, *words)
        case ["explain", model, photo]:
            print(load(model).explain(Path(photo)))
        case ["search", model, word, path]:
            print(*load(model).search(photos_at(path), word), sep="\n")
        case ["report", model, path, page]:
            Path(page).write_text(report(load(model), photos_at(path)), encoding="utf-8")
        case ["add", model, table]:
            load(model).added(*read_table(table)).save(model)
        case ["remove", model, photo]:
            load(model).without_photo(photo).save(model)
        case ["rename", model, old, new]:
            load(model).renamed(old, new).save(model)
        case ["forget", model, word]:
            load(model).without_word(word).save(model)
        case ["info", model]:
            print(load(model).info())
        case ["evaluate", table, *metrics]:
            paths, keywords = read_table(table)
            vectors = describe(paths)
            for metric in metrics:
                print(metric, evaluate(vectors, keywords, metric))
        case ["audit", table]:
            print(*audit(table), sep="\n")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
