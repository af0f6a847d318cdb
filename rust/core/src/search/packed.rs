//! One part of a batch of queries, packed into the panels that its kernel takes.

use std::array::from_fn;

use super::bounds::Margin;
use super::coarse::coarse_sketch;
use super::codes::{CodeGrid, is_whole};
use super::floats::{FloatSketches, Side};
use super::header::{ERROR, HEADER};
use super::kernels::SketchKernel;
use super::layout::{Part, Sketches};
use super::queries::Queries;
use super::segment::Segment;
use crate::simd::{Level, Stripe, WIDTH};

pub(super) struct PackedPart<'a> {
    part: &'a Part,
    kernel: SketchKernel,
    margin: Margin,
    panels: Vec<Vec<Stripe>>,
    /// The current block of rows, unless their stored codes serve.
    floats: Option<FloatSketches>,
}

impl<'a> PackedPart<'a> {
    /// Packs the queries into panels, unless the part has no kernel.
    pub fn new(
        queries: &Queries,
        part: &'a Part,
        segment: Segment,
        sketches: Sketches,
    ) -> Option<Self> {
        let (level, layout) = (queries.store.level, &queries.store.layout);
        let pack = |kernel: SketchKernel, sketches: Vec<&[u32]>| {
            let mut panels = vec![Vec::new(); sketches.len().div_ceil(WIDTH)];
            for (sketches, panel) in sketches.chunks(WIDTH).zip(&mut panels) {
                kernel.pack(level, sketches, panel);
            }
            panels
        };
        if let Some(kernel) = sketches.byte_kernel(part) {
            let grid = CodeGrid::of(part, segment.grids);
            let margin = Margin::of_bytes(layout, part, grid);
            // Products need no padding to eight bytes.
            let length = match kernel {
                SketchKernel::ByteSquaredL2 => HEADER + part.coordinates().div_ceil(4),
                _ => part.words.len(),
            };
            let sketches: Vec<_> =
                (0..queries.len()).map(|at| &queries.sketch(at, part)[..length]).collect();
            // Whole bytes keep their exact bounds.
            let is_rounded =
                kernel == SketchKernel::ByteSquaredL2 && !sketches.iter().all(|at| is_whole(at));
            let (kernel, panels) = if is_rounded && level.has_short_sums() {
                let sketch = |at| coarse_sketch(level, grid, part, queries.vectors.row(at));
                let sketches: Vec<_> = (0..queries.len()).map(sketch).collect();
                let kernel = SketchKernel::CoarseSquaredL2;
                (kernel, pack(kernel, sketches.iter().map(Vec::as_slice).collect()))
            } else {
                (kernel, pack(kernel, sketches))
            };
            return Some(Self { part, kernel, margin, panels, floats: None });
        }
        let (kernel, margin) = (part.float_kernel()?, Margin::of_floats(layout, part));
        let mut floats = FloatSketches::default();
        let vectors: Vec<_> = (0..queries.len()).map(|at| queries.vectors.row(at)).collect();
        floats.fill(level, part, Side::Query, &vectors);
        let panels = pack(kernel, floats.iter().collect());
        Some(Self { part, kernel, margin, panels, floats: Some(floats) })
    }

    pub fn reads_codes(&self) -> bool {
        self.floats.is_none()
    }

    /// Gets ready to compare the panels with 1 to [`WIDTH`] rows.
    pub fn operands(&mut self, level: Level, segment: Segment<'a>, rows: &[usize]) -> Operands<'_> {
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
        let first = lines[0];
        lines[rows.len()..].fill(first);
        let errors = from_fn(|at| lines[at][ERROR]);
        Operands { kernel, margin, panels, lines, errors }
    }
}

/// One part of the queries, and the same part of a block of rows.
pub(super) struct Operands<'a> {
    pub kernel: SketchKernel,
    pub margin: Margin,
    pub panels: &'a [Vec<Stripe>],
    /// Any that the block lacks repeat the first.
    pub lines: [&'a [u32]; WIDTH],
    pub errors: [u32; WIDTH],
}
