//! The kriging transfer function, under which neighbours that resemble each other share a vote.
//!
//! The weights `w` of a query's neighbours solve `(K + nugget I) w = b`, where `K` is the kernel
//! among the neighbours and `b` the kernel from them to the query.

use rayon::prelude::*;

use super::Kernel;
use super::cholesky::Cholesky;
use crate::elementary::dot;
use crate::matrix::Matrix;
use crate::pool::Job;
use crate::simd::{Level, vectorized};
use crate::{Error, Result};

/// The weights of each query's nearest `k` neighbours, for each `k` in `sizes`.
///
/// `distances` is queries by neighbours, and `among` holds a symmetric matrix of distances among
/// the neighbours for each query. A row of the result holds the weights for each size in turn.
pub fn kriging_weights(
    job: &Job,
    among: &[f32],
    distances: Matrix<f64>,
    kernel: Kernel,
    sizes: &[usize],
) -> Result<Vec<f64>> {
    let (level, k) = (Level::chosen()?, distances.columns());
    check(&[among], distances.rows(), k, kernel)?;
    if let Some(&size) = sizes.iter().find(|&&size| size > k) {
        return Err(Error::OutOfRange { what: "k", index: size as i64, count: k });
    }
    for_each_query(job, distances.rows(), k, sizes.iter().sum(), |system, query, weights| {
        vectorized(
            level,
            #[inline(always)]
            || {
                factor(system, &among[query * k * k..][..k * k], kernel);
                let to_query = distances.row(query).iter();
                let mut halfway: Vec<_> = to_query.map(|&far| kernel.at(far as f32)).collect();
                forward_while_valid(system, &mut halfway, kernel.nugget);
                for &size in sizes {
                    let start = weights.len();
                    weights.extend(&halfway[..size]);
                    system.backward(&mut weights[start..]);
                }
            },
        )
    })
}

/// The weights, and how they move with each setting of the kernel, for learning those settings.
///
/// Here a distance is the sum over several spaces of a factor times that space's distance. Each
/// space has an entry in `among`, `distances` and `factors`. A row of the result holds the weights,
/// and then their derivatives by the logarithms of each factor, the rate, the power and the nugget.
pub fn kriging_slopes(
    job: &Job,
    among: &[&[f32]],
    distances: &[Matrix<f32>],
    factors: &[f32],
    kernel: Kernel,
) -> Result<Vec<f64>> {
    let first = distances.first().ok_or(Error::Empty("spaces"))?;
    let (level, queries, k) = (Level::chosen()?, first.rows(), first.columns());
    Error::check_size("spaces", distances.len(), among.len())?;
    Error::check_size("factors", distances.len(), factors.len())?;
    check(among, queries, k, kernel)?;
    for space in distances {
        Error::check_size("distances", queries * k, space.values().len())?;
    }
    for_each_query(job, queries, k, (factors.len() + 4) * k, |system, query, out| {
        let among: Vec<_> = among.iter().map(|space| &space[query * k * k..][..k * k]).collect();
        let to_query: Vec<_> = distances.iter().map(|at| &at.values()[query * k..][..k]).collect();
        vectorized(
            level,
            #[inline(always)]
            || slopes(system, &among, &to_query, factors, kernel, out),
        )
    })
}

#[inline(always)]
fn slopes(
    system: &mut Cholesky,
    among: &[&[f32]],
    to_query: &[&[f32]],
    factors: &[f32],
    kernel: Kernel,
    out: &mut Vec<f32>,
) {
    let (between, from_query) = (weighted_sum(among, factors), weighted_sum(to_query, factors));
    let (k, spaces) = (from_query.len(), factors.len());
    factor(system, &between, kernel);
    let mut weights: Vec<_> = from_query.iter().map(|&far| kernel.at(far)).collect();
    let valid = forward_while_valid(system, &mut weights, kernel.nugget);
    system.backward(&mut weights);
    out.extend(&weights);
    out.resize((spaces + 4) * k, 0.0);

    // Differentiating `A w = b` gives `A w' = b' - A' w`: one more solve with the same factor.
    let slopes = &mut out[k..];
    let (mut by_distance, mut by_rate, mut by_power) = (vec![0.0; k], vec![0.0; k], vec![0.0; k]);
    for (row, between) in between.chunks_exact(k).enumerate() {
        for at in 0..k {
            (by_distance[at], by_rate[at], by_power[at]) = kernel.negative_slopes_at(between[at]);
        }
        let (own_by_distance, own_by_rate, own_by_power) =
            kernel.negative_slopes_at(from_query[row]);
        by_distance.iter_mut().zip(&weights).for_each(|(fall, weight)| *fall *= weight);
        for (space, factor) in factors.iter().enumerate() {
            let pull = dot(&among[space][row * k..][..k], &by_distance);
            slopes[space * k + row] = factor * (pull - own_by_distance * to_query[space][row]);
        }
        slopes[spaces * k + row] = dot(&by_rate, &weights) - own_by_rate;
        slopes[(spaces + 1) * k + row] = dot(&by_power, &weights) - own_by_power;
        slopes[(spaces + 2) * k + row] = -kernel.nugget * weights[row];
    }
    for slope in slopes.chunks_exact_mut(k) {
        system.forward(slope);
        slope[valid..].fill(0.0);
        system.backward(slope);
    }
}

