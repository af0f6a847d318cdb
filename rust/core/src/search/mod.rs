//! Exact nearest-neighbour search.
