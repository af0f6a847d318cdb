//! Rows that strain the margins, and a store that owns them.

use fastrand::Rng;

use crate::matrix::Matrix;
use crate::metric::Metric;
use crate::pool;
use crate::search::{PartLayout, Segment, Store, encode};
use crate::simd::Level;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DataPattern {
    Plain,
    Whole,
    MostlyWhole,
    Extremes,
    Sparse,
    Outliers,
    HugeOffset,
    ConstantColumns,
    NearTies,
    Denormal,
    Tiny,
    Enormous,
    MixedScales,
    ZeroRows,
}

pub const PATTERNS: [DataPattern; 14] = {
    use DataPattern::*;
    [
        Plain,
        Whole,
        MostlyWhole,
        Extremes,
        Sparse,
        Outliers,
        HugeOffset,
        ConstantColumns,
        NearTies,
        Denormal,
        Tiny,
        Enormous,
        MixedScales,
        ZeroRows,
    ]
};

/// Every metric that takes any number of columns.
pub fn metrics() -> impl Iterator<Item = Metric> {
    Metric::NAMED.into_iter().map(|(_, metric)| metric).filter(|at| at.check_columns(1).is_ok())
}

/// Rows of a pattern, with negative entries unless `metric` refuses them.
pub fn draw(
    random: &mut Rng,
    pattern: DataPattern,
    metric: Metric,
    rows: usize,
    columns: usize,
) -> Vec<f32> {
    let signed = metric.check_values(0, &[-1.0]).is_ok();
    let mut values = Vec::new();
    for _ in 0..rows {
        let (rare, scale) = (random.u8(..16) == 0, 10f32.powi(random.i32(-30..30)));
        values.extend((0..columns).map(|column| {
            let x = if signed { 2.0 * random.f32() - 1.0 } else { random.f32() };
            match pattern {
                DataPattern::Plain => x,
                DataPattern::MostlyWhole if rare && random.bool() => 300.0 * x,
                DataPattern::MostlyWhole if rare => 1e-30,
                DataPattern::Whole | DataPattern::MostlyWhole => random.u8(..).into(),
                DataPattern::Extremes => [0.0, 255.0][usize::from(rare)],
                DataPattern::Sparse => x * f32::from(random.u8(..8) == 0),
                DataPattern::Outliers => x * if rare && random.bool() { 1e6 } else { 1.0 },
                DataPattern::HugeOffset => 1e7 + 8.0 * x,
                DataPattern::ConstantColumns if column % 3 != 1 => column as f32,
                DataPattern::ConstantColumns => x,
                DataPattern::NearTies => {
                    f32::from_bits((column as f32 + 0.3).to_bits() + random.u32(..2))
                }
                DataPattern::Denormal => x * 1e-42,
                DataPattern::Tiny => x * 1e-21,
                DataPattern::Enormous => x * f32::MAX,
                DataPattern::MixedScales => x * scale,
                DataPattern::ZeroRows => x * f32::from(!rare),
            }
        }));
    }
    values
}

pub struct Stored {
    pub layout: PartLayout,
    level: Level,
    segments: Vec<(Vec<f32>, Vec<f32>, Vec<u32>)>,
}

impl Stored {
    pub fn new(level: Level, parts: &[(Metric, usize, f64)], values: &[f32], most: usize) -> Self {
        let layout = PartLayout::new(parts).unwrap();
        let segment = |values: &[f32]| {
            let rows = Matrix::new(values, layout.columns()).unwrap();
            let mut codes = vec![u32::MAX; rows.rows() * layout.words()];
            let grids = pool::run(1, |job| encode(job, level, &layout, rows, &mut codes)).unwrap();
            (values.to_vec(), grids, codes)
        };
        let segments = values.chunks(most * layout.columns()).map(segment).collect();
        Self { layout, level, segments }
    }

    pub fn matrix<'a>(&self, values: &'a [f32]) -> Matrix<'a> {
        Matrix::new(values, self.layout.columns()).unwrap()
    }

    pub fn store(&self) -> Store<'_> {
        let segments = self.segments.iter();
        let segments =
            segments.map(|(rows, grids, codes)| Segment::new(self.matrix(rows), grids, codes));
        Store::new(self.level, self.layout.clone(), segments.collect()).unwrap()
    }

    /// The true distances from `query` to every row, by the scalar level.
    pub fn distances(&self, query: &[f32]) -> Vec<f64> {
        let scalar = Level::available()[0];
        let rows = self.segments.iter().flat_map(|(rows, ..)| rows.chunks(self.layout.columns()));
        let distance = |row| {
            let parts = self.layout.weighted();
            parts.map(|at| at.weight * at.metric.distance(scalar, at.of(query), at.of(row))).sum()
        };
        rows.map(distance).collect()
    }
}
