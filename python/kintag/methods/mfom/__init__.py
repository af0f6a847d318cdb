"""Visual terms, maximal figure-of-merit classifiers and fusion: Vella and Lee (2007)."""
