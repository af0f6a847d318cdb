"""Small labelled data for MFoM and the fusers."""

import numpy as np


def classes_in_noise(rows, classes, columns, noise=1.0, seed=0):
    """Rows around one centre for each class, and the classes. The centres ignore the seed."""
    centres = np.random.default_rng(columns).normal(size=(classes, columns))
    y = np.arange(rows) % classes
    X = centres[y] + noise * np.random.default_rng([seed, columns]).normal(size=(rows, columns))
    return X.astype(np.float32), y


def words_in_noise(rows, words, columns, noise=1.0, seed=0):
    """Rows that add up a direction for each of their words, and the 0/1 matrix of those words."""
    directions = np.random.default_rng(columns).normal(size=(words, columns))
    Y = np.random.default_rng(seed).random((rows, words)) < np.linspace(0.4, 0.1, words)
    X = Y @ directions + noise * np.random.default_rng([seed, columns]).normal(size=(rows, columns))
    return X.astype(np.float32), Y.astype(int)
