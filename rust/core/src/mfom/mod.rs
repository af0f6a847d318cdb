//! Maximal figure-of-merit training.
