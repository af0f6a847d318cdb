//! The kriging transfer function, under which neighbours that resemble each other share a vote.
//!
//! With the kernel `exp(-rate * distance)`, the weights `w` of a query's neighbours solve
//! `(K + nugget I) w = b`, where `K` is the kernel among the neighbours and `b` that to the query.

use rayon::prelude::*;

use super::cholesky::{Cholesky, dot};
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
    rate: f32,
    nugget: f32,
    sizes: &[usize],
) -> Result<Vec<f64>> {
    let (level, k) = (Level::chosen()?, distances.columns());
    check(&[among], distances.rows(), k, nugget)?;
    if let Some(&size) = sizes.iter().find(|&&size| size > k) {
        return Err(Error::OutOfRange { what: "k", index: size as i64, count: k });
    }
    for_each_query(job, distances.rows(), k, sizes.iter().sum(), |system, query, weights| {
        vectorized(
            level,
            #[inline(always)]
            || {
                factor(system, &among[query * k * k..][..k * k], rate, nugget);
                let to_query = distances.row(query).iter();
                let mut halfway: Vec<_> = to_query.map(|&far| decay(rate * far as f32)).collect();
                forward_while_sound(system, &mut halfway, nugget);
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
/// Here the kernel is `exp(-sum of rate * distance)` over several spaces. Each has an entry in
/// `among`, `distances` and `rates`. A row of the result holds the weights, their derivatives by
/// the logarithm of each rate, and their derivatives by the logarithm of the nugget.
pub fn kriging_slopes(
    job: &Job,
    among: &[&[f32]],
    distances: &[Matrix<f32>],
    rates: &[f32],
    nugget: f32,
) -> Result<Vec<f64>> {
    let first = distances.first().ok_or(Error::Empty("spaces"))?;
    let (level, queries, k) = (Level::chosen()?, first.rows(), first.columns());
    Error::check_size("spaces", distances.len(), among.len())?;
    Error::check_size("rates", distances.len(), rates.len())?;
    check(among, queries, k, nugget)?;
    for space in distances {
        Error::check_size("distances", queries * k, space.values().len())?;
    }
    for_each_query(job, queries, k, (rates.len() + 2) * k, |system, query, out| {
        let among: Vec<_> = among.iter().map(|space| &space[query * k * k..][..k * k]).collect();
        let to_query: Vec<_> = distances.iter().map(|at| &at.values()[query * k..][..k]).collect();
        vectorized(
            level,
            #[inline(always)]
            || slopes(system, &among, &to_query, rates, nugget, out),
        )
    })
}

#[inline(always)]
fn slopes(
    system: &mut Cholesky,
    among: &[&[f32]],
    to_query: &[&[f32]],
    rates: &[f32],
    nugget: f32,
    out: &mut Vec<f32>,
) {
    let (mut pulls, mut target) = (weighted_sum(among, rates), weighted_sum(to_query, rates));
    let k = target.len();
    factor(system, &pulls, 1.0, nugget);
    for value in &mut target {
        *value = decay(*value);
    }
    let mut weights = target.clone();
    let sound = forward_while_sound(system, &mut weights, nugget);
    system.backward(&mut weights);
    out.extend(&weights);

    // Differentiating `A w = b` gives `A w' = b' - A' w`: one more solve with the same factor.
    for row in pulls.chunks_exact_mut(k) {
        for (pull, weight) in row.iter_mut().zip(&weights) {
            *pull = decay(*pull) * weight;
        }
    }
    for (space, rate) in rates.iter().enumerate() {
        for row in 0..k {
            let pull = dot(&among[space][row * k..][..k], &pulls[row * k..][..k]);
            out.push(rate * (pull - to_query[space][row] * target[row]));
        }
    }
    out.extend(weights.iter().map(|weight| -nugget * weight));
    for slope in out.chunks_exact_mut(k).skip(1) {
        system.forward(slope);
        slope[sound..].fill(0.0);
        system.backward(slope);
    }
}

fn check(among: &[&[f32]], queries: usize, k: usize, nugget: f32) -> Result<()> {
    if !(nugget.is_finite() && nugget > 0.0) {
        return Err(Error::Parameter {
            name: "nugget",
            expected: "positive",
            value: nugget.into(),
        });
    }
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
fn factor(system: &mut Cholesky, among: &[f32], rate: f32, nugget: f32) {
    for (row, distances) in among.chunks_exact(system.size()).enumerate() {
        let (first, entries) = system.row_mut(row);
        for (entry, &distance) in entries.iter_mut().zip(&distances[first..]) {
            *entry = decay(rate * distance);
        }
        entries[row - first] += nugget;
    }
    // A positive definite kernel leaves every pivot at least the nugget. A far smaller one marks
    // a neighbour whose distances contradict those of nearer ones, and it gets no vote.
    system.factor(nugget / 2.0);
}

/// Solves `Uᵀz = b` in place, and returns how many neighbours may vote.
///
/// The squares of `z` add up to the share of the query that its neighbours explain. Under a true
/// kernel that stays below one. Where it does not, that neighbour and all after it are cut off.
#[inline(always)]
fn forward_while_sound(system: &Cholesky, target: &mut [f32], nugget: f32) -> usize {
    system.forward(target);
    let mut explained = 0.0;
    let within_bound = |share: &&f32| {
        explained += *share * *share;
        explained <= 1.0 + nugget
    };
    let sound = target.iter().take_while(within_bound).count();
    target[sound..].fill(0.0);
    sound
}

#[inline(always)]
fn weighted_sum(spaces: &[&[f32]], rates: &[f32]) -> Vec<f32> {
    let mut sums = vec![0.0; spaces[0].len()];
    for (distances, rate) in spaces.iter().zip(rates) {
        for (sum, distance) in sums.iter_mut().zip(*distances) {
            *sum += rate * distance;
        }
    }
    sums
}

/// `exp(-x)` to float32 accuracy, in operations that vectorise.
///
/// It levels off at about 1e-7, where a neighbour no longer matters, so that products of kernel
/// values stay clear of the slow denormal range.
#[inline(always)]
fn decay(x: f32) -> f32 {
    const FARTHEST: f32 = 16.0;
    // Adding this rounds to a whole number, and leaves that number in the lowest bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let power = -std::f32::consts::LOG2_E * if x < FARTHEST { x } else { FARTHEST };
    let rounded = power + ROUNDER;
    let rest = (power - (rounded - ROUNDER)) * std::f32::consts::LN_2;
    let mut series = 1.0 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + coefficient;
    }
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decay_is_the_exponential() {
        for step in 0..1600 {
            let x = step as f32 / 100.0;
            assert!((decay(x) / (-x).exp() - 1.0).abs() < 2e-6, "{x}");
        }
        assert_eq!(decay(f32::INFINITY), decay(16.0));
    }

    #[test]
    fn every_level_gives_the_same_bits() {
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
                    || slopes(&mut system, &[&among], &[&to_query], &[2.0], 0.1, &mut out),
                );
                out
            };
            let results: Vec<_> = Level::available().into_iter().map(solve_at).collect();
            assert!(results.iter().all(|result| *result == results[0]), "k = {k}");
        }
    }
}
