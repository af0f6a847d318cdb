//! Image descriptors.
