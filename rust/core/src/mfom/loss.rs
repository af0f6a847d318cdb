//! The smooth loss of a table of scores, and its gradient.
//!
//! A row's true classes compete with its false ones, and the false with the true. The rivals'
//! score is `G = ln(mean(exp(eta g))) / eta`, or 0 if there are none, and a class's hit is
//! `sigmoid(alpha (g - G))`. A row has few true classes, so the false ones are taken in lanes and
//! the true ones singly.

use rayon::prelude::*;

use super::lanes::{LANES, Lanes, at, at_mut, exp, in_turn};
use super::objective::{Counts, Figure, Objective};
use super::table::{TASK_ROWS, Table};
use crate::matrix::{Matrix, Pattern};
use crate::pool::Job;
use crate::simd::{Level, vectorized};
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
    objective: Objective,
    smoothing: Smoothing,
    /// The counts of a classifier without hits.
    sizes: Vec<Counts>,
}

/// One row's scores, sorted into the two sides.
struct Contest<'a> {
    smoothing: Smoothing,
    classes: usize,
    truths: &'a [i32],
    true_scores: Vec<f32>,
    /// Minus infinity in the place of a true class or of padding.
    false_scores: Vec<Lanes>,
    /// Each class's derivative of its own side's `G`.
    true_shares: Vec<f32>,
    false_shares: Vec<Lanes>,
    true_rival: f32,
    false_rival: f32,
}

impl<'a> Loss<'a> {
    pub fn new(labels: Pattern<'a>, objective: Objective, smoothing: Smoothing) -> Result<Self> {
        let Smoothing { eta, alpha } = smoothing;
        for (name, value) in [("eta", f64::from(eta)), ("alpha", f64::from(alpha))] {
            if !(0.01..=1e6).contains(&value) {
                return Err(Error::Parameter { name, expected: "from 0.01 to 1e6", value });
            }
        }
        if labels.entries() == 0 {
            return Err(Error::Empty("labels"));
        }
        let empty = Counts { negatives: labels.rows() as f64, ..Counts::default() };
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
    pub fn of(&self, job: &Job, scores: &Table) -> Result<Figure> {
        let tasks = (0..scores.rows()).into_par_iter().step_by(TASK_ROWS).map(|first| {
            let mut hits = [(); 2].map(|()| vec![Lanes::default(); scores.tiles]);
            let mut contest = self.contest(scores.tiles);
            vectorized(
                scores.level,
                #[inline(always)]
                || {
                    for row in first..scores.rows().min(first + TASK_ROWS) {
                        contest.hold(scores.row(row), self.labels.row(row));
                        contest.count(&mut hits);
                    }
                },
            );
            job.check().map(|()| hits)
        });
        let mut counts = self.sizes.clone();
        for [true_hits, false_hits] in tasks.collect::<Result<Vec<_>>>()? {
            for (class, counts) in counts.iter_mut().enumerate() {
                counts.true_hits += f64::from(at(&true_hits, class));
                counts.false_hits += f64::from(at(&false_hits, class));
            }
        }
        Ok(self.objective.loss(&counts))
    }

    /// Writes the derivative by each score of `loss`, which is the loss of `scores`.
    pub fn gradient(
        &self,
        job: &Job,
        scores: &Table,
        loss: &Figure,
        out: &mut Table,
    ) -> Result<()> {
        let mut slopes = [(); 2].map(|()| vec![Lanes::default(); scores.tiles]);
        for (class, pair) in loss.slopes.iter().enumerate() {
            for (side, &slope) in slopes.iter_mut().zip(pair) {
                *at_mut(side, class) = slope as f32 * self.smoothing.alpha;
            }
        }
        out.lanes.par_chunks_mut(scores.task_size()).enumerate().try_for_each(|(task, out)| {
            let mut contest = self.contest(scores.tiles);
            vectorized(
                scores.level,
                #[inline(always)]
                || {
                    for (row, out) in (task * TASK_ROWS..).zip(out.chunks_mut(scores.tiles)) {
                        contest.hold(scores.row(row), self.labels.row(row));
                        contest.differentiate(&slopes, out);
                    }
                },
            );
            job.check()
        })
    }

    fn contest(&self, tiles: usize) -> Contest<'a> {
        Contest {
            smoothing: self.smoothing,
            classes: self.labels.columns(),
            truths: &[],
            true_scores: Vec::new(),
            false_scores: vec![Lanes::default(); tiles],
            true_shares: Vec::new(),
            false_shares: vec![Lanes::default(); tiles],
            true_rival: 0.0,
            false_rival: 0.0,
        }
    }
}

