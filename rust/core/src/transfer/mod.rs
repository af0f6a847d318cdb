//! Keyword transfer from neighbours.
