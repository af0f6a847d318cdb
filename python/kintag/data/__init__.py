"""Training data: photos, their labels and words, and how they are split.

`Examples` holds what a caller gave, with words as text. `TrainingSet` reads the photos, and
numbers the words by a `Vocabulary` to give `Judgements`, which are sparse matrices.
"""
