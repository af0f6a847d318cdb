"""Visual terms as a scikit-learn transformer."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kintag.arrays import thread_count
from kintag.errors import InputError
from kintag.estimators.lbg import as_seed
from kintag.features.blocks import describe_blocks, in_batches
from kintag.features.pipeline import Steps, check_many, map_photos, readable
from kintag.features.terms import Pairs, TermSettings, learn_dictionaries
from kintag.pixels import Decoding, ImageLike
from kintag.sparse import SparseRows


class VisualTerms(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """Turns photos into sparse rows of weighted term counts, as if they were text.

    Each 16 x 16 block becomes its nearest code. Column `a` counts code `a`, and column
    `M + a * M + b` counts blocks of code `a` with a block of code `b` among their eight
    neighbours, where `M` is `n_codes`.

    Args:
        block_feature: `rgb`, `lab` or `yuv` for colour histograms, or `gabor` for texture.
        n_codes: The size of the codebook; at most 4,096 with bigrams.
        bigrams: Whether to count pairs of neighbouring blocks.
        normalize: Take square roots and scale each row to length 1, which classifies better.
            False gives the published entries: weight x count / the photo's number of terms.
        random_state: Chooses the blocks that the codebook is learned from.
        threads: None for every core. The result is the same for any number.

    Attributes:
        codebook_: Of shape (n_codes, values in a block).
        weights_: For each term, one less its normalised entropy over the training photos; 0 for
            a term that none of them has.

    Examples:
        >>> photos = kintag.read_collection("tagged.csv")
        >>> terms = kintag.VisualTerms("rgb", n_codes=8).fit(photos.images)
        >>> terms.transform(["new.jpg"]).shape  # 8 codes, and 8 x 8 pairs of them.
        (1, 72)
    """

    def __init__(
        self,
        block_feature: str = "rgb",
        n_codes: int = 128,
        bigrams: bool = True,
        *,
        normalize: bool = True,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.block_feature = block_feature
        self.n_codes = n_codes
        self.bigrams = bigrams
        self.normalize = normalize
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Iterable[ImageLike], y: Any = None) -> Self:
        """Learn the codebook and weights from images: paths, bytes, PIL images or uint8 arrays."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[ImageLike], y: Any = None) -> csr_matrix:
        """Learn from images, and return their rows (images, terms) from the same reading."""
        seed = as_seed(self.random_state)
        pairs: Pairs = "none"
        if self.bigrams:
            pairs = "ordered"
        settings = TermSettings(
            self.n_codes, shrink=False, pairs=pairs, normalize=bool(self.normalize), seed=seed
        )
        check_many(X)
        images = list(X)
        if not images:
            raise InputError("there are no images to learn from")
        [(self._dictionary, rows)] = learn_dictionaries(
            lambda steps, _: self._read(images, steps),
            len(images),
            [self.block_feature],
            settings,
            threads=thread_count(self.threads),
        )
        self.codebook_ = self._dictionary.codebook
        self.weights_ = self._dictionary.weights
        return _without_zeros(rows)

    def transform(self, X: Iterable[ImageLike]) -> csr_matrix:
        """The images' rows, of shape (images, terms) in float32."""
        check_is_fitted(self)
        check_many(X)
        dictionary = self._dictionary
        threads = thread_count(self.threads)
        photos = self._read(X, Steps(partial(describe_blocks, names=[dictionary.block_feature])))
        parts = [dictionary.rows(blocks, threads=threads) for [blocks] in in_batches(photos)]
        if not parts:
            return csr_matrix((0, len(self.weights_)), dtype=np.float32)
        return _without_zeros(SparseRows.stack(parts))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    def _read(self, images: Iterable[ImageLike], steps: Steps[Any]) -> Iterator[Any]:
        outcomes = map_photos(
            images, steps, decoding=Decoding(), threads=thread_count(self.threads)
        )
        return (result for _, _, result in readable(outcomes, None))


def _without_zeros(rows: SparseRows) -> csr_matrix:
    matrix = rows.to_scipy()
    matrix.eliminate_zeros()
    return matrix
