//! The filter for many queries: panels of them against blocks of rows.

use std::array::from_fn;
use std::ops::Range;

use super::bits::SetBits;
use super::bounds::{Bounds, Margin};
use super::codes::Grid;
use super::floats::{FloatSketches, Side};
use super::kernels::{ERROR, HEADER, Kernel};
use super::layout::Part;
use super::panel::{Block, Lanes, WIDTH};
use super::queries::Queries;
use super::segment::Segment;
use super::shortlist::{Candidate, Shortlists};
use super::store::Sketches;
use crate::simd::{Level, Simd, with_simd};

/// One part of the queries, ready for its kernel.
struct PackedPart<'a> {
    part: &'a Part,
    kernel: Kernel,
    margin: Margin,
    panels: Vec<Vec<Lanes>>,
    /// The current block of rows, unless their stored codes serve.
    floats: Option<FloatSketches>,
}

impl<'a> PackedPart<'a> {
    fn new(
        queries: &Queries,
        part: &'a Part,
        segment: Segment,
        sketches: Sketches,
    ) -> Option<Self> {
        let (level, layout) = (queries.store.level, &queries.store.layout);
        let pack = |kernel: Kernel, sketches: Vec<&[u32]>| {
            let mut panels = vec![Vec::new(); sketches.len().div_ceil(WIDTH)];
            for (sketches, panel) in sketches.chunks(WIDTH).zip(&mut panels) {
                kernel.pack(level, sketches, panel);
            }
            panels
        };
        if let Some(kernel) = part.byte_kernel().filter(|_| sketches == Sketches::Bytes) {
            let margin = Margin::of_bytes(layout, part, Grid::of(part, segment.grids));
            // Products need no padding to eight bytes.
            let length = match kernel {
                Kernel::ByteSquaredL2 => HEADER + part.coordinates().div_ceil(4),
                _ => part.words.len(),
            };
            let sketches = (0..queries.len()).map(|at| &queries.sketch(at, part)[..length]);
            let panels = pack(kernel, sketches.collect());
            return Some(Self { part, kernel, margin, panels, floats: None });
        }
        let (kernel, margin) = (part.float_kernel()?, Margin::of_floats(layout, part));
        let mut floats = FloatSketches::default();
        let vectors: Vec<_> = (0..queries.len()).map(|at| queries.vectors.row(at)).collect();
        floats.fill(level, part, Side::Query, &vectors);
        let panels = pack(kernel, floats.iter().collect());
        Some(Self { part, kernel, margin, panels, floats: Some(floats) })
    }

    /// Gets ready to compare the panels with 1 to [`WIDTH`] rows.
    fn facing(&mut self, level: Level, segment: Segment<'a>, rows: &[usize]) -> Facing<'_> {
        let Self { part, kernel, margin, ref panels, ref mut floats } = *self;
        let mut lines = [&[][..]; WIDTH];
        if let Some(floats) = floats {
            let vectors: Vec<_> = rows.iter().map(|&row| segment.vector(row)).collect();
            floats.fill(level, part, Side::Stored, &vectors);
            lines.iter_mut().zip(floats.iter()).for_each(|(line, sketch)| *line = sketch);
        } else {
            for (line, &row) in lines.iter_mut().zip(rows) {
                *line = part.sketch_in(segment.codes(row));
            }
        }
        let errors = from_fn(|at| lines[at].get(ERROR).copied().unwrap_or(0));
        Facing { kernel, margin, panels, lines, errors }
    }
}

/// One part of the queries, and the same part of a block of rows.
struct Facing<'a> {
    kernel: Kernel,
    margin: Margin,
    panels: &'a [Vec<Lanes>],
    lines: [&'a [u32]; WIDTH],
    errors: [u32; WIDTH],
}

pub(super) struct Tiled<'a> {
    level: Level,
    segment: Segment<'a>,
    parts: Vec<PackedPart<'a>>,
    results: Block,
    bounds: Bounds<WIDTH>,
    hits: SetBits,
}

impl<'a> Tiled<'a> {
    /// Packs the queries, unless some part has no kernel.
    pub fn new(queries: &'a Queries, segment: Segment<'a>, sketches: Sketches) -> Option<Self> {
        let pack = |part| PackedPart::new(queries, part, segment, sketches);
        Some(Self {
            level: queries.store.level,
            segment,
            parts: queries.store.layout.weighted().map(pack).collect::<Option<_>>()?,
            results: Block::default(),
            bounds: Bounds::new(),
            hits: SetBits::default(),
        })
    }

