//! A short vector for each 16 x 16 block of a photo.

use std::ops::Range;
use std::sync::LazyLock;

use crate::Result;
use crate::descriptors::{GaborBank, Plane, Planes};
use crate::error::look_up;
use crate::simd::vectorized;

const SIDE: usize = 16;
const BINS: usize = 8;

// The Gabor settings were chosen by cross-validation on Corel's training photos.
/// An octave apart. The coarsest sees far beyond a block, and is left out.
const GABOR_SCALES: usize = 4;
const GABOR_ORIENTATIONS: usize = 4;
/// Responses below this are a flat area's noise.
const GABOR_FLOOR: f32 = 1e-3;
/// The share of a block's mean log energy that is taken off, so that codes are spent on the kind
/// of texture more than on its contrast.
const CONTRAST_REMOVED: f32 = 0.65;

/// What is measured in each block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockFeature {
    /// An 8-bin histogram of each of red, green and blue.
    Rgb,
    /// The same in CIELAB.
    Lab,
    /// The same in YUV.
    Yuv,
    /// The log of the mean response to each Gabor filter, at 3 scales by 4 orientations.
    Gabor,
}

/// Each block feature by name.
pub const BLOCK_FEATURES: [(&str, BlockFeature); 4] = [
    ("rgb", BlockFeature::Rgb),
    ("lab", BlockFeature::Lab),
    ("yuv", BlockFeature::Yuv),
    ("gabor", BlockFeature::Gabor),
];

/// One photo's block vectors.
#[derive(Debug, Clone, PartialEq)]
pub struct BlockVectors {
    /// Blocks down, blocks across, and values in each.
    pub shape: [usize; 3],
    /// The vectors in reading order.
    pub values: Vec<f32>,
}

/// The first byte value and the width, as a power of two, of a channel's bins. Values beyond the
/// bins fall in the outer ones.
#[derive(Clone, Copy)]
struct Binning(u8, u8);

const WHOLE_RANGE: Binning = Binning(0, 5);
/// Colour differences in photos keep close to 128. Grey, the commonest, is in the middle of a
/// bin, so that noise does not toss it between two.
const NEAR_GREY: Binning = Binning(128 - 56, 4);

impl BlockFeature {
    /// Finds a block feature by name.
    pub fn named(name: &str) -> Result<Self> {
        look_up("block feature", name, &BLOCK_FEATURES)
    }

    /// Describes each block of a photo.
    pub fn of(self, planes: &Planes) -> BlockVectors {
        let opponent = [WHOLE_RANGE, NEAR_GREY, NEAR_GREY];
        match self {
            Self::Rgb => histograms(planes, planes.rgb(), [WHOLE_RANGE; 3]),
            Self::Lab => histograms(planes, planes.lab(), opponent),
            Self::Yuv => histograms(planes, planes.ycbcr(), opponent),
            Self::Gabor => energies(planes),
        }
    }
}

/// Cuts a side into blocks. The last takes up the slack, so no pixel is left out.
fn spans(pixels: usize) -> Vec<Range<usize>> {
    let blocks = ((pixels + SIDE / 2) / SIDE).max(1);
    (1..=blocks).map(|at| (at - 1) * SIDE..if at < blocks { at * SIDE } else { pixels }).collect()
}

fn histograms(planes: &Planes, channels: &[Plane<u8>; 3], binnings: [Binning; 3]) -> BlockVectors {
    let (down, across) = (spans(planes.pixels().height()), spans(planes.pixels().width()));
    let mut values = vec![[[0.0; BINS]; 3]; down.len() * across.len()];
    let mut columns = vec![0; planes.pixels().width()];
    vectorized(
        planes.level(),
        #[inline(always)]
        || {
            for (rows, blocks) in down.iter().zip(values.chunks_mut(across.len())) {
                for (channel, plane) in channels.iter().enumerate() {
                    count_columns(plane, rows.clone(), binnings[channel], &mut columns);
                    for (span, block) in across.iter().zip(&mut *blocks) {
                        let pixels = (rows.len() * span.len()) as f32;
                        block[channel] = add_up(&columns[span.clone()]).map(|n| n / pixels);
                    }
                }
            }
        },
    );
    let values = values.into_flattened().into_flattened();
    BlockVectors { shape: [down.len(), across.len(), 3 * BINS], values }
}

/// Gives each column its histogram over `rows`, a byte to a bin. Counting is then a shift and an
/// addition, which run on many columns at once where a table of counters could not.
#[inline(always)]
fn count_columns(plane: &Plane<u8>, rows: Range<usize>, binning: Binning, columns: &mut [u64]) {
    let Binning(first, width) = binning;
    columns.fill(0);
    for row in rows {
        for (column, &value) in columns.iter_mut().zip(plane.row(row)) {
            let bin = (value.saturating_sub(first) >> width).min(BINS as u8 - 1);
            *column += 1 << (8 * bin);
        }
    }
}

/// Adds columns' histograms, even and odd bins apart so that each has two bytes to grow in.
#[inline(always)]
fn add_up(columns: &[u64]) -> [f32; BINS] {
    const EVEN: u64 = 0x00ff_00ff_00ff_00ff;
    let sums = [0, 8].map(|odd| columns.iter().map(|column| (column >> odd) & EVEN).sum::<u64>());
    std::array::from_fn(|bin| f32::from((sums[bin % 2] >> (16 * (bin / 2))) as u16))
}

fn energies(planes: &Planes) -> BlockVectors {
    static BANK: LazyLock<GaborBank> =
        LazyLock::new(|| GaborBank::new(GABOR_SCALES, GABOR_ORIENTATIONS).without_coarsest());
    let (down, across) = (spans(planes.pixels().height()), spans(planes.pixels().width()));
    let responses = BANK.block_means(planes, &down, &across);
    let mut values = vec![0.0; down.len() * across.len() * responses.len()];
    for (block, energies) in values.chunks_mut(responses.len()).enumerate() {
        for (energy, means) in energies.iter_mut().zip(&responses) {
            *energy = (means[block] / GABOR_FLOOR).ln_1p();
        }
        let contrast = energies.iter().sum::<f32>() / responses.len() as f32;
        energies.iter_mut().for_each(|energy| *energy -= CONTRAST_REMOVED * contrast);
    }
    BlockVectors { shape: [down.len(), across.len(), responses.len()], values }
}
