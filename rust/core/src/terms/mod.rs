//! Visual terms: a photo as a bag of codes, and of pairs of neighbouring codes.
//!
//! A photo is cut into blocks and each block described (`blocks`). [`crate::quantize`] turns each
//! block into a code. The codes and their pairs are counted (`count`) and weighted (`weights`).

mod blocks;
mod count;
mod weights;

pub use blocks::{BLOCK_FEATURES, BlockFeature, BlockVectors};
pub use count::{Pairs, TermCounts, TermVocabulary};
pub use weights::{Scaling, entropy_weights, weigh};
