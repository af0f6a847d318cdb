//! The exact threshold sweep.
