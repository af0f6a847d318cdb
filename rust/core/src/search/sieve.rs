//! Screening the byte products of a row's only part as integers, before they leave their registers.
//!
//! A row may be within a query's limit if Σ(q - x)² ≤ (r + e)², where r is the query's radius and e
//! is the row's error. For any t > 0, (r + e)² ≤ (1 + t) r² + (1 + 1/t) e², with equality at
//! t = e / r. So the test falls into a term for the row, from which its sums start, and a term for
//! the query, with which they are compared.

use std::ops::Range;

use super::bits::set_bits;
use super::bounds::Margin;
use super::header::{CONSTANT, ERROR, HEADER};
use super::kernels::SketchKernel;
use super::packed::Operands;
use super::short_sums::CoarseProducts;
use super::shortlist::{CandidateRow, Shortlists};
use super::summands::Distance;
use crate::simd::{
    Block, ByteProducts, Level, Simd, Square, Stripe, WIDTH, has_many_registers, prefetch,
    with_byte_products,
};

/// More than half of any sum of squares, yet little enough to add to one.
const EVERYTHING: f32 = (1 << 30) as f32;

/// The least t. It keeps a row's term finite where the queries have no error.
const LEAST_RATIO: f32 = 1.0 / 4096.0;

#[derive(Default)]
pub(super) struct Sieve {
    /// For each query, the greatest sum that rules a row out.
    floors: Vec<Stripe>,
    /// The state of the limits that `floors` came from.
    tightenings: Option<usize>,
    /// 1 + 1/t, and the margin's allowance for rounding.
    per_squared_error: f32,
    /// Those of the current block and panel.
    sums: Square,
}

impl Sieve {
    pub fn suits(kernel: SketchKernel) -> bool {
        matches!(kernel, SketchKernel::ByteSquaredL2 | SketchKernel::CoarseSquaredL2)
    }

    /// Offers each of a block's `rows` to the queries whose limits it may be within.
    ///
    /// The `upcoming` codes are fetched meanwhile, a share with each tile.
    pub fn filter_rows(
        &mut self,
        level: Level,
        operands: &Operands,
        rows: &Range<usize>,
        lists: &mut Shortlists,
        upcoming: &[u32],
    ) {
        let Operands { kernel, margin, panels, ref lines, ref errors } = *operands;
        if self.tightenings.replace(lists.tightenings) != Some(lists.tightenings) {
            self.set_floors(margin, panels, lists);
        }
        with_byte_products!(level, |simd| {
            let [starts, constants] = self.line_terms(operands);
            let (first, in_use) = (rows.start as u32, u32::MAX >> (WIDTH - rows.len()));
            let mut shares = upcoming.chunks(upcoming.len() / panels.len() + 1);
            for (at, panel) in panels.iter().enumerate() {
                let upcoming = shares.next().unwrap_or_default();
                let (header, words) = panel.split_at(HEADER);
                let within = if has_many_registers(simd) {
                    self.screen::<_, ByteProducts, 8>(simd, at, words, lines, &starts, upcoming)
                } else if kernel == SketchKernel::CoarseSquaredL2 {
                    self.screen::<_, CoarseProducts, 2>(simd, at, words, lines, &starts, upcoming)
                } else {
                    self.screen::<_, ByteProducts, 4>(simd, at, words, lines, &starts, upcoming)
                };
                for lane in set_bits(within.nonzero(simd)) {
                    let (constant, error) = (header[CONSTANT].0[lane], header[ERROR].get(lane));
                    for line in set_bits(within.0[lane] & in_use) {
                        let twice = self.sums[line].0[lane].wrapping_mul(2);
                        let squares = constant.wrapping_add(constants[line]).wrapping_sub(twice);
                        let errors = error + f32::from_bits(errors[line]);
                        let lower = margin.lower(squares as i32 as f32, errors);
                        let row = first + line as u32;
                        lists.offer(at * WIDTH + lane, CandidateRow { lower, row });
                    }
                }
            }
        });
    }

