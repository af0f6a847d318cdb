"""Reducing a photo by area, in float64."""

import numpy as np


def _shares(old, new):
    """How much of each new cell (a row) every old cell (a column) makes up."""
    edges = np.arange(new + 1) * old / new
    starts = np.maximum(edges[:-1, None], np.arange(old))
    ends = np.minimum(edges[1:, None], np.arange(old) + 1)
    return np.maximum(ends - starts, 0) * new / old


def shrink(pixels, width, height):
    down, across = _shares(pixels.shape[0], height), _shares(pixels.shape[1], width)
    return (down @ pixels.astype(np.float64).transpose(2, 0, 1) @ across.T).transpose(1, 2, 0)
