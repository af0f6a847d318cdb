"""The methods. Each is a `Scorer`, as `scorer.py` defines it."""
