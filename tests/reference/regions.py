"""Regions' records and their scores, in float64."""

import numpy as np
from scipy.special import logsumexp

REGIONS, VECTORS, GROUP = 49, 52, 64


def hadamard(rows):
    """Transforms each group of 64 columns, which come out in the core's order."""
    a, b, c, d = np.moveaxis(rows.reshape(len(rows), -1, 4, 16), 2, 0)
    blocks = [a + c + b + d, a + c - b - d, a - c + b - d, a - c - b + d]
    for _ in range(4):
        pairs = (np.stack(blocks[at : at + 2], axis=-1).reshape(len(rows), -1, 32) for at in (0, 2))
        a, b, c, d = (half for pair in pairs for half in np.split(pair, 2, axis=-1))
        blocks = [a + b, a - b, c + d, c - d]
    return np.stack(blocks, axis=2).reshape(rows.shape) / 8


def rotated(rows):
    rows = np.pad(rows.astype(float), [(0, 0), (0, -rows.shape[1] % GROUP)])
    hashes = np.arange(rows.shape[1], dtype=np.uint32) ** 2 * np.uint32(0x9E3779B9)
    signs = np.where(hashes >> 31, -1, 1)
    groups = hadamard(signs * rows).reshape(len(rows), -1, GROUP)
    return hadamard(signs * groups.transpose(0, 2, 1).reshape(rows.shape))


def decoded(record, columns):
    """The (49, padded columns) rotated vectors that a record stands for."""
    groups = -(-columns // GROUP)
    rows = record[: -2 * VECTORS].reshape(-1, VECTORS, 4)
    levels = []
    for group in range(groups):
        bits, table = (2, [-6, -2, 2, 6]) if group < 24 - groups else (1, [-3, 3])
        own, rows = rows[: 2 * bits], rows[2 * bits :]
        codes = own[..., np.newaxis] >> np.arange(0, 8, bits) & (2**bits - 1)
        levels.append(np.take(table, codes.transpose(1, 2, 0, 3).reshape(VECTORS, GROUP)))
    scales = (record[-2 * VECTORS :].view("<u2").astype(np.uint32) << 16).view(np.float32)
    vectors = np.hstack(levels) * scales[:, np.newaxis].astype(float)
    return vectors[:REGIONS] + vectors[REGIONS:].sum(axis=0)


def margins(codes, directions):
    """(photos, 49, words), against directions that are rounded to bytes."""
    turned = rotated(directions)
    steps = np.abs(turned).max(axis=1, keepdims=True) / 127
    vectors = np.array([decoded(record, directions.shape[1]) for record in codes])
    return vectors @ (np.rint(turned / steps) * steps).T


def best(margins, competes, floor):
    """The best margins, the best shares and the rivals."""
    margins = margins.astype(float)
    floors = np.full((*margins.shape[:2], 1), floor)
    rivals = logsumexp(np.concatenate([floors, margins[..., competes]], axis=2), 2, keepdims=True)
    competition = np.where(competes, rivals, np.logaddexp(rivals, margins))
    return margins.max(axis=1), (margins - competition).max(axis=1), rivals[..., 0]
