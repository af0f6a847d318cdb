"""PATSI, the method of the first paper."""
