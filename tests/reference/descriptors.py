"""The PATSI paper's descriptors in plain NumPy, SciPy and scikit-image."""

from itertools import product

import numpy as np
from scipy import fft, ndimage, signal
from skimage import color, feature, filters


def luma(pixels):
    return pixels.astype(int) @ [299, 587, 114] // 1000


def ycbcr(pixels):
    """JPEG's conversion, in its usual 16-bit fixed point."""
    weights = np.array([[19595, 38470, 7471], [-11058, -21710, 32768], [32768, -27439, -5329]])
    return np.ceil(pixels @ weights.T / 65536 - 0.5) + np.array([0, 128, 128])


def cells(shape, side):
    def spans(length):
        starts = [index * length // side for index in range(side + 1)]
        return [slice(starts[at], max(starts[at + 1], starts[at] + 1)) for at in range(side)]

    return list(product(spans(shape[0]), spans(shape[1])))


def curvature(channel):
    def filtered(kernel):
        return ndimage.correlate(channel, np.array(kernel), mode="nearest")

    xx, yy = filtered([[1, -2, 1]]), filtered([[1], [-2], [1]])
    xy = filtered([[1, 0, -1], [0, 0, 0], [-1, 0, 1]]) / 4
    hessians = np.stack([xx, xy, xy, yy], axis=-1).reshape(*channel.shape, 2, 2)
    return np.abs(np.linalg.eigvalsh(hessians)).mean(axis=-1)


def grid(pixels, side, variant):
    """A row for each cell."""
    image = color.rgb2hsv(pixels) if "hsv" in variant else pixels / 255
    curvatures = np.dstack([curvature(image[..., channel]) for channel in range(3)])
    rows = []
    for index, cell in enumerate(cells(pixels.shape, side)):
        parts = {
            "xy": (np.array([index % side, index // side]) + 0.5) / side,
            "rgb": image[cell].mean(axis=(0, 1)),
            "hsv": image[cell].mean(axis=(0, 1)),
            "dev": image[cell].std(axis=(0, 1)),
            "hes": curvatures[cell].mean(axis=(0, 1)),
        }
        rows.append(np.concatenate([parts[part] for part in variant.split("-")]))
    return np.array(rows)


def cooccurrence(pixels, side):
    """A row for each cell."""
    matrices = []
    for cell, channel in product(cells(pixels.shape, side), range(3)):
        levels = pixels[cell][..., channel] // 32
        counts = feature.graycomatrix(levels, [1], np.arange(4) * np.pi / 4, 8, symmetric=True)
        matrices.append(counts.sum(axis=3) if counts.any() else np.diag([1] + [0] * 7)[..., None])
    matrices = np.stack(matrices, axis=2)
    largest = {
        "contrast": 49,
        "dissimilarity": 7,
        "homogeneity": 1,
        "energy": 1,
        "correlation": 1,
        "entropy": np.log(64),
        "variance": 12.25,
    }
    statistics = np.hstack(
        [feature.graycoprops(matrices, name) / largest[name] for name in largest]
    )
    statistics[:, 4] = (statistics[:, 4] + 1) / 2
    return statistics.reshape(side * side, 21)


def gaussian(rows):
    covariance = np.cov(rows.T, bias=True) + 1e-4 * np.eye(rows.shape[1])
    precision, log_determinant = np.linalg.inv(covariance), np.linalg.slogdet(covariance)[1]
    return np.hstack([rows.mean(axis=0), covariance.ravel(), precision.ravel(), log_determinant])


def fuzzy_color(pixels):
    """Before rounding down."""
    centres = np.array(list(product([25, 76, 127, 178, 229], repeat=3)))[:, ::-1]
    squares = ((pixels.reshape(-1, 1, 3) - centres) ** 2).sum(axis=2)
    sums = (10 / np.sqrt(1 + squares)).sum(axis=0)
    return sums / sums.max() * 255


def jpeg_histogram(pixels):
    height, width, _ = pixels.shape
    padded = np.pad(ycbcr(pixels), [(0, -height % 8), (0, -width % 8), (0, 0)], mode="edge")
    blocks = padded.reshape(len(padded) // 8, 8, -1, 8, 3).transpose(4, 0, 2, 1, 3)
    weighted = np.abs(fft.dctn(blocks, axes=(3, 4), norm="ortho")) * np.hypot(*np.mgrid[:8, :8])
    histograms = np.zeros((3, 64))
    for histogram, channel in zip(histograms, weighted.reshape(3, -1, 64).round(9), strict=True):
        for block in channel:
            leaders = np.argsort(-block, kind="stable")[:8]
            histogram[leaders] += (block[leaders] > 0.01) / np.arange(1, 9)
    return (histograms / np.maximum(histograms.max(axis=1, keepdims=True), 1e-300)).ravel()


def general_layout(pixels):
    height, width, _ = pixels.shape
    rows = (2 * np.arange(69) + 1) * height // (2 * 69)
    columns = (2 * np.arange(269) + 1) * width // (2 * 269)
    thumbnail = pixels[np.ix_(rows, columns)]
    hue = np.floor(color.rgb2hsv(thumbnail)[..., 0] * 64 + 1e-9)
    return (8 * hue + thumbnail.max(axis=2) // 32).ravel()


def gabor(pixels):
    grey = ycbcr(pixels)[..., 0] / 255
    statistics = []
    for frequency, turn in product(np.geomspace(0.05, 0.4, 5), range(6)):
        sigma = 0.562 / frequency
        reach, step = int(np.ceil(3 * sigma)), 2 ** int(np.log2(round(sigma)))
        kernel = filters.gabor_kernel(frequency, np.pi * turn / 6, 1, sigma, sigma, n_stds=6)
        middle = len(kernel) // 2
        kernel = kernel[middle - reach : middle + reach + 1, middle - reach : middle + reach + 1]
        envelope = np.abs(kernel) / np.abs(kernel).sum()
        kernel = (kernel - kernel.sum() * envelope) / np.abs(kernel).sum()
        padded = np.pad(grey, [(reach, reach + -size % step) for size in grey.shape], mode="edge")
        response = signal.fftconvolve(padded, kernel, mode="valid")
        magnitudes = np.abs(response[step // 2 :: step, step // 2 :: step])
        statistics += [magnitudes.mean(), magnitudes.std()]
    return np.array(statistics)


def tamura(pixels):
    grey = luma(pixels)
    height, width = grey.shape
    sides = np.array([32, 16, 8, 4, 2])
    differences = []
    for side in sides:
        sums = signal.convolve(np.pad(grey, 32, mode="edge"), np.ones((side, side), int), "valid")
        left, right, above, below = (
            sums[32 - up :, 32 - back :][:height, :width]
            for back, up in np.array([(2, 1), (0, 1), (1, 2), (1, 0)]) * side // 2
        )
        differences.append(np.maximum(abs(left - right), abs(above - below)) / side**2)
    coarseness = sides[np.argmax(differences, axis=0)].mean()

    fourth_moment = ((grey - grey.mean()) ** 4).mean()
    contrast = grey.var() / fourth_moment**0.25 if fourth_moment else 0

    dy, dx = (ndimage.prewitt(grey, axis, mode="nearest") for axis in (0, 1))
    angles = np.arctan2(dy, dx)[(abs(dx) + abs(dy)) / 2 >= 12]
    counts = np.bincount(np.rint(angles / np.pi * 16).astype(int) % 16, minlength=16)
    return np.hstack([coarseness / 12, contrast / 48, counts / max(len(angles), 1)])
