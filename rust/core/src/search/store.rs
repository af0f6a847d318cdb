//! Rows made of weighted parts, held in segments.

use std::ops::Range;

use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::metric::Metric;
use crate::pool::Job;
use crate::simd::Level;
use crate::{Error, Result};

/// The parts of a row: metric, columns and weight.
#[derive(Debug, Clone)]
pub struct Layout(Vec<(Metric, Range<usize>, f64)>, usize);

impl Layout {
    /// Lays parts side by side.
    pub fn new(parts: &[(Metric, usize, f64)]) -> Result<Self> {
        let mut layout = Self(Vec::new(), 0);
        for &(metric, columns, weight) in parts {
            metric.check_columns(columns)?;
            layout.0.push((metric, layout.1..layout.1 + columns, weight));
            layout.1 += columns;
        }
        Ok(layout)
    }

    /// Passes if every metric is defined for these rows.
    pub fn check(&self, rows: Matrix) -> Result<()> {
        Error::check_size("columns", self.1, rows.columns())?;
        for row in 0..rows.rows() {
            for (metric, columns, _) in &self.0 {
                metric.check_values(row, &rows.row(row)[columns.clone()])?;
            }
        }
        Ok(())
    }
}

/// A run of stored rows.
pub type Segment<'a> = Matrix<'a>;

/// Each query's nearest rows.
pub struct Neighbours {
    /// Ascending for each query.
    pub distances: Vec<f64>,
    /// The rows at those distances.
    pub rows: Vec<i64>,
}

/// Segments searched as one.
pub struct Store<'a>(Level, Layout, Vec<&'a [f32]>);

impl<'a> Store<'a> {
    /// Joins the segments.
    pub fn new(level: Level, layout: Layout, segments: Vec<Segment<'a>>) -> Result<Self> {
        let rows = segments.iter().flat_map(|at| at.values().chunks(at.columns())).collect();
        Ok(Self(level, layout, rows))
    }

    fn distance(&self, query: &[f32], row: &[f32]) -> f64 {
        let parts = self.1.0.iter().filter(|part| part.2 > 0.0);
        parts.map(|(m, at, w)| w * m.distance(self.0, &query[at.clone()], &row[at.clone()])).sum()
    }

    /// The `k` nearest rows.
    pub fn search(&self, job: &Job, queries: Matrix, k: usize) -> Result<Neighbours> {
        self.1.check(queries)?;
        let found = (0..queries.rows()).into_par_iter().map(|query| {
            job.check()?;
            let distances = self.2.iter().map(|row| self.distance(queries.row(query), row));
            let mut all: Vec<_> = distances.zip(0i64..).collect();
            let order = |a: &(f64, i64), b: &(f64, i64)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
            all.select_nth_unstable_by(k - 1, order);
            all[..k].sort_by(order);
            Ok(all[..k].to_vec())
        });
        let (distances, rows) = found.collect::<Result<Vec<_>>>()?.into_iter().flatten().unzip();
        Ok(Neighbours { distances, rows })
    }

    /// Distances among each set of rows.
    pub fn among(&self, job: &Job, sets: Matrix<i64>, out: &mut [f32]) -> Result<()> {
        let k = sets.columns();
        let symmetric = self.1.0.iter().all(|part| part.0.is_symmetric());
        out.par_chunks_mut(k * k).enumerate().try_for_each(|(set, out)| {
            let row = |at: usize| self.2[sets.row(set)[at] as usize];
            for i in 0..k {
                out[i * k + i] = 0.0;
                for j in 0..i {
                    let there = self.distance(row(i), row(j));
                    let back = if symmetric { there } else { self.distance(row(j), row(i)) };
                    out[i * k + j] = (0.5 * (there + back)) as f32;
                    out[j * k + i] = out[i * k + j];
                }
            }
            job.check()
        })
    }

    /// Each part's distance from each query to its rows.
    pub fn part_distances(&self, _: &Job, queries: Matrix, sets: Matrix<i64>) -> Result<Vec<f64>> {
        self.1.check(queries)?;
        let mut distances = Vec::new();
        for set in 0..sets.rows() {
            for &row in sets.row(set) {
                let (query, row) = (queries.row(set), self.2[row as usize]);
                for (metric, at, _) in &self.1.0 {
                    distances.push(metric.distance(self.0, &query[at.clone()], &row[at.clone()]));
                }
            }
        }
        Ok(distances)
    }
}
