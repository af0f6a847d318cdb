"""Block features, vector quantisation and visual terms in plain float64."""

from itertools import pairwise, product

import numpy as np
from scipy.signal import fftconvolve


def _blocks(plane):
    """The plane's blocks as rows of arrays. The last on each side takes up the slack."""
    down, across = (
        list(pairwise([*range(0, 16 * max(1, (side + 8) // 16), 16), side]))
        for side in plane.shape[:2]
    )
    return [[plane[top:bottom, left:right] for left, right in across] for top, bottom in down]


def _yuv(pixels):
    red, green, blue = np.moveaxis(pixels.astype(float), 2, 0)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return np.rint(np.dstack([luma, 128 + (blue - luma) / 1.772, 128 + (red - luma) / 1.402]))


def _lab(pixels):
    coded = pixels / 255
    linear = np.where(coded > 0.04045, ((coded + 0.055) / 1.055) ** 2.4, coded / 12.92)
    to_xyz = np.array(
        [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    )
    xyz = np.moveaxis(linear @ to_xyz.T / to_xyz.sum(axis=1), 2, 0)
    x, y, z = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz / (3 * (6 / 29) ** 2) + 4 / 29)
    return np.rint(np.dstack([2.55 * (116 * y - 16), 128 + 500 * (x - y), 128 + 200 * (y - z)]))


def block_histograms(pixels, space):
    whole, near_grey = np.arange(32, 256, 32), np.arange(88, 200, 16)
    edges = [whole] * 3 if space == "rgb" else [whole, near_grey, near_grey]
    channels = {"rgb": np.asarray, "yuv": _yuv, "lab": _lab}[space](pixels)
    in_bin = np.dstack([np.eye(8)[np.digitize(channels[..., at], edges[at])] for at in range(3)])
    return np.array([[block.mean(axis=(0, 1)) for block in row] for row in _blocks(in_bin)])


def block_energies(pixels):
    """Filters at every pixel, where the core samples smooth responses on a lattice."""
    grey, magnitudes = _yuv(pixels)[..., 0] / 255, []
    for frequency, angle in product([0.1, 0.2, 0.4], np.arange(4) * np.pi / 4):
        deviation = 0.562 / frequency
        reach = int(np.ceil(3 * deviation))
        y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
        bell = np.exp(-(x * x + y * y) / (2 * deviation**2))
        bell /= bell.sum()
        kernel = bell * np.exp(2j * np.pi * frequency * (x * np.cos(angle) + y * np.sin(angle)))
        padded = np.pad(grey, reach, mode="edge")
        magnitudes.append(np.abs(fftconvolve(padded, kernel - kernel.sum() * bell, mode="valid")))
    rows = _blocks(np.dstack(magnitudes))
    logs = np.log1p([[1000 * block.mean(axis=(0, 1)) for block in row] for row in rows])
    return logs - 0.65 * logs.mean(axis=2, keepdims=True)


def squared_distances(points, codes):
    return ((points[:, None].astype(float) - codes.astype(float)) ** 2).sum(axis=2)


def lloyd_step(points, codes):
    nearest = squared_distances(points, codes).argmin(axis=1)
    return np.array([points[nearest == at].mean(axis=0, dtype=float) for at in range(len(codes))])


def term_counts(grid, n_codes):
    counts = np.zeros(n_codes + n_codes**2)
    for (y, x), code in np.ndenumerate(grid):
        counts[code] += 1
        for other_y, other_x in product(range(y - 1, y + 2), range(x - 1, x + 2)):
            inside = 0 <= other_y < grid.shape[0] and 0 <= other_x < grid.shape[1]
            if inside and (other_y, other_x) != (y, x):
                counts[n_codes + code * n_codes + grid[other_y, other_x]] += 1
    return counts


def entropy_weights(counts):
    totals = counts.sum(axis=0)
    shares = counts / np.maximum(totals, 1)
    entropy = -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=0) / np.log(len(counts))
    return np.where(totals > 0, 1 - entropy, 0)


def published_rows(counts, weights):
    return weights * counts / counts.sum(axis=1, keepdims=True)
