"""Plain float64 NumPy versions of each algorithm, as oracles for the Rust ones."""
