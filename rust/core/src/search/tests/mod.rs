//! Seeded property tests, each run on every level that this processor has.

mod data;
mod imports;

use fastrand::Rng;

use super::coarse::coarse_sketch;
use super::codes::CodeGrid;
use super::filter::Filter;
use super::header::HEADER;
use super::kernels::SketchKernel;
use super::partial_sort::PartialSort;
use super::queries::Queries;
use super::rescoring::RescoredRow;
use super::scan::ScanRequest;
use super::selection::KNearest;
use super::short_sums::RUN;
use super::shortlist::{CandidateRow, Shortlists};
use super::summands::ln;
use super::{NearestCode, Sketches, sampling};
use crate::matrix::Matrix;
use crate::metric::Metric;
use crate::pool;
use crate::simd::{Level, Simd, Square, WIDTH, with_simd};
use data::{DataPattern, PATTERNS, Stored, draw, metrics};

const BOTH: [Sketches; 2] = [Sketches::Bytes, Sketches::Floats];

/// What the filters offer each query, given its limit.
fn offers(stored: &Stored, queries: &[f32], sketches: Sketches, limits: &[f32]) -> Shortlists {
    let store = stored.store();
    let mut queries = Queries::new(&store, stored.matrix(queries));
    let mut lists = Shortlists::new(queries.len(), store.rows());
    limits.iter().enumerate().for_each(|(query, &limit)| lists.tighten(query, limit));
    for (segment, rows) in store.segments_within(0..store.rows()) {
        queries.encode_for(segment);
        let mut filter = Filter::new(&queries, segment, sketches);
        for first in rows.clone().step_by(32) {
            filter.filter_rows(first..rows.end.min(first + 32), &mut lists);
        }
    }
    lists
}

/// Checks, for both kinds of sketch and both filters, that no pair's bound exceeds its distance,
/// and that no row is passed over by a limit that is its very own distance.
fn assert_bounds_hold(stored: &Stored, queries: &[f32], case: &str) {
    let columns = stored.layout.columns();
    let truths: Vec<_> = queries.chunks(columns).map(|query| stored.distances(query)).collect();
    for (sketches, count) in BOTH.into_iter().flat_map(|at| [(at, truths.len()), (at, 1)]) {
        let (queries, truths) = (&queries[..count * columns], &truths[..count]);
        let unlimited = offers(stored, queries, sketches, &[]);
        for (candidates, truths) in unlimited.candidates.iter().zip(truths) {
            assert_eq!(candidates.len(), truths.len());
            for candidate in candidates {
                let (lower, truth) = (candidate.lower, truths[candidate.row as usize]);
                let holds = f64::from(lower.min(f32::MAX)) <= truth + f64::from(f32::MIN_POSITIVE);
                assert!(holds && lower >= 0.0, "{case} {sketches:?}: {lower} > {truth}");
            }
        }
        for row in (0..truths[0].len()).step_by(3) {
            let limit = |truths: &Vec<f64>| RescoredRow::new(truths[row], 0).limit();
            let lists =
                offers(stored, queries, sketches, &Vec::from_iter(truths.iter().map(limit)));
            let is_offered =
                |list: &Vec<CandidateRow>| list.iter().any(|at| at.row as usize == row);
            assert!(lists.candidates.iter().all(is_offered), "{case} {sketches:?}: row {row}");
        }
    }
}

fn assert_search_is_exact(stored: &Stored, queries: &[f32], k: usize, case: &str) {
    let (store, queries) = (stored.store(), stored.matrix(queries));
    let mut expected = Vec::new();
    for query in 0..queries.rows() {
        let distances = stored.distances(queries.row(query));
        let mut all: Vec<_> = distances.into_iter().map(f64::to_bits).zip(0..).collect();
        all.sort();
        expected.extend_from_slice(&all[..k]);
    }
    let is_expected = |distances: &[f64], rows: &[i64]| {
        distances
            .iter()
            .map(|at| at.to_bits())
            .zip(rows.iter().copied())
            .eq(expected.iter().copied())
    };
    for sketches in BOTH {
        let (mut distances, mut rows) = (vec![0.0; expected.len()], vec![0; expected.len()]);
        pool::run(2, |job| store.search(job, queries, k, sketches, &mut distances, &mut rows))
            .unwrap();
        assert!(is_expected(&distances, &rows), "{case} {sketches:?}");
        if store.is_brief(queries.rows(), k) {
            rows.fill(-1);
            store.search_on_this_thread(queries, k, sketches, &mut distances, &mut rows).unwrap();
            assert!(is_expected(&distances, &rows), "{case} {sketches:?} here");
        }
    }
}

