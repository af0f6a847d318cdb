//! Visual terms.