impl<'a> Contest<'a> {
    #[inline(always)]
    fn hold(&mut self, scores: &[Lanes], truths: &'a [i32]) {
        let eta = self.smoothing.eta;
        self.truths = truths;
        self.false_scores.copy_from_slice(scores);
        self.true_scores.clear();
        for &class in truths {
            let score = at_mut(&mut self.false_scores, class as usize);
            self.true_scores.push(std::mem::replace(score, f32::NEG_INFINITY));
        }
        let last = scores.len() - 1;
        self.false_scores[last].0[self.classes - last * LANES..].fill(f32::NEG_INFINITY);

        let best = self.true_scores.iter().copied().fold(f32::MIN, larger);
        self.true_shares.clear();
        self.true_shares.extend(self.true_scores.iter().map(|score| exp(eta * (score - best))));
        let scale;
        (self.true_rival, scale) = rival(best, self.true_shares.iter().sum(), truths.len(), eta);
        self.true_shares.iter_mut().for_each(|share| *share *= scale);

        let mut best = Lanes::splat(f32::MIN);
        for &scores in in_turn(&self.false_scores) {
            best = best.zip(scores, larger);
        }
        let (best, mut sum) = (best.reduce(larger), Lanes::default());
        for (shares, &scores) in in_turn(self.false_shares.iter_mut().zip(&self.false_scores)) {
            *shares = ((scores - Lanes::splat(best)) * eta).exp();
            sum += *shares;
        }
        let scale;
        (self.false_rival, scale) = rival(best, sum.sum(), self.classes - truths.len(), eta);
        for shares in in_turn(&mut self.false_shares) {
            *shares = *shares * scale;
        }
    }

    #[inline(always)]
    fn true_hit(&self, score: f32) -> f32 {
        sigmoid(self.smoothing.alpha * (score - self.false_rival))
    }

    #[inline(always)]
    fn false_hits(&self, scores: Lanes) -> Lanes {
        scores.map(
            #[inline(always)]
            |score| sigmoid(self.smoothing.alpha * (score - self.true_rival)),
        )
    }

    #[inline(always)]
    fn count(&self, [true_hits, false_hits]: &mut [Vec<Lanes>; 2]) {
        for (&class, &score) in self.truths.iter().zip(&self.true_scores) {
            *at_mut(true_hits, class as usize) += self.true_hit(score);
        }
        for (hits, &scores) in in_turn(false_hits.iter_mut().zip(&self.false_scores)) {
            *hits += self.false_hits(scores);
        }
    }

    /// A score moves the loss through its own hit, and through the hits of the other side.
    #[inline(always)]
    fn differentiate(&self, [true_slopes, false_slopes]: &[Vec<Lanes>; 2], out: &mut [Lanes]) {
        let mut false_pull = Lanes::default();
        for ((out, &scores), &slopes) in
            in_turn(out.iter_mut().zip(&self.false_scores).zip(false_slopes))
        {
            let hits = self.false_hits(scores);
            *out = slopes * hits * (Lanes::splat(1.0) - hits);
            false_pull += *out;
        }
        let (false_pull, mut true_pull) = (false_pull.sum(), 0.0);
        for (truth, &class) in self.truths.iter().enumerate() {
            let hit = self.true_hit(self.true_scores[truth]);
            let pull = at(true_slopes, class as usize) * hit * (1.0 - hit);
            *at_mut(out, class as usize) = pull - self.true_shares[truth] * false_pull;
            true_pull += pull;
        }
        for (out, &shares) in in_turn(out.iter_mut().zip(&self.false_shares)) {
            *out = *out - shares * true_pull;
        }
    }
}

/// One instruction, where `f32::max` needs three to mind NaN.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// A side's `G`, and what turns its powers into shares, from the sum of `exp(eta (g - best))`.
#[inline(always)]
fn rival(best: f32, sum: f32, classes: usize, eta: f32) -> (f32, f32) {
    if classes == 0 { (0.0, 0.0) } else { (best + (sum / classes as f32).ln() / eta, 1.0 / sum) }
}

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    let odds = exp(if x < 20.0 { x } else { 20.0 });
    odds / (1.0 + odds)
}

/// The loss of `scores` (rows by classes), and its derivative by each of them.
pub fn loss_and_gradient(
    job: &Job,
    scores: Matrix,
    labels: Pattern,
    objective: Objective,
    smoothing: Smoothing,
) -> Result<(f64, Vec<f32>)> {
    Error::check_size("rows of labels", scores.rows(), labels.rows())?;
    Error::check_size("classes", scores.columns(), labels.columns())?;
    let loss = Loss::new(labels, objective, smoothing)?;
    let mut gradient = Table::zeros(Level::chosen()?, scores.rows(), scores.columns());
    let mut table = gradient.clone();
    for row in 0..scores.rows() {
        for (class, &score) in scores.row(row).iter().enumerate() {
            *at_mut(table.row_mut(row), class) = score;
        }
    }
    let figure = loss.of(job, &table)?;
    loss.gradient(job, &table, &figure, &mut gradient)?;
    Ok((figure.value, gradient.to_values(scores.columns())))
}
