//! The PATSI paper's statistics of colour and edges, for each cell of a grid.

use super::cells;
use super::plane::Plane;
use super::planes::Planes;
use crate::simd::vectorized;

/// Which statistics to take, and on how many cells.
#[derive(Debug, Clone, Copy)]
pub struct GridStatistics {
    side: usize,
    centres: bool,
    hsv: bool,
    deviation: bool,
    hessian: bool,
}

impl GridStatistics {
    /// The eight combinations of the paper's Table 6.
    pub const VARIANTS: [&str; 8] = [
        "rgb",
        "rgb-dev",
        "rgb-dev-hes",
        "xy-rgb-dev-hes",
        "hsv",
        "hsv-dev",
        "hsv-dev-hes",
        "xy-hsv-dev-hes",
    ];

    /// One of [`Self::VARIANTS`] on `side` x `side` cells.
    pub fn new(side: usize, variant: &str) -> Self {
        let [centres, hsv, deviation, hessian] =
            ["xy", "hsv", "dev", "hes"].map(|part| variant.contains(part));
        Self { side, centres, hsv, deviation, hessian }
    }

    pub fn has_centres(self) -> bool {
        self.centres
    }

    pub fn values_per_cell(self) -> usize {
        let per_channel = 1 + usize::from(self.deviation) + usize::from(self.hessian);
        2 * usize::from(self.centres) + 3 * per_channel
    }

    /// Cell by cell: its centre, then three means, three deviations and three curvatures.
    pub fn describe(self, planes: &Planes) -> Vec<f32> {
        vectorized(
            planes.level(),
            #[inline(always)]
            || {
                if self.hsv {
                    return self.statistics(planes.hsv());
                }
                let [r, g, b] = planes.rgb();
                let to_unit = |byte| f32::from(byte) * (1.0 / 255.0);
                self.statistics(&[r.map(to_unit), g.map(to_unit), b.map(to_unit)])
            },
        )
    }

    #[inline(always)]
    fn statistics(self, channels: &[Plane<f32>; 3]) -> Vec<f32> {
        let (mut means, mut deviations, mut curvatures) = (Vec::new(), Vec::new(), Vec::new());
        for channel in channels {
            let mean = cells::means(channel, self.side, f64::from);
            if self.deviation {
                let squares = cells::means(channel, self.side, |v| f64::from(v) * f64::from(v));
                let variances = squares.iter().zip(&mean).map(|(square, m)| square - m * m);
                deviations.push(variances.map(|variance| variance.max(0.0).sqrt()).collect());
            }
            if self.hessian {
                curvatures.push(cells::means(&curvature(channel), self.side, f64::from));
            }
            means.push(mean);
        }

        let statistics: Vec<Vec<f64>> = [means, deviations, curvatures].concat();
        let mut row = Vec::with_capacity(self.side * self.side * self.values_per_cell());
        for cell in 0..self.side * self.side {
            if self.centres {
                let place = [cell % self.side, cell / self.side];
                row.extend(place.map(|index| (index as f32 + 0.5) / self.side as f32));
            }
            row.extend(statistics.iter().map(|statistic| statistic[cell] as f32));
        }
        row
    }
}

/// The mean absolute eigenvalue of the Hessian at each pixel, from central differences.
#[inline(always)]
fn curvature(channel: &Plane<f32>) -> Plane<f32> {
    let padded = channel.padded(1);
    let mut curvature = Plane::zeros(channel.width(), channel.height());
    for y in 0..channel.height() {
        let row = curvature.row_mut(y);
        let [above, level, below] = padded.neighbourhoods(y, row.len());
        for x in 0..row.len() {
            let xx = level[0][x] + level[2][x] - 2.0 * level[1][x];
            let yy = above[1][x] + below[1][x] - 2.0 * level[1][x];
            let xy = 0.25 * ((above[0][x] - above[2][x]) - (below[0][x] - below[2][x]));
            // The eigenvalues are centre ± radius.
            let centre = 0.5 * (xx + yy);
            let radius = (0.25 * (xx - yy) * (xx - yy) + xy * xy).sqrt();
            row[x] = centre.abs().max(radius);
        }
    }
    curvature
}