fn check(among: &[&[f32]], queries: usize, k: usize, kernel: Kernel) -> Result<()> {
    kernel.check()?;
    among.iter().try_for_each(|space| {
        Error::check_size("distances among neighbours", queries * k * k, space.len())
    })
}

/// Has `solve` push `width` values for each query, and lays those rows end to end.
fn for_each_query(
    job: &Job,
    queries: usize,
    k: usize,
    width: usize,
    solve: impl Fn(&mut Cholesky, usize, &mut Vec<f32>) + Sync,
) -> Result<Vec<f64>> {
    let mut results = vec![0.0; queries * width];
    results.par_chunks_mut(width.max(1)).enumerate().try_for_each_init(
        || (Cholesky::new(k), Vec::with_capacity(width)),
        |(system, solved), (query, row)| {
            job.check()?;
            solve(system, query, solved);
            row.iter_mut().zip(solved.drain(..)).for_each(|(wide, value)| *wide = value.into());
            Ok(())
        },
    )?;
    Ok(results)
}

/// Fills `system` with `K + nugget I`, and factors it.
#[inline(always)]
fn factor(system: &mut Cholesky, among: &[f32], kernel: Kernel) {
    system.fill(
        among,
        #[inline(always)]
        |distances| kernel.apply(distances),
        kernel.nugget,
    );
    // A positive definite kernel leaves every pivot at least the nugget. A far smaller one marks
    // a neighbour whose distances contradict those of nearer ones, and it gets no vote.
    system.factor(kernel.nugget / 2.0);
}

/// Solves `Uᵀz = b` in place, and returns how many neighbours may vote.
///
/// The squares of `z` add up to the share of the query that its neighbours explain. Under a true
/// kernel that stays below one. Where it does not, that neighbour and all after it are cut off.
#[inline(always)]
fn forward_while_valid(system: &Cholesky, target: &mut [f32], nugget: f32) -> usize {
    system.forward(target);
    let mut explained = 0.0;
    let within_bound = |share: &&f32| {
        explained += *share * *share;
        explained <= 1.0 + nugget
    };
    let valid = target.iter().take_while(within_bound).count();
    target[valid..].fill(0.0);
    valid
}

#[inline(always)]
fn weighted_sum(spaces: &[&[f32]], factors: &[f32]) -> Vec<f32> {
    let mut sums = vec![0.0; spaces[0].len()];
    for (distances, factor) in spaces.iter().zip(factors) {
        for (sum, distance) in sums.iter_mut().zip(*distances) {
            *sum += factor * distance;
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_gives_the_same_bits() {
        let kernel = Kernel { reach: 1.0, rate: 0.7, power: 1.3, nugget: 0.1 };
        let mut random = fastrand::Rng::with_seed(0);
        for k in 1..70 {
            let points: Vec<f32> = (0..k).map(|_| random.f32()).collect();
            let between = |a: f32| points.iter().map(move |b| (a - b).abs());
            let (among, to_query): (Vec<_>, Vec<_>) =
                (points.iter().flat_map(|&a| between(a)).collect(), between(0.5).collect());
            let solve_at = |level| {
                let (mut system, mut out) = (Cholesky::new(k), Vec::new());
                vectorized(
                    level,
                    #[inline(always)]
                    || slopes(&mut system, &[&among], &[&to_query], &[2.0], kernel, &mut out),
                );
                out
            };
            let results: Vec<_> = Level::available().into_iter().map(solve_at).collect();
            assert!(results.iter().all(|result| *result == results[0]), "k = {k}");
        }
    }
}
