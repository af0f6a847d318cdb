//! Reducing a photo by area.

use crate::pixels::Pixels;
use crate::simd::{Level, vectorized};
use crate::{Error, Result};

/// RGB of `width` by `height`, in which each pixel is the mean of the area that it covers.
///
/// The sums are whole numbers and exact, so the result does not depend on the instruction set.
pub fn shrink(level: Level, photo: Pixels, width: usize, height: usize) -> Result<Vec<u8>> {
    for (name, new, old) in [("width", width, photo.width()), ("height", height, photo.height())] {
        if !(1..=old).contains(&new) {
            let expected = "from 1 to the photo's own";
            return Err(Error::Parameter { name, expected, value: new as f64 });
        }
    }
    let row_length = 3 * photo.width();
    let source = photo.rgb().as_flattened();
    let columns = overlaps(photo.width(), width);
    let area = (photo.width() * photo.height()) as f64;
    let mut rgb = vec![0; 3 * width * height];
    // The spare value lets each pixel be read as a vector of four.
    let mut band = vec![0.0; row_length + 1];
    let mut sums = vec![0.0; 3 * width + 1];
    vectorized(
        level,
        #[inline(always)]
        || {
            let rows = overlaps(photo.height(), height);
            for (Overlap { first, weights }, new_row) in
                rows.iter().zip(rgb.chunks_exact_mut(3 * width))
            {
                band.fill(0.0);
                for (row, weight) in source.chunks_exact(row_length).skip(*first).zip(weights) {
                    for (sum, &value) in band.iter_mut().zip(row) {
                        *sum += weight * f64::from(value);
                    }
                }
                for (x, Overlap { first, weights }) in columns.iter().enumerate() {
                    let mut sum = [0.0; 4];
                    for (offset, weight) in weights.iter().enumerate() {
                        let pixel = &band[3 * (first + offset)..][..4];
                        sum = std::array::from_fn(|lane| sum[lane] + weight * pixel[lane]);
                    }
                    sums[3 * x..][..4].copy_from_slice(&sum);
                }
                for (value, sum) in new_row.iter_mut().zip(&sums) {
                    // Adding 2^52 rounds to a whole number and leaves it in the lowest bits,
                    // which vectorises where a cast does not.
                    *value = (sum / area + (1u64 << 52) as f64).to_bits() as u8;
                }
            }
        },
    );
    Ok(rgb)
}

/// The old pixels under a new one, along one side.
struct Overlap {
    first: usize,
    /// How much of each it covers, from `first` on.
    weights: Vec<f64>,
}

/// Lays `new` pixels over `old` ones. So that lengths are whole numbers, an old pixel counts as
/// `new` long, and a new one as `old`.
fn overlaps(old: usize, new: usize) -> Vec<Overlap> {
    let of_cell = |cell: usize| {
        let (start, end) = (cell * old, (cell + 1) * old);
        let shared = |under: usize| (end.min((under + 1) * new) - start.max(under * new)) as f64;
        let first = start / new;
        Overlap { first, weights: (first..end.div_ceil(new)).map(shared).collect() }
    };
    (0..new).map(of_cell).collect()
}
