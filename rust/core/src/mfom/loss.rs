//! The smooth loss of a table of scores, and its gradient.
//!
//! A row's true classes compete with its false ones, and the false with the true. The rivals'
//! score is `G = ln(mean(exp(eta g))) / eta`, or 0 if there are none, and a class's hit is
//! `sigmoid(alpha (g - G))`. A row has few true classes, so the false ones are taken in lanes and
//! the true ones singly.

use rayon::prelude::*;

use super::objective::{SmoothCounts, TrainingObjective, ValueAndGradient};
use super::table::{TASK_ROWS, Table};
use crate::matrix::{Matrix, Pattern};
use crate::pool::Job;
use crate::simd::{Block, Lanes, Level, Simd, floats, floats_mut, with_simd};
use crate::{Error, Result};

/// How sharply scores compete.
#[derive(Debug, Clone, Copy)]
pub struct Smoothing {
    /// The larger it is, the more the strongest rival alone counts.
    pub eta: f32,
    /// The steepness of the sigmoid.
    pub alpha: f32,
}

/// The loss over fixed labels.
pub(super) struct Loss<'a> {
    labels: Pattern<'a>,
    objective: TrainingObjective,
    smoothing: Smoothing,
    /// The counts of a classifier without hits.
    sizes: Vec<SmoothCounts>,
}

/// One row's scores, sorted into the two sides.
struct Competition<'a> {
    smoothing: Smoothing,
    classes: usize,
    truths: &'a [i32],
    true_scores: Vec<f32>,
    /// Minus infinity in the place of a true class or of padding.
    false_scores: Vec<Block>,
    /// Each class's derivative of its own side's `G`.
    true_shares: Vec<f32>,
    false_shares: Vec<Block>,
    true_rival: f32,
    false_rival: f32,
}

impl<'a> Loss<'a> {
    pub fn new(
        labels: Pattern<'a>,
        objective: TrainingObjective,
        smoothing: Smoothing,
    ) -> Result<Self> {
        let Smoothing { eta, alpha } = smoothing;
        for (name, value) in [("eta", f64::from(eta)), ("alpha", f64::from(alpha))] {
            if !(0.01..=1e6).contains(&value) {
                return Err(Error::Parameter { name, expected: "from 0.01 to 1e6", value });
            }
        }
        if labels.entries() == 0 {
            return Err(Error::Empty("labels"));
        }
        let empty = SmoothCounts { negatives: labels.rows() as f64, ..SmoothCounts::default() };
        let mut sizes = vec![empty; labels.columns()];
        for row in 0..labels.rows() {
            if !labels.row(row).is_sorted_by(|a, b| a < b) {
                return Err(Error::Row { row, fault: "does not list its labels once, in order" });
            }
            for &class in labels.row(row) {
                sizes[class as usize].positives += 1.0;
                sizes[class as usize].negatives -= 1.0;
            }
        }
        Ok(Self { labels, objective, smoothing, sizes })
    }

    /// The loss, with its derivatives by each class's counts.
    pub fn of(&self, job: &Job, scores: &Table) -> Result<ValueAndGradient> {
        let tasks = (0..scores.rows()).into_par_iter().step_by(TASK_ROWS).map(|first| {
            let mut hits = [(); 2].map(|()| vec![Block::default(); scores.tiles]);
            let mut competition = self.competition(scores.tiles);
            with_simd!(scores.level, |simd| {
                for row in first..scores.rows().min(first + TASK_ROWS) {
                    competition.load_row(simd, scores.row(row), self.labels.row(row));
                    competition.count(simd, &mut hits);
                }
            });
            job.check().map(|()| hits)
        });
        let mut counts = self.sizes.clone();
        for [true_hits, false_hits] in tasks.collect::<Result<Vec<_>>>()? {
            for (class, counts) in counts.iter_mut().enumerate() {
                counts.true_hits += f64::from(floats(&true_hits)[class]);
                counts.false_hits += f64::from(floats(&false_hits)[class]);
            }
        }
        Ok(self.objective.loss(&counts))
    }

    /// Writes the derivative by each score of `loss`, which is the loss of `scores`.
    pub fn gradient(
        &self,
        job: &Job,
        scores: &Table,
        loss: &ValueAndGradient,
        out: &mut Table,
    ) -> Result<()> {
        let mut gradient = [(); 2].map(|()| vec![Block::default(); scores.tiles]);
        for (class, pair) in loss.gradient.iter().enumerate() {
            for (side, &slope) in gradient.iter_mut().zip(pair) {
                floats_mut(side)[class] = slope as f32 * self.smoothing.alpha;
            }
        }
        out.blocks.par_chunks_mut(scores.task_size()).enumerate().try_for_each(|(task, out)| {
            let mut competition = self.competition(scores.tiles);
            with_simd!(scores.level, |simd| {
                for (row, out) in (task * TASK_ROWS..).zip(out.chunks_mut(scores.tiles)) {
                    competition.load_row(simd, scores.row(row), self.labels.row(row));
                    competition.differentiate(simd, &gradient, out);
                }
            });
            job.check()
        })
    }

    fn competition(&self, tiles: usize) -> Competition<'a> {
        Competition {
            smoothing: self.smoothing,
            classes: self.labels.columns(),
            truths: &[],
            true_scores: Vec::new(),
            false_scores: vec![Block::default(); tiles],
            true_shares: Vec::new(),
            false_shares: vec![Block::default(); tiles],
            true_rival: 0.0,
            false_rival: 0.0,
        }
    }
}

