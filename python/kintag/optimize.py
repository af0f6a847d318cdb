"""Choosing the number of neighbours k and the threshold t."""

from kintag.scoring.thresholds import Cut, best_threshold, objective_at

__all__ = ["Cut", "best_threshold", "objective_at"]
