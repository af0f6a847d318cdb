"""Nearest neighbours and their weights, which PATSI, `auto` and some baselines share."""