#[test]
fn bounds_hold_for_every_tail_length() {
    let random = &mut Rng::with_seed(1);
    for level in Level::available() {
        for (metric, columns) in metrics().flat_map(|at| (1..=67).map(move |n| (at, n))) {
            let pattern = [DataPattern::Plain, DataPattern::Whole][random.usize(..2)];
            let values = draw(random, pattern, metric, 7 + 11, columns);
            let (queries, rows) = values.split_at(7 * columns);
            let stored = Stored::new(level, &[(metric, columns, 1.0)], rows, 11);
            let case = format!("{level:?} {metric:?} {columns}");
            assert_bounds_hold(&stored, queries, &case);
            assert_search_is_exact(&stored, queries, 3, &case);
        }
    }
}

#[test]
fn bounds_hold_on_hostile_rows() {
    let random = &mut Rng::with_seed(2);
    for level in Level::available() {
        for (metric, pattern) in metrics().flat_map(|at| PATTERNS.map(|pattern| (at, pattern))) {
            for columns in [1, 2, random.usize(3..300)] {
                let rows = draw(random, pattern, metric, 40, columns);
                let stranger = PATTERNS[random.usize(..PATTERNS.len())];
                let mut queries = draw(random, pattern, metric, 4, columns);
                queries.extend(draw(random, stranger, metric, 2, columns));
                queries.extend(&rows[..2 * columns]);
                let weight = [1.0, 1e-7, 3e9, 1e-60, 1e60][random.usize(..5)];
                let stored = Stored::new(level, &[(metric, columns, weight)], &rows, 37);
                let case =
                    format!("{level:?} {metric:?} {pattern:?} {stranger:?} {columns} {weight}");
                assert_bounds_hold(&stored, &queries, &case);
            }
        }
    }
}

#[test]
fn the_widest_byte_sums_do_not_overflow() {
    let random = &mut Rng::with_seed(3);
    for level in Level::available() {
        for (metric, columns) in
            [(Metric::L1, 1 << 15), (Metric::L2, 1 << 15), (Metric::L2, 70_000)]
        {
            let mut rows = draw(random, DataPattern::Extremes, metric, 5, columns);
            rows.extend(vec![255.0; columns]);
            let stored = Stored::new(level, &[(metric, columns, 1.0)], &rows, 6);
            assert_search_is_exact(&stored, &rows, 6, "wide");
            assert_bounds_hold(&stored, &rows, "wide");
            let between_levels = Vec::from_iter(rows.iter().map(|value| value + 0.3));
            assert_bounds_hold(&stored, &between_levels, "wide and rounded");
        }
    }
}

