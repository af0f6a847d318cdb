//! A photo resampled to a standard area, and cut into cells of 4 x 4 pixels.

use std::array::from_fn;
use std::borrow::Cow;
use std::ops::Range;

use bytemuck::{cast, cast_slice, pod_read_unaligned};

use crate::pixels::Pixels;
use crate::simd::{Block, LANES, Simd, transpose};

/// The side of a cell, in pixels.
pub const CELL: usize = 4;
/// About this many cells cover a photo: 42 x 28 of them if its sides are as 3 to 2.
const CELLS: f64 = 1176.0;
/// Photos longer than this, or taller, are squeezed.
const MAX_ASPECT: f64 = 4.0;
/// The tent filter reaches at least this many source pixels, so that a photo that already has
/// the canvas's size is softened as much as any other.
const MIN_RADIUS: f64 = 1.1;
/// The bytes in a SIMD block.
const BYTES: usize = size_of::<Block>();

/// Holds each of a cell's 16 pixels in an array of its own, so that lanes can be cells.
pub struct Canvas {
    pub across: usize,
    pub down: usize,
    /// By row in the cell, column in the cell, then cell. Cells are numbered down the columns.
    pixels: Vec<u32>,
    /// From one of those arrays to the next, which leaves room for a block to overhang.
    stride: usize,
}

impl Canvas {
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, photo: Pixels) -> Self {
        let (width, height) = (photo.width(), photo.height());
        let aspect = (width as f64 / height as f64).clamp(1.0 / MAX_ASPECT, MAX_ASPECT);
        let across = (CELLS * aspect).sqrt().round() as usize;
        let down = (CELLS / aspect).sqrt().round() as usize;

        // Both passes blend whole rows, which vectorises. The first one writes its rows as columns.
        let columns = columns(simd, photo, down);
        let columns: &[u8] = cast_slice(&columns);
        let bands = (CELL * down).div_ceil(LANES);
        let filters = TentFilters::new(width, CELL * across);
        let stride = across * down + LANES;
        let mut pixels = vec![0; CELL * CELL * stride];
        for x in 0..CELL * across {
            for y in (0..down).step_by(LANES) {
                let runs = filters.blend::<CELL>(x, &columns[4 * y..], BYTES * bands, 4 * down);
                for (row_in_cell, run) in runs.iter().enumerate() {
                    let start = (row_in_cell * CELL + x % CELL) * stride + x / CELL * down;
                    pixels[start + y..][..LANES].copy_from_slice(&run.0);
                }
            }
        }
        Self { across, down, pixels, stride }
    }

    /// For [`LANES`] cells from `first` on, the pixel at (`x`, `y`) from the cell's top left.
    /// Red is its lowest byte.
    #[inline(always)]
    pub fn pixels(&self, first: usize, x: isize, y: isize) -> Block {
        let side = CELL as isize;
        let array = (y.rem_euclid(side) * side + x.rem_euclid(side)) as usize;
        let shift = x.div_euclid(side) * self.down as isize + y.div_euclid(side);
        let start = array * self.stride + first.wrapping_add_signed(shift);
        Block(*self.pixels[start..].first_chunk().expect("each array is padded"))
    }
}