    /// What each line's sums start from, and its constant, raised to make up for that.
    #[inline(always)]
    fn line_terms(&self, Operands { lines, errors, .. }: &Operands) -> [[u32; WIDTH]; 2] {
        let (mut starts, mut constants) = ([0; WIDTH], [0; WIDTH]);
        for line in 0..WIDTH {
            constants[line] = lines[line][CONSTANT];
        }
        for line in 0..WIDTH {
            let allowance = half(self.per_squared_error * f32::from_bits(errors[line]).powi(2));
            starts[line] = allowance.wrapping_sub(constants[line] as i32 >> 1) as u32;
            constants[line] = constants[line].wrapping_add(starts[line].wrapping_mul(2));
        }
        [starts, constants]
    }

    /// Chooses t to suit the median query, whose error stands in for the rows', and sets the floors.
    fn set_floors(&mut self, margin: Margin, panels: &[Vec<Stripe>], lists: &Shortlists) {
        let queries = 0..lists.candidates.len();
        let error = |query: usize| panels[query / WIDTH][ERROR].get(query % WIDTH);
        let radius = |query| margin.radius(lists.limit(query), error(query));
        let mut ratios: Vec<_> = queries.clone().map(|at| error(at) / radius(at)).collect();
        let ratio = ratios.select_nth_unstable_by(queries.end / 2, f32::total_cmp).1;
        let ratio = ratio.max(LEAST_RATIO);
        self.per_squared_error = (1.0 + 1.0 / ratio) * margin.radius(0.0, 1.0).powi(2);
        // Nothing passes in a lane that has no query.
        self.floors.resize(panels.len(), Block([i32::MAX as u32; WIDTH]));
        for query in queries {
            let (panel, lane) = (query / WIDTH, query % WIDTH);
            let squares = panels[panel][CONSTANT].0[lane] as i32;
            let allowance = half((1.0 + ratio) * radius(query).powi(2));
            self.floors[panel].0[lane] = ((squares >> 1) - allowance - 1) as u32;
        }
    }

    /// Fills `sums`. Returns, for each lane, a bit for each line whose sum is above its floor.
    #[inline(always)]
    fn screen<S: Simd, T: Distance<1>, const LINES: usize>(
        &mut self,
        simd: S,
        panel: usize,
        words: &[Stripe],
        lines: &[&[u32]; WIDTH],
        starts: &[u32; WIDTH],
        upcoming: &[u32],
    ) -> Stripe {
        let (floors, mut within) = (self.floors[panel], Stripe::default());
        let mut shares = upcoming.chunks(upcoming.len() / (WIDTH / LINES) + 1);
        let tiles = lines.as_chunks::<LINES>().0.iter().zip(starts.as_chunks::<LINES>().0);
        for ((lines, starts), out) in tiles.zip(self.sums.as_chunks_mut::<LINES>().0).rev() {
            if let Some(share) = shares.next() {
                prefetch(share);
            }
            let (mut values, mut sums) = ([&[][..]; LINES], [[simd.splat(0); 2]; LINES]);
            for at in 0..LINES {
                (values[at], sums[at]) = (&lines[at][HEADER..], [simd.splat(starts[at]); 2]);
            }
            for first in (0..WIDTH).step_by(2 * S::LANES) {
                let sums = T::add_up(simd, sums, words, first, values);
                for (half, lane) in [first, first + S::LANES].into_iter().enumerate() {
                    let mut bits = simd.shift_left(within.load(simd, lane), LINES as u32);
                    for at in 0..LINES {
                        out[at].store(simd, lane, sums[at][half]);
                        let is_above = simd.greater_ints(sums[at][half], floors.load(simd, lane));
                        bits = simd.xor(bits, simd.and(is_above, simd.splat(1 << at)));
                    }
                    within.store(simd, lane, bits);
                }
            }
        }
        within
    }
}

/// At least half of `squares`, or enough to let everything through. NaN gives the latter.
#[inline(always)]
fn half(squares: f32) -> i32 {
    // Unlike a cast, this vectorises: the float's bits are shifted by its exponent.
    let bits = ((0.5 * squares).min(EVERYTHING) + 1.0).to_bits();
    ((bits << 8 | 1 << 31) >> (158 - (bits >> 23))) as i32
}