impl<'a> Competition<'a> {
    #[inline(always)]
    fn load_row(&mut self, simd: impl Simd, scores: &[Block], truths: &'a [i32]) {
        let eta = self.smoothing.eta;
        self.truths = truths;
        self.false_scores.copy_from_slice(scores);
        let false_scores = floats_mut(&mut self.false_scores);
        self.true_scores.clear();
        for &class in truths {
            let score = &mut false_scores[class as usize];
            self.true_scores.push(std::mem::replace(score, f32::NEG_INFINITY));
        }
        false_scores[self.classes..].fill(f32::NEG_INFINITY);

        let best = self.true_scores.iter().copied().fold(f32::MIN, f32::max);
        self.true_shares.clear();
        for score in &self.true_scores {
            self.true_shares.push(Lanes::splat(simd, eta * (score - best)).exp().block.get(0));
        }
        let scale;
        (self.true_rival, scale) = rival(best, self.true_shares.iter().sum(), truths.len(), eta);
        self.true_shares.iter_mut().for_each(|share| *share *= scale);

        let mut best = Lanes::splat(simd, f32::MIN);
        for scores in &self.false_scores {
            best = best.max(scores.on(simd));
        }
        let (best, mut sum) = (best.greatest(), Lanes::splat(simd, 0.0));
        for (shares, scores) in self.false_shares.iter_mut().zip(&self.false_scores) {
            *shares = ((scores.on(simd) - best) * eta).exp().block;
            sum += shares.on(simd);
        }
        let scale;
        (self.false_rival, scale) = rival(best, sum.sum(), self.classes - truths.len(), eta);
        for shares in &mut self.false_shares {
            *shares = (shares.on(simd) * scale).block;
        }
    }

    #[inline(always)]
    fn hits<S: Simd>(&self, scores: Lanes<S>, rival: f32) -> Lanes<S> {
        let odds = ((scores - rival) * self.smoothing.alpha).min(scores.constant(20.0)).exp();
        odds / (odds + 1.0)
    }

    #[inline(always)]
    fn true_hit(&self, simd: impl Simd, score: f32) -> f32 {
        self.hits(Lanes::splat(simd, score), self.false_rival).block.get(0)
    }

    #[inline(always)]
    fn count(&self, simd: impl Simd, [true_hits, false_hits]: &mut [Vec<Block>; 2]) {
        for (&class, &score) in self.truths.iter().zip(&self.true_scores) {
            floats_mut(true_hits)[class as usize] += self.true_hit(simd, score);
        }
        for (hits, scores) in false_hits.iter_mut().zip(&self.false_scores) {
            *hits = (hits.on(simd) + self.hits(scores.on(simd), self.true_rival)).block;
        }
    }

    /// A score moves the loss through its own hit, and through the hits of the other side.
    #[inline(always)]
    fn differentiate(&self, simd: impl Simd, gradient: &[Vec<Block>; 2], out: &mut [Block]) {
        let [true_slopes, false_slopes] = gradient;
        let mut false_pull = Lanes::splat(simd, 0.0);
        for ((out, scores), gradient) in out.iter_mut().zip(&self.false_scores).zip(false_slopes) {
            let hits = self.hits(scores.on(simd), self.true_rival);
            *out = (gradient.on(simd) * hits * (hits.constant(1.0) - hits)).block;
            false_pull += out.on(simd);
        }
        let (false_pull, mut true_pull) = (false_pull.sum(), 0.0);
        for (truth, &class) in self.truths.iter().enumerate() {
            let hit = self.true_hit(simd, self.true_scores[truth]);
            let pull = floats(true_slopes)[class as usize] * hit * (1.0 - hit);
            floats_mut(out)[class as usize] = pull - self.true_shares[truth] * false_pull;
            true_pull += pull;
        }
        for (out, shares) in out.iter_mut().zip(&self.false_shares) {
            *out = (out.on(simd) - shares.on(simd) * true_pull).block;
        }
    }
}

/// A side's `G`, and what turns its powers into shares, from the sum of `exp(eta (g - best))`.
#[inline(always)]
fn rival(best: f32, sum: f32, classes: usize, eta: f32) -> (f32, f32) {
    if classes == 0 { (0.0, 0.0) } else { (best + (sum / classes as f32).ln() / eta, 1.0 / sum) }
}

/// The loss of `scores` (rows by classes), and its derivative by each of them.
pub fn loss_and_gradient(
    job: &Job,
    scores: Matrix,
    labels: Pattern,
    objective: TrainingObjective,
    smoothing: Smoothing,
) -> Result<(f64, Vec<f32>)> {
    Error::check_size("rows of labels", scores.rows(), labels.rows())?;
    Error::check_size("classes", scores.columns(), labels.columns())?;
    let loss = Loss::new(labels, objective, smoothing)?;
    let mut gradient = Table::zeros(Level::chosen()?, scores.rows(), scores.columns());
    let mut table = gradient.clone();
    for row in 0..scores.rows() {
        floats_mut(table.row_mut(row))[..scores.columns()].copy_from_slice(scores.row(row));
    }
    let figure = loss.of(job, &table)?;
    loss.gradient(job, &table, &figure, &mut gradient)?;
    Ok((figure.value, gradient.to_values(scores.columns())))
}
