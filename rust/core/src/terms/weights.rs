//! Bellegarda's entropy weights: a term spread evenly over all photos says nothing.

use crate::matrix::Pattern;
use crate::pool::Job;
use crate::simd::{Level, vectorized};
use crate::{Error, Result};

/// What is done to a photo's weighted counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scaling {
    /// They are divided by the photo's number of terms, as published.
    Frequency,
    /// Their square roots are scaled to length 1, which suits a linear classifier better.
    UnitRoots,
}

/// Each term's `1 - e`, where `e` is the entropy of its positive `counts` over the photos as a
/// share of the greatest possible. A term that no photo has weighs 0.
pub fn entropy_weights(job: &Job, photos: Pattern, counts: &[f32]) -> Result<Vec<f32>> {
    Error::check_size("counts", photos.entries(), counts.len())?;
    // With t the sum of the counts c, the entropy is ln t - sum(c ln c) / t.
    let mut sums = vec![[0.0; 2]; photos.columns()];
    for photo in 0..photos.rows() {
        job.check()?;
        for (&term, &count) in photos.row(photo).iter().zip(&counts[photos.span(photo)]) {
            let (count, [total, spread]) = (f64::from(count), &mut sums[term as usize]);
            *total += count;
            *spread += count * count.ln();
        }
    }
    let greatest = (photos.rows().max(2) as f64).ln();
    let weight = |[total, spread]: [f64; 2]| {
        let weight = 1.0 - (total.ln() - spread / total) / greatest;
        // An even spread leaves only rounding, which scaling to length 1 would blow up.
        if total > 0.0 && weight > 1e-9 { weight as f32 } else { 0.0 }
    };
    Ok(sums.into_iter().map(weight).collect())
}

/// The weighted and scaled value of each count.
pub fn weigh(
    job: &Job,
    photos: Pattern,
    counts: &[f32],
    weights: &[f32],
    scaling: Scaling,
) -> Result<Vec<f32>> {
    Error::check_size("counts", photos.entries(), counts.len())?;
    Error::check_size("term weights", photos.columns(), weights.len())?;
    let (level, mut values) = (Level::chosen()?, counts.to_vec());
    for photo in 0..photos.rows() {
        job.check()?;
        let (terms, values) = (photos.row(photo), &mut values[photos.span(photo)]);
        let (mut terms_in_all, mut weighted) = (0.0, 0.0);
        for (value, &term) in values.iter_mut().zip(terms) {
            terms_in_all += f64::from(*value);
            *value *= weights[term as usize];
            weighted += f64::from(*value);
        }
        vectorized(
            level,
            #[inline(always)]
            || match scaling {
                Scaling::Frequency => values.iter_mut().for_each(|v| *v /= terms_in_all as f32),
                Scaling::UnitRoots if weighted > 0.0 => {
                    values.iter_mut().for_each(|v| *v = (*v / weighted as f32).sqrt());
                }
                Scaling::UnitRoots => {}
            },
        );
    }
    Ok(values)
}