    /// Hands `take` each panel's number, and its lower bounds for 1 to [`WIDTH`] rows.
    pub fn bound(&mut self, rows: &[usize], mut take: impl FnMut(usize, &Block)) {
        let Self { level, segment, ref mut parts, ref mut results, ref mut bounds, .. } = *self;
        let parts: Vec<_> = parts.iter_mut().map(|at| at.facing(level, segment, rows)).collect();
        for panel in 0..parts[0].panels.len() {
            bounds.restart();
            for Facing { kernel, margin, panels, lines, errors } in &parts {
                kernel.compare(level, &panels[panel], &lines[..rows.len()], results);
                let lane_errors = &panels[panel][ERROR];
                with_simd!(level, |simd| bounds.add(simd, *margin, results, lane_errors, errors));
            }
            take(panel, &bounds.lower);
        }
    }

    /// Offers each of 1 to [`WIDTH`] rows to the queries whose limits it may be within.
    pub fn sift(&mut self, rows: Range<usize>, lists: &mut Shortlists) {
        let numbers: [_; WIDTH] = from_fn(|at| rows.start + at);
        let (level, numbers) = (self.level, &numbers[..rows.len()]);
        let mut hits = std::mem::take(&mut self.hits);
        let (segment, has_codes) = (self.segment, self.parts.iter().any(|at| at.floats.is_none()));
        // Each panel fetches its share of the next block, since asking for all of it would stall.
        let share = WIDTH.div_ceil(lists.limits.len());
        let fetch = |panel: usize| {
            if has_codes {
                segment.fetch_codes(rows.end + panel * share..rows.end + (panel + 1) * share);
            }
        };
        if let [only] = self.parts.as_mut_slice() {
            // With no other part to add, results are screened as they are, and only hits get bounds.
            let Facing { kernel, margin, panels, lines, errors } =
                only.facing(level, self.segment, numbers);
            for (number, panel) in panels.iter().enumerate() {
                fetch(number);
                kernel.compare(level, panel, &lines[..rows.len()], &mut self.results);
                let (results, errors) = (&self.results, (&panel[ERROR], &errors));
                with_simd!(level, |simd| {
                    let beyond = margin.screen(simd, results, errors, &lists.limits[number]);
                    offer(lists, &mut hits, number, &rows, beyond, move |line, lane| {
                        let errors = errors.0.float(lane) + f32::from_bits(errors.1[line]);
                        margin.lower(results[line].float(lane), errors)
                    });
                });
            }
        } else {
            self.bound(numbers, |panel, lower| {
                fetch(panel);
                with_simd!(level, |simd| {
                    let mut beyond = [0; WIDTH];
                    for (beyond, lower) in beyond.iter_mut().zip(lower) {
                        *beyond = lower.exceeding(simd, &lists.limits[panel]);
                    }
                    let lower = |line: usize, lane| lower[line].float(lane);
                    offer(lists, &mut hits, panel, &rows, beyond, lower);
                });
            });
        }
        self.hits = hits;
    }
}

/// Offers each row to the panel's queries, except to those whose bits it has in `beyond`.
#[inline(always)]
fn offer(
    lists: &mut Shortlists,
    hits: &mut SetBits,
    panel: usize,
    rows: &Range<usize>,
    beyond: [u32; WIDTH],
    lower: impl Fn(usize, usize) -> f32,
) {
    let (first_query, first_row) = (panel * WIDTH, rows.start as u32);
    let lanes_in_use = u32::MAX >> (first_query + WIDTH).saturating_sub(lists.candidates.len());
    let mut within = beyond;
    within.iter_mut().for_each(|bits| *bits = !*bits & lanes_in_use);
    if rows.len() < WIDTH {
        within[rows.len()..].fill(0);
    }
    lists.offer(
        panel,
        hits.list::<3>(&within).iter().map(
            #[inline(always)]
            move |&place| {
                let (line, lane) = (place as usize / WIDTH % WIDTH, place as usize % WIDTH);
                (lane, Candidate { lower: lower(line, lane), row: first_row + line as u32 })
            },
        ),
    );
}