#[test]
fn coarse_queries_are_at_their_exact_distances_from_the_codes() {
    let random = &mut Rng::with_seed(12);
    for (level, columns) in
        Level::available().into_iter().flat_map(|at| (1..70).map(move |n| (at, n)))
    {
        // Rows of 0 and 255, and queries that follow them or oppose them, strain sixteen bits most.
        let rows = Vec::from_iter((0..WIDTH * columns).map(|_| 255.0 * f32::from(random.bool())));
        let stored = Stored::new(level, &[(Metric::L2, columns, 1.0)], &rows, WIDTH);
        let (store, part) = (stored.store(), &stored.layout.parts[0]);
        let grid = CodeGrid::of(part, store.segments_within(0..1).next().unwrap().0.grids);
        let lines = Vec::from_iter((0..WIDTH).map(|row| store.codes(row)));
        for row in rows.chunks(columns) {
            let pull = 3.0 * random.f32() - 1.5;
            let query = Vec::from_iter(row.iter().map(|value| 128.0 + pull * (value - 128.0)));
            let (sketch, mut panel) = (coarse_sketch(level, grid, part, &query), Vec::new());
            let mut results = Square::default();
            SketchKernel::CoarseSquaredL2.pack(level, &[&sketch], &mut panel);
            SketchKernel::CoarseSquaredL2.compare(level, &panel, &lines, &mut results);
            let (scale, runs) =
                (f32::from(sketch[HEADER] as u16), sketch[HEADER + 1..].chunks(RUN + 1));
            let bytes = runs.flat_map(|run| bytemuck::cast_slice::<_, i8>(&run[1..]));
            let levels = Vec::from_iter(bytes.map(|&byte| 128.0 + scale * f32::from(byte)));
            for (row, results) in rows.chunks(columns).zip(results) {
                let squares = row.iter().zip(&levels).map(|(x, q)| (q - x) * (q - x));
                assert_eq!(results.get(0), squares.sum(), "{level:?} {columns}");
            }
        }
    }
}

/// Up to four parts of random metrics, patterns and weights, and `rows` rows of them.
fn mixture(
    random: &mut Rng,
    patterns: &[DataPattern],
    rows: usize,
) -> (Vec<(Metric, usize, f64)>, Vec<f32>) {
    let (mut parts, mut values) = (Vec::new(), vec![Vec::new(); rows]);
    for part in 0..random.usize(1..=4) {
        let choices = if random.bool() { 2 } else { metrics().count() };
        let metric = metrics().nth(random.usize(..choices)).unwrap();
        let (pattern, columns) = (patterns[random.usize(..patterns.len())], random.usize(1..24));
        let drawn = draw(random, pattern, metric, rows, columns);
        values.iter_mut().zip(drawn.chunks(columns)).for_each(|(row, more)| row.extend(more));
        parts.push((metric, columns, if part == 2 { 0.0 } else { 0.1 + random.f64() }));
    }
    (parts, values.concat())
}

#[test]
fn search_gives_the_bits_of_a_direct_computation() {
    let random = &mut Rng::with_seed(4);
    for level in Level::available() {
        for round in 0..60 {
            let (count, queries) = (random.usize(1..2500), [1, 2, 5, 6, 35][round % 5]);
            let (parts, values) = mixture(random, &PATTERNS, count + queries);
            let (queries, rows) = values.split_at(values.len() / (count + queries) * queries);
            let stored = Stored::new(level, &parts, rows, random.usize(100..4000));
            let k = [1, random.usize(1..40), random.usize(1..=count)][round % 3].min(count);
            assert_search_is_exact(&stored, queries, k, &format!("{level:?} {round} {parts:?}"));
        }
    }
}

#[test]
fn threads_that_share_the_rows_find_what_one_would() {
    let (random, level) = (&mut Rng::with_seed(11), Level::chosen().unwrap());
    for (metric, pattern) in
        [(Metric::Cosine, DataPattern::Plain), (Metric::L1, DataPattern::Extremes)]
    {
        let values = draw(random, pattern, metric, 7 + 17_000, 128);
        let (queries, rows) = values.split_at(7 * 128);
        let stored = Stored::new(level, &[(metric, 128, 1.0)], rows, 10_000);
        assert_search_is_exact(&stored, queries, 20, "panel");
        assert_search_is_exact(&stored, &queries[..128], 20, "alone");
    }
}

