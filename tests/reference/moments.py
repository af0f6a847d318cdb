"""The default descriptors in float64, on whole images and with true eigenvectors."""

import numpy as np

COLOR = "down luma red yellow chroma golden green cyan"
SURROUNDINGS = """contrast2 axis_alignment2 vertical2 horizontal2 saddles2 vertical_share2
    diagonal_share2 laplacian2 vertical_gradient2 red_contrast2 yellow_contrast2
    red_luma_covariance2 yellow_luma_covariance2"""
SUBJECT = """from_centre extremity purple contrast1 axis_alignment1 vertical1 horizontal1 saddles1
    vertical_share1 diagonal_share1 sparsity1 red_contrast1 yellow_contrast1 red_luma_covariance1
    yellow_luma_covariance1 contrast2 verticality2 saddles2 laplacian2 vertical_gradient2"""
TEXTURE = """down from_centre luma contrast1 verticality1 axis_alignment1 slant1 vertical1
    horizontal1 saddles1 vertical_share1 diagonal_share1 sparsity1 laplacian1 vertical_gradient1
    contrast2 verticality2 axis_alignment2 slant2 vertical2 horizontal2 saddles2 vertical_share2
    diagonal_share2 laplacian2 vertical_gradient2"""


def resampled(image, wanted):
    """Along the first axis, by a tent filter whose weights are 256ths."""
    scale = len(image) / wanted
    centres = (np.arange(wanted)[:, None] + 0.5) * scale - 0.5
    totals = np.maximum(max(scale, 1.1) - abs(np.arange(len(image)) - centres), 0).cumsum(axis=1)
    weights = np.diff(np.floor(totals * (256 / totals[:, -1:]) + 0.5), prepend=0)
    return np.floor(np.tensordot(weights / 256, image, 1) + 0.5)


def canvas(pixels):
    """Luma, red less green, and yellow less blue."""
    aspect = np.clip(pixels.shape[1] / pixels.shape[0], 1 / 4, 4)
    across, down = round(np.sqrt(1176 * aspect)), round(np.sqrt(1176 / aspect))
    r, g, b = resampled(resampled(pixels, 4 * down).swapaxes(0, 1), 4 * across).T
    return np.array([(r + 2 * g + b) / 4, r - g, (r + g) / 2 - b])


def cell_means(image, side=4):
    """Over the top left `side` x `side` pixels of each cell that is not on the border."""
    cells = image.reshape(len(image) // 4, 4, -1, 4)
    return cells[1:-1, :side, 1:-1, :side].mean(axis=(1, 3))


def textures(image, reach, side):
    def at(x, y):
        return np.roll(image, (-y * reach, -x * reach), axis=(1, 2))

    def mean(values):
        return cell_means(values, side)

    (dx, red_dx, yellow_dx), (dy, red_dy, yellow_dy) = at(1, 0) - at(-1, 0), at(0, 1) - at(0, -1)
    xx, yy = (at(1, 0) + at(-1, 0) - 2 * image)[0], (at(0, 1) + at(0, -1) - 2 * image)[0]
    xy = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1))[0]
    falling, rising = (mean(abs(at(x, 1) - at(-x, -1))[0]) for x in (1, -1))
    energy = dx**2 + dy**2
    contrast = (mean(abs(dx) + abs(dy)) + 0.8 * (falling + rising)) / 4
    unit = contrast + 2
    verticality = mean(abs(dx) - abs(dy)) / unit
    features = {
        "contrast": 3 * contrast**0.25 - 5.5,
        "verticality": 1.2 * verticality,
        "axis_alignment": 2.6 * abs(verticality) - 1.3,
        "slant": 2 * abs(falling - rising) / unit - 0.6,
        "vertical": 3 * mean(abs(xx)) / unit - 2,
        "horizontal": 3 * mean(abs(yy)) / unit - 2,
        "saddles": 2 * mean(abs(xy)) / unit - 1.5,
        "vertical_share": 2.8 * mean((dx**2 - dy**2) / (energy + 16)),
        "diagonal_share": 9.6 * mean(abs(dx * dy) / (energy + 16)) - 2,
        "sparsity": 4 * np.sqrt(mean(energy)) / unit - 5,
        "laplacian": 2 * mean(xx + yy) / unit,
        "vertical_gradient": 1.3 * mean(dy) / unit,
    }
    for name, x, y in [("red", red_dx, red_dy), ("yellow", yellow_dx, yellow_dy)]:
        features[f"{name}_contrast"] = np.sqrt(mean(abs(x) + abs(y))) - 2.7
        features[f"{name}_luma_covariance"] = (
            7 * mean(x * dx + y * dy) / mean(x**2 + y**2 + energy + 30)
        )
    return features


def colors(luma, red, yellow):
    def hue(to_red, to_yellow):
        strength = (to_red * red + to_yellow * yellow) * 150 / (luma + 40)
        return np.sqrt(np.maximum(strength - 4, 0) + 1) / 2 - 1.25

    return {
        "luma": luma / 50 - 2,
        "red": 4 * red / (abs(red) + 30),
        "yellow": 4 * yellow / (abs(yellow) + 30) - 0.5,
        "extremity": abs(luma - 128) / 40 - 1.25,
        "chroma": np.sqrt(np.hypot(red, 0.8 * yellow) + 1) / 2 - 2.5,
        "golden": hue(0.2, 0.8),
        "green": hue(-0.75, 0.55),
        "cyan": hue(-0.95, -0.25),
        "purple": hue(0.75, -0.55),
    }


def summary(features, names, root_weights):
    values = np.array([features[name].ravel() for name in names.split()])
    weights = root_weights.ravel() ** 2
    mean = np.hstack([1, np.average(values, axis=1, weights=weights) / 2])
    matrix = np.outer(mean, mean)
    matrix[1:, 1:] += np.cov(values, aweights=weights, bias=True)
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    compressed = np.mean([eigenvalues / (eigenvalues + knee) for knee in (0.25, 2)], axis=0)
    matrix = 255 * (eigenvectors * compressed) @ eigenvectors.T
    rows, columns = np.tril_indices(len(matrix))
    entries = matrix[rows, columns]
    return np.where(rows == columns, entries, 128 + np.sqrt(2) * entries).clip(0, 255)


def moments(pixels):
    """Each descriptor by name, before rounding."""
    image = canvas(pixels)
    blurred = sum(np.roll(image, (-y, -x), axis=(1, 2)) for y in (0, 1) for x in (0, 1)) / 4
    places = ((2 * np.arange(size // 4) + 1)[1:-1] / (size // 4) - 1 for size in image.shape[1:])
    down, across = np.meshgrid(*places, indexing="ij")
    features = {
        "down": 1.5 * down,
        "from_centre": 2 * abs(across) - 1,
        **colors(*map(cell_means, image)),
    }
    features |= {f"{name}1": values for name, values in textures(image, 1, 4).items()}
    features |= {f"{name}2": 0.75 * values for name, values in textures(blurred, 2, 3).items()}
    subject = np.maximum(1 - across**2 - (down - 0.1) ** 2, 0) * (features["contrast1"] + 6)
    return {
        "moments-top": summary(features, f"{COLOR} {SURROUNDINGS}", 1 - down),
        "moments-bottom": summary(features, f"{COLOR} {SURROUNDINGS}", 1 + down),
        "moments-subject": summary(features, f"{COLOR} {SUBJECT}", subject),
        "moments-texture": summary(features, TEXTURE, np.ones_like(down)),
    }
