"""Exact nearest-neighbour search."""

from kintag.search.index import Index
from kintag.search.parts import METRICS, Part
from kintag.search.store import VectorStore

__all__ = ["METRICS", "Index", "Part", "VectorStore"]