#[test]
fn the_likeliest_are_those_that_a_sort_puts_first() {
    let (random, mut partial_sort) = (&mut Rng::with_seed(10), PartialSort::default());
    for (level, round) in
        Level::available().into_iter().flat_map(|at| (0..300).map(move |n| (at, n)))
    {
        let values = [3, 1 << 20][round % 2];
        let candidate = |row| CandidateRow { lower: random.u32(..values) as f32, row };
        let candidates: Vec<_> = (0..round as u32).map(candidate).collect();
        let (count, limit) = (random.usize(1..60), [f32::INFINITY, 4e5, 1.0][round % 3]);
        let mut sorted: Vec<_> = candidates.iter().map(|at| at.lower).collect();
        sorted.sort_by(f32::total_cmp);
        let last = sorted.get(count - 1).map_or(limit, |last| last.min(limit));
        let wanted = candidates.iter().filter(|at| 0.0 < at.lower && at.lower <= last);
        let (_, rows) = partial_sort.pick(level, &candidates, count, [0.0, limit]);
        assert!(rows.eq(wanted.map(|at| at.row)), "{level:?} {round}");
    }
}

fn select(stored: &Stored, queries: &[f32], k: usize) -> KNearest {
    let (store, sketches) = (&stored.store(), Sketches::Bytes);
    let select = |job: &_| {
        ScanRequest { job, store, rows: 0..store.rows(), k, sketches }
            .select(stored.matrix(queries))
    };
    pool::run(1, select).unwrap()
}

#[test]
fn a_guess_that_is_too_low_is_rare_and_is_repaired() {
    let (random, level) = (&mut Rng::with_seed(9), Level::chosen().unwrap());
    let mut rows = draw(random, DataPattern::Plain, Metric::L1, 2000, 6);
    let mut queries = draw(random, DataPattern::Plain, Metric::L1, 500, 6);
    // Twenty of the first query's thirty neighbours lie just where the sample is taken.
    queries[..6].fill(3.0);
    for row in sampling::sample(0..2000).into_iter().take(20) {
        rows[6 * row..][..6].fill(3.0);
    }
    let stored = Stored::new(level, &[(Metric::L1, 6, 1.0)], &rows, 2000);
    let selection = select(&stored, &queries, 30);
    let too_low: Vec<_> = (0..500).filter(|&query| !selection.is_proven(query)).collect();
    assert!(too_low.contains(&0) && too_low.len() <= 3, "{too_low:?}");
    assert_search_is_exact(&stored, &queries[..6 * 8], 30, "guess");
}

#[test]
fn few_rows_survive_even_where_codes_tell_nothing() {
    let (random, level) = (&mut Rng::with_seed(5), Level::chosen().unwrap());
    let mut values = draw(random, DataPattern::Plain, Metric::L2, 20_008, 16);
    let share = |metric, values: &[f32]| {
        let (queries, rows) = values.split_at(8 * 16);
        let stored = Stored::new(level, &[(metric, 16, 1.0)], rows, 20_000);
        select(&stored, queries, 4).rescored as f64 / (8.0 * 20_000.0)
    };
    for metric in [Metric::L1, Metric::L2, Metric::Cosine] {
        assert!(share(metric, &values) < 0.002, "{metric:?}");
    }
    values.iter_mut().step_by(16 * 1001).skip(1).for_each(|outlier| *outlier = 1e9);
    assert!(share(Metric::L2, &values) < 0.003, "outliers");
    // Two clusters, each far smaller than a step: on codes alone, half of all pairs survive.
    values.iter_mut().step_by(16).for_each(|value| *value = 1e5 * f32::from(random.bool()));
    assert!(share(Metric::L2, &values) < 0.1, "clusters");
}

#[test]
fn little_is_offered_that_lies_beyond_a_limit() {
    let random = &mut Rng::with_seed(13);
    for (level, metric) in
        Level::available().into_iter().flat_map(|at| [(at, Metric::L2), (at, Metric::Cosine)])
    {
        let mut values = draw(random, DataPattern::Plain, metric, 2040, 32);
        // A query far outside the grid must not loosen the test for the others.
        values[0] = 1e6;
        let (queries, rows) = values.split_at(40 * 32);
        let stored = Stored::new(level, &[(metric, 32, 1.0)], rows, 2000);
        let limit =
            |query| *stored.distances(query).select_nth_unstable_by(50, f64::total_cmp).1 as f32;
        let limits = Vec::from_iter(queries.chunks(32).map(limit));
        let offered: usize = offers(&stored, queries, Sketches::Bytes, &limits).candidates[1..]
            .iter()
            .map(Vec::len)
            .sum();
        assert!(offered < 39 * 80, "{level:?} {metric:?} {offered}");
    }
}

