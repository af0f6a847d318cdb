"""Predicting words from a photo's context: its capture time and position.

`rules.py` holds the fitted rules and applies them. It relies on `years.py` for words that name a
year, on `nearby.py` for words that are given near their examples, and on `nesting.py` for places
that exclude each other. `evaluation.py` cross-validates the `spaces.py` in which a word may be
near its examples. See docs/methods/context.md.
"""
