//! A photo's region vectors in about two bits a value, and their products with words' directions.
//!
//! A *region* is one cell of a 7 x 7 grid over a photo. A word's *direction* is a vector in the same
//! space, and a region's *margin* for the word is the dot product of its unit vector with that.
//!
//! [`encode`] quantises the [`REGIONS`] vectors of a photo into one *record*. Each is scaled to
//! length 1 and rotated, which makes its values look like draws from one normal distribution. The
//! regions' mean is quantised once, and each region as its difference from that mean.
//!
//! [`Directions`] scores records. It unpacks one into the weights of an affine map, and runs the
//! network's int8 product on it, with the words as inputs. That product is exact and each word is
//! quantised on its own, so a margin does not depend on the SIMD level, the threads, the other
//! photos or the other words.

mod coding;
mod record;
mod rotation;
mod scoring;
#[cfg(test)]
mod tests;

pub use coding::encode;
pub use record::{FORMAT, RecordLayout, SCALE_BYTES};
pub use scoring::{Best, Directions, Rivals};

/// The regions along each side of a photo.
pub const SIDE: usize = 7;

/// The regions of a photo, which go row by row from its top left corner.
pub const REGIONS: usize = SIDE * SIDE;
