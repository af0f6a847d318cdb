//! The numerical core of kintag. It knows nothing of Python.
//!
//! Pixels become vectors ([`descriptors`], [`terms`], [`network`], [`regions`]), vectors become scores
//! per word ([`search`] with [`transfer`], [`logistic`], or [`mfom`]), [`sweep`] finds where to
//! cut those scores, and [`decision`] turns them into keywords.
//! Parallel functions take a [`pool::Job`], and their results never depend on its thread count.

pub mod context;
pub mod decision;
pub mod descriptors;
mod elementary;
pub mod error;
pub mod logistic;
pub mod matrix;
pub mod metric;
pub mod mfom;
pub mod network;
pub mod photo;
pub mod pixels;
pub mod pool;
pub mod products;
pub mod quantize;
pub mod ranking;
pub mod regions;
pub mod search;
#[allow(unsafe_code)]
pub mod simd;
pub mod sweep;
pub mod terms;
pub mod transfer;

pub use error::{Error, Result};
