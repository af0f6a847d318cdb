//! The int8 matrix product. Scaling, bias and activation are applied at the end of each tile.

use bytemuck::cast_slice;

use super::functions::gelu;
use super::rounding::{Lines, MIDDLE, bounded_step, groups, load, scaled, signed_bytes};
use super::rows::{PaddedRows, Window};
use crate::simd::{
    Block, BoundedProducts, LANES, Level, Simd, Stripe, Trickle, WIDTH, pack, prefetch_past,
    tile_and, with_byte_products,
};

/// The header stripes at the start of a panel. Each has one value for each of the panel's outputs.
pub(crate) const TOTALS: usize = 0;
pub(crate) const STEPS: usize = 1;
pub(crate) const BIASES: usize = 2;
pub(crate) const HEADER: usize = 3;

/// The integer accumulators of a tile's lines.
type Sums = [Stripe; 8];

/// An affine map with signed bytes for weights, in panels of [`WIDTH`] outputs.
#[derive(Clone, Copy)]
pub(crate) struct Affine<'a> {
    pub stripes: &'a [Stripe],
    /// The length of an input line in words. It is a multiple of four.
    pub words: usize,
}

/// The epilogue: what is done with a product's outputs.
#[derive(Clone, Copy)]
pub(crate) enum Finish {
    Store,
    Gelu,
    Add,
}

impl Affine<'_> {
    pub fn outputs(&self) -> usize {
        self.stripes.len() / (HEADER + self.words) * WIDTH
    }

    /// Maps each of `lines` to a row of `out`.
    pub fn apply(&self, level: Level, lines: &Lines, finish: Finish, mut out: Window) {
        with_byte_products!(level, |simd| self.sweep(simd, lines, finish, &mut out));
    }

    /// Reshapes `out` to fit, and maps each of `lines` to one of its rows.
    pub fn fill(&self, level: Level, lines: &Lines, finish: Finish, out: &mut PaddedRows) {
        out.reshape(lines.steps.len(), self.outputs());
        self.apply(level, lines, finish, out.window());
    }

    /// The outer loop is over panels, so that each stays in the L1 cache while all lines pass it.
    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, lines: &Lines, finish: Finish, out: &mut Window) {
        let (count, length) = (lines.steps.len(), HEADER + self.words);
        let zero = i32::from(lines.zero) - if S::SIGNED_LINES { MIDDLE.into() } else { 0 };
        let tiles = count.div_ceil(S::BOUNDED_LINES) * WIDTH / (2 * S::LANES);
        let steps = tiles * self.words / if S::SIGNED_LINES { 4 } else { 1 };
        let mut sums = Sums::default();
        for (at, panel) in self.stripes.chunks_exact(length).enumerate() {
            let mut start = Stripe::default();
            for (start, &total) in start.0.iter_mut().zip(&panel[TOTALS].0) {
                *start = (-zero * total as i32) as u32;
            }
            let mut next = Trickle::after(panel, size_of_val(panel), steps);
            for first in (0..count).step_by(S::BOUNDED_LINES) {
                let own = first..count.min(first + S::BOUNDED_LINES);
                let corner = first * out.stride + at * WIDTH / LANES;
                for line in 0..S::BOUNDED_LINES {
                    prefetch_past(out.blocks, corner + line * out.stride);
                    prefetch_past(out.blocks, corner + line * out.stride + 1);
                }
                let mut tiles = PanelProduct { simd, panel, start: &start, next: &mut next };
                if const { S::BOUNDED_LINES == 8 } && own.len() > 4 {
                    tiles.add_up::<8>(&lines.bytes, first, &mut sums);
                } else if const { S::BOUNDED_LINES == 6 } && own.len() > 4 {
                    tiles.add_up::<6>(&lines.bytes, first, &mut sums);
                } else {
                    tiles.add_up::<4>(&lines.bytes, first, &mut sums);
                }
                let corner = Window { blocks: &mut out.blocks[corner..], stride: out.stride };
                finish.write(simd, panel, &sums, &lines.steps[own], corner);
            }
        }
    }
}

/// Multiplies all lines by one panel, a tile at a time.
struct PanelProduct<'a, S> {
    simd: S,
    panel: &'a [Stripe],
    /// The accumulators' initial values, which cancel the lines' zero point.
    start: &'a Stripe,
    next: &'a mut Trickle,
}

