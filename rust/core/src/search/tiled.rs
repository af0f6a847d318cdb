//! The filter for many queries: panels of them against blocks of rows.

use super::bounds::{Bounds, Margin};
use super::codes::Grid;
use super::floats::{FloatSketches, Side};
use super::kernels::{ERROR, Kernel};
use super::layout::Part;
use super::panel::{Block, Lanes, WIDTH};
use super::queries::Queries;
use super::scan::Filter;
use super::segment::Segment;
use super::shortlist::{Candidate, Shortlists};
use super::store::Sketches;
use crate::simd::{Level, Simd, with_simd};

/// The set bits that are listed between two branches.
const AT_ONCE: usize = 3;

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
            let panels =
                pack(kernel, (0..queries.len()).map(|at| queries.sketch(at, part)).collect());
            return Some(Self { part, kernel, margin, panels, floats: None });
        }
        let (kernel, margin) = (part.float_kernel()?, Margin::of_floats(layout, part));
        let mut floats = FloatSketches::default();
        let vectors: Vec<_> = (0..queries.len()).map(|at| queries.vectors.row(at)).collect();
        floats.fill(level, part, Side::Query, &vectors);
        let panels = pack(kernel, floats.iter().collect());
        Some(Self { part, kernel, margin, panels, floats: Some(floats) })
    }
}

pub(super) struct Tiled<'a> {
    level: Level,
    segment: Segment<'a>,
    parts: Vec<PackedPart<'a>>,
    results: Block,
    bounds: Bounds<WIDTH>,
    hits: Hits,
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
            hits: Hits([0; _]),
        })
    }
}

impl Filter for Tiled<'_> {
    fn sift(&mut self, rows: &[usize], lists: &mut Shortlists) {
        let Self { level, segment, parts, results, bounds, hits } = self;
        let mut blocks = Vec::with_capacity(parts.len());
        for PackedPart { part, kernel, margin, panels, floats } in parts {
            let (mut lines, mut errors) = ([&[][..]; WIDTH], [0; WIDTH]);
            if let Some(floats) = floats {
                let vectors: Vec<_> = rows.iter().map(|&row| segment.vector(row)).collect();
                floats.fill(*level, part, Side::Stored, &vectors);
                lines.iter_mut().zip(floats.iter()).for_each(|(line, sketch)| *line = sketch);
            } else {
                lines = segment.sketches(part, rows);
            }
            errors.iter_mut().zip(&lines[..rows.len()]).for_each(|(to, line)| *to = line[ERROR]);
            blocks.push((*kernel, *margin, &*panels, lines, errors));
        }
        for panel in 0..lists.limits.len() {
            bounds.restart();
            for (kernel, margin, panels, lines, errors) in &blocks {
                kernel.compare(*level, &panels[panel], &lines[..rows.len()], results);
                bounds.add(*level, *margin, results, &panels[panel][ERROR], errors);
            }
            let (lower, limits) = (&bounds.lower[..rows.len()], &lists.limits[panel]);
            let queries = WIDTH.min(lists.candidates.len() - panel * WIDTH);
            let places = with_simd!(*level, |simd| hits.find(simd, lower, limits, queries));
            lists.offer(places.iter().map(|&place| {
                let (line, lane) = (usize::from(place) / WIDTH, usize::from(place) % WIDTH);
                (
                    panel * WIDTH + lane,
                    Candidate { lower: lower[line].float(lane), row: rows[line] as u32 },
                )
            }));
        }
    }

    fn break_even(&self) -> usize {
        32
    }
}

/// Room for every place in a block, counted line by line.
struct Hits([u16; WIDTH * WIDTH + AT_ONCE]);

impl Hits {
    /// The places, within the first `lanes` of each line, where `lower` does not exceed `limits`.
    #[inline(always)]
    fn find<S: Simd>(&mut self, simd: S, lower: &[Lanes], limits: &Lanes, lanes: usize) -> &[u16] {
        let mut bits = [0; WIDTH];
        for (bits, lower) in bits.iter_mut().zip(lower) {
            *bits = !lower.exceeding(simd, limits) & (u32::MAX >> (WIDTH - lanes));
        }
        let mut count = 0;
        for (pair, &[low, high]) in bits.as_chunks().0.iter().enumerate() {
            let mut bits = u64::from(high) << 32 | u64::from(low);
            let end = count + bits.count_ones() as usize;
            // A few places are written whether or not they are hits, which spares most branches.
            loop {
                for place in &mut self.0[count..count + AT_ONCE] {
                    *place = (64 * pair as u32 + bits.trailing_zeros()) as u16;
                    bits &= bits.wrapping_sub(1);
                }
                count += AT_ONCE;
                if bits == 0 {
                    break;
                }
            }
            count = end;
        }
        &self.0[..count]
    }
}