#[test]
fn distances_among_rows_are_accurate_and_symmetric() {
    let random = &mut Rng::with_seed(6);
    let patterns = [
        DataPattern::Plain,
        DataPattern::Whole,
        DataPattern::Whole,
        DataPattern::MostlyWhole,
        DataPattern::ZeroRows,
    ];
    for (level, k) in Level::available().into_iter().flat_map(|at| (1..72).map(move |k| (at, k))) {
        let (parts, values) = mixture(random, &patterns, 50);
        let stored = Stored::new(level, &parts, &values, 30);
        let set: Vec<_> = (0..k).map(|_| random.i64(0..50)).collect();
        let mut found = vec![f32::NAN; k * k];
        pool::run(1, |job| {
            stored.store().pairwise_distances(job, Matrix::new(&set, k)?, &mut found)
        })
        .unwrap();
        let from = |&row: &i64| stored.distances(stored.matrix(&values).row(row as usize));
        let truths: Vec<_> = set.iter().map(from).collect();
        for (a, b) in (0..k).flat_map(|a| (0..k).map(move |b| (a, b))) {
            let truth = (truths[a][set[b] as usize] + truths[b][set[a] as usize]) / 2.0;
            assert!(
                (f64::from(found[a * k + b]) - truth).abs() < 2e-6 * (1.0 + truth),
                "{parts:?}"
            );
            assert_eq!(found[a * k + b], if a == b { 0.0 } else { found[b * k + a] });
        }
    }
}

#[test]
fn the_nearest_code_is_that_of_a_direct_computation() {
    let random = &mut Rng::with_seed(7);
    for level in Level::available() {
        for (pattern, round) in PATTERNS.into_iter().flat_map(|at| (0..8).map(move |n| (at, n))) {
            let (count, columns) = (random.usize(1..40), random.usize(1..50));
            let mut codes = draw(random, pattern, Metric::L2, count, columns);
            // As after a split, every code gets a twin: identical, or nearly so.
            let shrink = 1.0 - round as f32 * f32::EPSILON;
            codes.extend(
                codes.clone().iter().map(|value| value * shrink).take(round % 3 * count * columns),
            );
            let mut points = draw(random, pattern, Metric::L2, 70, columns);
            points.extend(draw(random, PATTERNS[round], Metric::L2, round, columns));
            let stored = Stored::new(level, &[(Metric::L2, columns, 1.0)], &codes, 100);
            let nearest = |point| {
                let distances = stored.distances(point).into_iter().map(f64::to_bits);
                distances.zip(0..).min().unwrap().1
            };
            let expected: Vec<u32> = points.chunks(columns).map(nearest).collect();
            let codebook = NearestCode::new(level, stored.matrix(&codes)).unwrap();
            let found = pool::run(2, |job| codebook.assign_all(job, stored.matrix(&points)));
            assert_eq!(found, Ok(expected), "{level:?} {pattern:?}");
        }
    }
}

#[test]
fn the_approximations_are_as_good_as_the_margins_assume() {
    let random = &mut Rng::with_seed(8);
    for level in Level::available() {
        for round in 0..20_000 {
            let x = (-random.f32() * [1.0, 80.0][round % 2]).exp();
            let (mut logarithm, mut inverse_root) = ([0; 16], [0; 16]);
            with_simd!(level, |simd| {
                simd.store(ln(simd, simd.splat_float(x)), &mut logarithm);
                simd.store(simd.rough_inverse_sqrt(simd.splat_float(x)), &mut inverse_root);
            });
            let [x, logarithm, inverse_root] =
                [x.to_bits(), logarithm[0], inverse_root[0]].map(f32::from_bits).map(f64::from);
            assert!((logarithm - x.ln()).abs() <= 2f64.powi(-23) * (4.0 + x.ln().abs()), "{x}");
            assert!((inverse_root * x.sqrt() - 1.0).abs() <= 1.5 / 4096.0, "{x}");
        }
    }
}
