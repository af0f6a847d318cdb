"""Pixels to feature vectors."""
