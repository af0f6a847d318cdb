"""Turning any scorer's evidence into calibrated probabilities and chosen keywords.

Each pair of a photo and a word has three numbers:

- Its *score* comes from the scorer, on the scorer's own scale.
- Its *strength* is the score times the word's weight. The threshold applies to this.
- Its *chance* is the calibrated probability that the word is right. Users see this.

Start at `Decision` in `decision.py`.
"""