/// The photo at the canvas's height, column by column, each by row in the cell and then by cell.
///
/// A fourth byte, never read, makes each pixel one word.
#[inline(always)]
fn columns<S: Simd>(simd: S, photo: Pixels, down: usize) -> Vec<Block> {
    // Three words hold four pixels, and three blocks hold a stretch of this many.
    const STRETCH: usize = 4 * LANES;
    let (width, bands) = (photo.width(), (CELL * down).div_ceil(LANES));
    let mut rgb = Cow::from(photo.rgb().as_flattened());
    if !width.is_multiple_of(STRETCH) {
        rgb = [&*rgb, &[0; 3 * STRETCH]].concat().into(); // For the last stretch to overhang.
    }
    let filters = TentFilters::new(photo.height(), CELL * down);
    // The second pass reads a block past the last column.
    let mut columns = vec![Block::default(); width.next_multiple_of(STRETCH) * bands + 1];
    let (mut squares, mut words) = ([[Block::default(); LANES]; 3], [Block::default(); 3 * LANES]);
    for band in 0..bands {
        let rows: [_; LANES] = from_fn(|lane| {
            let position = (band * LANES + lane).min(CELL * down - 1);
            position % down * CELL + position / down
        });
        for (at, stretch) in columns.chunks_exact_mut(STRETCH * bands).enumerate() {
            for (lane, &y) in rows.iter().enumerate() {
                [squares[0][lane], squares[1][lane], squares[2][lane]] =
                    filters.blend(y, &rgb[3 * STRETCH * at..], 3 * width, BYTES);
            }
            for (square, words) in squares.iter().zip(words.chunks_exact_mut(LANES)) {
                transpose(simd, square, words);
            }
            for (four, [a, b, c]) in stretch.chunks_exact_mut(4 * bands).zip(words.as_chunks().0) {
                let mut pixels = [*a; 4];
                for lane in 0..LANES {
                    pixels[1].0[lane] = a.0[lane] >> 24 | b.0[lane] << 8;
                    pixels[2].0[lane] = b.0[lane] >> 16 | c.0[lane] << 16;
                    pixels[3].0[lane] = c.0[lane] >> 8;
                }
                for x in 0..4 {
                    four[x * bands + band] = Block(pixels[x].0.map(u32::to_le));
                }
            }
        }
    }
    columns
}

/// A tent filter for each row of a resampled image, with weights in 256ths.
struct TentFilters {
    /// The first source row of each, and where its weights are.
    spans: Vec<(usize, Range<usize>)>,
    weights: Vec<u16>,
}

impl TentFilters {
    #[inline(always)]
    fn new(rows: usize, wanted: usize) -> Self {
        let scale = rows as f64 / wanted as f64;
        let radius = scale.max(MIN_RADIUS);
        let mut spans = Vec::with_capacity(wanted);
        let mut weights = Vec::with_capacity(wanted * (2.0 * radius + 1.0) as usize);
        for index in 0..wanted {
            let centre = (index as f64 + 0.5) * scale - 0.5;
            let [first, end] = [centre - radius + 1.0, centre + radius + 1.0].map(|at| at as u32);
            let (sources, start) = (first..end.min(rows as u32), weights.len());
            let tent = |source: u32| radius - (f64::from(source) - centre).abs();
            let to_256ths = 256.0 / sources.clone().map(tent).sum::<f64>();
            // Rounding the running total makes the weights add up to 256 exactly.
            let (mut total, mut assigned) = (0.0, 0);
            for source in sources {
                total += tent(source);
                let weight = (total * to_256ths + 0.5) as u16 - assigned;
                assigned += weight;
                weights.push(weight);
            }
            spans.push((first as usize, start..weights.len()));
        }
        Self { spans, weights }
    }

    /// `N` blocks of row `index`, `step` bytes apart, from an image with rows of `length` bytes.
    ///
    /// They may overhang the row, and there they mean nothing.
    #[inline(always)]
    fn blend<const N: usize>(
        &self,
        index: usize,
        image: &[u8],
        length: usize,
        step: usize,
    ) -> [Block; N] {
        // A pair of bytes is split in place, which takes no shuffle.
        let (first, span) = self.spans[index].clone();
        let mut sums = [[[128u16; BYTES / 2]; 2]; N];
        for (source, &weight) in (first..).zip(&self.weights[span]) {
            let row = &image[source * length..][..(N - 1) * step + BYTES];
            for (at, [even, odd]) in sums.iter_mut().enumerate() {
                let pairs: [u16; BYTES / 2] = pod_read_unaligned(&row[at * step..][..BYTES]);
                *even = from_fn(|lane| even[lane] + weight * (pairs[lane] & 255));
                *odd = from_fn(|lane| odd[lane] + weight * (pairs[lane] >> 8));
            }
        }
        let mut blended = [Block::default(); N];
        for (block, [even, odd]) in blended.iter_mut().zip(sums) {
            *block = cast::<[u16; BYTES / 2], _>(from_fn(|at| even[at] >> 8 | odd[at] & !255));
            block.0 = block.0.map(u32::from_le);
        }
        blended
    }
}
