//! The filter for many queries: panels of them against blocks of rows.

use std::ops::Range;

use super::bounds::Bounds;
use super::header::ERROR;
use super::layout::Sketches;
use super::packed::{Operands, PackedPart};
use super::queries::Queries;
use super::segment::Segment;
use super::shortlist::Shortlists;
use super::sieve::Sieve;
use crate::simd::{Level, Simd, Square, WIDTH, prefetch, with_simd};

pub(super) struct Tiled<'a> {
    level: Level,
    segment: Segment<'a>,
    parts: Vec<PackedPart<'a>>,
    results: Square,
    bounds: Bounds<WIDTH>,
    sieve: Sieve,
}

impl<'a> Tiled<'a> {
    /// Packs the queries, unless some part has no kernel.
    pub fn new(queries: &'a Queries, segment: Segment<'a>, sketches: Sketches) -> Option<Self> {
        let pack = |part| PackedPart::new(queries, part, segment, sketches);
        Some(Self {
            level: queries.store.level,
            segment,
            parts: queries.store.layout.weighted().map(pack).collect::<Option<_>>()?,
            results: Square::default(),
            bounds: Bounds::new(),
            sieve: Sieve::default(),
        })
    }

    /// Hands `take` each panel's number, and its lower bounds for 1 to [`WIDTH`] rows.
    pub fn bound(&mut self, rows: &[usize], mut take: impl FnMut(usize, &Square)) {
        let Self { level, segment, ref mut parts, ref mut results, ref mut bounds, .. } = *self;
        let parts: Vec<_> = parts.iter_mut().map(|at| at.operands(level, segment, rows)).collect();
        for panel in 0..parts[0].panels.len() {
            bounds.restart();
            for Operands { kernel, margin, panels, lines, errors } in &parts {
                kernel.compare(level, &panels[panel], &lines[..rows.len()], results);
                let lane_errors = &panels[panel][ERROR];
                with_simd!(level, |simd| bounds.add(simd, *margin, results, lane_errors, errors));
            }
            take(panel, &bounds.lower);
        }
    }

    /// Offers each of 1 to [`WIDTH`] rows to the queries whose limits it may be within.
    pub fn filter_rows(&mut self, rows: Range<usize>, lists: &mut Shortlists) {
        let numbers: [_; WIDTH] = std::array::from_fn(|at| rows.start + at);
        let (level, segment, numbers) = (self.level, self.segment, &numbers[..rows.len()]);
        let reads_codes = self.parts.iter().any(PackedPart::reads_codes);
        // Each panel fetches its share of the next block, since asking for all of it would stall.
        let share = WIDTH.div_ceil(lists.limits.len());
        let fetch = |panel: usize| {
            if reads_codes {
                let first = rows.end + panel * share;
                prefetch(segment.codes_within(first..first + share));
            }
        };
        let [only] = self.parts.as_mut_slice() else {
            return self.bound(numbers, |panel, lower| {
                fetch(panel);
                with_simd!(level, |simd| {
                    let mut beyond = [0; WIDTH];
                    for (beyond, lower) in beyond.iter_mut().zip(lower) {
                        *beyond = lower.exceeding(simd, &lists.limits[panel]);
                    }
                    lists.offer_block(panel, &rows, beyond, |line, lane| lower[line].get(lane));
                });
            });
        };
        // With no other part to add, results are screened as they are, and only hits get bounds.
        let operands = only.operands(level, segment, numbers);
        if Sieve::suits(operands.kernel) {
            let upcoming = segment.codes_within(rows.end..rows.end + WIDTH);
            return self.sieve.filter_rows(level, &operands, &rows, lists, upcoming);
        }
        let Operands { kernel, margin, panels, lines, errors } = operands;
        for (panel, words) in panels.iter().enumerate() {
            fetch(panel);
            kernel.compare(level, words, &lines[..rows.len()], &mut self.results);
            let (results, lane_errors, line_errors) = (&self.results, &words[ERROR], &errors);
            let lower = move |line: usize, lane| {
                let errors = lane_errors.get(lane) + f32::from_bits(line_errors[line]);
                margin.lower(results[line].get(lane), errors)
            };
            with_simd!(level, |simd| {
                let limits = &lists.limits[panel];
                let beyond = margin.screen(simd, results, lane_errors, line_errors, limits);
                lists.offer_block(panel, &rows, beyond, lower);
            });
        }
    }
}
