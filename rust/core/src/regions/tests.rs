//! Random regions against their products in floats. Python's tests hold the exact reference.

use super::{Directions, REGIONS, RecordLayout, Rivals, encode};
use crate::elementary::dot;
use crate::matrix::Matrix;
use crate::pool;
use crate::simd::Level;

#[test]
fn every_level_and_thread_count_gives_the_same_bits_close_to_the_floats() {
    let mut random = fastrand::Rng::with_seed(3);
    for (columns, words) in [(16, 1), (200, 7), (768, 5), (1024, 200), (1600, 3)] {
        let mut draw = |count| (0..count).map(|_| random.f32() - 0.3).collect::<Vec<_>>();
        let (regions, directions) = (draw(3 * REGIONS * columns), draw(words * columns));
        let competes: Vec<_> = (0..words).map(|word| word % 3 != 1).collect();

        let mut outcomes = Vec::new();
        for (level, threads) in Level::available().into_iter().zip([1, 3].into_iter().cycle()) {
            let records: Vec<_> = regions
                .chunks(REGIONS * columns)
                .flat_map(|photo| encode(level, Matrix::new(photo, columns).unwrap()).unwrap())
                .collect();
            let prepared =
                Directions::new(level, Matrix::new(&directions, columns).unwrap()).unwrap();
            let matrix =
                Matrix::new(&records, RecordLayout::new(columns).unwrap().bytes()).unwrap();
            let (margins, best) = pool::run(threads, |job| {
                let best = prepared.best(job, matrix, &competes, Rivals::AboveFloor(2.0))?;
                Ok((prepared.margins(job, matrix)?, best))
            })
            .unwrap();
            outcomes.push((margins, best.margins, best.shares, best.rivals, records));
        }
        assert!(outcomes.iter().all(|outcome| outcome == &outcomes[0]), "{columns}");

        let mut errors = Vec::new();
        for (region, found) in regions.chunks(columns).zip(outcomes[0].0.chunks(words)) {
            for (direction, found) in directions.chunks(columns).zip(found) {
                errors.push(found - dot(region, direction) / dot(region, region).sqrt());
            }
        }
        // The margins themselves are from 0.5 to 5.
        let error = (dot(&errors, &errors) / errors.len() as f32).sqrt();
        assert!(error < 0.3, "{columns}: {error}");
    }
}

#[test]
fn regions_without_a_direction_give_a_blank_record() {
    for value in [0.0, f32::NAN, f32::INFINITY] {
        let regions = vec![value; REGIONS * 8];
        let record = encode(Level::available()[0], Matrix::new(&regions, 8).unwrap()).unwrap();
        assert!(record.iter().all(|&byte| byte == 0));
    }
}
