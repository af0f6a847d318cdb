//! The filter for many queries: panels of them against blocks of rows.

use std::ops::Range;

use super::bounds::{Bounds, Margin};
use super::codes::Grid;
use super::floats::{FloatSketches, Side};
use super::kernels::Kernel;
use super::layout::Part;
use super::panel::{Block, Lanes, WIDTH, registers};
use super::scan::Filter;
use super::segment::Segment;
use super::selection::Selection;
use super::store::{Sketches, Store};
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
        store: &Store,
        part: &'a Part,
        segment: Segment,
        sketches: Sketches,
        selection: &Selection,
    ) -> Option<Self> {
        let (level, queries) = (store.level, selection.queries);
        let pack = |kernel: Kernel, sketches: Vec<&[u32]>| {
            let mut panels = vec![Vec::new(); sketches.len().div_ceil(WIDTH)];
            for (sketches, panel) in sketches.chunks(WIDTH).zip(&mut panels) {
                kernel.pack(level, sketches, panel);
            }
            panels
        };
        if let Some(kernel) = part.byte_kernel().filter(|_| sketches == Sketches::Bytes) {
            let codes = (0..queries.rows()).map(|query| part.sketch_in(selection.codes(query)));
            let margin = Margin::of_bytes(&store.layout, part, Grid::of(part, segment.grids));
            return Some(Self {
                part,
                kernel,
                margin,
                panels: pack(kernel, codes.collect()),
                floats: None,
            });
        }
        let (kernel, margin) = (part.float_kernel()?, Margin::of_floats(&store.layout, part));
        let mut floats = FloatSketches::default();
        let rows: Vec<_> = (0..queries.rows()).map(|query| queries.row(query)).collect();
        floats.fill(level, part, Side::Query, &rows);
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
}

impl<'a> Tiled<'a> {
    /// Packs the selection's queries, unless some part has no kernel.
    pub fn new(
        store: &'a Store,
        segment: Segment<'a>,
        sketches: Sketches,
        selection: &Selection,
    ) -> Option<Self> {
        let pack = |part| PackedPart::new(store, part, segment, sketches, selection);
        Some(Self {
            level: store.level,
            segment,
            parts: store.layout.weighted().map(pack).collect::<Option<_>>()?,
            results: Block::default(),
            bounds: Bounds::new(),
        })
    }

    fn bound(&mut self, panel: usize, rows: Range<usize>) {
        self.bounds.restart();
        for PackedPart { part, kernel, margin, panels, floats } in &self.parts {
            let (mut lines, mut errors) = ([&[][..]; WIDTH], [0; WIDTH]);
            match floats {
                Some(floats) => lines.iter_mut().zip(floats.iter()).for_each(|(to, at)| *to = at),
                None => (lines.iter_mut().zip(rows.clone()))
                    .for_each(|(to, row)| *to = part.sketch_in(self.segment.codes(row))),
            }
            let lines = &lines[..rows.len()];
            kernel.compare(self.level, &panels[panel], lines, &mut self.results);
            errors.iter_mut().zip(lines).for_each(|(error, line)| *error = line[0]);
            self.bounds.add(self.level, *margin, &self.results, &panels[panel][0], &errors);
        }
    }

    /// Offers the pairs whose lower bounds do not exceed their queries' limits.
    fn select(&self, panel: usize, rows: Range<usize>, selection: &mut Selection) {
        let Bounds { lower, upper, .. } = &self.bounds;
        let queries = (selection.queries.rows() - panel * WIDTH).min(WIDTH);
        let limits = &selection.limits[panel];
        let mut hits = [0; WIDTH];
        let mut lines_with_hits = 0u32;
        with_simd!(self.level, |simd| {
            for (line, (lower, hits)) in lower[..rows.len()].iter().zip(&mut hits).enumerate() {
                *hits = u32::MAX >> (WIDTH - queries);
                for lane in registers(simd) {
                    *hits &=
                        !(simd.exceeds(lower.load(simd, lane), limits.load(simd, lane)) << lane);
                }
                lines_with_hits |= u32::from(*hits != 0) << line;
            }
        });
        // One loop over both levels of bits, since its end is the only branch that is hard to guess.
        while lines_with_hits != 0 {
            let line = lines_with_hits.trailing_zeros() as usize;
            let lane = hits[line].trailing_zeros() as usize;
            hits[line] &= hits[line] - 1;
            lines_with_hits ^= u32::from(hits[line] == 0) << line;
            let (lower, upper) = (lower[line].float(lane), upper[line].float(lane));
            selection.offer(panel * WIDTH + lane, rows.start + line, lower, upper);
        }
    }
}

impl Filter for Tiled<'_> {
    fn sift(&mut self, start: usize, rows: Range<usize>, selection: &mut Selection) {
        for PackedPart { part, floats, .. } in &mut self.parts {
            if let Some(floats) = floats {
                let vectors: Vec<_> = rows.clone().map(|at| self.segment.vectors.row(at)).collect();
                floats.fill(self.level, part, Side::Stored, &vectors);
            }
        }
        for panel in 0..selection.limits.len() {
            self.bound(panel, rows.clone());
            self.select(panel, start + rows.start..start + rows.end, selection);
        }
    }

    fn break_even(&self) -> usize {
        32
    }
}