impl<S: Simd> PanelProduct<'_, S> {
    /// Accumulates `LINES` lines from `first`. If fewer are left, the last one is repeated.
    #[inline(always)]
    fn add_up<const LINES: usize>(&mut self, bytes: &PaddedRows, first: usize, sums: &mut Sums) {
        let (simd, weights) = (self.simd, &self.panel[HEADER..]);
        let mut lines = [&[][..]; LINES];
        for (at, line) in lines.iter_mut().enumerate() {
            *line = cast_slice(bytes.row((first + at).min(bytes.count() - 1)));
        }
        for lane in (0..WIDTH).step_by(2 * S::LANES) {
            let start =
                [[self.start.load(simd, lane), self.start.load(simd, lane + S::LANES)]; LINES];
            let fetch = || self.next.step();
            let found = if const { S::SIGNED_LINES } {
                tile_and::<S, BoundedProducts, 4, LINES>(simd, start, weights, lane, lines, fetch)
            } else {
                tile_and::<S, BoundedProducts, 1, LINES>(simd, start, weights, lane, lines, fetch)
            };
            for at in 0..LINES {
                sums[at].store(simd, lane, found[at][0]);
                sums[at].store(simd, lane + S::LANES, found[at][1]);
            }
        }
    }
}

impl Finish {
    /// Scales a tile's sums into outputs, two lines at a time. `steps` has each line's step.
    #[inline(always)]
    fn write<S: Simd>(self, simd: S, panel: &[Stripe], sums: &Sums, steps: &[f32], out: Window) {
        let (scales, biases) = (*halves(&panel[STEPS]), *halves(&panel[BIASES]));
        for (first, sums) in (0..steps.len()).step_by(2).zip(sums.as_chunks::<2>().0) {
            let mut values = load(simd, bytemuck::cast_ref(sums));
            for (at, value) in values.iter_mut().enumerate() {
                let step = steps[(first + at / 2).min(steps.len() - 1)];
                let scale = scales[at % 2].on(simd) * step;
                *value = value.integers() * scale + biases[at % 2].on(simd);
            }
            if let Self::Gelu = self {
                values = gelu(values);
            }
            for (line, values) in (first..).zip(values.as_chunks::<2>().0) {
                if line < steps.len() {
                    let out = &mut out.blocks[line * out.stride..][..2];
                    for (out, &value) in out.iter_mut().zip(values) {
                        *out =
                            if let Self::Add = self { out.on(simd) + value } else { value }.block;
                    }
                }
            }
        }
    }
}

#[inline(always)]
pub(super) fn halves(stripe: &Stripe) -> &[Block; 2] {
    bytemuck::cast_ref(stripe)
}

/// Quantises up to [`WIDTH`] rows into a panel, using `spare` as scratch space. Its biases stay.
///
/// The panel represents the rows times `factor`.
#[inline(always)]
pub(super) fn round_panel<S: Simd>(
    simd: S,
    rows: &[Block],
    factor: f32,
    spare: &mut PaddedRows,
    panel: &mut [Stripe],
) {
    let words = panel.len() - HEADER;
    spare.reshape(WIDTH, words);
    spare.all_mut().fill(Block::default());
    panel[STEPS] = Stripe::default();
    for (at, (row, bytes)) in rows.chunks_exact(4 * words / LANES).zip(spare.iter_mut()).enumerate()
    {
        let step = bounded_step(simd, row);
        panel[STEPS].set(at, step * factor);
        for (bytes, group) in bytes.iter_mut().zip(groups(row)) {
            *bytes = signed_bytes(scaled(load(simd, group), step.recip()));
        }
    }
    let rows: [&[u32]; WIDTH] = std::array::from_fn(|at| cast_slice(spare.row(at)));
    pack(simd, &rows, &mut panel[HEADER..]);
    add_up(simd, panel);
}

/// Stores the sum of each output's weights in a panel's header, to cancel the inputs' zero point.
#[inline(always)]
pub(super) fn add_up<S: Simd>(simd: S, panel: &mut [Stripe]) {
    for lane in Stripe::registers(simd) {
        let mut total = simd.splat(0);
        for stripe in &panel[HEADER..] {
            total = simd.add_bounded_products(total, &[0x0101_0101], [stripe.load(simd, lane)]);
        }
        panel[TOTALS].store(simd, lane, total);
    }
}
