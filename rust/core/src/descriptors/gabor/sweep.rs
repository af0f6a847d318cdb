//! Filtering a photo, one band of the lattice's rows at a time.
//!
//! The pass down has a column in each lane, and the pass across a row. Both then read whole
//! blocks from one line, whatever the lattice's step.

use std::ops::Range;

use super::bank::{GaborBank, Scale};
use super::strips::Strips;
use super::wave::GaborKernel;
use crate::descriptors::Planes;
use crate::simd::{Block, LANES, Lanes, Simd, transpose, with_simd};

/// The magnitude of one filter's response in up to [`LANES`] rows of its lattice.
pub struct Band<'a> {
    pub rows: Range<usize>,
    /// Each column of the lattice, with a row in each lane. Spare lanes hold any value.
    pub columns: &'a [Block],
}

/// What is kept of one filter's response. Bands come from the top down.
pub trait Summary {
    fn add<S: Simd>(&mut self, simd: S, band: Band);
}

impl GaborBank {
    /// A summary of each filter's response. `empty` makes one for the step of a lattice.
    pub(super) fn summarise<T: Summary>(
        &self,
        planes: &Planes,
        empty: impl Fn(usize) -> T,
    ) -> Vec<T> {
        let luma = &planes.ycbcr()[0];
        let margin = self.scales.iter().map(|scale| scale.envelope().radius()).max().unwrap_or(0);
        let strips = with_simd!(planes.level(), |simd| Strips::new(simd, luma, margin));
        let mut summaries = Vec::new();
        for scale in &self.scales {
            let first = summaries.len();
            summaries.extend((0..scale.orientations).map(|_| empty(scale.step)));
            let mut sweep = ScaleFilter::new(scale, &strips);
            let height = luma.height().div_ceil(scale.step);
            for top in (0..height).step_by(LANES) {
                let rows = top..height.min(top + LANES);
                with_simd!(planes.level(), |simd| sweep.band(simd, rows, &mut summaries[first..]));
            }
        }
        summaries
    }
}

/// The buffers for filtering one photo at one scale.
struct ScaleFilter<'a> {
    scale: &'a Scale,
    luma: &'a Strips,
    /// The band's responses to the cosine and the sine down, with a margin at each end.
    lines: [Vec<Block>; 2],
    local_means: Vec<Block>,
    /// Of a filter, and of its mirror image.
    magnitudes: [Vec<Block>; 2],
}

impl<'a> ScaleFilter<'a> {
    fn new(scale: &'a Scale, luma: &'a Strips) -> Self {
        let blocks = |count| vec![Block::default(); count];
        let (margins, points) = (2 * scale.envelope().radius(), luma.width.div_ceil(scale.step));
        Self {
            scale,
            luma,
            lines: [(); 2].map(|()| blocks(luma.width.next_multiple_of(LANES) + margins)),
            local_means: blocks(points),
            magnitudes: [(); 2].map(|()| blocks(points)),
        }
    }

    /// Adds `rows` of the lattice to the summary of each orientation.
    #[inline(always)]
    fn band<S: Simd>(&mut self, simd: S, rows: Range<usize>, summaries: &mut [impl Summary]) {
        for (index, [down, across]) in self.scale.filters.iter().enumerate() {
            self.filter_down(simd, down, rows.clone());
            if index == 0 {
                self.find_local_means(simd);
            }
            let gain = down.gain_on_flat() * across.gain_on_flat();
            let has_mirror = index > 0 && 2 * index < summaries.len();
            self.filter_across(simd, across, gain, has_mirror);
            let [own, mirrored] = &self.magnitudes;
            summaries[index].add(simd, Band { rows: rows.clone(), columns: own });
            if has_mirror {
                let mirror = summaries.len() - index;
                summaries[mirror].add(simd, Band { rows: rows.clone(), columns: mirrored });
            }
        }
    }

    #[inline(always)]
    fn filter_down<S: Simd>(&mut self, simd: S, wave: &GaborKernel, rows: Range<usize>) {
        let (step, radius, width) = (self.scale.step, wave.radius(), self.luma.width);
        let mut squares = [[Block::default(); LANES]; 2];
        for left in (0..width).step_by(LANES) {
            for row in (0..rows.len()).step_by(2) {
                let y = (rows.start + row) * step + step / 2;
                let strip = self.luma.around(left, y, radius);
                let pair = [strip, &strip[step..]];
                for (row, [cosine, sine]) in (row..).zip(wave.responses(simd, pair)) {
                    (squares[0][row], squares[1][row]) = (cosine.block, sine.block);
                }
            }
            for (square, line) in squares.iter().zip(&mut self.lines) {
                transpose(simd, square, &mut line[radius + left..]);
            }
        }
        for line in &mut self.lines {
            let (first, last) = (line[radius], line[radius + width - 1]);
            line[..radius].fill(first);
            line[radius + width..].fill(last);
        }
    }

    /// Smooths across what the envelope has smoothed down.
    #[inline(always)]
    fn find_local_means<S: Simd>(&mut self, simd: S) {
        let (step, envelope) = (self.scale.step, self.scale.envelope());
        for (point, mean) in self.local_means.iter_mut().enumerate() {
            let [[smoothed, _]] =
                envelope.responses(simd, [&self.lines[0][point * step + step / 2..]]);
            *mean = smoothed.block;
        }
    }

    /// Joins the four real responses into a complex one, less `gain` times the local mean.
    #[inline(always)]
    fn filter_across<S: Simd>(&mut self, simd: S, wave: &GaborKernel, gain: f32, has_mirror: bool) {
        let (step, [cosines, sines]) = (self.scale.step, &self.lines);
        let [own, mirrored] = &mut self.magnitudes;
        for (point, (mean, (own, mirrored))) in
            self.local_means.iter().zip(own.iter_mut().zip(mirrored)).enumerate()
        {
            let x = point * step + step / 2;
            let [[cos_cos, cos_sin], [sin_cos, sin_sin]] =
                wave.responses(simd, [&cosines[x..], &sines[x..]]);
            let offset = mean.on(simd) * gain;
            *own = magnitude(cos_cos - sin_sin - offset, sin_cos + cos_sin);
            if has_mirror {
                *mirrored = magnitude(cos_cos + sin_sin - offset, sin_cos - cos_sin);
            }
        }
    }
}

#[inline(always)]
fn magnitude<S: Simd>(real: Lanes<S>, imaginary: Lanes<S>) -> Block {
    (real.squared() + imaginary.squared()).sqrt().block
}
